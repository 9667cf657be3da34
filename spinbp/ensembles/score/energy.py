"""The exact mean energy as a function of beta, its inverse, and how unlikely a given mean is."""

from functools import cached_property
from math import inf, isclose, log, sqrt
from typing import NamedTuple

import numpy as np

from spinbp.algorithms.choose import Ask, answer, choose
from spinbp.algorithms.compiled import Compiled
from spinbp.algorithms.interface import Columns
from spinbp.algorithms.settings import Resources, Settings
from spinbp.ensembles.score.ground import SolvedGround
from spinbp.errors import TooLargeError
from spinbp.limits import MAX_MAGNITUDE
from spinbp.model.conventions import negated
from spinbp.queries.ground_state import ground_state

_PRECISION = 1e-11
_MOST_STEPS = 200
_USUAL_STEPS = 10
"""Of Newton's method, each of which solves the model once."""
_COLUMNS = ("energy_origin", "energy_excess", "energy_variance", "entropy")


class Point(NamedTuple):
    """With X = H - E0: `excess` is <X>, `variance` is Var X, and `log_weight` is ln sum exp(-beta X)."""

    beta: float
    excess: float
    variance: float
    log_weight: float


def require_curve(compiled: Compiled, settings: Settings) -> None:
    """Refuse, without solving, a model whose curve is out of reach."""
    seconds = _USUAL_STEPS * choose(compiled, settings, _moments_at(1.0)).offer.seconds
    if seconds > settings.max_time:
        raise TooLargeError(
            f"finding the beta of a mean energy takes about {seconds:.0f} s in slices, over the limit of "
            f"{settings.max_time:g} s; raise --max-time, or raise --max-memory"
        )


class EnergyCurve:
    """Nothing is solved until it is asked for."""

    def __init__(self, compiled: Compiled, ground: SolvedGround, resources: Resources) -> None:
        self.ground, self._compiled, self._resources = ground, compiled, resources
        self._points: dict[float, Point] = {}

    def at(self, beta: float) -> Point:
        if beta not in self._points:
            settings = Settings.of(self._resources)
            if not self._points:
                require_curve(self._compiled, settings)
            _, found = answer(self._compiled, settings, _moments_at(beta))
            origin, mean, variance, entropy = (found.values[name].item() for name in _COLUMNS)
            log_weight = entropy - beta * mean
            # A run measures energies from an origin of its own, which in the cold is the ground energy.
            shift = origin - self.ground.energy
            shift = shift if abs(shift) > self.ground.rounding else 0.0
            self._points[beta] = Point(beta, max(0.0, mean + shift), variance, log_weight - beta * shift)
        return self._points[beta]

    def beta_of(self, excess: float) -> float | None:
        if excess <= 0 or self._is_hotter_than_chance(excess):
            return None
        return self._point_of(excess).beta

    def divergence(self, beta: float, excess: float) -> float:
        """The rate D in Chernoff's bound exp(-n D) on a mean of n exact samples this far out, however skewed X is.

        D = beta x + ln sum exp(-beta X) - S(x), where S(x) is the entropy at the beta whose mean excess is x.
        """
        return max(0.0, beta * excess + self.at(beta).log_weight - self._entropy(excess))

    def _entropy(self, excess: float) -> float:
        curve = self
        if self._is_hotter_than_chance(excess):
            curve = self._mirrored
            excess = -(self.ground.energy + excess) - curve.ground.energy
            excess *= excess > self.ground.rounding + curve.ground.rounding
        if excess <= 0:
            assert curve.ground.log_degeneracy is not None  # the test at a beta insists on elimination, which counts
            return float(curve.ground.log_degeneracy)
        point = curve._point_of(excess)
        return point.beta * excess + point.log_weight

    def _is_hotter_than_chance(self, excess: float) -> bool:
        return excess > self.at(0.0).excess * (1 + _PRECISION) + self.ground.rounding

    @cached_property
    def _mirrored(self) -> EnergyCurve:
        """The curve of -H, which stands for negative betas."""
        compiled = Compiled(negated(self._compiled.model))
        highest = SolvedGround(compiled.model, ground_state(compiled, **self._resources))
        return EnergyCurve(compiled, highest, self._resources)

    def _point_of(self, excess: float) -> Point:
        """Newton's method on ln <X>, which is nearly linear in beta, kept inside a bracket."""
        point, low, high = self.at(0.0), 0.0, inf
        excess = min(excess, point.excess)
        for _ in range(_MOST_STEPS):
            if isclose(point.excess, excess, rel_tol=_PRECISION) or isclose(low, high, rel_tol=_PRECISION):
                break
            low, high = (point.beta, high) if point.excess > excess else (low, point.beta)
            beta = inf
            if point.excess > 0 and point.variance > 0:
                beta = point.beta + (log(point.excess) - log(excess)) * point.excess / point.variance
            if not low < beta < high:
                beta = 4 * low + 1 if high == inf else sqrt(low * high) or high / 16
            if beta > MAX_MAGNITUDE:
                break
            point = self.at(beta)
        return point


def _moments_at(beta: float) -> Ask[Columns]:
    return lambda algorithm: algorithm.columns(np.array([beta]), _COLUMNS)
