"""Each question in slices: what every slice is asked, and how the answers are put together."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property, partial
from math import ceil, inf, prod

import numpy as np

from spinbp.algorithms.compiled import Compiled
from spinbp.algorithms.elimination.algebras.max_sum import CountedMaxSum, RankedMaxSum
from spinbp.algorithms.elimination.algebras.sum_product import SumProduct
from spinbp.algorithms.elimination.columns import Values, column_algebras, columns_of, log_z
from spinbp.algorithms.elimination.reserves import belief_bytes, level_bytes, state_bytes
from spinbp.algorithms.elimination.run.lanes import ONE_ROW, Lanes, magnitudes_of
from spinbp.algorithms.elimination.slices.choice import Slices, Work
from spinbp.algorithms.elimination.slices.estimate import Estimator
from spinbp.algorithms.elimination.slices.optima import (
    GroundStates,
    LowestStates,
    Referee,
    flipped,
    ground_states_of,
    is_symmetric,
    lowest_of,
)
from spinbp.algorithms.elimination.slices.samples import SampleBatches, SliceSampler
from spinbp.algorithms.elimination.slices.slicing import clamps_with, sliceable
from spinbp.algorithms.elimination.slices.sums import Sum, Summing, Total, Weights
from spinbp.algorithms.interface import (
    Beliefs,
    Columns,
    Likeliest,
    Offer,
    Optima,
    Remarks,
    Sampler,
    TooWideError,
    require_state,
)
from spinbp.algorithms.settings import Settings
from spinbp.arrays import Floats, Ints
from spinbp.model import FREE
from spinbp.model.factors import Equal
from spinbp.model.gates import needs_gates
from spinbp.model.quadratic import is_pairwise
from spinbp.model.rows import RowBlock

_ANSWERS_IN_HAND = 3
"""Each worker's answer, those that wait their turn, and the sum of all so far."""


