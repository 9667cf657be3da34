"""The level from which samples' energies are measured: a solved ground state, or an energy that the user states.

Each gives the `excess` of states over it, which is exactly 0 for a tie and negative for a lower state.
"""

from decimal import Decimal

import numpy as np

from spinbp.algorithms.elimination.algebras.magnitudes import Magnitudes
from spinbp.arrays import Floats, Ints
from spinbp.formats.samples import read_samples
from spinbp.model import Model
from spinbp.model.excess import TIE, Change, excess, is_of_weights
from spinbp.model.factors import Group
from spinbp.results.ground_state import GroundState

_UNIT_ROUNDOFF = 2.0**-53
_PRINTED_DIGITS = 10
"""A table of energies shows at least this many, and one copied from it must match."""


class SolvedGround:
    """`rounding` bounds the error of `energy`."""

    def __init__(self, model: Model, best: GroundState) -> None:
        self._groups, self.energy, self.log_degeneracy = model.groups, best.energy, best.log_degeneracy
        (self.state,) = next(read_samples(best.state[None], model)).states
        self._scale = Magnitudes(model.groups).decimal_scale
        self._terms = [group.energies(self.state) for group in model.groups]
        sizes = (2 * np.abs(terms) + is_of_weights(group) for group, terms in self._by_group())
        self.rounding = TIE * (abs(model.offset) + sum(float(each.sum()) for each in sizes))

    def excess(self, states: Ints) -> Floats:
        changes = (Change(group.energies(states), terms, is_of_weights(group)) for group, terms in self._by_group())
        gaps = excess(changes, len(states), self._scale)
        # Only an algorithm that does not count ground states can have missed a lower one.
        return gaps if self.log_degeneracy is None else np.maximum(gaps, 0)

    def _by_group(self) -> zip[tuple[Group, Floats]]:
        return zip(self._groups, self._terms, strict=True)


class StatedGround:
    def __init__(self, model: Model, energy: float) -> None:
        self._model, self.energy = model, energy
        written = Decimal(repr(energy))
        last_place = min(int(written.as_tuple().exponent), written.adjusted() + 1 - _PRINTED_DIGITS)
        self._unwritten = 0.0 if energy.is_integer() else 10.0**last_place / 2

    def excess(self, states: Ints) -> Floats:
        """A state ties within the rounding of its sum and of the digits stated."""
        offset = self._model.offset
        energies, sizes = np.full(len(states), offset), np.full(len(states), abs(offset))
        n_terms, is_whole = np.zeros(len(states)), np.full(len(states), float(offset).is_integer())
        for group in self._model.groups:
            terms = group.energies(states)
            energies += terms.sum(axis=1)
            sizes += np.abs(terms).sum(axis=1)
            n_terms += np.count_nonzero(terms, axis=1)
            is_whole &= (terms == np.rint(terms)).all(axis=1)
        # The program that gave the energy may have summed term by term, and such errors add up as a random walk.
        largest_sum = (sizes + np.abs(energies)) / 2
        rounding = _UNIT_ROUNDOFF * (2 + np.sqrt(n_terms)) * largest_sum
        tolerance = np.where(is_whole & (largest_sum < 2**53), 0, rounding) + self._unwritten
        excess = energies - self.energy
        beyond_rounding: Floats = np.where(np.abs(excess) > tolerance, excess, 0.0)
        return beyond_rounding
