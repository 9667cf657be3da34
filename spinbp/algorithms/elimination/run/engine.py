"""Runs of one plan within a memory limit: which kernel, how many lanes and threads, and how ties are judged."""

from collections.abc import Callable
from functools import cache
from math import ceil, inf
from typing import NamedTuple

from spinbp import progress
from spinbp.algorithms.elimination.algebras import Algebra
from spinbp.algorithms.elimination.algebras.max_sum import CountedMaxSum, MaxSum
from spinbp.algorithms.elimination.algebras.sum_product import Moments, SumProduct
from spinbp.algorithms.elimination.algebras.ties import SimulatedTies, WatchedTies, quick_ties
from spinbp.algorithms.elimination.plan import Plan
from spinbp.algorithms.elimination.plan.cost import Cost, costs
from spinbp.algorithms.elimination.plan.steps import BLOCK_ENTRIES, RepeatStep
from spinbp.algorithms.elimination.run.forward import Allowance, ForwardPass
from spinbp.algorithms.elimination.run.lanes import LaneEnergies, Lanes
from spinbp.algorithms.interface import TooWideError
from spinbp.arrays import Ints
from spinbp.memory import MemoryLimit
from spinbp.model import Model
from spinbp.model.connectivity import is_forest
from spinbp.parallel import cores, in_threads

_FEWEST_LANES = 8
"""NumPy's innermost loop runs over lanes. With fewer than this, one lane at a time is faster."""
_ENTRIES_PER_RUN = 2**23
"""Over all lanes. A run this long hides the interpreter's cost, and its pools still fit in the last cache."""
_BUCKETS_PER_LANE = 16
"""A plan that goes bucket by bucket gets another lane for this many, to share the interpreter's cost."""
_REPEAT_WORKING_SHARE = 20
"""A repeat works on about one part in this many of its entries at a time."""
_ENTRIES_WORTH_A_THREAD = 2**20
_MOST_THREADS_IN_A_RUN = 8
"""One thread multiplies all messages into the pools, so more than this only wait."""
_COLDEST_FOR_MOMENTS = 64
"""Past this beta times the largest term, a variance from matrices is seldom precise enough to keep."""


class Schedule(NamedTuple):
    lanes_per_run: int
    runs_at_once: int