class SliceOffers:
    """`refusal` says why the model does not fit whole, and `has_run` that this showed only in a run."""

    def __init__(self, compiled: Compiled, settings: Settings, refusal: TooWideError, has_run: bool) -> None:
        self._compiled, self._model, self._settings = compiled, compiled.model, settings
        self._refusal, self._has_run, self._scheduler = refusal, has_run, settings.scheduler
        compiled.reduced(settings.limit)  # no slice helps if the tables of the gates do not fit
        self._gated = sliceable(compiled.model)

    def columns(self, betas: Floats, names: Collection[str], rows: RowBlock | None) -> Offer[Columns]:
        referee = self._referee(rows)
        algebras = list(column_algebras(referee.magnitudes, self._model.n_spins, names))
        if not algebras:
            return Offer(lambda: Columns({}), lambda: 0)
        summing = Summing(algebras, betas, referee.rows, self._model.n_spins, groups=())
        lane_betas = betas.repeat(referee.rows.n_rows)

        def solve(slices: Slices) -> Columns:
            values: Values = {}
            for algebra, found in zip(algebras, self._summed(slices, summing, referee, rows), strict=True):
                with np.errstate(invalid="ignore"):
                    own = columns_of(algebra.at(lane_betas), found.totals, found.origin)
                values = (self._overlap(*found.averages) if found.averages else own) | values
            is_possible = found.origin < inf
            values = {name: np.where(is_possible, values[name], -inf if name == "log_z" else np.nan) for name in names}
            return Columns({name: each.reshape(len(betas), -1).T for name, each in values.items()}, _remarks(slices))

        reserve = len(lane_betas) * (belief_bytes(self._gated, ()) if "overlap" in names else 64)
        return self._estimator.offer(
            summing.work(_ANSWERS_IN_HAND * reserve, is_symmetric=is_symmetric(referee)), solve
        )

    def marginals(self, beta: float, rows: RowBlock | None, groups: Collection[int]) -> Offer[Beliefs]:
        referee = self._referee(rows)
        algebra = SumProduct(referee.magnitudes, keeps=True)
        summing = Summing([algebra], np.array([beta]), referee.rows, self._model.n_spins, list(groups))

        def solve(slices: Slices) -> Beliefs:
            (found,) = self._summed(slices, summing, referee, rows)
            probabilities, *factors = (np.where(found.origin < inf, each, np.nan) for each in found.averages)
            by_group = {}
            for index, values in zip(groups, factors, strict=True):
                if isinstance(group := self._model.groups[index], Equal) and needs_gates(group):
                    values = values[:-1].sum(axis=0)  # its last helper has a state for each way to be equal
                by_group[index] = np.moveaxis(values, (-1, -2), (0, 1))
            own = probabilities[: self._model.n_states.sum()].T
            return Beliefs(own, log_z(found.totals, summing.betas, found.origin), by_group, None, _remarks(slices))

        reserve = referee.rows.n_rows * belief_bytes(self._gated, groups)
        return self._estimator.offer(
            summing.work(_ANSWERS_IN_HAND * reserve, is_symmetric=is_symmetric(referee)), solve
        )

    def ground_state(self, rows: RowBlock | None) -> Offer[Optima]:
        def offer() -> Offer[Optima]:
            referee = self._referee(rows)

            def solve(slices: Slices) -> Optima:
                ground = GroundStates(referee)
                slices.feed(ground.take, partial(ground_states_of, referee.rows), self._scheduler, flipped)
                return self._own(ground.optima(), slices, rows)

            passes = [(CountedMaxSum(referee.magnitudes), Lanes.of(np.zeros(1), referee.rows))]
            reserve = 2 * referee.rows.n_rows * state_bytes(self._gated)
            return self._estimator.offer(Work(passes, reserve, is_symmetric(referee)), solve)

        if rows is not None or self._settings.algorithm or not is_pairwise(self._model):
            return offer()
        # Matching or the search will usually answer, and sooner than slices are found.
        return self._estimator.postponed(self._compiled.ordering(self._settings.limit, hopeless_bits=0).bits, offer)

    def lowest(self, count: int) -> Offer[Optima]:
        referee = self._referee(None)

        def solve(slices: Slices) -> Optima:
            lowest = LowestStates(referee, count)
            slices.feed(lowest.take, partial(lowest_of, count), self._scheduler, flipped)
            return self._own(lowest.optima(), slices, None)

        passes = [(RankedMaxSum(referee.magnitudes), Lanes.of(np.zeros(1)))]
        work = Work(passes, count * level_bytes(self._gated), is_symmetric(referee))
        return self._estimator.offer(work, solve, held=count * state_bytes(self._gated))

    def likeliest(self, beta: float, spins: Ints, rows: RowBlock | None) -> Offer[Likeliest]:
        """The spins are clamped first, so each of their joint states is a run of slices."""
        gated, referee = self._gated, self._referee(rows)
        assert gated.clamps is not None
        free = spins[gated.clamps[spins] == FREE]
        summing = Summing([SumProduct(referee.magnitudes)], np.array([beta]), referee.rows, self._model.n_spins)

        def solve(slices: Slices) -> Likeliest:
            shape, logs = tuple(gated.n_states[free].tolist()), self._weights(slices, summing, referee, rows)
            logs = np.asarray(np.logaddexp.reduce(logs.reshape(prod(shape), -1, logs.shape[1]), axis=1))
            states = [clamps_with(gated, free, np.unravel_index(best, shape))[spins] for best in logs.argmax(axis=0)]
            largest = np.minimum(logs.max(axis=0), 0.0)
            return Likeliest(np.array(states), np.where(largest > -inf, largest, np.nan), _remarks(slices))

        rest = replace(gated, clamps=clamps_with(gated, free, 0), check=False)
        estimator = Estimator(Compiled(rest), rest, self._settings, self._refusal, False, free)
        return estimator.offer(summing.work(), solve)

    def sampler(self, beta: float, reserve: float, count: int) -> Offer[Sampler]:
        referee, batches = self._referee(None), SampleBatches(self._model, count, self._settings.limit.bytes)
        summing = Summing([SumProduct(referee.magnitudes, keeps=True)], np.array([beta]), ONE_ROW, self._model.n_spins)

        def solve(slices: Slices) -> Sampler:
            chances = np.exp(self._weights(slices, summing, referee, None)[:, 0])
            return Sampler(SliceSampler(slices, beta, chances, batches, self._scheduler), _remarks(slices))

        def runs(n_slices: int) -> float:
            """Once for their weights, and again for each batch that draws from them. None runs a backward pass."""
            return (1 + ceil(count / batches.size) * min(1, batches.size / n_slices)) / 2

        return self._estimator.offer(summing.work(batches.drawing_bytes), solve, reserve + batches.held_bytes, runs)

    @cached_property
    def _estimator(self) -> Estimator:
        return Estimator(self._compiled, self._gated, self._settings, self._refusal, self._has_run)

    def _referee(self, rows: RowBlock | None) -> Referee:
        return Referee(self._gated, rows or ONE_ROW, magnitudes_of(self._gated, rows or ONE_ROW))

    def _summed(self, slices: Slices, summing: Summing, referee: Referee, rows: RowBlock | None) -> list[Sum]:
        total = Total(summing, referee)
        slices.feed(total.take, summing.of_slice, self._scheduler, summing.mirrored)
        sums = [each._replace(origin=each.origin + self._model.offset) for each in total.sums]
        require_state(sums[0].origin < inf, rows)
        return sums

    def _weights(self, slices: Slices, summing: Summing, referee: Referee, rows: RowBlock | None) -> Floats:
        """(slice, row) the logarithm of each slice's probability."""
        weights = Weights(summing, referee, slices.slicing.n_slices)
        slices.feed(weights.take, summing.of_slice, self._scheduler, summing.mirrored)
        logs = weights.logarithms()
        require_state(logs.max(axis=0) > -inf, rows)
        return logs

    def _own(self, found: Optima, slices: Slices, rows: RowBlock | None) -> Optima:
        """Without the helper spins."""
        assert found.log_counts is not None
        require_state(found.log_counts > -inf, rows)
        return found._replace(states=found.states[:, : self._model.n_spins], remarks=_remarks(slices))

    def _overlap(self, probabilities: Floats) -> Values:
        local = probabilities[1 : 2 * self._model.n_spins : 2] - probabilities[: 2 * self._model.n_spins : 2]
        return {"magnetization": local.sum(axis=0), "overlap": (local * local).sum(axis=0)}


def _remarks(slices: Slices) -> Remarks:
    return {"slices": slices.slicing.n_slices}
