"""The kernel of chain steps: a fast way where one applies, and else the general one."""

from contextlib import suppress
from math import prod

import numpy as np

from spinbp.algorithms.elimination.algebras import Algebra
from spinbp.algorithms.elimination.algebras.elements import Element, Inputs
from spinbp.algorithms.elimination.algebras.max_sum import CountedMaxSum
from spinbp.algorithms.elimination.algebras.sum_product import SumProduct
from spinbp.algorithms.elimination.algebras.ties import DecimalTies, WatchedTies
from spinbp.algorithms.elimination.chains import transfer, viterbi, weights
from spinbp.algorithms.elimination.chains.backward import (
    GeneralConditional,
    ViterbiConditional,
    WeightsConditional,
)
from spinbp.algorithms.elimination.chains.general import GeneralChain
from spinbp.algorithms.elimination.chains.layout import TrellisLayout
from spinbp.algorithms.elimination.chains.lockstep import UnmixedError
from spinbp.algorithms.elimination.chains.trellis import UnfitError
from spinbp.algorithms.elimination.plan.cost import Footprint
from spinbp.algorithms.elimination.plan.steps import Buckets, ChainStep, Shape, Step
from spinbp.algorithms.elimination.run.inputs import Constants, ModelInputs, pooled_inputs
from spinbp.algorithms.elimination.run.kernel import ChainConditional, Outcome, Visit, as_table
from spinbp.algorithms.elimination.run.lanes import LaneEnergies

_COLDEST_FOR_WEIGHTS = 1e5
"""Beta times the largest term. Plain weights know no ties, and up to here those change the eleventh digit at most."""
_FEWEST_STATES_TO_WALK = 11
"""With fewer, the general kernel's transfer tables are quicker than walking a chain that does not mix."""
_FEWEST_STATES_FOR_VITERBI = 6
"""With fewer, judging ties on every entry costs less than a second pass."""
_SURE_TIE = 2.0**-49
"""A gap of a few last places, which `SimulatedTies` would also put down to rounding."""

_Eliminated = tuple[Element, Constants, ChainConditional | None]


class ChainKernel:
    """With `has_owners`, every constant must stay with the spins that gave it, which only plain lockstep sees to."""

    by_matrices = False
    footprint = Footprint(message=0, work=0)
    """What a chain keeps is never dropped and recomputed, so `plan.cost` counts it with the pools."""

    def __init__(self, algebra: Algebra, energies: LaneEnergies, pools: dict[Shape, Element], has_owners: bool) -> None:
        self._algebra, self._energies, self._pools, self._has_owners = algebra, energies, pools, has_owners
        self._model_inputs = ModelInputs(algebra, energies)

    def work(self, step: Step, block: slice, received: list[Element]) -> Outcome | None:
        if not isinstance(step, ChainStep):
            return None
        found = None
        for way in () if self._has_owners else (self._in_weights, self._by_transfer_matrices, self._by_viterbi):
            with suppress(UnfitError, UnmixedError):
                found = found or way(step)
        message, constants, conditional = found or self._in_general(step)
        return Outcome(message, constants, [Visit(step, block, conditional)] if conditional else [])

    def _fetch(self, buckets: Buckets, block: slice, constants: Constants) -> Inputs:
        return pooled_inputs(self._pools, buckets, block) + self._model_inputs.of(buckets, block, constants)

    def _in_general(self, step: ChainStep) -> _Eliminated:
        keeps = self._algebra.footprint.kept > 0
        chain = GeneralChain(step, self._algebra, self._fetch, keeps=keeps)
        return *chain.eliminate(may_transfer=not self._has_owners), GeneralConditional(chain) if keeps else None

    def _for_weights(self) -> SumProduct | None:
        """The algebra, if plain weights can stand in for it."""
        algebra = self._algebra
        if type(algebra) is not SumProduct or algebra.betas.max() * algebra.magnitudes.largest > _COLDEST_FOR_WEIGHTS:
            return None
        return algebra

    def _by_transfer_matrices(self, step: ChainStep) -> _Eliminated | None:
        if not (algebra := self._for_weights()) or prod(step.message_shape) > transfer.MOST_STATES:
            return None
        chain = transfer.TransferChain(step, algebra, self._fetch)
        sent, constants = chain.eliminate()
        return as_table({"weight": sent}), constants, GeneralConditional(chain) if algebra.keeps else None

    def _in_weights(self, step: ChainStep) -> _Eliminated | None:
        if not (algebra := self._for_weights()) or len(step.shape) > 2:
            return None
        layout = TrellisLayout(step, algebra, self._energies, self._fetch)
        trellis = layout.trellis()
        sent, log_scale, filtered = weights.sum_forward(
            trellis, keeps=algebra.keeps, persists=step.shape[0] >= _FEWEST_STATES_TO_WALK
        )
        constant = {"log_weight": np.where(log_scale > -np.inf, log_scale, 0.0)[None]}
        message = as_table({"weight": sent.T[:, None]})
        conditional = None if filtered is None else WeightsConditional(step, trellis._replace(sites=filtered))
        return message, [*layout.constants, (step.scope[0, :1], constant)], conditional

    def _by_viterbi(self, step: ChainStep) -> _Eliminated | None:
        algebra = self._algebra
        if type(algebra) is not CountedMaxSum or algebra.lanes > 1:
            return None
        if len(step.shape) > 2 or step.shape[0] < _FEWEST_STATES_FOR_VITERBI:
            return None
        if isinstance(algebra.ties, WatchedTies) and algebra.ties.tolerance < 1:  # so no two integers can seem to tie
            # A weight's relative error is an absolute error of its logarithm.
            has_weights = any(getattr(group, "as_weights", False) for group in self._energies.model.groups)
            margins = viterbi.Margins(_SURE_TIE, float(has_weights), algebra.ties.tolerance)
        elif isinstance(algebra.ties, DecimalTies) and not algebra.ties.may_round:
            margins = viterbi.Margins(0.0, 0.0, 0.0)
        else:
            return None
        layout = TrellisLayout(step, algebra, self._energies, self._fetch)
        trellis = layout.trellis()
        sent, shift, arriving = viterbi.max_forward(trellis, margins, persists=step.shape[0] >= _FEWEST_STATES_TO_WALK)
        counts, choices = viterbi.count_backward(trellis, arriving, margins, algebra.counter)
        message = {"energy": sent[:, None, None], "count": counts[:, None, None]}
        constants = [*layout.constants, (step.scope[0, :1], {"energy": np.full((1, 1), shift)})]
        return message, constants, ViterbiConditional(step, choices)
