"""Which spins of the core to clamp, and in which order to eliminate the others.

A clamped spin leaves every bucket, but the buckets that never held it are worked on once for each of its states. So a
good order for slices has one peak whose spins stay long, and is seldom the best order for the whole. As in cotengra,
many orders are tried, each is sliced greedily, and the graph is ordered again without the spins that were chosen.
"""

from collections.abc import Iterator
from math import ceil, inf, log2
from typing import NamedTuple

import numpy as np

from spinbp.algorithms.elimination.order.search import opening_price, trials
from spinbp.algorithms.elimination.order.sweeps import breadth_first_sweep
from spinbp.algorithms.elimination.slices.cost import rough_seconds
from spinbp.arrays import Bools, Floats, Ints
from spinbp.graphs.adjacency import Graph

# Effort is counted in the nominal microseconds of the search for an order, so one graph always gets one choice.
_SHARE_OF_RUN = 0.06
_LEAST_MICROSECONDS = 2e4
_MOST_MICROSECONDS = 2.4e6
"""Half of it goes to orders of the whole graph, as much as the longest search for one."""
_TRIALS_TO_TELL = 12
"""If these have found nothing near the time limit, no more are tried."""
_FIRST_ROUNDS, _LATER_ROUNDS = 40, 2
_KEPT_SHARES = (0.5, 0.25, 0.75, 1.0)
"""Of the best cutset so far: how many of its spins stay out while the others are ordered again."""
_SLACK_BITS = 6
"""An order whose largest bucket is this much larger than the best one's may still slice better."""
_MOST_SLICE_BITS = 40
_NARROWEST_BITS = 4


class Cutset(NamedTuple):
    """The clamped `spins`, with an `order` of all spins. Its largest bucket then has 2^`bits` entries."""

    seconds: float
    bits: float
    spins: Ints
    order: Ints


