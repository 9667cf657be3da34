"""The distributions of couplings and fields."""

from dataclasses import dataclass
from functools import cache
from math import erfc, sqrt

import numpy as np

from spinbp.arrays import Floats
from spinbp.errors import InputError
from spinbp.limits import MAX_MAGNITUDE

_DEFAULTS = {"normal": (0.0, 1.0), "uniform": (-1.0, 1.0), "pm": (0.5, 1.0)}
_LARGEST = MAX_MAGNITUDE / 100
"""Leaves room for the tails of a normal distribution."""


@dataclass(frozen=True)
class Distribution:
    """What couplings or fields are drawn from."""

    kind: str
    parameters: tuple[float, ...]

    @classmethod
    def parse(cls, given: object, what: str) -> Distribution:
        kind, colon, listed = (part.strip() for part in str(given).lower().partition(":"))
        if kind not in _DEFAULTS:
            kind, colon, listed = "constant", ":", str(given)
        defaults = _DEFAULTS.get(kind, (0.0,))
        try:
            parameters = tuple(map(float, listed.split(","))) if colon else defaults
        except ValueError:
            parameters = ()
        if kind == "pm" and len(parameters) == 1:
            parameters += defaults[1:]
        if len(parameters) != len(defaults):
            raise InputError(
                f"{what} must be a number, normal[:MEAN,SD], uniform[:LOW,HIGH] or pm[:P[,A]], not {given!r}"
            )
        if not all(abs(number) <= _LARGEST for number in parameters):
            raise InputError(f"{what} must be finite and at most {_LARGEST:g} in size, not {given!r}")
        if kind == "normal" and parameters[1] < 0:
            raise InputError(f"{what} {given}: SD must be at least 0")
        if kind == "uniform" and parameters[0] > parameters[1]:
            raise InputError(f"{what} {given}: LOW must be at most HIGH")
        if kind == "pm" and not 0 <= parameters[0] <= 1:
            raise InputError(f"{what} {given}: P is the probability of a plus sign, from 0 to 1")
        if kind == "pm" and parameters[1] < 0:
            raise InputError(f"{what} {given}: A must be at least 0")
        return cls(kind, parameters)

    def __str__(self) -> str:
        if self.parameters == _DEFAULTS.get(self.kind):
            return self.kind
        shown = self.parameters[:1] if self.kind == "pm" and self.parameters[1] == 1 else self.parameters
        listed = ",".join(repr(number).removesuffix(".0") for number in shown)
        return listed if self.kind == "constant" else f"{self.kind}:{listed}"

    @property
    def is_zero(self) -> bool:
        return not any(self.parameters[1:] if self.kind == "pm" else self.parameters)

    @property
    def is_symmetric(self) -> bool:
        """Whether a value and its negative are equally likely."""
        return sum(self.parameters) == 0 if self.kind == "uniform" else self.parameters[0] == 0.5 * (self.kind == "pm")

    def draw(self, rng: np.random.Generator, size: int | tuple[int, ...]) -> Floats:
        match self.kind, self.parameters:
            case "normal", (mean, deviation):
                return rng.normal(mean, deviation, size)
            case "uniform", (low, high):
                return rng.uniform(low, high, size)
            case "pm", (plus, amplitude):
                signed: Floats = 2 * amplitude * (rng.random(size) < plus) - amplitude
                return signed
        return np.full(size, self.parameters[0])

    def quantile(self, shares: Floats) -> Floats:
        """The values below which these shares of the draws fall."""
        match self.kind, self.parameters:
            case "normal", (mean, deviation):
                return mean + deviation * np.interp(shares, *_normal_quantiles())
            case "uniform", (low, high):
                return low + (high - low) * shares
            case "pm", (plus, amplitude):
                return np.where(shares < 1 - plus, -amplitude, amplitude)
        return np.full(shares.shape, self.parameters[0])


@cache
def _normal_quantiles() -> tuple[Floats, Floats]:
    """A table fine enough that interpolation moves the variance by about 1e-7."""
    values = np.linspace(-7, 7, 2**14 + 1)
    return np.array([erfc(-value / sqrt(2)) / 2 for value in values.tolist()]), values
