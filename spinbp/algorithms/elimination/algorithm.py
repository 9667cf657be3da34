"""Elimination's offers: for each question, the algebra that it runs and the backward pass that follows."""

from collections.abc import Collection
from functools import partial
from math import ceil, exp, log2
from typing import TYPE_CHECKING

import numpy as np

from spinbp.algorithms.compiled import Compiled, fitting_plan
from spinbp.algorithms.elimination.algebras.max_sum import CountedMaxSum, RankedMaxSum
from spinbp.algorithms.elimination.algebras.sum_product import MaxProduct, SumProduct
from spinbp.algorithms.elimination.columns import log_z, origin_of_energy, scanned, scans
from spinbp.algorithms.elimination.counting import settled_counts
from spinbp.algorithms.elimination.merging import (
    FEW_LOOPS,
    NARROW_BITS,
    expanded,
    merged_if_worthwhile,
    merged_in_cold,
    restored,
)
from spinbp.algorithms.elimination.plan.ordering import order_spins
from spinbp.algorithms.elimination.reserves import belief_bytes, level_bytes, state_bytes
from spinbp.algorithms.elimination.run.backward import best_states, draw_states
from spinbp.algorithms.elimination.run.engine import Engine
from spinbp.algorithms.elimination.run.forward import ForwardPass
from spinbp.algorithms.elimination.run.lanes import ONE_ROW, Lanes, magnitudes_of
from spinbp.algorithms.interface import (
    Algorithm,
    Beliefs,
    Columns,
    Counts,
    Likeliest,
    Offer,
    Optima,
    Sampler,
    require_state,
)
from spinbp.arrays import Floats, Ints
from spinbp.errors import InputError
from spinbp.limits import MAX_BITS
from spinbp.model import FREE
from spinbp.model.connectivity import count_joins, is_forest
from spinbp.model.reduction import Reduced
from spinbp.model.rows import RowBlock

if TYPE_CHECKING:
    from spinbp.model.forced import Merged

_SEARCH_GAIN_BITS = 4
"""The most that a long search for an order gains over its first tries."""
_MANY_LEVELS = 1000
_FEWEST_ROWS_TO_RAKE = 256
_MOST_SPINS_TO_RAKE = 2048
"""With a lane for each spin, the interpreter's cost for a deep tree's many rounds is less than that of compressing it.
A larger tree does not get that many lanes in one run."""


