"""Odd-cycle inequalities that a point x violates (Barahona and Mahjoub).

Around a cycle, signs differ an even number of times. So for an odd set F of its bonds, the length
sum_F (1 - x) + sum_rest x is at least 1. A cut is a row with -1 on F and +1 on the rest.
"""

from collections.abc import Generator

import numpy as np
from scipy.sparse import csr_array, vstack
from scipy.sparse.csgraph import dijkstra

from spinbp.algorithms.search.forests import Forests
from spinbp.algorithms.short_cycles import close_paths
from spinbp.algorithms.signed_graphs import symmetric_matrix
from spinbp.arrays import Floats, Ints
from spinbp.model.quadratic import Bonds

_VIOLATED = 1 - 1e-4
"""A cycle must be shorter than this, which is well past the solver's tolerance."""
_PATHS_PER_BOND = 16
"""Paths of two bonds from which short cycles are listed. A lattice has fewer, and a hub would have too many."""
_SQUARES_PER_PATH = 3
"""As many as a path has in a cell of Chimera."""
_ENOUGH_SHORT = 0.1
"""Violated short cycles for each bond, with which longer ones are not looked for."""
_CUTS_PER_NODE, _CUTS_PER_TREE = 0.6, 3
"""More cuts in a round save rounds, but make each slower. The total hardly changes from 0.4 to 1.5 for each node."""
_NODES_PER_TREE = 10
"""In the first forest. Each later one has half as many trees, and so finds longer cycles."""
_TOLL, _TOLL_DECAY = 0.03, 0.7
"""Added to each bond's length, so that paths have few bonds and the linear program stays sparse."""
_BATCHES, _BONDS_PER_BATCH = 7, 4000
"""Of forests in one round. A small graph gets several forests in a batch."""


class Cycles:
    """Finds cuts among the triangles and squares, which are listed once, and then in forests of shortest paths."""

    def __init__(self, bonds: Bonds) -> None:
        self._bonds, self._rng = bonds, np.random.default_rng(0)
        self._indices = symmetric_matrix(bonds, np.arange(len(bonds.left)))
        self._short = _short_cycles(bonds, self._indices)
        self._hashes = self._rng.integers(2**62, size=len(bonds.left))

    def violated(self, x: Floats, signs: Ints) -> Generator[None, None, csr_array]:
        """(cut, bond). Every violated cycle has a bond on which x and the `signs` disagree, so trees grow from those.

        Some may be missed, which costs a split but no proof.
        """
        n_nodes, left, right = self._bonds[:3]
        cuts = vstack([self._among(cycles, x) for cycles in self._short], format="csr")
        sources = np.unique(right[np.abs(x - (signs[left] != signs[right])) > 1e-6])
        if cuts.shape[0] >= _ENOUGH_SHORT * len(x) or not len(sources):
            return cuts
        wanted = cuts.shape[0] + int(_CUTS_PER_NODE * n_nodes)
        lanes = max(1, min(_BONDS_PER_BATCH // len(x), len(sources)))
        n_batches, n_trees, toll = _BATCHES, min(len(sources), n_nodes // _NODES_PER_TREE), _TOLL
        while cuts.shape[0] < wanted and (n_batches > 0 or (n_trees and not cuts.shape[0])):
            roots = self._rng.permuted(np.tile(sources, (lanes, 1)), axis=1)[:, : max(n_trees, 1)]
            forests = self._forests(np.minimum(x, 1 - x) + toll, roots)
            per_tree = max(_CUTS_PER_TREE, wanted // (4 * roots.size))
            cuts = self._distinct(vstack([cuts, forests.cuts(x, _VIOLATED, toll, per_tree)], format="csr"))
            n_batches, n_trees, toll = n_batches - 1, n_trees // 2, toll * _TOLL_DECAY
            yield
        return cuts

    def _among(self, cycles: Ints, x: Floats) -> csr_array:
        """The cuts of `cycles` (place, cycle). F is where x > 1/2, changed at the least sure bond if that is even."""
        values = x[cycles]
        is_in_f, doubts = values > 0.5, np.minimum(values, 1 - values)
        is_even = ~np.logical_xor.reduce(is_in_f, axis=0)
        lengths = doubts.sum(axis=0) + is_even * (1 - 2 * doubts.max(axis=0))
        chosen = np.flatnonzero(lengths < _VIOLATED)
        if len(chosen) > len(x):
            chosen = self._rng.permutation(chosen)
            chosen = chosen[np.argsort(lengths[chosen], kind="stable")[: len(x)]]
        is_in_f[doubts[:, chosen].argmax(axis=0), chosen] ^= is_even[chosen]
        entries, starts = 1 - 2.0 * is_in_f[:, chosen], len(cycles) * np.arange(len(chosen) + 1)
        return csr_array((entries.T.ravel(), cycles[:, chosen].T.ravel(), starts), (len(chosen), len(x)))

    def _forests(self, lengths: Floats, roots: Ints) -> Forests:
        """One forest for each row of `roots`, by one search of as many copies of the graph."""
        single, copies = self._indices, np.arange(len(roots), dtype=np.int32)[:, None]
        starts = np.append(single.indptr[:-1] + single.nnz * copies, np.int32(single.nnz * len(roots)))
        offsets = self._bonds.n_nodes * copies
        graph = csr_array((np.tile(lengths[single.data], len(roots)), (single.indices + offsets).ravel(), starts))
        parents = dijkstra(graph, indices=(roots + offsets).ravel(), min_only=True, return_predecessors=True)[1]
        return Forests(self._bonds, parents)

    def _distinct(self, cuts: csr_array) -> csr_array:
        hashes = np.add.reduceat(self._hashes[cuts.indices] * cuts.data.astype(np.int64), cuts.indptr[:-1])
        return cuts[np.unique(hashes, return_index=True)[1]]


def _short_cycles(bonds: Bonds, indices: csr_array) -> tuple[Ints, Ints]:
    """The bonds (place, cycle) of triangles and of chordless squares, from the paths near - middle - far.

    Near is a cycle's lowest node, so the anchor, which may touch every node, is never in the middle.
    """
    degrees = np.diff(indices.indptr)[bonds.right]
    firsts = np.argsort(degrees, kind="stable")
    firsts = firsts[np.cumsum(degrees[firsts]) <= _PATHS_PER_BOND * len(degrees)]
    onward = indices[bonds.right[firsts]].tocoo()
    is_rising = onward.col > bonds.left[firsts[onward.row]]
    first, second, far = firsts[onward.row[is_rising]], onward.data[is_rising], onward.col[is_rising]
    return close_paths(bonds, first, second, far, _SQUARES_PER_PATH)
