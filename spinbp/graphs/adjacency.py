"""Undirected graphs as adjacency arrays, with breadth-first search."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise
from math import inf

import numpy as np

from spinbp.arrays import Bools, Floats, Ints
from spinbp.graphs.sorting import ranges, sorted_pairs

_LONG_QUEUE = 64
_SPINS_BETWEEN_CHECKS = 128
_MOST_COLUMNS = 6
_SPINS_IN_A_PATCH = 256


@dataclass(frozen=True, eq=False)
class Graph:
    """Spin i has 2^bits[i] states and the neighbours targets[starts[i]:starts[i + 1]]."""

    bits: Floats
    starts: Ints
    targets: Ints

    @classmethod
    def of(cls, bits: Floats, left: Ints, right: Ints) -> Graph:
        """Join each left[e] to right[e], dropping repeats and self-loops."""
        left, right = left.astype(np.int32, copy=False), right.astype(np.int32, copy=False)
        sources, targets = pairs = sorted_pairs(np.concatenate([left, right]), np.concatenate([right, left]))
        is_kept = sources != targets
        is_kept[1:] &= (pairs[:, 1:] != pairs[:, :-1]).any(axis=0)
        if not is_kept.all():
            sources, targets = pairs.compress(is_kept, axis=1)
        return cls(bits, np.concatenate([[0], np.cumsum(np.bincount(sources, minlength=len(bits)))]), targets)

    def __len__(self) -> int:
        return len(self.bits)

    @cached_property
    def degrees(self) -> Ints:
        return np.diff(self.starts)

    @cached_property
    def neighbours(self) -> list[list[int]]:
        targets = self.targets.tolist()
        return [targets[start:stop] for start, stop in pairwise(self.starts.tolist())]

    def edges_from(self, spins: Ints) -> tuple[Ints, Ints]:
        """Each edge that leaves `spins`, as an index into `spins` and the spin that it reaches."""
        degrees = self.degrees[spins]
        return np.repeat(np.arange(len(spins)), degrees), self.targets[ranges(self.starts[spins], degrees)]

    def induced(self, spins: Ints) -> Graph:
        """The graph among `spins`, which ascend."""
        sources, reached = self.edges_from(spins)
        places = np.minimum(np.searchsorted(spins, reached), len(spins) - 1)
        inside = spins[places] == reached
        return Graph.of(self.bits[spins], sources[inside], places[inside])

    def patch(self, seed: int) -> tuple[Graph, Ints, Ints]:
        """The graph on the spins nearest the seed, a breadth-first order of it, and its spins' numbers here."""
        near, _ = self.breadth_first_order([[seed]], enough=_SPINS_IN_A_PATCH)
        spins = np.sort(near)
        return self.induced(spins), spins.searchsorted(near), spins

    def breadth_first(self, seeds: Iterable[list[int]]) -> tuple[Ints, Ints, Ints]:
        """What `breadth_first_order` returns, and the `parents` in that order."""
        order, ends = self.breadth_first_order(seeds)
        return order, ends, self.parents(order)

    def breadth_first_order(self, seeds: Iterable[list[int]], enough: float = inf) -> tuple[Ints, Ints]:
        """Search from each list of seeds in turn, skipping lists whose first spin has been reached.

        Returns the spins in the order reached, and where each search ends in that order. It stops soon after `enough`
        spins. A short queue goes spin by spin, as a NumPy call per level would be slow on a strip.
        """
        is_reached, enough = bytearray(len(self)), min(enough, len(self))
        flags, scratch = np.frombuffer(is_reached, dtype=bool), np.empty(len(self), dtype=np.int32)
        order: list[int] = []
        ends: list[int] = []
        for queue in seeds:
            if is_reached[queue[0]]:
                continue
            for seed in queue:
                is_reached[seed] = True
            while queue and len(order) < enough:
                if len(queue) >= _LONG_QUEUE:
                    visited, queue = queue, self._visit_all(np.array(queue), flags, scratch).tolist()
                else:
                    visited, queue = self._visit_some(queue.copy(), is_reached)
                order += visited
            ends.append(len(order))
            if len(order) >= enough:
                break
        return np.fromiter(order, np.intp, len(order)), np.array(ends)

    def parents(self, order: Ints) -> Ints:
        """Each spin's first neighbour in the order, or itself if none comes before it, or -1 if it is left out."""
        places = np.full(len(self), len(order), dtype=np.int32)
        places[order] = np.arange(len(order))
        firsts = places.copy()
        np.minimum.at(firsts, self.targets, places.repeat(self.degrees))
        parents = np.full(len(self), -1, dtype=np.int32)
        parents[order] = order.take(firsts.take(order))
        return parents

    def _visit_some(self, queue: list[int], is_reached: bytearray) -> tuple[list[int], list[int]]:
        """The spins that were visited, and those that then wait."""
        if columns := self._columns:
            for spin in islice(queue, _SPINS_BETWEEN_CHECKS):
                for column in columns:
                    if not is_reached[other := column[spin]]:
                        is_reached[other] = 1
                        queue.append(other)
        else:
            starts, targets = self.starts.data, self.targets.data
            for spin in islice(queue, _SPINS_BETWEEN_CHECKS):
                for other in targets[starts[spin] : starts[spin + 1]]:
                    if not is_reached[other]:
                        is_reached[other] = 1
                        queue.append(other)
        return queue[:_SPINS_BETWEEN_CHECKS], queue[_SPINS_BETWEEN_CHECKS:]

    def _visit_all(self, queue: Ints, is_reached: Bools, scratch: Ints) -> Ints:
        """The spins that then wait, each at its first mention."""
        found = self.targets.take(ranges(self.starts.take(queue), self.degrees.take(queue))).astype(np.intp)
        found = found.compress(~is_reached.take(found))
        is_reached[found] = True
        mentions = np.arange(len(found), dtype=np.int32)
        scratch[found[::-1]] = mentions[::-1]
        return found.compress(scratch.take(found) == mentions)

    @cached_property
    def _columns(self) -> list[memoryview]:
        """If every spin has some neighbours and none has many: the k-th of each, or its last, for each k.

        Python reads these faster than it slices `targets`.
        """
        if not self.degrees.all() or self.degrees.max() > _MOST_COLUMNS:
            return []
        firsts, lasts = self.starts[:-1], self.starts[1:] - 1
        return [self.targets.take(np.minimum(firsts + k, lasts)).data for k in range(self.degrees.max())]


def climb(parents: Ints) -> tuple[Ints, Ints]:
    """The root of each node of a forest and the distance to it, by pointer doubling."""
    depths = (parents != np.arange(len(parents))).astype(np.int32)
    while (further := depths[parents]).any():
        depths, parents = depths + further, parents[parents]
    return parents, depths
