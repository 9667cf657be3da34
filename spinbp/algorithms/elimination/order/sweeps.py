"""Orders that move one front across the graph. They suit lattices, where greedy orders grow islands that collide."""

from heapq import heappop, heappush
from itertools import chain

import numpy as np

from spinbp.algorithms.elimination.order.profile import Profile
from spinbp.arrays import Floats, Ints
from spinbp.graphs.adjacency import Graph, climb

_SPINS_WORTH_A_GUESS = 4096
"""On a smaller graph, a search for the rim costs less than checking a guess at it."""
_LANDMARKS = 6
_SMOOTHING_STEPS = 10
_SQUARINGS = 7


def breadth_first_sweep(graph: Graph) -> tuple[Profile, Ints]:
    """Sweep each component from a spin on its rim. Also returns the step at which each component ends."""
    is_large = len(graph) >= _SPINS_WORTH_A_GUESS
    seeds = chain([_corner(graph)] if is_large else [], range(len(graph)))
    order, ends = graph.breadth_first_order([spin] for spin in seeds)
    if is_large and len(ends) == 1 and _is_as_narrow_as_its_end(graph, first := swept(graph, order)):
        return first, ends
    order, ends = graph.breadth_first_order([spin] for spin in order[ends - 1].tolist())
    return swept(graph, order), ends


def _corner(graph: Graph) -> int:
    """The spin that starts the fewest walks of three steps."""
    walks: Floats = graph.degrees.astype(float)
    for _ in range(2):
        walks = np.bincount(graph.targets, walks.repeat(graph.degrees), len(graph)).astype(float)
    return int(walks.argmin())


def _is_as_narrow_as_its_end(graph: Graph, sweep: Profile) -> bool:
    """Whether a sweep back from its last spin would soon be as wide as it ever is, as on a strip from end to end."""
    patch, outwards, _ = graph.patch(int(sweep.spins[-1]))
    return bool(swept(patch, outwards).bits.max() >= sweep.bits.max())


def swept(graph: Graph, order: Ints) -> Profile:
    """Cost an order by its front: a spin is in every bucket from its first neighbour's to its own.

    This is exact while the eliminated part of each component is connected, and else an upper bound.
    """
    n = len(graph)
    step_of = np.empty(n, dtype=np.int32)
    step_of[order] = np.arange(n)
    enters = step_of.copy()
    np.minimum.at(enters, np.repeat(np.arange(n), graph.degrees), step_of[graph.targets])
    widths = np.cumsum(np.bincount(enters, minlength=n) - 1)
    leaving = graph.bits[order]
    return Profile(order, widths, np.cumsum(np.bincount(enters, graph.bits, n) - leaving) + leaving)


def narrow_sweep(graph: Graph, guide: Ints, max_width: float) -> Profile | None:
    """King's order of a connected graph: take the spin of the front that brings the fewest new spins into it.

    The order `guide` gives the start and settles ties. Returns None once the front passes `max_width`.
    """
    n, neighbours, spin_at = len(graph), graph.neighbours, guide.tolist()
    keys = (graph.degrees * n + np.argsort(guide)).tolist()
    is_reached = [False] * n
    heap: list[int] = []
    order: list[int] = []
    arrivals, n_reached = spin_at[:1], 0
    while len(order) < n:
        for spin in arrivals:
            is_reached[spin] = True
            heappush(heap, keys[spin])
            for other in neighbours[spin]:
                keys[other] -= n
                if is_reached[other] and keys[other] >= 0:
                    heappush(heap, keys[other])
        n_reached += len(arrivals)
        if n_reached - len(order) > max_width:
            return None
        key = heappop(heap)
        while keys[spin := spin_at[key % n]] != key:
            key = heappop(heap)
        keys[spin] = -1
        order.append(spin)
        arrivals = [other for other in neighbours[spin] if not is_reached[other]]
    return swept(graph, np.array(order))


def flat_drawing(graph: Graph) -> Floats:
    """(spin, 2) the Laplacian's two slowest modes, sought among the smoothed distances to a few far-flung spins.

    Sorting along a direction of it gives a straight front. Where diagonal steps are short, as on a king's graph, that
    is half as long as a breadth-first one. The graph must be connected.
    """
    if len(graph) < 3:
        return np.zeros((len(graph), 2))

    def distances(spin: int) -> Ints:
        return climb(graph.breadth_first([[spin]])[2])[1]

    def around(values: Floats) -> Floats:
        sums: Floats = np.add.reduceat(values[graph.targets], graph.starts[:-1])
        return sums

    columns = [distances(0)]
    for _ in range(_LANDMARKS):
        columns.append(distances(int(np.min(columns, axis=0).argmax())))
    modes, degrees = np.array(columns, dtype=float).T, graph.degrees[:, None]
    for _ in range(_SMOOTHING_STEPS):
        modes = (modes + around(modes) / degrees) / 2
    basis = _orthonormal(np.column_stack([np.ones(len(graph)), modes]))[:, 1:]
    basis = basis.compress(basis.any(axis=0), axis=1)
    laplacian = _product(basis.T, degrees * basis - around(basis))
    # Powers of this matrix leave the slowest modes, by orthogonal iteration.
    power = 2 * np.trace(laplacian) * np.eye(len(laplacian)) - laplacian
    for _ in range(_SQUARINGS):
        power = _product(power, power) / np.square(power).sum()
    slowest = 1 / np.add.outer(np.arange(len(power)), [1.0, 2.0])
    for _ in range(_SQUARINGS):
        slowest = _orthonormal(_product(power, slowest))
    return _product(basis, slowest)


def _product(left: Floats, right: Floats) -> Floats:
    """A matrix product without BLAS, whose last digits depend on the processor and would reach the order."""
    return np.stack([(left * column).sum(axis=1) for column in right.T], axis=1)


def _orthonormal(matrix: Floats) -> Floats:
    """Modified Gram-Schmidt, without LAPACK for the same reason. A dependent column becomes zero."""
    columns: list[Floats] = []
    for given in matrix.T:
        column = given
        for earlier in columns:
            column = column - (column * earlier).sum() * earlier
        square = np.square(column).sum()
        columns.append(column / np.sqrt(square) if square > 1e-20 * np.square(given).sum() else 0 * column)
    return np.stack(columns, axis=1)


def slabs(sweep: Profile) -> list[Ints]:
    """Cut a sweep wherever its front is narrowest for some steps around."""
    reach = int(sweep.widths.max()) // 2 + 1
    padded = np.pad(sweep.widths, reach, mode="edge")
    narrowest = np.lib.stride_tricks.sliding_window_view(padded, 2 * reach + 1).min(axis=1)
    return np.split(sweep.spins, np.flatnonzero(sweep.widths == narrowest) + 1)
