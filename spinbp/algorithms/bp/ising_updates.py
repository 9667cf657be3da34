"""Updates for Ising couplings and parity checks, on one number per message in place of two logs.

That number is the odds of -1 against +1, or their log. The product of two independent signs with odds a and b has odds
(a + b) / (1 + a b). A check sends the product of its other spins. A coupling does so too, with one more sign of odds
e^(-2 beta J) in the product. No term is subtracted, so strong messages keep their digits, which tanh would lose.

These updates hold a limited range. They raise FloatingPointError on leaving it, and `LogUpdate` then takes over.
"""

from abc import abstractmethod

import numpy as np

from spinbp.algorithms.bp.arithmetic import SUM_PRODUCT
from spinbp.algorithms.bp.factor_graph import FactorStack, of_factors
from spinbp.algorithms.bp.factor_rules import SignRule
from spinbp.algorithms.bp.network import NEGLIGIBLE, Network
from spinbp.algorithms.bp.updates import ROUNDING, MessageUpdate
from spinbp.arrays import Floats

_CHUNK_WIDTH = 16_000
"""Factors times lanes. Fewer would add NumPy calls, and more would push the totals out of the processor's cache."""
_MAX_REACH_OF_ODDS = 200.0
"""A coupling's message multiplies odds of up to about e^(3 x this), and floats end at e^709."""
_MAX_LOG_ODDS = 1e5
"""Larger messages would drown the last digits of the fields that they are added to."""


