"""The graph that a contraction works on, with each way of removing many spins at once."""

from collections.abc import Iterable
from functools import partial
from itertools import combinations
from math import log

import numpy as np

from spinbp.algorithms.elimination.plan.steps import Chain
from spinbp.arrays import Bools, Ints
from spinbp.graphs.sorting import by_blocks, gather, number_spins, sort_by, sorted_pairs

# Past these sizes, a batched bucket costs more than a step of its own in the core.
MOST_COMPRESSED_STATES = 16
_LARGEST_RAKED_ARITY = 8
_LARGEST_COMPRESSED_PAIR = MOST_COMPRESSED_STATES**2
_LARGEST_FOLDED_BUCKET = 4096
_MOST_FOLDED_NEIGHBOURS = 5

SCARCE = 1 / 4
"""Leaves on fewer than this share of the edges. Raking alone might then take more than O(log N) rounds."""
_PINNED = 2**20
"""Added to the degree of a spin that must stay, so that no round ever finds it cheap."""


class Hypergraph:
    """Hyperedges by arity, each (arity, edge), and the number that hold each spin. A removed spin keeps its count."""

    def __init__(self, n_states: Ints, scopes: Iterable[Ints], final: Ints) -> None:
        self.n_states = n_states
        self.most_states = int(n_states.max(initial=2))
        self.edges: dict[int, Ints] = {2: np.empty((2, 0), dtype=np.int32)}
        self.rounds: list[Ints | Chain] = []
        for scope in scopes:
            if scope.shape[1] > 1:
                self._add(np.ascontiguousarray(scope.T, dtype=np.int32))
        # One byte per degree stays in cache. The sum shows whether a count has wrapped around.
        for dtype in np.uint8, np.int32:
            self.degree: Ints = np.zeros(len(n_states), dtype=dtype)
            for edges in self.edges.values():
                self._count(edges, +1)
            if self.degree.sum(dtype=np.int64) == sum(edges.size for edges in self.edges.values()):
                break
        if len(final):
            self.degree = self.degree.astype(np.int32)
            self.degree[final] += _PINNED

    def size(self) -> int:
        return sum(edges.shape[1] for edges in self.edges.values())

    def joins(self) -> int:
        return sum(edges.size - edges.shape[1] for edges in self.edges.values())

    def usual_states(self) -> int:
        """The commonest number of states, leaves aside."""
        if self.most_states == 2 or self.n_states.min() == self.most_states:
            return self.most_states
        return int(np.bincount(self.n_states[self.degree > 1], minlength=1).argmax())

    def count_compressible(self) -> int:
        return int(np.count_nonzero(gather(self.degree, self.edges[2]) == 2)) // 2

    def take_paths(self, q: int) -> int:
        """If leaves are scarce, remove each long path of q states that starts at one, up to its last spin."""
        edges = self.edges[2]
        n_leaves = np.count_nonzero(gather(self.degree, edges) == 1)
        if not 0 < n_leaves < SCARCE * edges.shape[1]:
            return 0
        from spinbp.algorithms.elimination.chains.finding import long_paths

        is_gone = np.zeros(len(self.degree), dtype=bool)
        for chain in long_paths(edges, self.degree, self.n_states == q, q, q <= MOST_COMPRESSED_STATES):
            self.rounds.append(chain)
            self._count(chain.spins[-1:], -1)
            is_gone[chain.spins[:-1]] = True
        self.edges[2] = edges.compress(~is_gone.take(edges).any(axis=0), axis=1)
        return int(edges.shape[1] - self.edges[2].shape[1])

    def as_band(self) -> list[Ints | Chain]:
        """The rounds that remove what is left as one narrow band, if it is one: its chain, and then each last spin."""
        from spinbp.algorithms.elimination.chains.finding import narrow_band

        if not (chain := narrow_band(list(self.edges.values()), self.n_states)):
            return []
        return [chain, *(chain.spins[first:, None] for first in range(-chain.width, 0))]

    def roots(self) -> Ints:
        return np.flatnonzero(self.degree == 0).astype(np.int32)

    def rake(self) -> int:
        """Take from each hyperedge one spin that no other holds, largest hyperedges first."""
        removed = 0
        for arity in range(min(max(self.edges), _LARGEST_RAKED_ARITY), 1, -1):
            if arity not in self.edges or not (edges := self.edges[arity]).size:
                continue
            parts = zip(*by_blocks(partial(self._split_off_leaves, edges), edges.shape[1]), strict=True)
            buckets, self.edges[arity] = (np.concatenate(blocks, axis=1) for blocks in parts)
            if not buckets.size:
                continue
            self.rounds.append(buckets)
            removed += buckets.shape[1]
            if arity == 2:
                self._count(buckets[1], -1)
            else:
                self._add(buckets[1:])
        return removed

    def compress(self, most_neighbours: int) -> int:
        """Remove an independent set of the spins with few neighbours, and join each one's neighbours."""
        edges = self.edges[2]
        is_chosen = self._independent_ends(most_neighbours)
        is_used = is_chosen.any(axis=0)
        if not len(used := np.flatnonzero(is_used)):
            return 0
        self.edges[2] = edges.compress(~is_used, axis=1)
        spokes = np.stack(sort_by(*_to_front(edges.take(used, axis=1), is_chosen.take(used, axis=1))))
        spins, neighbours = self._distinct(spokes, reach=most_neighbours - 1, ends=1)
        firsts = np.flatnonzero(np.diff(spins, prepend=-1))
        counts = np.diff(firsts, append=len(spins))
        for degree in np.flatnonzero(np.bincount(counts)).tolist():
            starts = firsts.compress(counts == degree)
            buckets = np.stack([spins.take(starts), *(neighbours.take(starts + i) for i in range(degree))])
            self.rounds.append(buckets)
            self._join(buckets[1:])
        return len(firsts)

    def fold(self) -> bool:
        """Compress denser spins, and say whether next to nothing is left. Stopping part-way would widen the graph."""
        self.degree = self.degree.astype(np.int32)
        most = min(_MOST_FOLDED_NEIGHBOURS, int(log(_LARGEST_FOLDED_BUCKET + 1, self.most_states)) - 1)
        size_at_first = self.size()
        while size := self.size():
            if size > size_at_first:
                return False
            degrees = self.degree.take(self.edges[2])
            cheap = next((limit for limit in range(2, most + 1) if 8 * np.count_nonzero(degrees <= limit) > size), 0)
            if not cheap or not self.compress(cheap):
                return len(number_spins(self.edges[2])[0]) * log(self.most_states) <= log(_LARGEST_FOLDED_BUCKET)
            self.merge_parallel_edges()
        return True

    def merge_parallel_edges(self) -> int:
        edges = self.edges[2]
        self.edges[2] = self._distinct(sorted_pairs(edges.min(axis=0), edges.max(axis=0)), reach=1, ends=0)
        return int(edges.shape[1] - self.edges[2].shape[1])

    def expand_hyperedges(self) -> None:
        for arity in [arity for arity, edges in self.edges.items() if arity > 2 and edges.size]:
            self.degree = self.degree.astype(np.int32, copy=False)
            self._join(self.edges.pop(arity))
        self.merge_parallel_edges()

    def _split_off_leaves(self, edges: Ints, block: slice) -> tuple[Ints, Ints]:
        """The hyperedges of a block that hold a leaf, with that in front, and the others."""
        edges = edges[:, block]
        is_leaf = gather(self.degree, edges) == 1
        has_leaf = is_leaf.any(axis=0)
        raked = np.flatnonzero(has_leaf)
        buckets = _to_front(edges.take(raked, axis=1, mode="wrap"), is_leaf.take(raked, axis=1, mode="wrap"))
        return buckets, edges.take(np.flatnonzero(~has_leaf), axis=1, mode="wrap")

    def _independent_ends(self, most_neighbours: int) -> Bools:
        """(2, edge): whether that end has few neighbours and outranks them all."""
        edges = self.edges[2]
        is_cheap = np.empty(edges.shape, dtype=bool)

        def outranked(block: slice) -> Ints:
            ends, cheap = edges[:, block], is_cheap[:, block]
            degrees = gather(self.degree, ends)
            np.less_equal(degrees, most_neighbours, out=cheap)
            # Fewer neighbours rank higher, and a hash that changes each round breaks ties.
            rank = (ends.view(np.uint32) + np.uint32(len(self.rounds))) * np.uint32(0x9E3779B1)
            rank = ((rank ^ (rank >> 15)) * np.uint32(0x85EBCA6B) >> 4 | (8 - degrees).astype(np.uint32) << 28) * cheap
            spins: Ints = ends[0] ^ (ends[0] ^ ends[1]) * (rank[0] > rank[1])
            return spins

        blocked = by_blocks(outranked, edges.shape[1])
        blocked += [hyperedges for arity, hyperedges in self.edges.items() if arity > 2]
        if self.most_states**2 > _LARGEST_COMPRESSED_PAIR:
            blocked.append(edges.compress(self.n_states[edges].prod(axis=0) > _LARGEST_COMPRESSED_PAIR, axis=1))
        is_free = np.ones(len(self.degree), dtype=np.int8)
        for spins in blocked:
            is_free[spins.astype(np.intp)] = 0
        is_chosen: Bools = is_cheap & gather(is_free, edges).view(bool)
        return is_chosen

    def _distinct(self, edges: Ints, reach: int, ends: int) -> Ints:
        """Drop each edge that repeats one of the `reach` before it. Its ends from row `ends` on lose a degree."""
        is_repeat = np.zeros(edges.shape[1], dtype=bool)
        for lag in range(1, reach + 1):
            is_repeat[lag:] |= (edges[:, lag:] == edges[:, :-lag]).all(axis=0)
        if is_repeat.any():
            self._count(edges[ends:].compress(is_repeat, axis=1), -1)
            edges = edges.compress(~is_repeat, axis=1)
        return edges

    def _join(self, cliques: Ints) -> None:
        """Join the spins of each column pairwise, in place of one edge that held each."""
        if len(cliques) > 1:
            self._add(np.concatenate([cliques[[*pair]] for pair in combinations(range(len(cliques)), 2)], axis=1))
        if len(cliques) != 2:
            self._count(cliques, len(cliques) - 2)

    def _add(self, edges: Ints) -> None:
        present = self.edges.get(len(edges))
        self.edges[len(edges)] = edges if present is None or not present.size else np.concatenate([present, edges], 1)

    def _count(self, spins: Ints, change: int) -> None:
        (np.add if change > 0 else np.subtract).at(self.degree, spins.ravel(), self.degree.dtype.type(abs(change)))


def _to_front(edges: Ints, is_wanted: Bools) -> Ints:
    """Swap a wanted spin of each column into the first row, in place and without branches."""
    is_missing = ~is_wanted[0]
    for row in range(1, len(edges)):
        difference = (edges[0] ^ edges[row]) * (is_missing & is_wanted[row])
        edges[0] ^= difference
        edges[row] ^= difference
        is_missing &= ~is_wanted[row]
    return edges
