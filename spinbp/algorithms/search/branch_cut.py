"""Branch and cut for sparse graphs: tighten a linear program with odd cycles, and split on a bond when that stalls."""

import heapq
from collections import deque
from collections.abc import Generator
from itertools import count
from typing import NamedTuple

import numpy as np

from spinbp.algorithms.search.annealing import anneal_briefly
from spinbp.algorithms.search.cycles import Cycles
from spinbp.algorithms.search.problem import Problem
from spinbp.algorithms.search.reduction import recombined
from spinbp.algorithms.search.relaxation import Relaxation, Relaxed, bytes_needed
from spinbp.algorithms.signed_graphs import Descent, implied_links, rounded
from spinbp.arrays import Floats, Ints
from spinbp.model.quadratic import signs_of

_OPEN = -1
_RESTART = 0.3
"""Once the root's reduced costs leave this share of the nodes, it is quicker to start again on what is left."""
_FEW_ROUNDS = 3
_ROOT_PATIENCE, _BRANCH_PATIENCE = (0.05, 100), (0.1, 500)
"""Cutting stops when a few rounds have closed less than this share of the gap, with one more round for every so many
nodes: a large graph's bound rests while x settles, and one split would hardly move it."""
_FRACTIONAL, _MORE_IF_INTEGRAL = 1e-3, 10
"""An integral x offers no good bond to split on, so cutting goes on for longer."""
_PARENTS = 3
"""The last roundings of x, which are recombined with the best state."""


class _Branch(NamedTuple):
    """`fixed` (bond,) is x where that is settled, else _OPEN. Some state agrees with it."""

    bound: float
    number: int
    fixed: Ints

    @property
    def is_root(self) -> bool:
        return self.number == 0


