"""The steps of a plan, as plain data.

A *bucket* multiplies its inputs, sums out the spins on its first axes, and sends what is left on as a message. A step
works on a stack of buckets of one shape, as arrays (states..., bucket, lane).
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import prod
from typing import NamedTuple

from spinbp.algorithms.elimination.plan.sources import FromFactors, FromPool, FromStep, Source, by_kind
from spinbp.arrays import Ints

Axes = tuple[int, ...]
Shape = tuple[int, ...]

BLOCK_ENTRIES = 2**17
"""Table entries worked on at once: few enough to stay in cache, and enough that the interpreter costs little."""
BLOCKS_FOR_ONE_THREAD = 4
"""On no more blocks than this, threads cost more than they save."""
MOST_HELD_INPUTS = 2**20
"""A chain with no more entries than this holds its inputs for its repairs, and a longer one fetches them again."""
_SHORTEST_INNER_LOOP = 32
"""NumPy's innermost loop runs over buckets, and is slow when they are fewer than this."""
PREVIOUS = -1
"""In place of a step's number: the message of the bucket before, within one step."""


class Size(NamedTuple):
    """The table entries that one bucket works on: the most at a time, and in all."""

    peak: int
    total: int


@dataclass(slots=True, eq=False, repr=False)
class Buckets:
    """Buckets of one shape. `scope` (axis, bucket) holds their spins, of which the first `n_eliminated` go."""

    scope: Ints
    shape: Shape
    n_eliminated: int
    from_factors: list[FromFactors]
    from_pools: list[FromPool]
    from_steps: list[FromStep]
    """The largest first."""

    @property
    def n_buckets(self) -> int:
        return int(self.scope.shape[1])

    @property
    def sources(self) -> list[Source]:
        return [*self.from_steps, *self.from_pools, *self.from_factors]

    @property
    def message_shape(self) -> Shape:
        return self.shape[self.n_eliminated :]

    def size(self, by_matrices: bool) -> Size:
        entries = prod(self.shape)
        return Size(entries, entries)

    def taken(self, buckets: Ints) -> Buckets:
        """Some of them, in any order."""
        from_factors = [source.taken(buckets) for source in self.from_factors]
        from_pools = [source.taken(buckets) for source in self.from_pools]
        return Buckets(self.scope[:, buckets], self.shape, self.n_eliminated, from_factors, from_pools, [])

    def block_size(self, lanes: int) -> int:
        """Buckets worked on at once: enough for a long inner loop, or else one, which leaves that loop to the states.

        Blocks of several lanes are twice as large, since runs on other threads then wait less for the interpreter.
        """
        size = BLOCK_ENTRIES * min(lanes, 2) // (prod(self.shape) * lanes)
        if lanes == 1 and size < _SHORTEST_INNER_LOOP:
            size = _SHORTEST_INNER_LOOP if 4 * size >= _SHORTEST_INNER_LOOP else 1
        return max(1, min(size, self.n_buckets))

    def blocks(self, lanes: int) -> list[slice]:
        """A step too short for threads takes half blocks, which stay in a smaller cache and need fewer fresh pages."""
        size = self.block_size(lanes) if self.n_buckets > 1 else 1
        if lanes == 1 and 1 < self.n_buckets <= BLOCKS_FOR_ONE_THREAD * size:
            size = min(size, max(_SHORTEST_INNER_LOOP, BLOCK_ENTRIES // 2 // prod(self.shape)))
        return [slice(start, min(start + size, self.n_buckets)) for start in range(0, self.n_buckets, size)]


@dataclass(slots=True, eq=False, repr=False)
class BatchStep(Buckets):
    """Independent buckets of one round of the contraction. Each eliminates one spin."""

    slots: Ints | None = None
    """The slot of its pool into which each message is multiplied; None for roots, which send none."""


class CollectStep(BatchStep):
    """It eliminates nothing, and only multiplies small factors of the core into pools, many at once."""

    __slots__ = ()


class Chain(NamedTuple):
    """Spins in an order in which each has only the next `width` as neighbours. All but the last `width` go."""

    spins: Ints
    width: int


class ChainStep(BatchStep):
    """The buckets, or *links*, of a `Chain`. Each takes the message of the one before, and `slots` is for the last."""

    __slots__ = ()

    def blocks(self, lanes: int) -> list[slice]:
        return [slice(0, self.n_buckets)]

    def on_spins(self, arity: int) -> Buckets:
        """A path's links with only their inputs on one spin, or on two. The eliminated spin goes with the first."""
        from_factors = [source for source in self.from_factors if len(source.axes) == arity]
        from_pools = [source for source in self.from_pools if len(source.axes) == arity]
        return Buckets(self.scope[:arity], self.shape[:arity], int(arity == 1), from_factors, from_pools, [])


class AxisRoles(NamedTuple):
    """The axes of a `CoreStep` come in five runs. These are the places where the second to the fifth start.

                         eliminated            kept
    run                  1        2            3        4        5
    in the small inputs  yes      yes          yes      yes      no
    in the large input   no       yes          yes      no       yes
    """

    summed: int
    shared: int
    new: int
    rest: int


@dataclass(slots=True, eq=False, repr=False)
class CoreStep(Buckets):
    """A bucket of the core that eliminates a few spins together, and takes any number of earlier steps' messages.

    The first of those, if there is one, is its *large* input, and all other inputs are *small*.
    The step is one matrix product, or else the buckets of `single_spins`.
    """

    roles: AxisRoles
    order: Axes
    """The eliminated axes, in the order of elimination."""
    single_spin_size: Size
    is_final: bool
    """Whether its spins are among those that a staged order puts last."""
    _single_spins: list[Buckets] = field(default_factory=list, init=False)

    def size(self, by_matrices: bool) -> Size:
        if not by_matrices or self.n_eliminated == 1:
            return self.single_spin_size
        large = prod(self.shape[axis] for source in self.from_steps[:1] for axis in source.axes)
        entries = max(prod(self.shape[: self.roles.rest]), prod(self.message_shape), large)
        return Size(entries, entries)

    def single_spins(self) -> list[Buckets]:
        """A bucket for each spin. Each after the first takes the message of the one before."""
        if not self._single_spins:
            self._single_spins = [self] if self.n_eliminated == 1 else list(self._split())
        return self._single_spins

    def _split(self) -> Iterator[Buckets]:
        turn_of = {axis: turn for turn, axis in enumerate((*self.order, *range(self.n_eliminated, len(self.shape))))}
        arriving: list[list[Source]] = [[] for _ in self.order]
        for source in self.sources:
            arriving[min(map(turn_of.__getitem__, source.axes))].append(source)
        message: Axes = ()
        for axis, sources in zip(self.order, arriving, strict=True):
            sources = [FromStep(PREVIOUS, message), *sources] if message else sources
            axes = sorted({axis}.union(*[source.axes for source in sources]), key=turn_of.__getitem__)
            moved = [source._replace(axes=tuple(map(axes.index, source.axes))) for source in sources]
            yield Buckets(self.scope[axes], tuple(self.shape[axis] for axis in axes), 1, *by_kind(moved))
            message = tuple(axes[1:])


@dataclass(slots=True, eq=False, repr=False)
class RepeatStep:
    """Core steps that recur, as on a strip, each taking the message of the one before.

    A step's buckets are its occurrences, and `sequence` gives the index of the step whose next bucket comes up.
    """

    steps: list[CoreStep]
    sequence: list[int]
    from_steps: list[FromStep]

    n_buckets = 1
    is_final = False

    @property
    def message_shape(self) -> Shape:
        return self.steps[self.sequence[-1]].message_shape

    def size(self, by_matrices: bool) -> Size:
        sizes = [step.size(by_matrices) for step in self.steps]
        total = sum(size.total * step.n_buckets for size, step in zip(sizes, self.steps, strict=True))
        return Size(total if by_matrices else max(size.peak for size in sizes), total)

    def block_size(self, lanes: int) -> int:
        return 1

    def blocks(self, lanes: int) -> list[slice]:
        return [slice(0, 1)]

    def occurrences(self) -> list[tuple[int, int]]:
        """The index of the step and of its bucket, in the order in which they run."""
        buckets = [iter(range(step.n_buckets)) for step in self.steps]
        return [(index, next(buckets[index])) for index in self.sequence]


Step = BatchStep | CoreStep | RepeatStep


class PoolSize(NamedTuple):
    """A *pool* holds tables of one shape, a slot for each, into which the messages of batches are multiplied."""

    slots: int
    core_slots: int
    """The first slots are inputs of the core."""
