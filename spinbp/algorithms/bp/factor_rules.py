"""How each kind of factor turns the messages it receives into those it sends, in any arithmetic.

A rule sorts a factor's joint states into classes of equal energy. `weights` (classes..., factor, 1) are their weights.
The messages from the spins are the `cavities`, one array (state, factor, lane) for each spin of the scope. The message
to spin i is

    m_i(s) = total over the states of the other spins of (weight times their cavities).
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import accumulate

import numpy as np

from spinbp.algorithms.bp.arithmetic import LINEAR, SUM_PRODUCT, Arithmetic
from spinbp.algorithms.bp.log_distributions import mixture, peaked, without_each
from spinbp.arrays import Floats
from spinbp.model.factors import ISING, Equal, Group, Parity, Product, Table


class FactorRule(ABC):
    @abstractmethod
    def energies(self, group: Group) -> Floats:
        """(classes..., factor), or (classes..., 1) for a table that all factors share."""

    @abstractmethod
    def send(self, arithmetic: Arithmetic, weights: Floats, cavities: Sequence[Floats]) -> list[Floats]:
        """The message (state, factor, lane) to each spin, up to a constant factor."""

    @abstractmethod
    def classes(self, cavities: Sequence[Floats]) -> Floats:
        """The log weight (classes..., factor, lane) that the cavities alone give to each class."""

    @abstractmethod
    def class_entropies(self, cavities: Sequence[Floats]) -> Floats | float:
        """(class, factor, lane) the entropy of the joint state within each class."""


class SignRule(FactorRule):
    """Ising couplings and parity checks, in O(arity). The classes are a product of -1 and of +1, as for one spin."""

    def energies(self, group: Group) -> Floats:
        energies = np.array([group.values, -group.values])
        return np.where(energies < 0, 0.0, np.inf) if isinstance(group, Parity) else energies

    def send(self, arithmetic: Arithmetic, weights: Floats, cavities: Sequence[Floats]) -> list[Floats]:
        product = partial(self._product, arithmetic)
        return [product(weights, others) for others in all_but_each(product, cavities)]

    def classes(self, cavities: Sequence[Floats]) -> Floats:
        return reduce(partial(self._product, SUM_PRODUCT), cavities)

    def class_entropies(self, cavities: Sequence[Floats]) -> Floats:
        logs, entropies = cavities[0], np.zeros_like(cavities[0])
        for down, up in cavities[1:]:
            logs, entropies = mixture(np.array([logs + up, logs[::-1] + down]), np.array([entropies, entropies[::-1]]))
        return entropies

    @staticmethod
    def _product(arithmetic: Arithmetic, a: Floats, b: Floats) -> Floats:
        """The distribution of the product of two independent signs."""
        return arithmetic.plus(arithmetic.times(a, b[1]), arithmetic.times(a[::-1], b[0]))


class AgreementRule(FactorRule):
    """Potts and QUBO couplings, in O(arity x states). The classes are agreement on a rewarded state, and the rest."""

    def __init__(self, first_rewarded: int) -> None:
        self.first_rewarded = first_rewarded

    def energies(self, group: Group) -> Floats:
        return np.array([-group.values, np.zeros_like(group.values)])

    def send(self, arithmetic: Arithmetic, weights: Floats, cavities: Sequence[Floats]) -> list[Floats]:
        others = self._others(arithmetic, cavities)
        return [arithmetic.plus(*arithmetic.times(weights[:, None], chances)) for chances in others]

    def classes(self, cavities: Sequence[Floats]) -> Floats:
        others = self._others(SUM_PRODUCT, list(map(peaked, cavities)))[0]
        joint = others + cavities[0] + sum(map(SUM_PRODUCT.total, cavities[1:]))
        return SUM_PRODUCT.total(joint.swapaxes(0, 1))

    def class_entropies(self, cavities: Sequence[Floats]) -> Floats:
        """Spin by spin: those so far have `agreed` on one state, or they are `apart`."""
        agreed, first = cavities[0], self.first_rewarded
        apart, entropy = np.full_like(agreed[0], -np.inf), np.zeros_like(agreed[0])
        for cavity in cavities[1:]:
            (total, own_entropy), (differing, entropies) = mixture(cavity), without_each(cavity)
            cases = np.concatenate([[apart + total], agreed + differing])
            apart, entropy = mixture(cases, np.concatenate([[entropy + own_entropy], entropies]))
            agreed = agreed + cavity
        unrewarded = np.concatenate([[apart], agreed[:first]])
        entropies = np.concatenate([[entropy], np.zeros_like(agreed[:first])])
        return np.array([mixture(agreed[first:])[1], mixture(unrewarded, entropies)[1]])

    def _others(self, arithmetic: Arithmetic, cavities: Sequence[Floats]) -> list[Floats]:
        """For each spin (2, state, factor, lane): the chances that the others all share its state, or not."""

        def both(a: Floats, b: Floats) -> Floats:
            return np.array([arithmetic.times(a[0], b[0]), arithmetic.plus(a[1], arithmetic.times(a[0], b[1]))])

        chances = list(map(arithmetic.normalised, cavities))
        alone = [np.array([chance, arithmetic.complement(chance)]) for chance in chances]
        for pair in alone:
            pair[0, : self.first_rewarded], pair[1, : self.first_rewarded] = arithmetic.zero, arithmetic.one
        return all_but_each(both, alone)


class TableRule(FactorRule):
    """Tables, in O(arity x entries). Each entry is a class."""

    def energies(self, group: Group) -> Floats:
        return group.tables(slice(1 if group.is_shared else None))

    def send(self, arithmetic: Arithmetic, weights: Floats, cavities: Sequence[Floats]) -> list[Floats]:
        if arithmetic is LINEAR and len(cavities) == 2 and weights.shape[-2] == 1:
            matrix = weights[..., 0, 0]  # one table for all factors and lanes, so a message is a matrix product
            return [np.tensordot(matrix, cavities[1], 1), np.tensordot(matrix.T, cavities[0], 1)]
        sent = []
        for axis, others in enumerate(all_but_each(arithmetic.times, self._on_own_axes(cavities))):
            terms = np.moveaxis(arithmetic.times(weights, others), axis, -3)
            sent.append(arithmetic.total(terms.reshape(-1, *cavities[axis].shape)))
        return sent

    def classes(self, cavities: Sequence[Floats]) -> Floats:
        return reduce(np.add, self._on_own_axes(cavities))

    def class_entropies(self, cavities: Sequence[Floats]) -> float:
        return 0.0

    @staticmethod
    def _on_own_axes(cavities: Sequence[Floats]) -> list[Floats]:
        axes = range(len(cavities))
        return [cavities[own][tuple(slice(None) if axis == own else None for axis in axes)] for own in axes]


def rule_of(group: Group) -> FactorRule:
    """The rule of a group over two or more spins."""
    if isinstance(group, Table):
        return TableRule()
    if isinstance(group, Equal):
        return AgreementRule(first_rewarded=0)
    return AgreementRule(first_rewarded=1) if isinstance(group, Product) and group.levels != ISING else SignRule()


def all_but_each(combine: Callable[[Floats, Floats], Floats], items: Sequence[Floats]) -> list[Floats]:
    """Combine all items but the first, all but the second, ...: from prefixes and suffixes, so nothing is divided."""
    before = list(accumulate(items[:-1], combine))
    after = list(accumulate(items[:0:-1], combine))[::-1]
    return [after[0], *map(combine, before[:-1], after[1:], strict=True), before[-1]]
