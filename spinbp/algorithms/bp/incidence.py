"""Adding up the messages that arrive at each place."""

from functools import cached_property

import numpy as np

from spinbp.arrays import Floats, Ints

_GATHERED = 2**16
"""This many values at a time stay in the processor's cache."""


class Incidence:
    """`targets` (message,) says where each message arrives."""

    def __init__(self, targets: Ints) -> None:
        self.targets = targets

    def totals(self, combine: np.ufunc, initial: Floats, messages: Floats) -> Floats:
        """`initial` (place, lane) combined with all `messages` (message, lane) to each place."""
        totals = initial.copy()
        if totals.shape[1] == 1:  # `at` needs no sorting, but is fast on flat arrays only
            combine.at(totals[:, 0], self.targets, messages[:, 0])
            return totals
        for places, incoming in self._by_degree:
            length = max(1, _GATHERED // (len(incoming) * totals.shape[1]))
            for first in range(0, len(places), length):
                some, gathered = places[first : first + length], incoming[:, first : first + length]
                total = combine.reduce(messages.take(gathered, axis=0))
                totals[some] = combine(total, initial.take(some, axis=0), out=total)
        return totals

    @cached_property
    def _by_degree(self) -> list[tuple[Ints, Ints]]:
        """For each degree, the places that have it, and their messages (degree, place)."""
        order, degrees = np.argsort(self.targets, kind="stable"), np.bincount(self.targets)
        starts = np.cumsum(degrees) - degrees
        groups: list[tuple[Ints, Ints]] = []
        for degree in np.unique(degrees[degrees > 0]):
            places = np.flatnonzero(degrees == degree)
            groups.append((places, order[starts[places] + np.arange(degree)[:, None]]))
        return groups
