"""Means and their standard errors, gathered batch by batch."""

from typing import NamedTuple

import numpy as np

from spinbp.arrays import Floats
from spinbp.ensembles.average.question import Question, Solved


class Tally(NamedTuple):
    """The mean (value,) of `size` instances, and their summed squared deviations.

    For the Binder ratio, q2 + q4 at each beta follows the question's values, since its variance holds their covariance.
    """

    size: int
    mean: Floats
    squares: Floats
    algorithms: frozenset[str]

    @classmethod
    def of(cls, question: Question, solved: Solved) -> Tally:
        values = solved.values
        if "binder" in question.columns:
            named = question.named(values)
            values = np.hstack([values, named["q2"] + named["q4"]])
        with np.errstate(over="ignore", invalid="ignore"):  # F is past any float as beta nears 0
            steps = np.subtract(values, values[0], order="C")  # the layout decides the order of the sums
            mean = steps.mean(axis=0)
            return cls(len(values), values[0] + mean, ((steps - mean) ** 2).sum(axis=0), frozenset(solved.algorithms))

    def merged(self, other: Tally) -> Tally:
        with np.errstate(over="ignore", invalid="ignore"):
            size, step = self.size + other.size, other.mean - self.mean
            squares = self.squares + other.squares + step * step * (self.size * other.size / size)
            return Tally(size, self.mean + step * (other.size / size), squares, self.algorithms | other.algorithms)

    def estimates(self, question: Question) -> dict[str, tuple[Floats, Floats]]:
        """Each mean and its standard error, which is NaN for a single instance."""
        variances = self.squares / (self.size * (self.size - 1) or np.nan)
        means, of = question.named(self.mean), question.named(variances)
        found = {name: (means[name], np.sqrt(of[name])) for name in means}
        if "binder" in question.columns:
            covariance = (variances[question.n_values :] - of["q2"] - of["q4"]) / 2
            found["binder"] = _binder(means["q2"], means["q4"], of["q2"], of["q4"], covariance)
        return found


def _binder(
    q2: Floats, q4: Floats, q2_variance: Floats, q4_variance: Floats, covariance: Floats
) -> tuple[Floats, Floats]:
    """(3 - q4 / q2^2) / 2, and its error by the delta method."""
    by_q2, by_q4 = q4 / q2**3, -0.5 / q2**2
    variance = by_q2**2 * q2_variance + 2 * by_q2 * by_q4 * covariance + by_q4**2 * q4_variance
    return (3 - q4 / q2**2) / 2, np.sqrt(np.maximum(variance, 0))
