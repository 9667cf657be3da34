"""Lanes: the cases that one run answers at once. They differ in beta or in their values, and never in the graph."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spinbp.algorithms.elimination.algebras.magnitudes import Magnitudes
from spinbp.arrays import Bools, Floats, Ints
from spinbp.model import Model
from spinbp.model.factors import Group
from spinbp.model.rows import RowBlock

ONE_ROW = RowBlock(1, [])


class Lanes(NamedTuple):
    """Lane i is the row `row_of[i]` of `rows` at the inverse temperature `betas[i]`."""

    betas: Floats
    row_of: Ints
    rows: RowBlock

    @classmethod
    def of(cls, betas: Floats, rows: RowBlock = ONE_ROW) -> Lanes:
        """Every row at every beta, with the rows of one beta together."""
        return cls(betas.repeat(rows.n_rows), np.tile(np.arange(rows.n_rows), len(betas)), rows)

    @property
    def size(self) -> int:
        return len(self.betas)

    def taken(self, which: slice | Bools) -> Lanes:
        return Lanes(self.betas[which], self.row_of[which], self.rows)


def magnitudes_of(model: Model, rows: RowBlock) -> Magnitudes:
    stacked = [_stacked(model.groups[index], values) for index, values in rows.values.items()]
    return Magnitudes([*model.groups, *stacked], [terms.energies.swapaxes(0, 1) for terms in rows.terms])


class LaneEnergies:
    """The energies (states..., factor, lane) of a model's factors. Those that no row changes have one lane."""

    def __init__(self, model: Model, lanes: Lanes) -> None:
        self.model, self._row_of = model, lanes.row_of
        self._stacked = {index: _stacked(model.groups[index], values) for index, values in lanes.rows.values.items()}
        self._terms: list[tuple[Ints, Floats]] = []
        first = int(lanes.row_of[0])
        are_consecutive = bool(lanes.rows.terms) and bool((np.diff(lanes.row_of) == 1).all())
        for spins, energies in lanes.rows.terms:
            place_of = np.full(model.n_spins, -1, dtype=np.int32)
            place_of[spins] = np.arange(len(spins))
            in_lanes = (
                energies[..., first : first + lanes.size] if are_consecutive else energies.take(lanes.row_of, axis=-1)
            )
            self._terms.append((place_of, in_lanes))

    @property
    def has_spin_terms(self) -> bool:
        return bool(self._terms)

    def varies(self, index: int) -> bool:
        """Whether the rows give a group other values."""
        return index in self._stacked

    def of_factors(self, index: int, factors: Ints) -> Floats:
        group = self.model.groups[index]
        if index not in self._stacked:
            return group.tables(factors)[..., None]
        in_rows = (factors[:, None] + len(group.scopes) * self._row_of).ravel()
        return self._stacked[index].tables(in_rows).reshape(*group.shape, len(factors), -1)

    def of_spins(self, spins: Ints) -> Iterator[Floats]:
        """What the rows add to these spins, which have equally many states."""
        for place_of, energies in self._terms:
            if (places := place_of.take(spins)).max() >= 0:
                taken = energies[:, places] if energies.shape[-1] > 1 else energies.take(places, axis=1)
                taken[:, places < 0] = 0.0
                yield taken


def _stacked(group: Group, values: Floats) -> Group:
    """The group with the values (row, factor, ...) of one row after another."""
    return replace(group, values=values.reshape(-1, *values.shape[2:]))
