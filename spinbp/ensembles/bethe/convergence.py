"""From what the two starts measured at one beta: the answer, its errors, and whether it can be trusted.

A population that is stuck does not drift either, so stillness proves nothing. A row has converged only if

- the two starts, which began far apart, have met; or
- each has come to rest in a phase of its own and shown that it is not stuck there, by damping a disturbance or by
  amplifying it past all bounds, and one has the lower free energy beyond doubt.

A chain must always show that it damps a disturbance.
"""

from math import log
from typing import NamedTuple

import numpy as np

from spinbp.arrays import Floats
from spinbp.ensembles.batch_means import noise, standard_error
from spinbp.ensembles.bethe.lattice import Lattice
from spinbp.ensembles.bethe.population import GROWTH, LOG_Z, MAGNETIZATION, STRENGTH, VARIANCE_GROWTH
from spinbp.results import free_energy

_TARGET_ERROR = 1e-3
_FEWEST_BATCHES = 4
_BATCHES_THAT_SHOW_NOISE = 12
_CLEAR = 5
"""In units of `noise`: more than chance gives, even when successive batches are somewhat correlated."""
_CLEAR_DRIFT = 20
"""In units of `noise`, between the two halves. Correlated noise stays below it, and a steady trend reaches 60."""
_CHAOTIC = 100
"""ln of a growth that no population can undergo while resting on an unstable solution: rounding alone would end it."""
_ROUNDING = 1e-12

_COLUMNS, _STATE = slice(STRENGTH), slice(STRENGTH + 1)


class Estimate(NamedTuple):
    """`mean` and `error` hold the free energy, the energy, the entropy, the magnetisation and the overlap."""

    mean: Floats
    error: Floats
    stable: bool
    converged: bool

    @property
    def is_final(self) -> bool:
        return self.converged and not (self.error > _tolerance(self.mean)).any()


class Series(NamedTuple):
    """The batch `means` (batch, quantity) of one start over some `sweeps`, with messages that can reach `scale`."""

    means: Floats
    sweeps: int
    scale: float

    @property
    def drift(self) -> Floats:
        """The change from the first half to the second, where noise does not explain it."""
        state, half = self.means[:, _STATE], len(self.means) // 2
        change = np.abs(state[:half].mean(axis=0) - state[half:].mean(axis=0))
        return np.where(change > _CLEAR_DRIFT * _known_noise(state), change, 0)

    @property
    def is_still(self) -> bool:
        return bool((self.drift <= _tolerance(self.means[:, _STATE].mean(axis=0)) / 2).all())

    @property
    def growth(self) -> float:
        """ln of the factor by which the mean square of a disturbance grew over all these sweeps."""
        return self.sweeps * float(self.means[:, GROWTH].mean())

    @property
    def forgets(self) -> bool:
        """Whether as many sweeps, which the warm-up had too, shrink the largest disturbance to the target error."""
        return self.growth < 2 * log(_TARGET_ERROR / self.scale)

    @property
    def is_settled(self) -> bool:
        return self.is_still and (self.forgets or self.growth > _CHAOTIC)


def estimate(ordered: Series, disordered: Series, lattice: Lattice, beta: float, *, is_merged: bool) -> Estimate:
    if len(ordered.means) < _FEWEST_BATCHES:
        return _estimate_from(ordered, beta, converged=False)
    gaps = (ordered.means - disordered.means)[:, _STATE]
    gap, doubt = gaps.mean(axis=0), _CLEAR * _known_noise(gaps)
    if lattice.is_chain and not lattice.fields.is_zero:
        # There is one phase to find, but in the cold both starts can stick at the same place.
        settled = ordered.is_settled
        return _estimate_from(ordered, beta, converged=settled, least_error=0 if settled else np.abs(gap))
    if is_merged:
        return _estimate_from(ordered, beta, converged=ordered.is_still)
    if ordered.is_settled and _is_mirror_image(disordered, ordered, lattice):
        return _estimate_from(ordered, beta, converged=True)

    both = ordered._replace(means=(ordered.means + disordered.means) / 2)
    if (np.abs(gap) <= np.maximum(doubt, _tolerance(both.means[:, _STATE].mean(axis=0)))).all():
        if ordered.is_still and ordered.forgets:
            return _estimate_from(ordered, beta, converged=True)
        return _estimate_from(both, beta, converged=both.is_still, least_error=np.abs(gap) / 2)

    best = ordered if gap[LOG_Z] >= -doubt[LOG_Z] else disordered
    is_decided = abs(gap[LOG_Z]) > doubt[LOG_Z] + _ROUNDING * abs(both.means[:, LOG_Z].mean())
    if is_decided and ordered.is_settled and disordered.is_settled:
        return _estimate_from(best, beta, converged=True)
    return _estimate_from(best, beta, converged=False, least_error=np.abs(gap))


def _is_mirror_image(series: Series, ordered: Series, lattice: Lattice) -> bool:
    """A ferromagnet that is magnetised against the field is never the lower one, however weak the field."""
    against = -lattice.side * series.means[:, MAGNETIZATION]
    half_ordered = abs(float(ordered.means[:, MAGNETIZATION].mean())) / 2
    least = max(_CLEAR * float(standard_error(against)) + _TARGET_ERROR, half_ordered)
    return lattice.is_ferromagnetic and bool(against.mean() > least)


def _estimate_from(series: Series, beta: float, *, converged: bool, least_error: Floats | float = 0) -> Estimate:
    mean = series.means[:, _COLUMNS].mean(axis=0)
    error = np.full(len(mean), np.nan)
    if len(series.means) >= _FEWEST_BATCHES:
        error = np.maximum(standard_error(series.means[:, _STATE]) + 2 * series.drift, least_error)[_COLUMNS]
    mean[LOG_Z], spread = free_energy(np.array([mean[LOG_Z], error[LOG_Z]]), np.array(min(beta, 1.0)))
    error[LOG_Z] = abs(spread)
    return Estimate(mean, error, bool(series.means[:, VARIANCE_GROWTH].mean() < 0), converged)


def _known_noise(means: Floats) -> Floats:
    """A few batches cannot tell noise from a trend, so nothing is put down to it."""
    return noise(means) * (len(means) >= _BATCHES_THAT_SHOW_NOISE)


def _tolerance(mean: Floats) -> Floats:
    return _TARGET_ERROR * np.maximum(1, np.abs(mean) / 2)