class BranchAndCut:
    """Best bound first. All branches share one linear program, as a cut holds in every state."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._bonds = problem, problem.bonds
        self._relaxation, self._cycles, self._descend = Relaxation(problem), Cycles(self._bonds), Descent(self._bonds)
        self._roundings: deque[Ints] = deque(maxlen=_PARENTS)
        self._numbers = count()
        self._waiting = [_Branch(problem.lower, next(self._numbers), np.full(len(self._bonds.left), _OPEN, np.int8))]
        self._least_closed = np.inf

    def run(self) -> Generator[None, None, Ints | None]:
        """Solve the problem, or return links that hold in every better state. Stops short if memory runs out."""
        problem = self._problem
        while self._waiting and self._waiting[0].bound <= problem.cutoff and self._fits():
            branch = heapq.heappop(self._waiting)
            relaxed = yield from self._tighten(branch)
            bound = max(branch.bound, relaxed.bound)
            if branch.is_root and bound <= problem.cutoff:
                if (links := self._few_nodes_left(branch, relaxed)) is not None:
                    return links
                yield from anneal_briefly(problem)
            if bound > problem.cutoff:
                self._least_closed = min(self._least_closed, bound)
            else:
                self._split(bound, self._without_dear(branch.fixed, relaxed), relaxed.x)
            self._prove()
            yield
        return None

    def _tighten(self, branch: _Branch) -> Generator[None, None, Relaxed]:
        """Solve and cut in turns, and return the last solution."""
        problem = self._problem
        gaps: list[float] = []
        self._relaxation.limit((branch.fixed == 1).astype(float), (branch.fixed != 0).astype(float))
        while True:
            relaxed = self._relaxation.solve(problem.energy)
            self._prove(max(branch.bound, relaxed.bound))
            yield
            if relaxed.bound > problem.cutoff:
                return relaxed
            if not relaxed.is_finished:
                continue
            signs = rounded(self._bonds, relaxed.x)
            self._improve(signs, is_close=len(gaps) > 1 or not branch.is_root)
            gaps.append(problem.energy - relaxed.bound)
            yield
            if self._has_cut_enough(branch, relaxed, gaps):
                return relaxed
            cuts = yield from self._cycles.violated(relaxed.x, signs)
            if not cuts.shape[0]:
                return relaxed
            self._relaxation.add(cuts)

    def _has_cut_enough(self, branch: _Branch, relaxed: Relaxed, gaps: list[float]) -> bool:
        if relaxed.bound > self._problem.cutoff or not self._fits():
            return True
        if branch.is_root and self._few_nodes_left(branch, relaxed) is not None:
            return True
        progress, nodes_per_round = _ROOT_PATIENCE if branch.is_root else _BRANCH_PATIENCE
        rounds = _FEW_ROUNDS + self._bonds.n_nodes // nodes_per_round
        if _doubts(relaxed.x).max() < _FRACTIONAL:
            rounds *= _MORE_IF_INTEGRAL
        return len(gaps) > rounds and gaps[-1 - rounds] <= (1 + progress) * gaps[-1]

    def _improve(self, signs: Ints, is_close: bool) -> None:
        self._roundings.appendleft(self._descend(signs))
        self._problem.offer(self._roundings[0])
        if is_close:
            self._problem.offer(recombined(self._bonds, np.array([self._problem.signs, *self._roundings])))

    def _without_dear(self, fixed: Ints, relaxed: Relaxed) -> Ints:
        """Also fix each bond whose reduced cost exceeds the gap: no state that pays it beats the best."""
        gap = self._problem.energy - self._problem.goal.step - relaxed.bound
        is_dear = (np.abs(relaxed.reduced_costs) > gap) & (fixed == _OPEN)
        return np.where(is_dear, relaxed.reduced_costs < 0, fixed)

    def _few_nodes_left(self, branch: _Branch, relaxed: Relaxed) -> Ints | None:
        fixed, n_nodes = self._without_dear(branch.fixed, relaxed), self._bonds.n_nodes
        if (fixed != _OPEN).sum() < (1 - _RESTART) * n_nodes:
            return None
        links = self._links(fixed)
        return links if links is not None and links.max() // 2 < _RESTART * n_nodes else None

    def _split(self, bound: float, fixed: Ints, x: Floats) -> None:
        """Queue both values of an open bond that is in doubt, and that joins two strongly coupled groups of nodes."""
        links = self._links(fixed)
        if links is None:
            return
        if links.max() < 2:
            self._problem.offer(signs_of(links))
            return
        left, right = links[self._bonds.left], links[self._bonds.right]
        is_open = left ^ right > 1
        sizes = np.abs(self._bonds.couplings) * is_open
        strengths = np.bincount(np.append(left, right) >> 1, np.tile(sizes, 2))
        weights = (_doubts(x) + _FRACTIONAL**2) * np.minimum(strengths[left >> 1], strengths[right >> 1])
        bond = np.where(is_open, weights, -1).argmax()
        for value in 0, 1:
            joined = np.where(links >> 1 == right[bond] >> 1, links ^ right[bond] ^ left[bond] ^ value, links)
            differ = joined[self._bonds.left] ^ joined[self._bonds.right]
            child = _Branch(bound, next(self._numbers), np.where(differ > 1, _OPEN, differ).astype(np.int8))
            heapq.heappush(self._waiting, child)

    def _links(self, fixed: Ints) -> Ints | None:
        known = np.flatnonzero(fixed != _OPEN)
        return implied_links(self._bonds.n_nodes, self._bonds.left[known], self._bonds.right[known], fixed[known] == 1)

    def _prove(self, in_hand: float = np.inf) -> None:
        waiting = self._waiting[0].bound if self._waiting else np.inf
        self._problem.prove(min(in_hand, waiting, self._least_closed, self._problem.energy))

    def _fits(self) -> bool:
        n_bonds = len(self._bonds.left)
        needed = bytes_needed(n_bonds, self._relaxation.cuts.nnz) + len(self._waiting) * (n_bonds + 256)
        return needed <= self._problem.goal.room


def _doubts(x: Floats) -> Floats:
    return np.minimum(x, 1 - x)
