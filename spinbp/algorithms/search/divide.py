"""Shrink a problem, split it into components, and give each to the method that suits it."""

from itertools import pairwise

import numpy as np

from spinbp.algorithms.search import dense, relaxation
from spinbp.algorithms.search.annealing import anneal_briefly
from spinbp.algorithms.search.branch_cut import BranchAndCut
from spinbp.algorithms.search.min_cut import ferromagnetic_gauge, minimum_cut
from spinbp.algorithms.search.problem import Problem, Work
from spinbp.algorithms.search.reduction import Reduction
from spinbp.algorithms.search.spectral import spectral_bound
from spinbp.algorithms.signed_graphs import components
from spinbp.arrays import Ints
from spinbp.model.quadratic import ANCHOR, Bonds

_FEW_NODES = 24
"""Branch and bound ends on these before a linear program is set up."""
_DENSE_NODES = 160
"""Branch and bound keeps a matrix for each depth, and past this size it would not end anyway."""
_DENSE_DEGREE = 8.5
"""From this effective degree on, eigenvalues bound a glass more tightly than cycles do."""
_CROWDED_NODES = 64
"""Up to here branch and bound is quick whatever the couplings."""
_REPORTS = 64
"""A small component's progress is passed on rarely, as that costs as much as the whole problem is large."""


def solve(problem: Problem, links: Ints | None = None) -> Work:
    """Solve the problem, given any `links` that hold in all states better than its best."""
    reduction = Reduction(problem.bonds, links)
    yield from reduction.shrink()
    smaller, reported = Problem(reduction.bonds, problem.goal, reduction.restrict(problem.signs)), None
    for _ in _by_components(smaller):
        if smaller.signs is not reported:
            reported, signs = smaller.signs, reduction.expand(smaller.signs)
            energy = problem.offer(signs)
        problem.prove(energy - smaller.gap)
        yield


def _by_components(problem: Problem) -> Work:
    """Components share only the anchor. Their gaps add, so each gets its share of the tolerance."""
    bonds, goal = problem.bonds, problem.goal
    is_pair = bonds.left != ANCHOR
    labels = components(bonds.n_nodes, bonds.left[is_pair], bonds.right[is_pair])[bonds.right]
    order = np.lexsort([labels, np.bincount(labels)[labels]])
    starts = np.flatnonzero(np.diff(labels[order], prepend=-1, append=-1))
    parts = []
    for start, stop in pairwise(starts.tolist()):
        own = bonds.taken(order[start:stop])
        nodes, (left, right) = np.unique([own.left, own.right], return_inverse=True)
        share = goal._replace(tolerance=goal.tolerance * (stop - start) / len(order))
        own = own._replace(n_nodes=len(nodes), left=left, right=right)
        parts.append((nodes, Problem(own, share, problem.signs[nodes])))
        yield
    signs, unreported = problem.signs.copy(), 0
    gaps = np.array([part.gap for _, part in parts])
    yield
    for index, (nodes, part) in enumerate(parts):
        for _ in _until_solved(part):
            signs[nodes], gaps[index] = part.signs * part.signs[0] * signs[nodes[0]], part.gap
            unreported += len(nodes)
            if _REPORTS * unreported >= bonds.n_nodes:
                unreported = 0
                problem.offer(signs.copy(), float(gaps.sum()))
            yield
    problem.offer(signs, float(gaps.sum()))
    yield


def _until_solved(problem: Problem) -> Work:
    if not problem.is_solved:
        for _ in _by_method(problem):
            if problem.is_solved:
                break
            yield
        yield


def _by_method(problem: Problem) -> Work:
    """Leaves the problem unsolved if no method fits in memory, or none has a chance."""
    n_nodes, n_bonds, room = problem.bonds.n_nodes, len(problem.bonds.left), problem.goal.room
    # A few penalties hide from the effective degree that most pairs of a small problem are joined.
    is_crowded = n_nodes <= _CROWDED_NODES and 4 * n_bonds >= n_nodes**2
    is_dense = is_crowded or _effective_degree(problem.bonds) >= _DENSE_DEGREE
    can_branch = n_nodes <= _DENSE_NODES and dense.bytes_needed(n_nodes) <= room
    can_cut = relaxation.bytes_needed(n_bonds) <= room
    if n_nodes > _FEW_NODES and (gauge := ferromagnetic_gauge(problem.bonds)) is not None:
        yield from minimum_cut(problem, gauge)
    elif can_branch and (n_nodes <= _FEW_NODES or is_dense or not can_cut):
        yield from dense.branch_and_bound(problem)
    else:
        if is_dense:
            yield from spectral_bound(problem)
            yield from anneal_briefly(problem)
        # Breaking a third of every bond violates no cycle, so cuts could never lift the bound past that.
        is_hopeless = problem.lower > -np.abs(problem.bonds.couplings).sum() / 3
        if can_cut and not is_hopeless and (links := (yield from BranchAndCut(problem).run())) is not None:
            yield from solve(problem, links)


def _effective_degree(bonds: Bonds) -> float:
    """The median over nodes of (sum |J|)^2 / sum J^2, in which weak bonds count for little."""
    ends, sizes = np.concatenate([bonds.left, bonds.right]), np.tile(np.abs(bonds.couplings), 2)
    shares = sizes / np.bincount(ends, sizes)[ends]
    return float(np.median(1 / np.bincount(ends, shares**2)))