class IsingUpdate(MessageUpdate):
    """`prior` and `totals` are (spin, lane), and `messages` are (edge, lane)."""

    times: np.ufunc
    divide: np.ufunc

    def __init__(self, network: Network) -> None:
        graph = network.graph
        if graph.has_forbidden and min(network.prior.min(), network.messages.min()) == -np.inf:
            raise FloatingPointError
        prior = network.prior[::2] - network.prior[1::2]
        if not graph.has_forbidden:
            # A field that outweighs all couplings by far has the same effect on the messages as an infinite one.
            certain = network.beta * graph.reach + NEGLIGIBLE
            prior = prior.clip(-certain, certain)
        self._edges = {stack: slice(span.start // 2, span.stop // 2) for stack, span in graph.spans.items()}
        self._strengths = {
            stack: self._from_logs(weights[0] - weights[1])
            for stack, weights in network.weights.items()
            if not stack.is_checks
        }
        self.graph, messages = graph, np.empty((graph.n_entries // 2, network.n_lanes))
        for stack in graph.stacks:
            logs = graph.part(stack, network.messages)
            np.subtract(logs[::2], logs[1::2], out=self._part(stack, messages))
        super().__init__(network, self._from_logs(prior), self._from_logs(messages))

    @abstractmethod
    def _from_logs(self, log_odds: Floats) -> Floats: ...

    @staticmethod
    @abstractmethod
    def _product(a: Floats, b: Floats, out: Floats) -> None:
        """Of two independent signs. `out` may be `a`."""

    def _part(self, stack: FactorStack, messages: Floats) -> Floats:
        """(arity, factor, lane)"""
        return messages[self._edges[stack]].reshape(*stack.spins.shape, -1)

    def _totals(self, messages: Floats) -> Floats:
        return self.graph.edges.totals(self.times, self.prior, messages)

    def _sent(self) -> Floats:
        sent = np.empty_like(self.messages)
        for stack in self.graph.stacks:
            old, new, strengths = self._part(stack, self.messages), self._part(stack, sent), self._strengths.get(stack)
            for factors in stack.slices(_CHUNK_WIDTH // sent.shape[1]):
                cavities = self.totals.take(stack.spins[:, factors], axis=0, mode="wrap")
                self.divide(cavities, old[:, factors], out=cavities)
                others = self._all_but_each(cavities, new[:, factors]) if len(cavities) > 2 else cavities[::-1]
                if strengths is not None:
                    self._product(others, of_factors(strengths, factors), new[:, factors])
                elif len(cavities) == 2:
                    new[:, factors] = others
        return sent

    def _all_but_each(self, signs: Floats, out: Floats) -> Floats:
        """The product of all signs but the first, all but the second, ...

        This is `factor_rules.all_but_each` without its temporary arrays: prefixes go in `out`, and suffixes in `signs`.
        """
        out[1] = signs[0]
        for i in range(1, len(signs) - 1):
            self._product(out[i], signs[i], out[i + 1])
        for i in range(len(signs) - 2, 0, -1):
            self._product(signs[i], signs[i + 1], signs[i])
        out[0] = signs[1]
        self._product(out[1:-1], signs[2:], out[1:-1])
        return out

    def _log_beliefs(self, totals: Floats) -> Floats:
        return self._logs(totals)

    def exported(self, messages: Floats) -> Floats:
        exported, log_odds = np.empty((self.graph.n_entries, messages.shape[1])), self._logs(messages)
        for stack in self.graph.stacks:
            logs, own = self.graph.part(stack, exported), self._part(stack, log_odds)
            np.minimum(own, 0, out=logs[::2])
            np.subtract(logs[::2], own, out=logs[1::2])
        return exported


class OddsUpdate(IsingUpdate):
    """Sum-product on the odds themselves, with no exp or log."""

    times, divide = np.multiply, np.divide

    def __init__(self, network: Network) -> None:
        with np.errstate(all="raise"):
            super().__init__(network)

    def _from_logs(self, log_odds: Floats) -> Floats:
        return np.exp(log_odds, out=log_odds)

    def _logs(self, messages: Floats) -> Floats:
        return np.log(messages)

    @staticmethod
    def _product(a: Floats, b: Floats, out: Floats) -> None:
        even = a * b
        even += 1
        np.divide(np.add(a, b, out=out), even, out=out)

    def _damped(self, sent: Floats, damping: float) -> Floats:
        change = sent / self.messages
        change **= 1 - damping
        change *= self.messages
        return change

    def _message_change(self, old: Floats, new: Floats) -> Floats:
        if self.graph.has_forbidden:
            return super()._message_change(old, new)
        with np.errstate(over="ignore", divide="ignore"):
            ratios = new / old  # the extreme ratios spare a logarithm of every message
            return np.asarray(np.log(np.maximum(ratios.max(axis=0, initial=1), 1 / ratios.min(axis=0, initial=1))))

    def step(self, damping: float) -> None:
        with np.errstate(all="raise"):
            super().step(damping)

    def leaning(self) -> Floats:
        return self.totals - 1


class MinSumUpdate(IsingUpdate):
    """Max-sum on log odds, where a product of signs is as sure as the least sure of them."""

    times, divide = np.add, np.subtract

    def _from_logs(self, log_odds: Floats) -> Floats:
        return log_odds

    @staticmethod
    def _product(a: Floats, b: Floats, out: Floats) -> None:
        np.maximum(np.minimum(a, -b), np.minimum(-a, b), out=out)

    def _totals(self, messages: Floats) -> Floats:
        if self.graph.has_forbidden and np.abs(messages).max() > _MAX_LOG_ODDS:
            raise FloatingPointError
        return super()._totals(messages)

    def _rounding(self, logs: Floats) -> float:
        return ROUNDING * self.network.beta * self.graph.reach

    def leaning(self) -> Floats:
        return self.totals


def ising_update(network: Network) -> type[IsingUpdate] | None:
    """The update that suits the network, if one does."""
    graph = network.graph
    if not graph.is_binary or not all(isinstance(stack.rule, SignRule) for stack in graph.stacks):
        return None
    if any(stack.is_checks and (stack.group.values < 0).any() for stack in graph.stacks):
        return None
    if network.arithmetic is SUM_PRODUCT:
        return OddsUpdate if network.beta * graph.reach <= _MAX_REACH_OF_ODDS else None
    return MinSumUpdate if network.beta * graph.reach <= _MAX_LOG_ODDS else None
