"""The forward pass: the one loop over a plan's steps, and its replay in reverse."""

from collections.abc import Callable, Iterator
from functools import partial
from math import inf
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from spinbp.algorithms.elimination.algebras import Algebra
from spinbp.algorithms.elimination.algebras.elements import Element
from spinbp.algorithms.elimination.algebras.sum_product import Moments, SumProduct
from spinbp.algorithms.elimination.plan import Plan
from spinbp.algorithms.elimination.plan.steps import BLOCKS_FOR_ONE_THREAD, BatchStep, RepeatStep, Step
from spinbp.algorithms.elimination.run.inputs import ModelInputs
from spinbp.algorithms.elimination.run.kernel import Kernel, Outcome, Visit, as_table
from spinbp.algorithms.elimination.run.lanes import LaneEnergies
from spinbp.algorithms.elimination.run.pools import Pool, Totals
from spinbp.algorithms.elimination.run.table_kernel import TableKernel
from spinbp.arrays import Ints
from spinbp.parallel import in_threads
from spinbp.progress import Advance

if TYPE_CHECKING:
    from spinbp.algorithms.elimination.run.matrix_kernel import MatrixKernel

_quiet = np.errstate(over="ignore", under="ignore", invalid="ignore")
"""Infinite energies and counts are meant, and the NaNs that they make are masked where they arise."""


class Allowance(NamedTuple):
    """What the memory limit leaves a pass: the blocks worked on at once, and the bytes kept for the backward pass."""

    threads: int
    segment: float


class _Segment(NamedTuple):
    """Consecutive blocks, by their steps' numbers, with the messages in hand before the first: a checkpoint."""

    messages: dict[int, Element]
    blocks: list[tuple[int, slice]]


