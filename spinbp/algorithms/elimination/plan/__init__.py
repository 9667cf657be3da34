"""From the graph alone to a plan, which then serves every temperature, question and set of couplings."""

from collections.abc import Callable, Hashable
from math import prod
from typing import Any, NamedTuple

from spinbp.algorithms.elimination.plan.ordering import Ordering
from spinbp.algorithms.elimination.plan.steps import BatchStep, ChainStep, PoolSize, Shape, Size, Step
from spinbp.algorithms.elimination.plan.wiring import wire
from spinbp.model import Model

_MOST_REMEMBERED = 128
"""Only a short plan spends much of a run on indices, and a long one would spend much memory on keeping them."""


class Workload(NamedTuple):
    """The sizes of a plan's steps, in table entries, whatever the algebra."""

    sizes: list[Size]
    entries: int
    waiting: list[int]
    """The messages of the core that are in hand as each step starts."""
    peaks: list[tuple[Step, Size, int]]
    """A step of each size, with the most entries that wait beside it."""

    @classmethod
    def of(cls, steps: list[Step], by_matrices: bool) -> Workload:
        sizes = [step.size(by_matrices) for step in steps]
        waiting, sent, in_hand = [], [], 0
        peaks: dict[tuple[int, Size], tuple[Step, Size, int]] = {}
        for step, size in zip(steps, sizes, strict=True):
            if (key := (step.n_buckets, size)) not in peaks or in_hand > peaks[key][2]:
                peaks[key] = step, size, in_hand
            waiting.append(in_hand)
            sent.append(0 if isinstance(step, BatchStep) or not step.message_shape else prod(step.message_shape))
            in_hand += sent[-1] - sum(sent[source.step] for source in step.from_steps)
        entries = sum(step.n_buckets * size.total for step, size in zip(steps, sizes, strict=True))
        return cls(sizes, entries, waiting, list(peaks.values()))


class Plan:
    """The steps of the contraction, the pools that take their messages, and then the steps of the core."""

    def __init__(self, model: Model, ordering: Ordering) -> None:
        batches, pools, tables = wire(model, ordering.rounds, ordering.core)
        self.pools: dict[Shape, PoolSize] = pools
        self.steps: list[Step] = [*batches]
        self.chains = [step for step in batches if isinstance(step, ChainStep)]
        self.n_spins, self.n_core_spins = model.n_spins, len(ordering.core)
        self.width = max([ordering.width, *(len(step.shape) - 1 for step in batches)])
        if self.n_core_spins:
            from spinbp.algorithms.elimination.plan.core import core_steps

            n_states = model.n_states[ordering.core].tolist()
            self.steps += core_steps(ordering.core, n_states, tables, len(batches), ordering.n_final)
        self._workloads: dict[bool, Workload] = {}
        self._remembered: dict[Hashable, Any] = {}

    def remembered[Derived](self, key: Hashable, derive: Callable[[], Derived]) -> Derived:
        """What a kernel works out from the plan alone, kept for the next run."""
        derived: Derived = self._remembered[key] if key in self._remembered else derive()
        if len(self._remembered) < _MOST_REMEMBERED:
            self._remembered[key] = derived
        return derived

    def workload(self, by_matrices: bool = False) -> Workload:
        if by_matrices not in self._workloads:
            self._workloads[by_matrices] = Workload.of(self.steps, by_matrices)
        return self._workloads[by_matrices]
