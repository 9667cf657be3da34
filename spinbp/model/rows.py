"""Rows: many cases of one model that share its graph, such as observations, fields and disorder samples."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from spinbp.arrays import Floats, Ints


class SpinTerms(NamedTuple):
    """Energies (state, spin, row) added to distinct `spins` with equally many states. Infinity forbids a state."""

    spins: Ints
    energies: Floats


class RowBlock(NamedTuple):
    """Some consecutive rows. A spin may occur in several of the `terms`, which then add."""

    n_rows: int
    terms: list[SpinTerms]
    values: Mapping[int, Floats] = {}
    """For disorder samples and slices: by a group's index, the values (row, factor, ...) that replace its own."""

    @classmethod
    def observing(cls, spin: int, states: Sequence[int], n_states: int) -> RowBlock:
        """A row for each of these states, in which the spin is seen in it."""
        is_seen = np.arange(n_states)[:, None, None] == np.array(states)
        return cls(len(states), [SpinTerms(np.array([spin]), np.where(is_seen, 0.0, np.inf))])