class ForwardPass:
    """Eliminates every spin. `totals` is then the sum over all states of the product of all factors.

    `allowance(by_matrices)` refuses a kernel that does not fit. A fall-back is asked about only when it is needed.
    """

    def __init__(
        self,
        plan: Plan,
        energies: LaneEnergies,
        algebra: Algebra,
        allowance: Callable[[bool], Allowance],
        *,
        by_matrices: bool,
        final: Algebra | None = None,
        owners: Ints | None = None,
    ) -> None:
        self.plan, self.algebra, self.model, self._allowance = plan, algebra, energies.model, allowance
        self.totals = Totals(algebra.operations, owners)
        self._pools = {shape: Pool(algebra.operations, size.slots) for shape, size in plan.pools.items()}
        inputs, pools = ModelInputs(algebra, energies), {shape: pool.parts for shape, pool in self._pools.items()}
        self._tables = TableKernel(algebra, final or algebra, inputs, pools, as_table)
        self.matrices: MatrixKernel | None = None
        self._shortcuts: list[Kernel] = []
        """Faster kernels, each of which may decline a step."""
        if by_matrices and isinstance(algebra, SumProduct):
            from spinbp.algorithms.elimination.run.cold_matrix_kernel import ColdMatrixKernel
            from spinbp.algorithms.elimination.run.matrix_kernel import matrix_kernel_for

            self.matrices = matrix_kernel_for(algebra)(algebra, plan, inputs, pools)
            self._shortcuts = [self.matrices]
            self._shortcuts += [] if isinstance(algebra, Moments) else [ColdMatrixKernel(algebra, inputs, pools)]
        if energies.has_spin_terms:
            from spinbp.algorithms.elimination.run.shared_table_kernel import SharedTableKernel

            if isinstance(algebra, SumProduct) and SharedTableKernel.suits(algebra):
                self._shortcuts.append(SharedTableKernel(algebra, energies, pools))
        if plan.chains:
            from spinbp.algorithms.elimination.chains.kernel import ChainKernel

            self._shortcuts.insert(0, ChainKernel(algebra, energies, pools, has_owners=owners is not None))
        self._threads, self._segment_bytes = allowance(by_matrices)
        self._segments = [_Segment({}, [])]
        self._last_visits: list[tuple[int, list[Visit]]] = []
        self._kept_bytes = 0.0

    @_quiet
    def run(self, advance: Advance) -> None:
        """Counts table entries as they are done."""
        messages: dict[int, Element] = {}
        sizes = self.plan.workload(self.matrices is not None).sizes
        for number, step in enumerate(self.plan.steps):
            blocks = step.blocks(self.algebra.lanes)
            work = partial(self._work, step, [messages[source.step] for source in step.from_steps])
            is_long = len(blocks) > 1 and step.n_buckets > BLOCKS_FOR_ONE_THREAD * step.block_size(self.algebra.lanes)
            outcomes = in_threads(work, blocks, self._threads) if is_long else map(work, blocks)
            for block, (kernel, outcome) in zip(blocks, outcomes, strict=True):
                if self._tables.footprint.kept:
                    self._keep(number, block, outcome.visits, kernel, messages)
                for spins, constant in outcome.constants:
                    self.totals.multiply(spins, constant)
                if isinstance(step, BatchStep) and step.slots is not None:
                    self._pools[step.message_shape].multiply(step.slots[block], outcome.message)
                elif not step.message_shape:
                    assert not isinstance(step, RepeatStep)
                    self.totals.multiply(step.scope[0, block], as_table(outcome.message))
                _pass_on(messages, number, step, outcome.message)
                advance(sizes[number].total * (block.stop - block.start))
            if isinstance(step, BatchStep) and step.slots is not None:
                self._pools[step.message_shape].settled()
        for constant in self.matrices.pool_constants() if self.matrices else ():
            self.totals.multiply(np.empty(0, dtype=np.int32), constant)

    def steps_backward(self) -> Iterator[tuple[int, list[Visit]]]:
        """Each block's step number and visits, last first, as often as asked. Earlier segments are recomputed."""
        if len(self._segments) == 1:
            yield from reversed(self._last_visits)
            return
        for segment in reversed(self._segments):
            visits, self._last_visits = self._last_visits or self._replay(segment), []
            while visits:
                yield visits.pop()

    def visits_backward(self) -> Iterator[Visit]:
        return (visit for _, visits in self.steps_backward() for visit in reversed(visits))

    @_quiet
    def _work(self, step: Step, received: list[Element], block: slice) -> tuple[Kernel, Outcome]:
        """The blocks of a batch share no state, so they may be worked on at once."""
        for kernel in self._shortcuts:
            if outcome := kernel.work(step, block, received):
                return kernel, outcome
            if kernel.by_matrices and not isinstance(step, BatchStep):
                self._segment_bytes = min(self._segment_bytes, self._allowance(False).segment)
        return self._tables, self._tables.work(step, block, received)

    def _keep(
        self, number: int, block: slice, visits: list[Visit], kernel: Kernel, messages: dict[int, Element]
    ) -> None:
        """Keep a block's visits. If they overfill the segment, drop those before and start a new one here."""
        entries = self.plan.steps[number].size(kernel.by_matrices).total * (block.stop - block.start)
        size = entries * self.algebra.lanes * kernel.footprint.kept
        if self._segment_bytes < inf and self._kept_bytes + size > self._segment_bytes:
            self._segments.append(_Segment(dict(messages), []))
            self._last_visits, self._kept_bytes = [], 0.0
        self._segments[-1].blocks.append((number, block))
        self._last_visits.append((number, visits))
        self._kept_bytes += size

    def _replay(self, segment: _Segment) -> list[tuple[int, list[Visit]]]:
        messages, visits = dict(segment.messages), []
        for number, block in segment.blocks:
            step = self.plan.steps[number]
            _, outcome = self._work(step, [messages[source.step] for source in step.from_steps], block)
            _pass_on(messages, number, step, outcome.message)
            visits.append((number, outcome.visits))
        return visits


def _pass_on(messages: dict[int, Element], number: int, step: Step, message: Element) -> None:
    """Free the messages that a step of the core has used, and hold its own."""
    for source in step.from_steps:
        del messages[source.step]
    if step.message_shape and not isinstance(step, BatchStep):
        messages[number] = message
