"""Minimum T-joins by PyMatching's sparse blossom algorithm, kept clear of the inputs that stall it."""

import numpy as np
from pymatching import Matching
from scipy.sparse import csc_matrix, csr_array
from scipy.sparse.csgraph import dijkstra

from spinbp.algorithms.signed_graphs import components
from spinbp.arrays import Bools, Floats, Ints

_MAX_COST = 2**24 - 8
"""PyMatching takes whole numbers below 2^24 as they are. It would rescale fractions, and drop larger costs."""
_MAX_RADIUS = 2**29 - 2**26
"""PyMatching never returns once a region has grown by 2^30, where its 32-bit clock overflows. A region stops at the
boundary or halfway to another, so within twice the graph's radius. The margin is for rounding up and for noise."""
_NOISE_LEVELS = 4
"""Where nearly all joins tie, as on a triangular antiferromagnet, this much noise makes the solve 50 times faster."""
_HUB_DEGREE = 12
"""A node with more edges, such as the outer face, is best made the boundary. On a torus a boundary only slows."""


def minimum_join(ends: Ints, is_odd: Bools, costs: Floats, rng: np.random.Generator) -> Bools:
    """The cheapest set of the edges `ends` (edge, 2) that meets just the odd nodes an odd number of times.

    `costs` are whole numbers of a unit no finer than `finest_unit`, and `rng` breaks ties. PyMatching all but stalls on
    many edges of cost 0, so those are contracted, and a second solve among them mends the parities.
    """
    if costs.all():
        return _decoded(ends, is_odd, costs, rng)
    is_costless = costs == 0
    clusters = components(len(is_odd), *ends[is_costless].T)
    join = _decoded(clusters[ends], np.bincount(clusters, is_odd) % 2 == 1, costs, rng)
    is_unmet = is_odd != odd_nodes(ends[join], len(is_odd))
    join[is_costless] = _decoded(ends[is_costless], is_unmet, costs[is_costless] + 1, rng)
    return join


def finest_unit(ends: Ints, weights: Floats) -> float:
    """The least unit in which PyMatching can take these weights."""
    degrees = np.bincount(ends.ravel(), minlength=1)
    by_degree = np.argsort(-degrees, kind="stable")
    hubs = by_degree[np.unique(components(len(degrees), *ends.T)[by_degree], return_index=True)[1]]
    graph = csr_array((weights, tuple(ends.T.astype(np.int32))), shape=(len(degrees),) * 2)
    radius = dijkstra(graph, directed=False, indices=hubs, min_only=True).max()
    return float(max(weights.max(initial=0) / _MAX_COST, radius / _MAX_RADIUS, np.finfo(float).tiny))


def odd_nodes(ends: Ints, n_nodes: int) -> Bools:
    is_odd: Bools = np.bincount(ends.ravel(), minlength=n_nodes) % 2 == 1
    return is_odd


def _decoded(ends: Ints, is_odd: Bools, costs: Floats, rng: np.random.Generator) -> Bools:
    join = np.zeros(len(ends), dtype=bool)
    if not is_odd.any():
        return join
    edges = np.flatnonzero(ends[:, 0] != ends[:, 1])
    nodes = ends[edges].ravel()
    incidence = csc_matrix(
        (np.ones(len(nodes), dtype=np.uint8), nodes, np.arange(0, len(nodes) + 1, 2)), shape=(len(is_odd), len(edges))
    )
    weights = _untied(ends[edges], costs[edges], len(is_odd), rng)
    matching = Matching.from_check_matrix(incidence, weights=weights, merge_strategy="smallest-weight")
    syndrome, degrees = is_odd.astype(np.uint8), np.bincount(nodes)
    if degrees[hub := int(degrees.argmax())] > _HUB_DEGREE:
        # The parity of one node follows from the others', so leaving it free changes no answer.
        matching.set_boundary_nodes({hub})
        syndrome[hub] = 0
    join[edges] = matching.decode(syndrome)
    return join


def _untied(ends: Ints, costs: Floats, n_nodes: int, rng: np.random.Generator) -> Floats:
    """Add noise if there is room. On a cycle, of at most `n_nodes` edges, it never outweighs one step of cost."""
    steps: Floats = costs / np.gcd.reduce(costs.astype(np.int64))
    if 2 * n_nodes * steps.max() > _MAX_COST:
        return steps
    levels = min(_NOISE_LEVELS, int(1 / finest_unit(ends, steps)) // n_nodes)
    return steps * (levels * n_nodes) + rng.integers(levels, size=len(costs)) if levels > 1 else steps