class Engine:
    """`reserve` is the bytes that the answer itself needs. With `owners` (spin,), each owner gets its own totals."""

    def __init__(
        self, model: Model, plan: Plan, limit: MemoryLimit, reserve: float = 0, owners: Ints | None = None
    ) -> None:
        self.model, self.plan, self.limit, self.reserve, self.owners = model, plan, limit, reserve, owners

    def run(
        self, algebra: Algebra, lanes: Lanes, *, final: Algebra | None = None, in_tables: bool = False, share: int = 1
    ) -> ForwardPass:
        """One forward pass over all `lanes`, in one `share`th of the memory. `in_tables` rules out matrices."""
        algebra = algebra.at(lanes.betas)
        by_matrices = not in_tables and self.suits_matrices(algebra)

        def forward(algebra: Algebra, final: Algebra | None) -> ForwardPass:
            allowance = cache(lambda by_matrices: self._allowance(final or algebra, by_matrices, share))
            energies = LaneEnergies(self.model, lanes)
            run = ForwardPass(
                self.plan, energies, algebra, allowance, by_matrices=by_matrices, final=final, owners=self.owners
            )
            with progress.task("Solving", self.plan.workload(by_matrices).entries) as advance:
                run.run(advance)
            return run

        final = final and final.at(lanes.betas)
        if not (isinstance(algebra, MaxSum) and algebra.needs_ties):
            return forward(algebra, final)
        quick = quick_ties(algebra.magnitudes)
        counts_generously = isinstance(quick, WatchedTies) and type(algebra) is CountedMaxSum
        for ties in quick, SimulatedTies(quick.scale):
            run = forward(algebra.judging(ties), final.judging(ties) if isinstance(final, MaxSum) else None)
            # Generous ties that leave a single ground state have changed nothing.
            if not ties.is_in_doubt or (counts_generously and run.totals["count"].max() <= 1):
                break
        return run

    def scan[Measured](
        self,
        algebra: Algebra,
        lanes: Lanes,
        measure: Callable[[ForwardPass, Lanes], Measured],
        final: Algebra | None = None,
    ) -> list[Measured]:
        """`measure` of one run after another over consecutive lanes, so that memory does not grow with their number."""
        if lanes.size == 1:
            return [measure(self.run(algebra, lanes, final=final), lanes)]
        size, threads = self.schedule(algebra, lanes)

        def run_some(start: int) -> Measured:
            some = lanes.taken(slice(start, start + size))
            measured = measure(self.run(algebra, some, final=final, share=threads), some)
            advance(some.size)
            return measured

        with progress.task("Solving", lanes.size) as advance:
            return list(in_threads(run_some, range(0, lanes.size, size), threads))

    def schedule(self, algebra: Algebra, lanes: Lanes) -> Schedule:
        """The fastest schedule that fits in memory, with the lanes shared evenly among the runs."""
        by_matrices = self.suits_matrices(algebra.at(lanes.betas))
        size, entries = self._fastest_lanes(by_matrices), self.plan.workload(by_matrices).entries
        most_runs = ceil(lanes.size / min(size, _FEWEST_LANES))
        threads = max(1, min(cores(), most_runs, ceil(entries * lanes.size / _ENTRIES_WORTH_A_THREAD)))
        if lanes.rows.terms and isinstance(algebra, SumProduct) and not (self.plan.n_core_spins or self.plan.chains):
            threads = 1  # the shared-table kernel's calls are so short that threads would wait for the interpreter
        rounds = ceil(lanes.size / (threads * size))
        size = ceil(lanes.size / (threads * rounds))
        size += size % 2 if size > 1 else 0  # pools take two lanes at a time
        while size * threads > 1 and not self.limit.allows(self._most_bytes(algebra, lanes, Schedule(size, threads))):
            size, threads = (size // 2, threads) if size > 1 else (1, threads - 1)
        return Schedule(size, threads)

    def require(self, algebra: Algebra, lanes: Lanes) -> None:
        """Refuse at once if not even one lane fits."""
        algebra = algebra.at(lanes.betas.max(keepdims=True))
        self._allowance(algebra, self.suits_matrices(algebra), share=1)

    def memory(self, algebra: Algebra, lanes: Lanes) -> float:
        """The most bytes that `scan` takes."""
        return self._most_bytes(algebra, lanes, self.schedule(algebra, lanes))

    def memory_to_start(self, algebra: Algebra, lanes: Lanes) -> float:
        """The bytes of one run over all `lanes`, as long as no kernel falls back."""
        algebra = algebra.at(lanes.betas)
        return self.reserve + self._cost(algebra, self.suits_matrices(algebra), share=1)[1].bytes

    @property
    def width(self) -> int:
        """The most neighbours that a spin has when it goes, not counting what compression adds on a forest."""
        if is_forest(self.model):
            return max((len(group.shape) for group in self.model.groups if len(group.scopes)), default=1) - 1
        return self.plan.width

    def suits_matrices(self, algebra: Algebra) -> bool:
        if not (self.plan.n_core_spins and self.owners is None and isinstance(algebra, SumProduct)):
            return False
        coldness = float(algebra.betas.max()) * algebra.magnitudes.largest
        return not algebra.needs_ties and not (isinstance(algebra, Moments) and coldness > _COLDEST_FOR_MOMENTS)

    def _fastest_lanes(self, by_matrices: bool) -> int:
        """As many as hide the interpreter's cost, while the widest bucket stays in cache."""
        workload = self.plan.workload(by_matrices)
        n_buckets = len(self.plan.steps) + (0 if by_matrices else self.plan.n_core_spins)
        wanted = max(_FEWEST_LANES, _ENTRIES_PER_RUN // max(1, workload.entries), n_buckets // _BUCKETS_PER_LANE)
        peaks = (
            size.peak // (_REPEAT_WORKING_SHARE if by_matrices and isinstance(step, RepeatStep) else 1)
            for step, size, _ in workload.peaks
        )
        lanes = min(wanted, BLOCK_ENTRIES // max([1, *peaks]))
        return lanes if lanes >= _FEWEST_LANES else 1

    def _most_bytes(self, algebra: Algebra, lanes: Lanes, schedule: Schedule) -> float:
        """With either kernel, since the table kernel may have to take over."""
        size, runs = schedule
        algebra = algebra.at(lanes.betas.max().repeat(size))
        kernels = {False, self.suits_matrices(algebra.at(lanes.betas.min(keepdims=True)))}
        return self.reserve + runs * max(self._cost(algebra, by_matrices, runs)[1].bytes for by_matrices in kernels)

    def _allowance(self, algebra: Algebra, by_matrices: bool, share: int) -> Allowance:
        threads, cost = self._cost(algebra, by_matrices, share)
        if not self.limit.allows(needed := self.reserve + share * cost.bytes):
            raise TooWideError(self.width, needed, self.limit)
        return Allowance(threads if cost.segment == inf else 1, cost.segment)

    def _cost(self, algebra: Algebra, by_matrices: bool, share: int) -> tuple[int, Cost]:
        """The threads and the cost of the fastest way that fits, or else of the smallest."""
        footprint = algebra.footprint
        if by_matrices and isinstance(algebra, SumProduct):
            from spinbp.algorithms.elimination.run.matrix_kernel import matrix_kernel_for

            footprint = matrix_kernel_for(algebra).footprint_for(algebra)
        most = min(cores(), _MOST_THREADS_IN_A_RUN) if algebra.lanes == share == 1 else 1
        tried = [next(costs(self.plan, footprint, algebra.lanes, most, by_matrices))]
        if self.limit.allows(self.reserve + share * tried[0].bytes):
            return most, tried[0]
        for cost in costs(self.plan, footprint, algebra.lanes, 1, by_matrices):
            tried.append(cost)
            if self.limit.allows(self.reserve + share * cost.bytes):
                break
        return 1, min(tried)
