"""Undirected graphs as adjacency arrays, with breadth-first search."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import inf

import numpy as np

from spinbp.arrays import Floats, Ints
from spinbp.graphs.sorting import ranges, sorted_pairs

_WIDE_LEVEL = 64


@dataclass(frozen=True, eq=False)
class Graph:
    """Spin i has 2^bits[i] states and the neighbours targets[starts[i]:starts[i + 1]]."""

    bits: Floats
    starts: Ints
    targets: Ints

    @classmethod
    def of(cls, bits: Floats, left: Ints, right: Ints) -> Graph:
        """Join each left[e] to right[e], dropping repeats and self-loops."""
        left, right = (ends[left != right].astype(np.int32) for ends in (left, right))
        pairs = sorted_pairs(np.concatenate([left, right]), np.concatenate([right, left]))
        sources, targets = pairs.compress(np.diff(pairs, prepend=np.int32(-1)).any(axis=0), axis=1)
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

    def breadth_first(self, seeds: Iterable[list[int]], widest: float = inf) -> tuple[Ints, Ints, Ints]:
        """Search from each list of seeds in turn, skipping lists whose first spin has been reached.

        Returns the spins in the order reached, where each search ends in that order, and each spin's parent (a seed
        is its own). Narrow levels go spin by spin, as a NumPy call per level would be slow on a strip. The search
        gives up at a level of more than `widest` spins.
        """
        parents = np.full(len(self), -1, dtype=np.int32)
        parent, starts, targets = parents.data, self.starts.data, self.targets.data
        order: list[int] = []
        ends: list[int] = []
        for level in seeds:
            if parent[level[0]] >= 0:
                continue
            for seed in level:
                parent[seed] = seed
            while level:
                if len(level) > widest:
                    return np.array(order), np.array(ends), parents
                order += level
                if len(level) >= _WIDE_LEVEL:
                    level = self._next_level(np.array(level), parents).tolist()
                    continue
                last, level = level, []
                for spin in last:
                    for other in targets[starts[spin] : starts[spin + 1]]:
                        if parent[other] < 0:
                            parent[other] = spin
                            level.append(other)
            ends.append(len(order))
            if len(order) == len(self):
                break
        return np.array(order), np.array(ends), parents

    def _next_level(self, level: Ints, parents: Ints) -> Ints:
        sources, reached = self.edges_from(level)
        is_new = parents[reached] < 0
        sources, reached = level[sources[is_new]], reached[is_new]
        parents[reached[::-1]] = sources[::-1]
        return reached.compress(parents[reached] == sources)


def climb(parents: Ints) -> tuple[Ints, Ints]:
    """The root of each node of a forest and the distance to it, by pointer doubling."""
    depths = (parents != np.arange(len(parents))).astype(np.int32)
    while (further := depths[parents]).any():
        depths, parents = depths + further, parents[parents]
    return parents, depths
