"""From a question's work to an offer: choose the slices, estimate their time, and refuse what would take too long."""

from collections.abc import Callable
from math import log2
from typing import NoReturn

import numpy as np

from spinbp.algorithms.choose import QUICK_SECONDS
from spinbp.algorithms.compiled import Compiled
from spinbp.algorithms.elimination.slices.choice import Slices, Work, quickest
from spinbp.algorithms.elimination.slices.cost import describe_seconds, least_seconds
from spinbp.algorithms.elimination.slices.search import Cutset
from spinbp.algorithms.elimination.slices.slicing import NO_SPINS, Slicing, slicings
from spinbp.algorithms.interface import Offer, TooWideError
from spinbp.algorithms.settings import MAX_TIME, Settings
from spinbp.arrays import Ints
from spinbp.errors import TooLargeError
from spinbp.limits import MAX_BITS
from spinbp.model import Model
from spinbp.parallel import cores

_LEAST_ROOM = 2**18
"""No run is costed at fewer bytes."""
_BYTES_PER_ENTRY = 32
_NARROWING_BITS = 2
"""The most that another order takes off the largest bucket of one that was sought in earnest."""
_GAIN_BITS, _GAIN_BITS_OF_MIXED_STATES = 4, 20
"""The most that a search saves of the work of its first orders. Those are blind to the spins' numbers of states."""
_HEADROOMS = (0, 1, 4)
"""Tried in turn if a slice outgrows its memory: by a kernel's fall-back, and then by tracking the rounding of ties."""
_MOST_SECONDS_TO_WAIT = 3e7


class Estimator:
    """`model` is the `sliceable` form of the compiled one, and `refusal` says why it does not fit whole.

    The spins `first` are clamped in any case, and change slowest. `compiled` already has them as evidence.
    """

    def __init__(
        self,
        compiled: Compiled,
        model: Model,
        settings: Settings,
        refusal: TooWideError,
        has_run: bool,
        first: Ints = NO_SPINS,
    ) -> None:
        self._compiled, self._model, self._settings, self._refusal = compiled, model, settings, refusal
        self._headrooms, self._first = _HEADROOMS[has_run:], first
        self._first_bits = float(np.log2(model.n_states[first], dtype=float).sum())
        self._patience, self._cores = max(settings.max_time, MAX_TIME), cores()
        if settings.scheduler:
            from spinbp.parallel.cluster import cluster_cores

            self._cores = cluster_cores(settings.scheduler)

    def offer[Found](
        self, work: Work, solve: Callable[[Slices], Found], held: float = 0, runs: Callable[[int], float] = lambda _: 1
    ) -> Offer[Found]:
        """`held` is the bytes that the answer takes outside the slices. `runs` says how often so many slices run."""

        def chosen(headroom: float) -> tuple[Slices, float]:
            room = self._settings.limit.bytes - held
            options = self._options(room - work.reserve)
            if not (slices := quickest(options, work, room, headroom)):
                if (least := self._least_seconds()) > self._patience:
                    self._refuse(least, is_least=True)
                raise self._refusal
            if quickest([each for each in options if each[1].n_slices == 1], work, room, headroom):
                return slices, 0.0  # a narrower order brings the model within the memory limit, so no time limit holds
            at_once = slices.n_solved if self._settings.scheduler else slices.most_at_once
            seconds = _shared(slices.seconds * runs(slices.slicing.n_slices), min(self._cores, at_once))
            return (slices, seconds) if seconds <= self._settings.max_time else self._refuse(seconds)

        first, seconds = chosen(self._headrooms[0])

        def solve_or_narrow() -> Found:
            slices = first
            for headroom in self._headrooms[1:]:
                try:
                    return solve(slices)
                except TooLargeError:
                    pass
                slices = chosen(headroom)[0]
            return solve(slices)

        return Offer(solve_or_narrow, lambda: held + first.peak_bytes, seconds)

    def postponed[Found](self, bits: float, offer: Callable[[], Offer[Found]]) -> Offer[Found]:
        """An offer of a ground state that seeks its slices only when taken, if a bucket of 2^`bits` shows it slow."""
        seconds = least_seconds(bits, in_tables=True)
        if seconds <= QUICK_SECONDS:
            return offer()
        return Offer(lambda: offer().solve(), lambda: offer().memory(), seconds)

    def _options(self, room: float) -> list[tuple[Cutset, Slicing]]:
        """What is hopeless is refused without a search."""
        if room < _LEAST_ROOM:
            raise self._refusal
        limit, patience = self._settings.limit, self._patience
        ordering = self._compiled.ordering(limit)
        is_mixed = len(np.unique(self._compiled.reduced(limit).model.n_states[ordering.core])) > 1
        is_too_slow = self._least_seconds() > patience * 2 ** (_GAIN_BITS_OF_MIXED_STATES if is_mixed else _GAIN_BITS)
        may_fit = self._bits() <= log2(min(limit.bytes, 2**64) / _BYTES_PER_ENTRY) + _NARROWING_BITS
        has_no_order = ordering.bits and not len(ordering.core)
        if (is_too_slow and not may_fit) or has_no_order or self._first_bits > MAX_BITS:
            self._refuse(self._least_seconds(), is_least=True)
        return [
            (cutset, slicing._replace(spins=np.concatenate([self._first, slicing.spins])))
            for cutset, slicing in slicings(self._compiled, self._model, limit, patience * self._cores * 2**_GAIN_BITS)
        ]

    def _bits(self) -> float:
        return self._compiled.ordering(self._settings.limit).bits + self._first_bits

    def _least_seconds(self) -> float:
        return least_seconds(self._bits()) / self._cores

    def _refuse(self, seconds: float, *, is_least: bool = False) -> NoReturn:
        """The refusal of the whole, with the estimate."""
        refusal = TooWideError(self._refusal.width, self._refusal.needed, self._settings.limit)
        cause, _, remedy = refusal.args[0].partition("; ")
        remedy += ", or raise --max-time" * (seconds < _MOST_SECONDS_TO_WAIT)
        refusal.args = (f"{cause}, and slices would take {describe_seconds(seconds, is_least=is_least)}; {remedy}",)
        raise refusal from None


def _shared(seconds: float, workers: int) -> float:
    """The first seconds count in full, so that the workers have no say in which algorithm is taken at once."""
    return min(seconds, QUICK_SECONDS + (seconds - QUICK_SECONDS) / workers)