class CutsetSearch:
    """Keeps the quickest cutset for each size of the largest bucket, and the quickest order that clamps nothing.

    A bucket of 2^`room_bits` entries fills the memory.
    """

    def __init__(self, graph: Graph, may_clamp: Bools, room_bits: int) -> None:
        self._graph, self._may_clamp, self._room_bits = graph, may_clamp, room_bits
        self._by_size: dict[tuple[int, bool], Cutset] = {}
        self._size = len(graph) + len(graph.targets) / 2
        self._spent = 0.0
        self._add(np.arange(len(graph)))
        self._orders = enumerate(self._other_orders(), start=1)

    def cutsets(self, hopeless_seconds: float) -> list[Cutset]:
        """The widest first. The search stops early at `hopeless_seconds`, and a later call goes on from there."""
        for tried, order in self._orders:
            if order is not None:
                self._add(order)
            is_far_too_wide = self._unsliced_bits > self._room_bits + _SLACK_BITS
            if tried >= _TRIALS_TO_TELL and is_far_too_wide and self._best.seconds > hopeless_seconds:
                break
        return [cutset for _, cutset in sorted(self._by_size.items(), reverse=True)]

    @property
    def _unsliced_bits(self) -> float:
        return min(each.bits for each in self._by_size.values() if not len(each.spins))

    @property
    def _best(self) -> Cutset:
        """The quickest that fits, or else the narrowest."""
        return min(self._by_size.values(), key=lambda each: (max(each.bits, self._room_bits), each.seconds))

    @property
    def _budget(self) -> float:
        seconds = self._best.seconds if self._best.bits <= self._room_bits else inf
        return min(_MOST_MICROSECONDS, _LEAST_MICROSECONDS + 1e6 * _SHARE_OF_RUN * seconds)

    def _other_orders(self) -> Iterator[Ints | None]:
        """None for a heuristic that gave up."""
        tried: set[frozenset[int]] = set()
        while self._spent < self._budget:
            best = self._best
            for share in (0, *_KEPT_SHARES):
                left_out = best.spins[: ceil(share * len(best.spins))]
                part = self._widest_part(best.order, left_out)
                if (key := frozenset(part.tolist())) not in tried:
                    break
            else:
                return
            tried.add(key)
            yield from self._reordered(best.order, part, left_out)

    def _widest_part(self, order: Ints, left_out: Ints) -> Ints:
        """The component that holds the largest bucket once some spins are `left_out`, ascending."""
        others = np.sort(order[~np.isin(order, left_out)])
        graph, order = self._graph.induced(others), np.searchsorted(others, order[~np.isin(order, left_out)])
        buckets, spins = _buckets(graph, order)
        widest = int(order[np.bincount(buckets, graph.bits[spins]).round(6).argmax()])
        self._spent += opening_price(self._size)
        part: Ints = others[np.sort(graph.breadth_first([[widest]])[0])]
        return part

    def _reordered(self, order: Ints, part: Ints, left_out: Ints) -> Iterator[Ints | None]:
        graph, rest = self._graph.induced(part), order[~np.isin(order, np.concatenate([part, left_out]))]
        start, rounds = self._spent, min(_LATER_ROUNDS if len(left_out) else _FIRST_ROUNDS, len(part) // 4)
        most_bits = self._unsliced_bits + _SLACK_BITS
        for trial in trials(graph, breadth_first_sweep(graph)[0].spins, rounds):
            if self._spent - start > self._budget / 2 or self._spent > self._budget:
                return
            self._spent += trial.price
            found = trial.run(most_bits)
            yield found and np.concatenate([part[found.spins], rest, left_out])

    def _add(self, order: Ints) -> None:
        for cutset in self._sliced_greedily(order):
            size = ceil(cutset.bits), len(cutset.spins) > 0
            if size not in self._by_size or cutset.seconds < self._by_size[size].seconds:
                self._by_size[size] = cutset

    def _sliced_greedily(self, order: Ints) -> Iterator[Cutset]:
        """With no spin clamped, and then with one more at a time."""
        graph, may_clamp = self._graph, self._may_clamp.copy()
        buckets, spins = _buckets(graph, order)
        bits = np.bincount(buckets, graph.bits[spins])
        clamped: list[int] = []
        while (slice_bits := float(graph.bits[clamped].sum())) <= _MOST_SLICE_BITS:
            widest = round(float(bits.max()), 6)
            sizes = np.exp2(bits - widest)
            seconds = rough_seconds(slice_bits, widest, log2(sizes.sum()) + widest, len(graph), self._room_bits)
            yield Cutset(float(np.float32(seconds)), widest, np.array(clamped, dtype=int), order)
            if widest <= min(_NARROWEST_BITS, self._room_bits) or not may_clamp.any():
                return
            spin = int(np.where(may_clamp, _extra_work(graph, buckets, spins, sizes), inf).argmin())
            clamped.append(spin)
            may_clamp[spin] = False
            bits[buckets[spins == spin]] -= graph.bits[spin]


def _extra_work(graph: Graph, buckets: Ints, spins: Ints, sizes: Floats) -> Floats:
    """(spin,) log2 of the factor by which clamping it multiplies the work, for each bit that it takes off its buckets.

    The squares of the sizes favour the largest buckets. It is rounded so that no processor's last digit picks a spin.
    """
    weights = (sizes / sizes.sum() + sizes**2 / (sizes**2).sum()) / 2
    share, n_states = np.bincount(spins, weights[buckets], len(graph)), np.exp2(graph.bits)
    extra: Floats = np.log2(n_states - (n_states - 1) * share) / graph.bits
    return extra.round(6)


def _buckets(graph: Graph, order: Ints) -> tuple[Ints, Ints]:
    """Symbolic elimination: the pairs of a step and a spin of its bucket."""
    step_of = np.argsort(order).tolist()
    scopes = [
        {step_of[other] for other in graph.neighbours[spin] if step_of[other] > step}
        for step, spin in enumerate(order.tolist())
    ]
    for step, scope in enumerate(scopes):
        if scope:
            scopes[first := min(scope)] |= scope
            scopes[first].remove(first)
        scope.add(step)
    steps = np.repeat(np.arange(len(order)), list(map(len, scopes)))
    return steps, order[np.fromiter((step for scope in scopes for step in scope), int, len(steps))]
