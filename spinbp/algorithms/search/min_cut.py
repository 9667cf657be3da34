"""A ferromagnet in any fields is a minimum cut, and a flow of the same value is its proof."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, maximum_flow

from spinbp.algorithms.search.problem import Problem, Work
from spinbp.algorithms.signed_graphs import implied_links
from spinbp.arrays import Bools, Floats, Ints
from spinbp.model.quadratic import ANCHOR, Bonds, signs_of

_CAPACITY_BITS = 30
"""SciPy holds capacities in 32 signed bits, and an arc may come to hold its opposite's capacity too."""


def ferromagnetic_gauge(bonds: Bonds) -> Ints | None:
    """Signs that satisfy every bond but the fields, if there are any."""
    pairs = bonds.taken(np.flatnonzero(bonds.left != ANCHOR))
    links = implied_links(bonds.n_nodes, pairs.left, pairs.right, pairs.couplings < 0)
    return None if links is None else signs_of(links) * signs_of(links[ANCHOR])


def minimum_cut(problem: Problem, gauge: Ints) -> Work:
    """Capacity scaling: SciPy takes integers, so each pass rounds what capacity is left down to a finer unit.

    Together the passes are a flow within the unrounded capacities, and every state breaks bonds worth at least that.
    """
    network = _Network(problem.bonds, gauge)
    spare, lower = network.capacities, -float(np.abs(problem.bonds.couplings).sum())
    while not problem.is_solved:
        # No more than half the gap can still flow, so a larger capacity is as good as infinite.
        capacities = np.minimum(spare, problem.energy - lower)
        unit = 2.0 ** (np.frexp(capacities.max())[1] - _CAPACITY_BITS)
        whole = (capacities / unit).astype(np.int32)
        residual = whole.copy()
        for pushed in network.saturate(residual):
            lower += 2 * unit * pushed
            problem.prove(lower)
            yield
        spare = spare - unit * (whole - residual)
        problem.offer(np.where(network.source_side(residual), gauge, -gauge))
        yield


class _Network:
    """The anchor is the source, and feeds the nodes that their fields pull up. One more node drains the others.

    Arcs are sorted by tail and head. Each bond is two opposite arcs.
    """

    def __init__(self, bonds: Bonds, gauge: Ints) -> None:
        self._sink = bonds.n_nodes
        couplings = bonds.couplings * gauge[bonds.left] * gauge[bonds.right]
        ends = np.where(couplings < 0, self._sink, bonds.left), bonds.right
        tails, heads = (np.concatenate(pair).astype(np.int32) for pair in (ends, ends[::-1]))
        order = np.lexsort([heads, tails])
        self._tails, self._heads = tails[order], heads[order]
        self._opposite = np.argsort(order)[(order + len(couplings)) % len(order)]
        self._starts = np.searchsorted(self._tails, np.arange(self._sink + 2))
        self._is_forward = (self._tails != self._sink) & (self._heads != ANCHOR)
        self.capacities: Floats = np.tile(np.abs(couplings), 2)[order]

    def saturate(self, residual: Ints) -> Iterator[int]:
        """Push a maximum flow, taking it off the `residual` capacities (arc,). Yields the amount of each step.

        SciPy cannot be interrupted, and takes a minute on a million nodes. So each step gives it only arcs that lead
        away from the source in breadth-first order, which it fills in a moment. That takes up to twice as long in all.
        """
        while True:
            arcs = np.flatnonzero((residual > 0) & self._is_forward)
            order, parents = breadth_first_order(self._graph(arcs), ANCHOR)
            if parents[self._sink] < 0:
                return
            ranks = np.full(self._sink + 1, self._sink + 1, np.int32)
            ranks[order] = np.arange(len(order))
            ranks[parents == ANCHOR], ranks[self._sink] = 1, self._sink + 1
            arcs = arcs[ranks[self._tails[arcs]] < ranks[self._heads[arcs]]]
            arcs = arcs[_reached(self._graph(arcs).T, self._sink)[self._heads[arcs]]]
            found = maximum_flow(self._graph(arcs, residual[arcs]), ANCHOR, self._sink)
            flows = found.flow[self._tails[arcs], self._heads[arcs]]
            residual[arcs] -= flows
            residual[self._opposite[arcs]] += flows
            yield int(flows[self._tails[arcs] == ANCHOR].sum(dtype=np.int64))

    def source_side(self, residual: Ints) -> Bools:
        """(node,) of the minimum cut."""
        return _reached(self._graph(np.flatnonzero(residual)), ANCHOR)[: self._sink]

    def _graph(self, arcs: Ints, values: Ints | None = None) -> csr_array:
        starts = np.searchsorted(arcs, self._starts).astype(np.int32)
        entries = np.ones(len(arcs)) if values is None else values
        return csr_array((entries, self._heads[arcs], starts), (self._sink + 1,) * 2)


def _reached(graph: csr_array, start: int) -> Bools:
    is_reached = np.zeros(graph.shape[0], bool)
    is_reached[breadth_first_order(graph, start, return_predecessors=False)] = True
    return is_reached
