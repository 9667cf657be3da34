"""The yes-or-no events that `score` counts: a spin is in a state, or the two spins of a bond agree."""

import numpy as np

from spinbp.algorithms.compiled import Compiled
from spinbp.algorithms.settings import Resources
from spinbp.arrays import Floats, Ints
from spinbp.queries.correlations import correlated_rows, correlation_weights
from spinbp.queries.marginals import marginals

_ROUNDING = 1e-12


class Events:
    """`chances` are their exact probabilities: first those of the states, then those of the bonds."""

    def __init__(self, compiled: Compiled, beta: float, resources: Resources) -> None:
        model, exact = compiled.model, marginals(compiled, beta, pairs=True, **resources)
        assert exact.pairs is not None
        self._model, self._starts = model, np.cumsum(model.n_states) - model.n_states
        is_tested = np.ones(int(model.n_states.sum()), dtype=bool)
        is_tested[self._starts[model.n_states <= 2]] = False  # it follows from the other state
        self._n_states, self._tested = len(is_tested), np.flatnonzero(is_tested)

        scopes: list[Ints] = [np.empty((0, 2), dtype=np.int32)]
        lows, both_up = [np.empty(0)], [np.empty(0, dtype=bool)]
        for index, rows in correlated_rows(model):
            scopes.append(model.groups[index].scopes[rows])
            weights = correlation_weights(model, scopes[-1][:, 0])
            if len(rows):
                lows.append(np.broadcast_to(weights.min(axis=(0, 1), initial=0), len(rows)))
                both_up.append(np.broadcast_to(weights[0, 0] == 0, len(rows)))
        self._bonds, self._both_up, low = np.concatenate(scopes).T.copy(), np.concatenate(both_up), np.concatenate(lows)
        states = np.concatenate(exact.probabilities) if model.alphabet_of is not None else np.ravel(exact.probabilities)
        chances = np.concatenate([states.take(self._tested), (exact.pairs.correlation - low) / (1 - low)])
        self.chances = np.clip(chances, _ROUNDING, 1 - _ROUNDING)

    def count(self, states: Ints, occurrences: Floats) -> Floats:
        """How often each event happens in the samples (row, spin)."""
        weights = np.repeat(occurrences, states.shape[1])
        in_state = np.bincount((states + self._starts).ravel(), weights, self._n_states).take(self._tested)
        left, right = (states.take(spins, axis=1) for spins in self._bonds)
        return np.concatenate([in_state, np.einsum("i,ij", occurrences, (left == right) & (left >= self._both_up))])

    def describe(self, event: int) -> str:
        labels = self._model.labels
        if (bond := event - len(self._tested)) >= 0:
            left, right = labels[self._bonds[:, bond]]
            return f"spins {left} and {right} {'are both 1' if self._both_up[bond] else 'agree'}"
        spin = int(self._starts.searchsorted(self._tested[event], "right")) - 1
        return f"spin {labels[spin]} is {self._model.states_of(spin)[self._tested[event] - self._starts[spin]]}"
