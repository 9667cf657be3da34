"""Reduce, plan, cost, run: the engine as the queries see it."""

from collections.abc import Callable
from contextlib import suppress
from math import ceil

import numpy as np

from spinbp import progress
from spinbp.arrays import Floats
from spinbp.engine.forward import Elimination, Instances
from spinbp.engine.machine import cores, keep_heap
from spinbp.engine.matrices import MatrixProducts, UnsafeError, matrices_for
from spinbp.engine.semirings import MaxSum
from spinbp.model import Model, check_model
from spinbp.planning.cost import Cost, costs, width
from spinbp.planning.memory import MemoryLimit, MemoryLimitError
from spinbp.planning.plan import Plan, make_plan
from spinbp.planning.reduce import Reduced, reduce
from spinbp.planning.steps import BLOCK_ENTRIES_IN_LANES

_LANES_ON_LARGE_GRAPHS = 8
_ENTRIES_PER_RUN = 2**23
_ENTRIES_WORTH_A_THREAD = 2**20


class Solver:
    """A model, reduced and planned once, to be run over any semiring."""

    def __init__(self, reduced: Reduced, plan: Plan, limit: MemoryLimit, instances: Instances | None = None) -> None:
        self.reduced, self.plan, self.limit, self.instances = reduced, plan, limit, instances
        self.model = reduced.model

    @classmethod
    def of(cls, model: Model, max_memory: float | None = None, last: int | None = None) -> "Solver":
        check_model(model)
        limit = MemoryLimit(max_memory)
        reduced = reduce(model, limit)
        return cls(reduced, make_plan(reduced.model, limit, last=reduced.index_of(last)), limit)

    def run(self, semiring: MaxSum, reserve: float = 0, remedy: str | None = None) -> Elimination:
        """Eliminate within the memory limit, less `reserve` bytes for the answer; by matrices where that is safe."""
        if matrices := self._matrices(semiring):
            cost = self._cost(matrices, semiring.lanes, reserve)
            if self.limit.allows(cost.bytes):
                with suppress(UnsafeError):
                    return self._run(semiring, matrices, cost)
        cost = self._cost(semiring, semiring.lanes, reserve)
        if not self.limit.allows(cost.bytes):
            raise MemoryLimitError(width(self.model, self.plan), cost.bytes, self.limit, remedy)
        return self._run(semiring, None, cost)

    def memory(self, semiring: MaxSum, reserve: float = 0) -> float:
        """The most that `run` takes, at any beta."""
        needed = self._cost(semiring, semiring.lanes, reserve).bytes
        if matrices := self._matrices(semiring):
            by_matrices = self._cost(matrices, semiring.lanes, reserve).bytes
            needed = max(needed, by_matrices if self.limit.allows(by_matrices) else 0)
        return needed

    def scan(
        self, semiring: MaxSum, betas: Floats, measure: Callable[[Elimination], Floats], *, threads: int | None
    ) -> Floats:
        """`measure` (..., lane) of a run at each beta, a block of lanes at a time, so that memory is flat in betas."""
        if len(betas) == 1:
            return measure(self.run(semiring.at(betas)))
        lanes, threads, _ = self.schedule(semiring, len(betas), threads)
        share = MemoryLimit(self.limit.bytes / threads) if threads > 1 else self.limit

        def run_block(start: int) -> Floats:
            block = slice(start, start + lanes)
            instances = self.instances
            if instances and instances.lanes is not None:
                instances = instances._replace(lanes=instances.lanes[block])
            measured = measure(Solver(self.reduced, self.plan, share, instances).run(semiring.at(betas[block])))
            advance(len(betas[block]))
            return measured

        starts = range(0, len(betas), lanes)
        with progress.task("Sweeping", len(betas)) as advance:
            if threads == 1:
                return np.concatenate([run_block(start) for start in starts], axis=-1)
            from concurrent.futures import ThreadPoolExecutor

            pool = ThreadPoolExecutor(threads)
            try:
                return np.concatenate(list(pool.map(run_block, starts)), axis=-1)
            finally:
                pool.shutdown(wait=False, cancel_futures=True)

    def schedule(self, semiring: MaxSum, n_betas: int, threads: int | None) -> tuple[int, int, float]:
        """The lanes in a run, the runs at a time, and their memory."""
        steps = self.plan.steps("fused" if self._matrices(semiring) else "single")
        entries = max(1, sum(step.entries * step.n_buckets for step in steps))
        widest = max((step.entries for step in steps), default=1)
        lanes = min(
            max(_LANES_ON_LARGE_GRAPHS, _ENTRIES_PER_RUN // entries, len(steps) // 16), BLOCK_ENTRIES_IN_LANES // widest
        )
        lanes = lanes if lanes >= _LANES_ON_LARGE_GRAPHS else 1
        threads = min(threads or cores(), n_betas, ceil(entries * n_betas / _ENTRIES_WORTH_A_THREAD))
        lanes = ceil(n_betas / (threads * ceil(n_betas / (threads * lanes))))
        while True:
            needed = threads * self.memory(semiring.at(np.ones(lanes)))
            if self.limit.allows(needed) or lanes == threads == 1:
                return lanes, threads, needed
            lanes, threads = (lanes // 2, threads) if lanes > 1 else (1, threads - 1)

    def _matrices(self, semiring: MaxSum) -> MatrixProducts | None:
        return matrices_for(semiring) if self.plan.core else None

    def _cost(self, algebra: MaxSum | MatrixProducts, lanes: int, reserve: float) -> Cost:
        """The first cost that fits, which recomputes least, or else the smallest."""
        tried = []
        steps = self.plan.steps(algebra.form if isinstance(algebra, MatrixProducts) else "single")
        for cost in costs(self.plan, steps, algebra.footprint, lanes):
            tried.append(Cost(cost.bytes + reserve, cost.segment))
            if self.limit.allows(tried[-1].bytes):
                break
        return min(tried)

    def _run(self, semiring: MaxSum, matrices: MatrixProducts | None, cost: Cost) -> Elimination:
        keep_heap()
        run = Elimination(self.model, self.plan, semiring, matrices, cost.segment, self.instances)
        with progress.task("Solving", sum(step.entries * step.n_buckets for step in run.steps)) as advance:
            run.run(advance)
        return run
