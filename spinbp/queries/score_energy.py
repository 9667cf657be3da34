"""The exact mean energy as a function of beta, its inverse, and how unlikely a given mean is."""

from dataclasses import replace
from functools import cached_property
from math import inf, isclose, log, sqrt
from typing import NamedTuple

import numpy as np

from spinbp.engine.semirings import Moments
from spinbp.engine.solver import Solver
from spinbp.factors import Group, Table
from spinbp.limits import MAX_MAGNITUDE
from spinbp.model import Model

_PRECISION = 1e-11
_MOST_STEPS = 200
_AS_GOOD_AS_ZERO = 1e-14


class Point(NamedTuple):
    """With X = H - E0: `excess` is <X>, `variance` is Var X, and `log_weight` is ln sum exp(-beta X)."""

    beta: float
    excess: float
    variance: float
    log_weight: float


class EnergyCurve:
    def __init__(self, model: Model, max_memory: float | None) -> None:
        self._model, self._max_memory, self._solver = model, max_memory, Solver.of(model, max_memory)
        self._points: dict[float, Point] = {}

    def at(self, beta: float) -> Point:
        if beta not in self._points:
            run = self._solver.run(Moments(self._solver.model).at(np.array([beta])))
            totals = (float(run.total(name).item()) for name in ("mean", "variance", "log_weight"))
            self._points[beta] = Point(beta, *totals)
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
            curve, hot = self._mirrored, self.at(0.0)
            excess = max(0.0, curve.at(0.0).excess - (excess - hot.excess))
        point = curve._point_of(excess or _AS_GOOD_AS_ZERO * min(p.excess for p in curve._points.values()))
        return point.beta * excess + point.log_weight

    def _is_hotter_than_chance(self, excess: float) -> bool:
        return excess > self.at(0.0).excess * (1 + _PRECISION)

    @cached_property
    def _mirrored(self) -> "EnergyCurve":
        """The curve of -H, which stands for negative betas."""
        return EnergyCurve(replace(self._model, groups=tuple(map(_negated, self._model.groups))), self._max_memory)

    def _point_of(self, excess: float) -> Point:
        """Newton's method on ln <X>, which is nearly linear in beta, kept inside a bracket."""
        point, low, high = self.at(0.0), 0.0, inf
        if excess <= 0:
            return max(self._points.values())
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


def _negated(group: Group) -> Group:
    if not isinstance(group, Table):
        return replace(group, values=-group.values)
    energies = np.moveaxis(group.tables(slice(None)), -1, 0)
    return Table(group.scopes, np.where(energies == inf, inf, -energies))
