"""Branch and bound for dense graphs: depth first, in a fixed order of the signs, a batch of branches at a time."""

from functools import cache
from typing import NamedTuple

import numpy as np

from spinbp.algorithms.search.problem import Problem, Work
from spinbp.algorithms.search.spectral import Spectrum
from spinbp.arrays import Floats, Ints
from spinbp.model.quadratic import Bonds

_BATCH = 1024
"""Branches at a time: enough to hide NumPy's overhead, few enough to stay in cache."""
_TAIL = 8
"""The last signs are enumerated by one matrix product."""
_UP_DOWN = np.int8(1), np.int8(-1)


class _Batch(NamedTuple):
    """Branches that have fixed the first `depth` signs.

    signs     (depth, branch)
    energies  (branch,) of the bonds among the fixed signs
    bound     on every state of every branch
    """

    signs: Ints
    energies: Floats
    bound: float


def branch_and_bound(problem: Problem) -> Work:
    """Of a batch's children the most promising go first, so the first dive is a beam search for a good state."""
    tree = _Tree(problem.bonds, problem.goal.room)
    stack, least_pruned = [_Batch(np.ones((1, 1), np.int8), np.zeros(1), problem.lower)], np.inf
    while stack:
        batch = stack.pop()
        if batch.bound > problem.cutoff:
            least_pruned = min(least_pruned, batch.bound)
        elif len(batch.signs) == tree.depth:
            problem.offer(tree.best_completion(batch))
        else:
            children, pruned = tree.children(batch, problem.cutoff)
            stack += reversed(children)
            least_pruned = min(least_pruned, pruned)
        problem.prove(min([least_pruned, problem.energy, *(waiting.bound for waiting in stack)]))
        yield


class _Tree:
    """Branches on all signs but the tail. The fixed signs act on the free ones as fields."""

    def __init__(self, bonds: Bonds, room: float) -> None:
        self._batch = _batch_size(bonds.n_nodes, room)
        order, self._couplings = _ordered(bonds)
        self._places = np.argsort(order)
        self.depth = depth = max(bonds.n_nodes - _TAIL, 1)
        self._tails = tails = _all_signs(bonds.n_nodes - depth)
        self._tail_energies = -((tails @ self._couplings[depth:, depth:]) * tails).sum(axis=1, keepdims=True) / 2
        self._spectra: dict[int, Spectrum] = {}

    def children(self, batch: _Batch, cutoff: float) -> tuple[list[_Batch], float]:
        """The branches one level down that may pass below the `cutoff`, best first, and a bound on the others."""
        (depth, count), own = batch.signs.shape, self._fields(batch)
        energies = np.concatenate([batch.energies - own[0], batch.energies + own[0]])
        column = self._couplings[depth + 1 :, depth, None]
        fields = np.empty((len(column), 2 * count))
        np.add(own[1:], column, out=fields[:, :count])
        np.subtract(own[1:], column, out=fields[:, count:])
        if depth not in self._spectra:
            self._spectra[depth] = Spectrum.fitted(self._couplings[depth + 1 :, depth + 1 :], fields)
        bounds = energies + self._spectra[depth].bounds(fields)
        kept = np.flatnonzero(bounds <= cutoff)
        if len(kept) > self._batch:
            kept = kept[np.argsort(bounds[kept])]
        children = []
        for chosen in (kept[start : start + self._batch] for start in range(0, len(kept), self._batch)):
            signs = np.vstack([batch.signs.take(chosen % count, axis=1), np.where(chosen < count, *_UP_DOWN)])
            children.append(_Batch(signs, energies[chosen], max(batch.bound, bounds[chosen].min())))
        return children, bounds.min(where=bounds > cutoff, initial=np.inf)

    def best_completion(self, batch: _Batch) -> Ints:
        energies = self._tail_energies - self._tails @ self._fields(batch) + batch.energies
        tail, branch = np.unravel_index(energies.argmin(), energies.shape)
        signs: Ints = np.append(batch.signs[:, branch], self._tails[tail].astype(int))[self._places]
        return signs

    def _fields(self, batch: _Batch) -> Floats:
        """(free node, branch)"""
        depth = len(batch.signs)
        fields: Floats = self._couplings[depth:, :depth] @ batch.signs.astype(float)
        return fields


def bytes_needed(n_nodes: int, batch: int = 1) -> int:
    """For each depth a spectrum and a waiting batch, and the arrays of one step."""
    return 3 * n_nodes**3 + batch * (n_nodes**2 + 64 * n_nodes + (24 << _TAIL))


def _batch_size(n_nodes: int, room: float) -> int:
    batch = _BATCH
    while batch > 1 and bytes_needed(n_nodes, batch) > room:
        batch //= 2
    return batch


def _ordered(bonds: Bonds) -> tuple[Ints, Floats]:
    """The order of branching, and the couplings (node, node) in it. Strong bonds are fixed early."""
    couplings = np.zeros((bonds.n_nodes, bonds.n_nodes))
    couplings[bonds.left, bonds.right] = couplings[bonds.right, bonds.left] = bonds.couplings
    squares = np.square(couplings)
    strengths, order = squares.sum(axis=1), []
    for _ in range(bonds.n_nodes):
        order.append(node := int(strengths.argmax()))
        strengths += squares[node]
        strengths[node] = -np.inf
    return np.array(order), couplings[np.ix_(order, order)]


@cache
def _all_signs(count: int) -> Floats:
    return 1.0 - 2 * (np.arange(2**count)[:, None] >> np.arange(count) & 1)
