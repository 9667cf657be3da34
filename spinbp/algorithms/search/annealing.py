"""Simulated annealing of several replicas at once, which flips all nodes of one colour of the graph together."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from spinbp.algorithms.search.problem import Problem, Work
from spinbp.algorithms.search.reduction import recombined
from spinbp.algorithms.signed_graphs import Descent, symmetric_matrix
from spinbp.arrays import Ints
from spinbp.model.quadratic import ANCHOR

_SIGNS_PER_COLOUR = 4000
"""Replicas are added until a step flips about this many signs, which hides NumPy's overhead."""
_MAX_REPLICAS = 32
_HOT, _COLD = 0.9, 0.12
"""Temperatures, in units of a typical local field. A glass freezes near the first and stops moving at the second."""
_BRIEF_SWEEPS = 300
_PARENTS = 4
"""The lowest replicas, which are recombined with the best state so far."""


def anneal(problem: Problem, schedule: Iterable[float]) -> Work:
    """One Metropolis sweep for each number of the `schedule`, which rises from 0 (hot) to 1 (cold)."""
    bonds, rng = problem.bonds, np.random.default_rng(0)
    matrix = symmetric_matrix(bonds, bonds.couplings)
    colours = _colours(matrix)
    order = np.argsort(colours, kind="stable")
    local_fields = np.sqrt(matrix.power(2).sum(axis=1))
    typical = np.median(local_fields[local_fields > 0])
    scaled = matrix[order][:, order]
    scaled.data = (scaled.data / typical).clip(-1e30, 1e30).astype(np.float32)
    spans = pairwise(np.cumsum(np.bincount(colours)).tolist())
    classes = [(slice(*span), scaled[slice(*span)]) for span in spans]
    replicas = int(np.clip(_SIGNS_PER_COLOUR * len(classes) / bonds.n_nodes, 1, _MAX_REPLICAS))
    signs = rng.choice(np.array([-1, 1], np.float32), (bonds.n_nodes, replicas))
    for cooling in schedule:
        # A flip costs 2 s h, and is taken if that is below the temperature times an exponential variate.
        thresholds = np.log(1 - rng.random(signs.shape, np.float32))
        thresholds *= (_HOT + cooling * (_COLD - _HOT)) / 2
        for nodes, couplings in classes:
            own = signs[nodes]
            own *= np.copysign(1, own * (couplings @ signs) + thresholds[nodes])
        yield
    descend = Descent(bonds)
    states = sorted(signs[np.argsort(order)].T.astype(int), key=bonds.energy)[:_PARENTS]
    for state in map(descend, states):
        problem.offer(state)
        problem.offer(recombined(bonds, np.array([problem.signs, state])))
        yield


def anneal_briefly(problem: Problem) -> Work:
    """With no regard to the clock, for a method that needs a good state."""
    return anneal(problem, np.linspace(0, 1, _BRIEF_SWEEPS))


def _colours(matrix: csr_array) -> Ints:
    """(node,) a greedy colouring. The anchor, which is never flipped, alone has colour 0."""
    starts, neighbours = matrix.indptr.tolist(), matrix.indices.data
    colours = [0] * matrix.shape[0]
    for node in range(ANCHOR + 1, len(colours)):
        taken = {colours[other] for other in neighbours[starts[node] : starts[node + 1]]}
        colour = 1
        while colour in taken:
            colour += 1
        colours[node] = colour
    return np.array(colours)
