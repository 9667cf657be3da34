"""Short loops round the handles of a surface, by a tree-cotree decomposition (Erickson and Whittlesey)."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra, minimum_spanning_tree

from spinbp.algorithms.matching.surface import Surface
from spinbp.algorithms.signed_graphs import bonds_between, components
from spinbp.arrays import Bools, Floats, Ints


def handle_loops(surface: Surface, lengths: Floats, rng: np.random.Generator) -> tuple[Ints, list[Ints]]:
    """The bonds of a spanning forest from random roots, and those of loops that, with the faces, span all cycles.

    A bond outside the forest of shortest paths closes a loop. Those that are also outside a spanning forest of the dual
    graph close the loops wanted, which are the shortest if that forest takes the longest.
    """
    n, left, right = surface.bonds[:3]
    shuffled = rng.permutation(n)
    roots = shuffled[np.unique(components(n, left, right)[shuffled], return_index=True)[1]]
    graph = csr_array((lengths, (left, right)), shape=(n, n))
    depths, parents, _ = dijkstra(graph, directed=False, indices=roots, min_only=True, return_predecessors=True)
    children = np.flatnonzero(parents >= 0)
    upward = np.zeros(n, dtype=np.int64)
    upward[children] = bonds_between(surface.bonds, children, parents[children])

    def loop_of(bond: int) -> Ints:
        members = {bond}
        for node in (left[bond], right[bond]):
            while parents[node] >= 0:
                members ^= {upward[node]}
                node = parents[node]
        return np.array(sorted(members))

    others = np.delete(np.arange(len(left)), upward[children])
    spans = (depths[left] + depths[right] + lengths)[others]
    closing = others[_outside_dual_forest(surface.n_faces, surface.sides[others], 1 / spans)]
    return upward[children], [loop_of(bond) for bond in closing]


def _outside_dual_forest(n_faces: int, sides: Ints, weights: Floats) -> Bools:
    """SciPy would add up parallel edges, so each gets a node in its middle. One that is left out hangs by one half."""
    n = n_faces + len(sides)
    halves = csr_array((weights.repeat(2), (np.arange(n_faces, n).repeat(2), sides.ravel())), shape=(n, n))
    forest = minimum_spanning_tree(halves).tocoo()
    hangs: Bools = np.bincount(np.append(forest.row, forest.col), minlength=n)[n_faces:] == 1
    return hangs
