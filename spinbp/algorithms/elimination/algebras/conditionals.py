"""What a bucket leaves for the backward passes: its spin x, given its neighbours y, as arrays (x, y..., bucket, lane).

A *context* is one state y of one bucket, as a flat index.
"""

from typing import NamedTuple

import numpy as np

from spinbp.arrays import Bools, Floats, Ints


class Choices(NamedTuple):
    """The best x (context, lane)."""

    states: Ints

    @classmethod
    def of(cls, energy: Floats, best: Floats) -> Choices:
        if len(energy) == 2:
            return cls((energy[1] < energy[0]).view(np.int8).reshape(-1, best.shape[-1]))
        # This is argmin over the first axis, for which NumPy would first transpose the table.
        countdown = np.arange(len(energy) - 1, -1, -1, dtype=state_type(len(energy)))
        matches = (energy == best).reshape(len(energy), -1) * countdown[:, None]
        return cls((countdown[0] - matches.max(axis=0)).reshape(-1, best.shape[-1]))


class Gaps(NamedTuple):
    """What each x costs above the best."""

    gaps: Floats
    choices: Choices


class Probabilities(NamedTuple):
    """p(x | y)."""

    table: Floats

    def draw(self, contexts: Ints, generator: np.random.Generator) -> Ints:
        """An x for each context."""
        table = self.table.reshape(len(self.table), -1)
        if len(table) == 2 and contexts.size >= 2 * table.shape[1]:
            return _draw_by_digits(table[0], contexts, generator).view(np.int8)
        uniform = generator.random(contexts.shape)
        if len(table) == 2:
            is_second: Bools = uniform >= table[0].take(contexts)
            return is_second.view(np.int8)
        if contexts.size < table.shape[1]:
            return draw_each(table.take(contexts, axis=1), uniform)
        return _draw_by_bisection(table, contexts, uniform)


Conditional = Choices | Gaps | Probabilities


def draw_each(weights: Floats, uniform: Floats) -> Ints:
    """One draw from each context of weights (state, context...)."""
    drawn: Ints = (uniform >= _cumulative(weights)).sum(axis=0)
    return drawn


def _draw_by_digits(first_probabilities: Floats, contexts: Ints, generator: np.random.Generator) -> Bools:
    """Whether a uniform number is past each context's probability of the first state.

    Only its first 16 bits are drawn, which is four times faster, and the rest when those leave it undecided.
    """
    scaled = first_probabilities * 2**16
    leading = np.minimum(scaled, 2**16 - 1).astype(np.uint16)
    cuts = leading.take(contexts)
    digits = generator.bit_generator.random_raw(-(-cuts.size // 4)).view(np.uint16)[: cuts.size].reshape(cuts.shape)
    is_past: Bools = digits > cuts
    ties = np.flatnonzero(digits == cuts)
    tied = contexts.flat[ties]
    is_past.flat[ties] = generator.random(len(ties)) >= scaled[tied] - leading[tied]
    return is_past


def _draw_by_bisection(weights: Floats, contexts: Ints, uniform: Floats) -> Ints:
    n_states, n_contexts = weights.shape
    cumulative, drawn = _cumulative(weights), np.zeros(contexts.shape, dtype=np.intp)
    for bit in reversed(range((n_states - 1).bit_length())):
        probe = np.minimum(drawn + (2**bit - 1), n_states - 1)
        drawn += (uniform >= cumulative.take(probe * n_contexts + contexts)) * 2**bit
    return drawn


def _cumulative(weights: Floats) -> Floats:
    """It ends at exactly 1, so a state of weight 0 is never drawn."""
    cumulative = np.cumsum(weights, axis=0)
    cumulative /= cumulative[-1]
    return cumulative


def state_type(n_states: int) -> np.dtype[np.signedinteger]:
    """The smallest signed integer that holds a state's index."""
    return np.min_scalar_type(-max(n_states, 1))
