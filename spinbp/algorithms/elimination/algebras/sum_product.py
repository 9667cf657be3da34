"""Sum-product in logarithms, as an extension of max-sum.

Beta multiplies only gaps, so the parts that depend on it stay the size of an entropy however cold it is, and none of
their sums cancels. In a sweep the energies are worked on once, and not once for each beta.
"""

from types import MappingProxyType

import numpy as np

from spinbp.algorithms.elimination.algebras.conditionals import Choices, Conditional, Probabilities
from spinbp.algorithms.elimination.algebras.elements import Element, least, with_lanes
from spinbp.algorithms.elimination.algebras.magnitudes import Magnitudes
from spinbp.algorithms.elimination.algebras.max_sum import MaxSum, Minimum
from spinbp.algorithms.elimination.plan.cost import Footprint
from spinbp.arrays import Floats, Ints
from spinbp.log_sums import log1p, log_sum_exp, softplus

_COLD = 1e3
"""Past this beta times the largest term, beta magnifies the rounding between tied energies until it shows."""
_LEAST_BETA = 1e-200
"""It changes no finite term, and unlike 0 it leaves a forbidden state forbidden."""


class SumProduct(MaxSum):
    """log_weight(y) = ln sum_x exp(log_weight(x, y) - beta gap(x, y)), so that ln Z = log_weight - beta energy.

    With `keeps`, it keeps p(x | y) for marginals and samples.
    """

    operations = MappingProxyType({**MaxSum.operations, "log_weight": np.add})
    footprint = Footprint(message=16, work=64)

    def __init__(self, magnitudes: Magnitudes, *, keeps: bool = False) -> None:
        super().__init__(magnitudes)
        self.keeps = keeps
        if keeps:
            self.footprint = Footprint(message=24, work=88, kept=8)

    @property
    def needs_ties(self) -> bool:
        return float(self.betas.max()) * self.magnitudes.largest > _COLD

    @property
    def positive_betas(self) -> Floats:
        return np.maximum(self.betas, _LEAST_BETA)

    def normalised(self, element: Element) -> tuple[Element, Element]:
        element, constant = self._shifted(element)
        for part in ("log_weight", "mean"):
            if part in element:
                constant[part] = least(element[part])
                element[part] -= constant[part]
        return element, constant

    def _sum_others(self, table: Element, minimum: Minimum, message: Element) -> Conditional | None:
        message["log_weight"], probabilities = self._log_sum(table, self._gaps(minimum), self.keeps)
        return None if probabilities is None else Probabilities(probabilities)

    def _log_sum(self, table: Element, gaps: Floats, wants_probabilities: bool) -> tuple[Floats, Floats | None]:
        if "log_weight" not in table and len(gaps) == 2:
            # As at a leaf: one of the two terms is 0, which saves finding the larger.
            is_larger = with_lanes((gaps == 0).astype(float), self.lanes) if wants_probabilities else None
            return softplus(self._exponents(gaps[0] + gaps[1]), is_larger)
        return log_sum_exp(self._log_weights(table, gaps), wants_probabilities)

    def _log_weights(self, table: Element, gaps: Floats) -> Floats:
        terms = self._exponents(gaps)
        if "log_weight" in table:
            terms += table["log_weight"]
        return terms

    def _exponents(self, gaps: Floats) -> Floats:
        """-beta gap, in every lane."""
        if gaps.shape[-1] == self.lanes:
            return gaps * -self.positive_betas
        # Broadcasting over so short a last axis is three times slower than this outer product.
        exponents: Floats = np.dot(gaps.reshape(-1, 1), -self.positive_betas[None])
        return exponents.reshape(*gaps.shape[:-1], -1)


class SumFromGround(SumProduct):
    """No kernel takes it in plain weights, so a run's energy is the ground energy and log_weight is ln Z + beta E0."""

    needs_ties = True


class GroundEntropy(SumProduct):
    """The limit of infinite beta: log_weight is the logarithm of the number of ground states, however many."""

    needs_ties = True

    def _exponents(self, gaps: Floats) -> Floats:
        return with_lanes(np.where(gaps == 0, 0.0, -np.inf), self.lanes)


class MaxProduct(SumProduct):
    """The largest weight in place of the sum of weights. After sum-product, it is the last stage of marginal MAP."""

    footprint = Footprint(message=16, work=64, kept=0.5)

    def _sum_others(self, table: Element, minimum: Minimum, message: Element) -> Conditional:
        costs = -self._log_weights(table, self._gaps(minimum))
        cheapest = np.minimum.reduce(costs)
        message["log_weight"] = -cheapest
        return Choices.of(costs, cheapest)


class Moments(SumProduct):
    """With the mean and the centred variance of the sum of the gaps, which is the energy above the ground energy.

    mean(y) = sum_x p(x|y) mean(x, y)      variance(y) = sum_x p(x|y) [variance(x, y) + (mean(x, y) - mean(y))^2]
    """

    operations = MappingProxyType({**SumProduct.operations, "mean": np.add, "variance": np.add})
    footprint = Footprint(message=32, work=120)
    is_of_energy = True

    def _sum_others(self, table: Element, minimum: Minimum, message: Element) -> None:
        gaps = self._gaps(minimum)
        is_leaf = table.keys().isdisjoint(("log_weight", "mean", "variance"))
        if is_leaf and len(gaps) == 2 and self.is_of_energy and not self.magnitudes.has_forbidden:
            message |= self._two_levels(gaps[0] + gaps[1])
            return
        message["log_weight"], probabilities = self._log_sum(table, gaps, wants_probabilities=True)
        assert probabilities is not None
        if self.is_of_energy:
            values = with_lanes(
                np.where(gaps < np.inf, gaps, 0.0) if self.magnitudes.has_forbidden else gaps, self.lanes
            )
            if "mean" in table:
                values += table["mean"]
        else:
            values = with_lanes(table["mean"], self.lanes)
        message["mean"] = _expected(probabilities, values)
        spread = np.subtract(values, message["mean"], out=values if self.is_of_energy else None)
        spread *= spread
        if "variance" in table:
            spread += table["variance"]
        message["variance"] = _expected(probabilities, spread)

    def _two_levels(self, gap: Floats) -> Element:
        """For the many leaves of a tree. With p for the upper level, mean = gap p and variance = gap^2 p (1 - p)."""
        odds = np.exp(self._exponents(gap))
        damped_gap = with_lanes(gap, self.lanes) / (1 + odds)
        mean = damped_gap * odds
        return {"mean": mean, "variance": mean * damped_gap, "log_weight": log1p(odds)}


class MagneticMoments(Moments):
    """The mean and the variance are those of the sum of the first `n_spins` Ising spins."""

    is_of_energy = False

    def __init__(self, magnitudes: Magnitudes, n_spins: int) -> None:
        super().__init__(magnitudes)
        self.n_spins = n_spins

    def spin_terms(self, spins: Ints) -> Element:
        return {"mean": np.array([-1.0, 1.0])[:, None, None] * (spins < self.n_spins)[:, None]}


def _expected(probabilities: Floats, values: Floats) -> Floats:
    expected: Floats = np.einsum("x...,x...->...", probabilities, values)
    return expected
