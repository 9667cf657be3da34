"""The messages of one run, and what follows from them: totals, cavities, beliefs and the next messages."""

from dataclasses import dataclass, replace

import numpy as np

from spinbp.algorithms.bp.arithmetic import LINEAR, SUM_PRODUCT, Arithmetic
from spinbp.algorithms.bp.factor_graph import FactorGraph, FactorStack, log_weights, of_factors
from spinbp.algorithms.bp.log_distributions import peaked
from spinbp.arrays import Bools, Floats, Ints

NEGLIGIBLE = 40.0
"""A weight this far below another, in logs, is lost in their sum."""
LARGE = 1024.0
"""Adding a log up to this size and taking it away again loses about 1e-13."""
_MILD = 300.0
"""The product of two weights above e^-300 is still far from underflow."""
_FLOOR = -1e250
"""Hard constraints on loops can square a weight at every step. Its log stops here, short of passing for forbidden."""


@dataclass(eq=False)
class Network:
    """All arrays hold logs of weights, which are minus infinity only where a state is impossible.

    weights   of each stack's classes
    prior     (slot, lane) of each spin's own energies
    messages  (entry, lane) from factors to spins, near 0 at each message's best state
    """

    graph: FactorGraph
    arithmetic: Arithmetic
    beta: float
    weights: dict[FactorStack, Floats]
    prior: Floats
    messages: Floats

    @classmethod
    def uniform(cls, graph: FactorGraph, arithmetic: Arithmetic, beta: float, prior: Floats) -> Network:
        weights = {stack: log_weights(stack.energies, beta) for stack in graph.stacks}
        return cls(graph, arithmetic, beta, weights, prior, np.zeros((graph.n_entries, prior.shape[1])))

    @property
    def n_lanes(self) -> int:
        return int(self.prior.shape[1])

    def lanes(self, chosen: Ints) -> Network:
        """A copy of some lanes."""
        return replace(self, prior=self.prior.take(chosen, axis=1), messages=self.messages.take(chosen, axis=1))

    def around(self, is_chosen: Bools) -> tuple[Network, Bools]:
        """The factors that touch the chosen spins, with their messages and priors; and which spins these involve."""
        graph, is_kept = self.graph, is_chosen.copy()
        factors: dict[FactorStack, Ints] = {}
        for stack in graph.stacks:
            if len(touching := np.flatnonzero(is_chosen[stack.spins].any(axis=0))):
                factors[stack] = touching
                is_kept[stack.spins[:, touching]] = True
        smaller = graph.restricted(is_kept, factors)
        network = Network.uniform(smaller, self.arithmetic, self.beta, self.prior[graph.per_slot(is_kept)])
        for (stack, listed), kept in zip(factors.items(), smaller.stacks, strict=True):
            smaller.part(kept, network.messages)[:] = graph.part(stack, self.messages)[:, listed]
        return network, is_kept

    def totals(self) -> Floats:
        """(part, slot, lane) each spin's prior plus all messages to it.

        A cavity is a total less one message. Among large messages that subtraction would meet infinities or lose the
        small terms, so the totals are then kept in the three parts of `split`.
        """
        n_parts = 1 if self.messages.min(initial=0) > -LARGE else 3
        parts = zip(split(self.prior, n_parts), split(self.messages, n_parts), strict=True)
        totals = [self.graph.slots.totals(np.add, prior, messages) for prior, messages in parts]
        return totals[0][None] if n_parts == 1 else np.array(totals)

    def beliefs(self, totals: Floats | None = None) -> Floats:
        """(slot, lane) log beliefs, 0 at each spin's best state."""
        logs = joined(self.totals() if totals is None else totals)
        return peaked(logs, self.graph.per_slot(self.graph.per_spin(np.maximum, logs)))

    def is_impossible(self, totals: Floats) -> Bools:
        """(lane,) whether a spin has lost every state. That is proof, since states are ruled out by deduction."""
        return np.asarray(self.graph.per_spin(np.maximum, joined(totals)).min(axis=0) == -np.inf)

    def cavities(self, stack: FactorStack, factors: Ints | slice, totals: Floats) -> list[Floats]:
        """The messages (state, factor, lane) from each spin of these factors, 0 at their best states."""
        return list(map(peaked, self.quotients(stack, factors, totals)))

    def quotients(self, stack: FactorStack, factors: Ints | slice, totals: Floats) -> list[Floats]:
        """Each spin's total without the factor's own message."""
        parts = totals.take(self.graph.part(stack, self.graph.slots.targets)[:, factors], axis=1)
        parts -= split(self.graph.part(stack, self.messages)[:, factors], len(totals))
        return stack.by_spin(joined(parts))

    def mild_weights(self) -> dict[FactorStack, Floats]:
        """The weights themselves, of the stacks in which none is tiny.

        Their messages are not tiny either, so a cavity that underflows outside logs cannot matter.
        """
        weights = self.weights.items() if self.arithmetic is SUM_PRODUCT else ()
        return {stack: np.exp(logs) for stack, logs in weights if logs.min() >= -_MILD}

    def sent_by(
        self, stack: FactorStack, factors: Ints | slice, totals: Floats, mild_weights: dict[FactorStack, Floats]
    ) -> Floats:
        """(states of each spin in turn, factor, lane) the new messages of these factors."""
        cavities = self.cavities(stack, factors, totals)
        if stack in mild_weights:
            chances = [LINEAR.normalised(np.exp(np.maximum(cavity, -_MILD - NEGLIGIBLE))) for cavity in cavities]
            messages = stack.rule.send(LINEAR, of_factors(mild_weights[stack], factors), chances)
            return np.concatenate([np.log(message / message.max(axis=0)) for message in messages])
        messages = stack.rule.send(self.arithmetic, of_factors(self.weights[stack], factors), cavities)
        sent = np.concatenate(list(map(peaked, messages)))
        return np.maximum(sent, _FLOOR, out=sent, where=sent > -np.inf) if self.graph.has_forbidden else sent


def split(logs: Floats, n_parts: int) -> Floats:
    """As they are, or as three parts: what is small, the whole part of what is large, and 1 for minus infinity."""
    if n_parts == 1:
        return logs[None]
    is_impossible = np.isinf(logs)
    finite = np.where(is_impossible, 0, logs)
    large = np.where(finite < -LARGE, np.trunc(finite), 0)
    return np.array([finite - large, large, is_impossible])


def joined(parts: Floats) -> Floats:
    """The logs that were split into `parts`."""
    return np.asarray(parts[0] if len(parts) == 1 else np.where(parts[2] > 0, -np.inf, parts[0] + parts[1]))
