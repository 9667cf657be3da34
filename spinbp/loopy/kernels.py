"""How each kind of factor turns the messages it receives into those it sends, in logs.

A kernel sorts a factor's joint states into classes of equal energy. `weights` (classes..., factor) are their log
weights, and `cavities` hold one array (state, factor) for each spin of the scope. The message to spin i is

    m_i(s) = plus over the other spins of (weight + sum of their cavities),

where plus is log-sum-exp for sum-product and max for max-sum.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import accumulate

import numpy as np

from spinbp.arrays import Floats
from spinbp.factors import ISING, Equal, Group, Product


class MaxSum:
    plus: np.ufunc = np.maximum

    def total(self, logs: Floats) -> Floats:
        """Plus over the first axis."""
        peak: Floats = logs.max(axis=0)
        return peak

    def complement(self, logs: Floats) -> Floats:
        """For each state, the total of the other states, given `logs` whose total is 0."""
        is_best = np.arange(len(logs))[:, None] == logs.argmax(axis=0)
        lesser = np.where(is_best, -np.inf, logs)
        return np.where(is_best, self.total(lesser), self._all_but(lesser))

    def _all_but(self, lesser: Floats) -> Floats:
        return np.zeros_like(lesser)


class SumProduct(MaxSum):
    plus = np.logaddexp

    def total(self, logs: Floats) -> Floats:
        peak = np.maximum(logs.max(axis=0), np.finfo(float).min)
        with np.errstate(divide="ignore"):
            total: Floats = peak + np.log(np.exp(logs - peak).sum(axis=0))
        return total

    def _all_but(self, lesser: Floats) -> Floats:
        rest: Floats = np.log(1 - np.exp(lesser))
        return rest


Algebra = MaxSum
MAX_SUM, SUM_PRODUCT = MaxSum(), SumProduct()


class Kernel(ABC):
    @abstractmethod
    def energies(self, group: Group, rows: slice) -> Floats:
        """(classes..., factor)"""

    @abstractmethod
    def send(self, algebra: Algebra, weights: Floats, cavities: Sequence[Floats]) -> list[Floats]:
        """The message (state, factor) to each spin. All share one normalisation."""

    @abstractmethod
    def classes(self, cavities: Sequence[Floats]) -> Floats:
        """The log weight (classes..., factor) that the cavities alone give to each class."""


class Parity(Kernel):
    """Ising couplings, in O(arity). The classes are a product of -1 and of +1, like the states of one spin."""

    def energies(self, group: Group, rows: slice) -> Floats:
        return np.array([group.values[rows], -group.values[rows]])

    def send(self, algebra: Algebra, weights: Floats, cavities: Sequence[Floats]) -> list[Floats]:
        def times(a: Floats, b: Floats) -> Floats:
            return self._times(algebra, a, b)

        return [times(weights, others) for others in _all_but_each(times, cavities)]

    def classes(self, cavities: Sequence[Floats]) -> Floats:
        return reduce(lambda a, b: self._times(SUM_PRODUCT, a, b), cavities)

    @staticmethod
    def _times(algebra: Algebra, a: Floats, b: Floats) -> Floats:
        product: Floats = algebra.plus(a + b[1], a[::-1] + b[0])
        return product


class Agreement(Kernel):
    """Potts and QUBO couplings, in O(arity x states). The classes are agreement on a rewarded state, and the rest."""

    def __init__(self, first_rewarded: int) -> None:
        self.first_rewarded = first_rewarded

    def energies(self, group: Group, rows: slice) -> Floats:
        return np.array([-group.values[rows], np.zeros_like(group.values[rows])])

    def send(self, algebra: Algebra, weights: Floats, cavities: Sequence[Floats]) -> list[Floats]:
        return [algebra.plus(*(weights[:, None] + others)) for others in self._others(algebra, cavities)]

    def classes(self, cavities: Sequence[Floats]) -> Floats:
        joint = self._others(SUM_PRODUCT, cavities)[0] + cavities[0]
        return SUM_PRODUCT.total(joint.swapaxes(0, 1))

    def _others(self, algebra: Algebra, cavities: Sequence[Floats]) -> list[Floats]:
        """For each spin (2, state, factor): the weight that all the others share its state, and that they do not."""

        def both(a: Floats, b: Floats) -> Floats:
            return np.array([a[0] + b[0], algebra.plus(a[1], a[0] + b[1])])

        totals = [algebra.total(cavity) for cavity in cavities]
        chances = [cavity - total for cavity, total in zip(cavities, totals, strict=True)]
        alone = [np.array([chance, algebra.complement(chance)]) for chance in chances]
        for pair in alone:
            pair[0, : self.first_rewarded], pair[1, : self.first_rewarded] = -np.inf, 0
        scales = _all_but_each(np.add, totals)
        return [others + scale for others, scale in zip(_all_but_each(both, alone), scales, strict=True)]


class Dense(Kernel):
    """Tables, in O(arity x entries). Each entry is a class."""

    def energies(self, group: Group, rows: slice) -> Floats:
        return group.tables(rows)

    def send(self, algebra: Algebra, weights: Floats, cavities: Sequence[Floats]) -> list[Floats]:
        return [
            algebra.total(np.moveaxis(weights + others, axis, -2).reshape(-1, *cavities[axis].shape))
            for axis, others in enumerate(_all_but_each(np.add, self._on_own_axes(cavities)))
        ]

    def classes(self, cavities: Sequence[Floats]) -> Floats:
        return reduce(np.add, self._on_own_axes(cavities))

    @staticmethod
    def _on_own_axes(cavities: Sequence[Floats]) -> list[Floats]:
        axes = range(len(cavities))
        return [cavities[own].reshape(*(len(cavities[own]) if axis == own else 1 for axis in axes), -1) for own in axes]


def kernel_of(group: Group) -> Kernel:
    """The kernel of a group over two or more spins."""
    if isinstance(group, Product):
        return Parity() if group.levels == ISING else Agreement(first_rewarded=1)
    return Agreement(first_rewarded=0) if isinstance(group, Equal) else Dense()


def _all_but_each(combine: Callable[[Floats, Floats], Floats], items: Sequence[Floats]) -> list[Floats]:
    """Combine all items but the first, all but the second, ...: from prefixes and suffixes, so nothing is divided."""
    before = list(accumulate(items[:-1], combine))
    after = list(accumulate(items[:0:-1], combine))[::-1]
    return [after[0], *map(combine, before[:-1], after[1:]), before[-1]]
