"""The quickest slicing that fits in memory, and how its slices are run."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from math import floor, inf
from typing import NamedTuple

from spinbp import progress
from spinbp.algorithms.compiled import Compiled
from spinbp.algorithms.elimination.algebras.max_sum import MaxSum
from spinbp.algorithms.elimination.algorithm import Elimination
from spinbp.algorithms.elimination.run.lanes import Lanes
from spinbp.algorithms.elimination.slices.cost import expected_gain, run_seconds
from spinbp.algorithms.elimination.slices.search import Cutset
from spinbp.algorithms.elimination.slices.slicing import Slicing
from spinbp.algorithms.interface import TooWideError
from spinbp.algorithms.settings import Settings
from spinbp.memory import MemoryLimit
from spinbp.parallel import capped, cores, in_parallel

_MOST_AT_ONCE = 256
"""A slice may take this share of the memory even if it needs less, which leaves a small one room for many lanes."""
_BYTES_OF_A_PROCESS = 40 * 2**20
_SECONDS_WORTH_PROCESSES = 2.0
"""Threads start at once, but they wait for the interpreter, and Ctrl-C cannot stop them."""
_LEAST_BYTES_PER_ENTRY = 8
_TOO_SLOW_TO_PLAN = 3
"""A cutset whose rough time is this many times that of the best one so far."""
_NO_LIMIT = MemoryLimit(1e300)


class Work(NamedTuple):
    """What a question asks of every slice: `passes`, each with its lanes, and an answer of `reserve` bytes.

    If it `is_symmetric` under flipping all spins, half of the slices are mirror images of the others.
    """

    passes: Sequence[tuple[MaxSum, Lanes]]
    reserve: float = 0
    is_symmetric: bool = False


class Slices(NamedTuple):
    """Each slice gets `slice_bytes` of the `room`, and all together take `seconds` of one core.

    None of this depends on the workers, and each slice runs on one core, so no digit does either.
    """

    slicing: Slicing
    slice_bytes: float
    room: float
    seconds: float
    n_solved: int

    @property
    def most_at_once(self) -> int:
        each = self.slice_bytes + _BYTES_OF_A_PROCESS * self._wants_processes
        return max(1, min(self.n_solved, floor(self.room / each)))

    @property
    def peak_bytes(self) -> float:
        at_once = min(cores(), self.most_at_once)
        return at_once * (self.slice_bytes + _BYTES_OF_A_PROCESS * (self._wants_processes and at_once > 1))

    @contextmanager
    def running[Result, Task](
        self, work: Callable[[Elimination, Task], Result], tasks: Iterable[tuple[int, Task]], scheduler: str | None
    ) -> Iterator[Iterator[Result]]:
        """Yield `work` on each numbered slice and its task, in order."""
        workers = None if scheduler else min(cores(), self.most_at_once)
        on_slice = partial(_on_slice, work, self.slicing, self.slice_bytes)
        with in_parallel(
            on_slice, tasks, workers=workers, scheduler=scheduler, threads=not self._wants_processes
        ) as results:
            yield results

    def feed[Result](
        self,
        take: Callable[[Result], object],
        work: Callable[[Elimination], Result],
        scheduler: str | None,
        mirrored: Callable[[Result], Result],
    ) -> None:
        """Let `take` have the result of `work` on every slice: in order, unless the work is symmetric."""
        tasks = ((number, None) for number in range(self.n_solved))
        with (
            progress.task("Solving slices", self.n_solved) as advance,
            self.running(partial(_without_task, work), tasks, scheduler) as results,
        ):
            for result in results:
                take(result)
                if self.n_solved < self.slicing.n_slices:
                    take(mirrored(result))
                advance(1)

    @property
    def _wants_processes(self) -> bool:
        return self.seconds > _SECONDS_WORTH_PROCESSES


def quickest(options: Iterable[tuple[Cutset, Slicing]], work: Work, room: float, headroom: float) -> Slices | None:
    """A slice has `headroom` times the memory that it needs with any kernel. With 0, it need only be able to start."""
    best, least, rough = None, inf, inf
    for cutset, slicing in options:
        if _LEAST_BYTES_PER_ENTRY * 2 ** min(cutset.bits, 100) > room or cutset.seconds > _TOO_SLOW_TO_PLAN * rough:
            continue
        if slices := _fitted(slicing, cutset.bits, work, room, headroom):
            rough = min(rough, cutset.seconds)
            if (seconds := slices.seconds / expected_gain(slices.most_at_once)) < least:
                best, least = slices, seconds
    return best


def _fitted(slicing: Slicing, bits: float, work: Work, room: float, headroom: float) -> Slices | None:
    coldest = [(algebra, Lanes.of(lanes.betas.max(keepdims=True))) for algebra, lanes in work.passes]
    warmest = [(algebra, Lanes.of(lanes.betas.min(keepdims=True))) for algebra, lanes in work.passes]
    try:
        with capped(1):
            engine = _solver(slicing.first, _NO_LIMIT).engine(work.reserve)
            needed = max(
                headroom * engine.memory(*each) if headroom else engine.memory_to_start(*each)
                for each in coldest + warmest
            )
            if needed > room and headroom:
                return None
            for each in coldest if needed > room else ():
                _solver(slicing.first, MemoryLimit(room)).engine(work.reserve).require(*each)
    except TooWideError:
        return None
    n_solved = slicing.n_slices // 2 if work.is_symmetric and len(slicing.spins) else slicing.n_slices
    seconds = n_solved * sum(run_seconds(engine, *each, bits) for each in work.passes)
    # A pass that has no room for all that its way back needs runs forward twice.
    seconds *= 1.5 if needed > room else 1
    return Slices(slicing, min(room, max(needed, room / _MOST_AT_ONCE)), room, seconds, n_solved)


def _solver(compiled: Compiled, limit: MemoryLimit) -> Elimination:
    return Elimination(compiled, Settings.of({})._replace(limit=limit))


def _on_slice[Result, Task](
    work: Callable[[Elimination, Task], Result], slicing: Slicing, slice_bytes: float, numbered: tuple[int, Task]
) -> Result:
    with capped(1):
        return work(_solver(slicing.slice(numbered[0]), MemoryLimit(slice_bytes)), numbered[1])


def _without_task[Result](work: Callable[[Elimination], Result], solver: Elimination, _: None) -> Result:
    return work(solver)
