"""Signs on a graph: those that a set of bonds implies, and greedy descent."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from spinbp.arrays import Bools, Floats, Ints
from spinbp.model.quadratic import Bonds, signs_of

_STRENGTH_AS_SURENESS = 1e-4
"""Among bonds that are equally sure, the stronger decides."""
_NO_GAIN = 1e-13
"""Of the couplings at a node. A smaller gain may be rounding, and chasing it may never end."""


def components(n_nodes: int, left: Ints, right: Ints) -> Ints:
    """(node,) the number of each node's connected component."""
    graph = csr_array((np.ones(len(left)), (left, right)), shape=(n_nodes, n_nodes))
    labels: Ints = connected_components(graph, directed=False)[1]
    return labels


def implied_links(n_nodes: int, left: Ints, right: Ints, differ: Bools) -> Ints | None:
    """Link each node to its component, so that just the pairs marked `differ` do. None if a cycle forbids that.

    In the double cover, which has a node for each sign of each node, such a cycle joins a node's two signs.
    """
    ends = 2 * right + differ
    labels = components(2 * n_nodes, np.concatenate([2 * left, 2 * left + 1]), np.concatenate([ends, ends ^ 1]))
    plus, minus = labels[::2], labels[1::2]
    if (plus == minus).any():
        return None
    return 2 * np.unique(np.minimum(plus, minus), return_inverse=True)[1] + (plus > minus)


def symmetric_matrix(bonds: Bonds, values: Floats | Ints) -> csr_array:
    """(node, node) with each bond's value at both of its places."""
    ends = (np.concatenate(pair).astype(np.int32) for pair in [(bonds.left, bonds.right), (bonds.right, bonds.left)])
    return csr_array((np.tile(values, 2), tuple(ends)), (bonds.n_nodes,) * 2)


def bonds_between(bonds: Bonds, first: Ints, second: Ints) -> Ints:
    """The index of the bond that joins each pair of nodes, or -1."""
    keys = bonds.left * bonds.n_nodes + bonds.right
    wanted = np.minimum(first, second).astype(np.int64) * bonds.n_nodes + np.maximum(first, second)
    places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    found: Ints = np.where(keys[places] == wanted, places, -1)
    return found


def rounded(bonds: Bonds, x: Floats) -> Ints:
    """Signs that follow x, the chance that a bond's ends differ, on the surest spanning tree of a connected graph."""
    sizes = np.abs(bonds.couplings)
    doubts = 1 - np.abs(x - 0.5) - _STRENGTH_AS_SURENESS * sizes / sizes.max()
    graph = csr_array((doubts, (bonds.left.astype(np.int32), bonds.right.astype(np.int32))), (bonds.n_nodes,) * 2)
    tree = minimum_spanning_tree(graph, overwrite=True).tocoo()
    links = implied_links(bonds.n_nodes, tree.row, tree.col, x[bonds_between(bonds, tree.row, tree.col)] > 0.5)
    assert links is not None
    return signs_of(links)


class Descent:
    """Flips single nodes while that gains, many at a time. Of two neighbours, the one that gains less waits."""

    def __init__(self, bonds: Bonds) -> None:
        self._bonds, self._matrix = bonds, symmetric_matrix(bonds, bonds.couplings)
        self._least_gain = _NO_GAIN * abs(self._matrix).sum(axis=1)

    def __call__(self, signs: Ints) -> Ints:
        signs, left, right = signs.copy(), self._bonds.left, self._bonds.right
        while (moves := (gains := -signs * (self._matrix @ signs)) > self._least_gain).any():
            clashes = np.flatnonzero(moves[left] & moves[right])
            first, second = left[clashes], right[clashes]
            moves[np.where(gains[first] < gains[second], first, second)] = False
            signs[moves] *= -1
        return signs
