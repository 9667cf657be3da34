"""The three ways in which a bucket gets an input. An input's `axes` say where its own axes lie in the bucket."""

from typing import NamedTuple

import numpy as np

from spinbp.arrays import Ints
from spinbp.graphs.sorting import ranges


class FromFactors(NamedTuple):
    """Factors of one of the model's groups, made dense only when their block comes up."""

    group: int
    axes: tuple[int, ...]
    factors: Ints
    buckets: Ints | None = None
    """The bucket of each factor, ascending; None when each bucket has exactly one."""

    def within(self, block: slice) -> tuple[Ints, Ints | slice]:
        """The factors of a block of buckets, and each one's bucket in that block."""
        if self.buckets is None:
            return self.factors[block], slice(None)
        part = slice(*self.buckets.searchsorted(np.array([block.start, block.stop], dtype=self.buckets.dtype)).tolist())
        return self.factors[part], self.buckets[part] - block.start

    def taken(self, buckets: Ints) -> FromFactors:
        """For these buckets alone, numbered anew."""
        if self.buckets is None:
            return self._replace(factors=self.factors.take(buckets))
        wanted = buckets.astype(self.buckets.dtype)
        starts, stops = self.buckets.searchsorted(wanted), self.buckets.searchsorted(wanted, side="right")
        owners = np.arange(len(buckets)).repeat(stops - starts)
        return self._replace(factors=self.factors.take(ranges(starts, stops - starts)), buckets=owners)


class FromPool(NamedTuple):
    """One slot for each bucket of the pool of tables of this shape."""

    pool: tuple[int, ...]
    axes: tuple[int, ...]
    slot: int | Ints
    """The first of consecutive slots, or each bucket's own."""

    def slots(self, block: slice) -> slice | Ints:
        if isinstance(self.slot, int):
            return slice(self.slot + block.start, self.slot + block.stop)
        return self.slot[block]

    def taken(self, buckets: Ints) -> FromPool:
        return self._replace(slot=self.slot + buckets if isinstance(self.slot, int) else self.slot.take(buckets))


class FromStep(NamedTuple):
    """The message of an earlier step of the core, which is freed once used."""

    step: int
    axes: tuple[int, ...]


Source = FromFactors | FromPool | FromStep


def by_kind(
    sources: list[Source],
) -> tuple[list[FromFactors], list[FromPool], list[FromStep]]:
    return (
        [source for source in sources if isinstance(source, FromFactors)],
        [source for source in sources if isinstance(source, FromPool)],
        [source for source in sources if isinstance(source, FromStep)],
    )