class Elimination(Algorithm):
    name = "elimination"

    @property
    def reduced(self) -> Reduced:
        return self.compiled.reduced(self.settings.limit)

    def engine(
        self,
        reserve: float = 0,
        owners: Ints | None = None,
        hopeless_bits: float = MAX_BITS,
        rows: RowBlock | None = None,
    ) -> Engine:
        limit, model = self.settings.limit, self.reduced.model
        has_many_rows = rows is not None and rows.terms and rows.n_rows >= max(_FEWEST_ROWS_TO_RAKE, model.n_spins)
        if has_many_rows and model.n_spins <= _MOST_SPINS_TO_RAKE and is_forest(model):
            return Engine(model, self.compiled.raking_plan(limit), limit, reserve, owners)
        return Engine(model, self.compiled.plan(limit, hopeless_bits), limit, reserve, owners)

    def columns(
        self, betas: Floats, names: Collection[str], rows: RowBlock | None = None, owners: Ints | None = None
    ) -> Offer[Columns]:
        unmerged = partial(self.unmerged_columns, betas, names, rows, owners)
        is_plain = rows is None and owners is None and set(names) == {"log_z"}
        if is_plain and (merged := merged_in_cold(self.compiled, self.settings.limit, float(betas.min()))):
            return restored(self.model, merged, betas, self._of(merged).unmerged_columns(betas, names), unmerged)
        return unmerged()

    def unmerged_columns(
        self, betas: Floats, names: Collection[str], rows: RowBlock | None = None, owners: Ints | None = None
    ) -> Offer[Columns]:
        engine, (lanes, offsets) = self.engine(owners=owners, rows=rows), self.lanes(betas, rows)
        passes = list(scans(engine, self.reduced, magnitudes_of(engine.model, lanes.rows), names))
        for scan in passes:
            engine.require(scan.algebra, lanes)

        def solve() -> Columns:
            values: dict[str, Floats] = {}
            for scan in passes:
                values = scanned(engine, scan, lanes, offsets) | values
            # From (owner, beta and row) to (owner or row, beta).
            shaped = {name: each.reshape(len(each), len(betas), -1).swapaxes(1, 2) for name, each in values.items()}
            values = {name: each.reshape(-1, len(betas)) for name, each in shaped.items()}
            is_possible = require_state(values["is_possible"].astype(bool), rows) if passes else True
            return Columns({name: np.where(is_possible | (name == "log_z"), values[name], np.nan) for name in names})

        return Offer(solve, lambda: max((engine.memory(scan.algebra, lanes) for scan in passes), default=0))

    def marginals(
        self, beta: float, rows: RowBlock | None = None, groups: Collection[int] = (), messages: bool = False
    ) -> Offer[Beliefs]:
        if messages and not is_forest(self.model):
            raise InputError("on a graph with loops, --messages needs --method bp")
        lanes, offsets = self.lanes(np.array([beta]), rows)
        engine = self.engine(lanes.size * belief_bytes(self.model, groups), rows=rows)
        algebra = SumProduct(magnitudes_of(engine.model, lanes.rows), keeps=True)
        engine.require(algebra, lanes)
        from spinbp.algorithms.elimination.beliefs import BeliefReader

        reader = BeliefReader(self.model, self.reduced, groups)

        def measure(of_all: Floats, run: ForwardPass, some: Lanes) -> list[Floats]:
            """ln Z and the groups' marginals, with their lanes first. The spins' go into `of_all` (state, row)."""
            logs = np.resize(log_z(run.totals, some.betas, origin_of_energy(run) + offsets[some.row_of]), some.size)
            is_possible = require_state(logs > -np.inf, rows)
            probabilities, factors = reader.read(run, of_all[:, some.row_of[0] :][:, : some.size])
            found = [np.moveaxis(factors[index], (-1, -2), (0, 1)) for index in groups]
            for values in probabilities.T, *found:
                values[~is_possible] = np.nan
            return [logs, *found]

        def solve() -> Beliefs:
            of_all = np.zeros((self.model.n_states.sum(), lanes.size))
            logs, *factors = map(_joined, zip(*engine.scan(algebra, lanes, partial(measure, of_all)), strict=True))
            listed = None
            if messages:
                from spinbp.algorithms.bp.algorithm import forest_messages

                listed = forest_messages(self.model, beta, self.settings.limit)
            return Beliefs(of_all.T, logs, dict(zip(groups, factors, strict=True)), listed)

        return Offer(solve, lambda: engine.memory(algebra, lanes))

    def ground_state(self, rows: RowBlock | None = None) -> Offer[Optima]:
        if rows is None and (merged := self._merged(margin=0.0)):
            return expanded(self.model, merged, self._of(merged).unmerged_ground_state())
        return self.unmerged_ground_state(rows)

    def unmerged_ground_state(self, rows: RowBlock | None = None) -> Offer[Optima]:
        lanes, offsets = self.lanes(np.zeros(1), rows)
        engine = self.engine(state_bytes(self.model) * lanes.size, hopeless_bits=self._hopeless_bits(), rows=rows)
        algebra = CountedMaxSum(magnitudes_of(engine.model, lanes.rows))
        engine.require(algebra, lanes)

        def measure(run: ForwardPass, some: Lanes) -> tuple[Ints, Floats]:
            is_possible = require_state(origin_of_energy(run)[0] + offsets[some.row_of] < np.inf, rows)
            return self.reduced.expand(best_states(run)).T, np.where(is_possible, run.totals["count"][0], 0.0)

        def solve() -> Optima:
            states, counts = map(_joined, zip(*engine.scan(algebra, lanes, measure), strict=True))
            return Optima(states, *settled_counts(engine, algebra.magnitudes, lanes, counts))

        # A count that outgrows a float takes a second run, in logarithms.
        second = SumProduct(algebra.magnitudes)
        return Offer(solve, lambda: max(engine.memory(algebra, lanes), engine.memory(second, lanes)))

    def lowest(self, count: int) -> Offer[Optima]:
        """The lowest states of the merged model bound the spread of the true ones, and so say what may stay merged."""
        is_narrow = self.compiled.ordering(self.settings.limit, NARROW_BITS).bits <= NARROW_BITS
        if is_narrow or not (merged := self._merged(margin=0.0)):
            return self.unmerged_lowest(count)
        first = expanded(self.model, merged, self._of(merged).unmerged_lowest(count))

        def solve() -> Optima:
            energies = self.model.energy_of_indices(first.solve().states)
            if len(energies) == count and (wider := self._merged(margin=float(np.ptp(energies)))):
                return expanded(self.model, wider, self._of(wider).unmerged_lowest(count)).solve()
            return self.unmerged_lowest(count).solve()

        return first._replace(solve=solve)

    def unmerged_lowest(self, count: int) -> Offer[Optima]:
        from spinbp.algorithms.elimination.run.lowest import lowest_states

        if count > _MANY_LEVELS:  # the model may have fewer states than would fit
            log_n_states = self.columns(np.zeros(1), ["log_z"]).solve().values["log_z"].item()
            count = min(count, ceil(exp(min(log_n_states, 100) + 1e-9)))
        engine = self.engine(count * level_bytes(self.model))
        algebra, lanes = RankedMaxSum(magnitudes_of(engine.model, ONE_ROW)), Lanes.of(np.zeros(1))
        engine.require(algebra, lanes)

        def solve() -> Optima:
            run = self._possible(engine.run(algebra, lanes))
            states, rough = self.reduced.expand(lowest_states(run, count)).T, run.totals["count"][0]
            del run
            return Optima(states, *settled_counts(engine, algebra.magnitudes, lanes, rough))

        return Offer(solve, lambda: engine.memory(algebra, lanes))

    def likeliest(self, beta: float, spins: Ints, rows: RowBlock | None = None) -> Offer[Likeliest]:
        """The other spins are summed out first, and these are then maximised over."""
        reduced, limit, (lanes, offsets) = self.reduced, self.settings.limit, self.lanes(np.array([beta]), rows)
        final = reduced.indices_of(spins if reduced.fixed is None else spins[reduced.fixed[spins] == FREE])
        plan = fitting_plan(reduced.model, order_spins(reduced.model, final), limit)
        engine = Engine(reduced.model, plan, limit, state_bytes(self.model) * lanes.size)
        magnitudes = magnitudes_of(reduced.model, lanes.rows)
        summing, maximising = SumProduct(magnitudes), MaxProduct(magnitudes)
        engine.require(summing, lanes)

        def totals(run: ForwardPass, some: Lanes) -> tuple[Floats, Floats]:
            return np.resize(run.totals["log_weight"], some.size), np.resize(origin_of_energy(run), some.size)

        def best(run: ForwardPass, some: Lanes) -> tuple[Ints, Floats, Floats]:
            return reduced.expand(best_states(run))[spins].T, *totals(run, some)

        def solve() -> Likeliest:
            log_sum, origin = map(_joined, zip(*engine.scan(summing, lanes, totals), strict=True))
            is_possible = require_state(origin + offsets < np.inf, rows)
            parts = engine.scan(summing, lanes, best, final=maximising)
            states, log_best, origin_of_best = map(_joined, zip(*parts, strict=True))
            # Taken part by part, so that in the cold the two ground energies cancel exactly.
            with np.errstate(invalid="ignore"):
                log_ratio = (log_best - log_sum) - beta * (origin_of_best - origin)
            return Likeliest(states, np.where(is_possible, np.minimum(log_ratio, 0.0), np.nan))

        return Offer(solve, lambda: engine.memory(maximising, lanes))

    def sampler(self, beta: float, reserve: float, count: int) -> Offer[Sampler]:
        engine, lanes = self.engine(reserve), Lanes.of(np.array([beta]))
        algebra = SumProduct(magnitudes_of(engine.model, ONE_ROW), keeps=True)
        engine.require(algebra, lanes)

        def solve() -> Sampler:
            run = self._possible(engine.run(algebra, lanes))
            return Sampler(lambda size, generator: self.reduced.expand(draw_states(run, size, generator)))

        return Offer(solve, lambda: engine.memory(algebra, lanes))

    def density(self) -> Offer[Counts]:
        from spinbp.algorithms.elimination.density import density_offer

        log2_states = float(np.log2(self.model.n_states[self.reduced.free_spins()]).sum())
        return density_offer(self.engine(), log2_states, self.settings.max_time)

    def lanes(self, betas: Floats, rows: RowBlock | None) -> tuple[Lanes, Floats]:
        """The lanes on the reduced model, and the offset (row,) of H."""
        reduced_rows, offsets = self.reduced.of_rows(rows or ONE_ROW)
        return Lanes.of(betas, reduced_rows), offsets

    def _possible(self, run: ForwardPass) -> ForwardPass:
        require_state(origin_of_energy(run) + self.reduced.model.offset < np.inf, None)
        return run

    def _hopeless_bits(self) -> float:
        """Other algorithms may find a ground state in less time than a long search for an order takes."""
        if count_joins(self.model) < self.model.n_spins + FEW_LOOPS:
            return MAX_BITS
        return min(MAX_BITS, log2(min(self.settings.limit.bytes, 2**64) / 32) + _SEARCH_GAIN_BITS)

    def _merged(self, margin: float) -> Merged | None:
        return merged_if_worthwhile(self.compiled, self.settings.limit, margin)

    def _of(self, merged: Merged) -> Elimination:
        return type(self)(Compiled(merged.model), self.settings)


def _joined(parts: tuple[np.ndarray, ...]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
