"""The faces of any planar graph, from networkx's left-right planarity test."""

import networkx as nx
import numpy as np

from spinbp.algorithms.signed_graphs import bonds_between, components
from spinbp.arrays import Ints
from spinbp.memory import MemoryLimit
from spinbp.model.quadratic import Bonds

_BYTES_PER_BOND = 3500
"""Measured: networkx holds the graph several times over, in dictionaries."""
_FIRST_BALL = 64
_BALL_GROWTH = 8
"""Most graphs that are not planar show it in a small ball. Growing this fast, the balls add a seventh to the work."""


def planar_sides(bonds: Bonds, limit: MemoryLimit) -> Ints | None:
    """(bond, 2) the faces on either side, or None if the graph is not planar. Nodes are in breadth-first order."""
    sizes = [bonds.n_nodes]
    while sizes[-1] >= _FIRST_BALL * _BALL_GROWTH:
        sizes.append(sizes[-1] // _BALL_GROWTH)
    for size in reversed(sizes):
        inside = bonds.right < size
        limit.require(_BYTES_PER_BOND * int(inside.sum()), "finding the faces of this graph")
        graph = nx.Graph(zip(bonds.left[inside].tolist(), bonds.right[inside].tolist(), strict=True))
        is_planar, embedding = nx.check_planarity(graph)
        if not is_planar:
            return None
    return _traced(bonds, embedding.get_data())


def _traced(bonds: Bonds, clockwise: dict[int, list[int]]) -> Ints:
    """A face that enters a node along one bond leaves it along the next one clockwise.

    Half-edge 2b runs along bond b from left to right, and 2b + 1 runs back.
    """
    turns = [(node, ring[place - 1], ring[place]) for node, ring in clockwise.items() for place in range(len(ring))]
    node, before, after = np.array(turns, dtype=np.int64).reshape(-1, 3).T
    entering = 2 * bonds_between(bonds, before, node) + (before > node)
    leaving = 2 * bonds_between(bonds, node, after) + (node > after)
    return components(len(turns), entering, leaving).reshape(-1, 2)
