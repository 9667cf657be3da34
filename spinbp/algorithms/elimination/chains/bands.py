"""Find an order of small bandwidth, as a ladder or a narrow strip has, in which the graph is one chain of buckets."""

from collections.abc import Iterable
from itertools import chain
from math import inf
from typing import NamedTuple

import numpy as np

from spinbp.arrays import Floats, Ints
from spinbp.graphs.adjacency import Graph, climb


def banded_order(graph: Graph, widest: int) -> tuple[Ints, int] | None:
    """An order in which no edge spans more than `widest` places, and its longest span: that of Cuthill and McKee.

    The search starts at a spin of least degree, such as a corner, and again from where it ended if that looks better.
    """
    if not (first := _searched(graph, int(graph.degrees.argmin()), range(len(graph)), widest, inf)):
        return None
    best = first
    if first.width > 2:  # which no graph with a loop can beat
        seed, *others = first.lasts.tolist()
        second = _searched(graph, seed, others, widest, inf if others else first.width)
        best = second if second and second.width < first.width else first
    return (best.order, best.width) if best.width <= widest else None


class _Band(NamedTuple):
    order: Ints
    width: int
    lasts: Ints
    """The last spin of each component."""


def _searched(graph: Graph, seed: int, others: Iterable[int], widest: int, to_beat: float) -> _Band | None:
    """From `seed`, and then from `others` in the other components. A short trial first shows if that is worth while.

    The search goes on from the trial's sorted levels. On a lattice the later ones then come out sorted too.
    """
    patch, outwards, spins = graph.patch(seed)
    start = _hindmost_first(patch, outwards, widest)
    if start is None or (least := _bandwidth(patch, start)) >= to_beat:
        return None
    start = spins.take(start[: len(start) // 2 + 1])
    order, ends = graph.breadth_first_order(chain([start.tolist()], ([other] for other in others)))
    if (width := _bandwidth(graph, order)) > least:
        if (by_levels := _hindmost_first(graph, order, widest)) is None:
            return None
        order, width = by_levels, _bandwidth(graph, by_levels)
    return _Band(order, width, order.take(ends - 1))


def _hindmost_first(graph: Graph, order: Ints, widest: int) -> Ints | None:
    """Sort each level of a search, since a slanted front is narrowest when its hindmost spin goes first.

    That spin has the most ways to go back some steps and, which also holds near the start, the fewest to go on.
    Returns None if a level has more than `widest` spins.
    """
    depths = climb(graph.parents(order))[1]
    levels = np.cumsum(np.diff(depths.take(order), prepend=0) != 0)
    if (steps := int(np.bincount(levels).max())) > widest:
        return None
    sources = np.repeat(np.arange(len(graph)), graph.degrees)
    is_onward = depths.take(graph.targets) > depths.take(sources)
    sources, targets = sources[is_onward], graph.targets[is_onward].astype(np.intp)
    is_early = depths.take(sources) <= 3 * steps
    back, on = (
        _ways(targets, sources, len(graph), steps),
        _ways(sources[is_early], targets[is_early], len(graph), steps),
    )
    ranks = np.where(depths <= 2 * steps, on, -back).take(order)
    return order.take(np.argsort(levels * (np.ptp(ranks) + 1) + ranks, kind="stable"))


def _ways(tails: Ints, heads: Ints, n_spins: int, steps: int) -> Floats:
    """The walks of at most so many steps from each spin, along these directed edges."""
    ways: Floats = np.ones(n_spins)
    for _ in range(steps):
        ways = np.bincount(tails, ways.take(heads), n_spins).astype(float) + 1
    return ways


def _bandwidth(graph: Graph, order: Ints) -> int:
    places = np.empty(len(order), dtype=np.int32)
    places[order] = np.arange(len(order))
    return int((places.take(graph.targets) - places.repeat(graph.degrees)).max())
