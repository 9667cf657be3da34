"""Factors, stacked in groups of one kind and shape.

A group holds `scopes`, an int32 array (factors, arity) of distinct spin indices per row, and `values`, with one row of
parameters per factor. A state is given by its index in the spin's list of states.
"""

from dataclasses import dataclass, field
from functools import cached_property, reduce

import numpy as np

from spinbp.arrays import Bools, Floats, Ints

ISING = (-1, 1)
BINARY = (0, 1)
FREE = -1
"""In place of a state's index, for a spin that is not clamped."""


@dataclass(frozen=True, eq=False, repr=False)
class _Stack:
    """What every group has.

    positions    (factor,) numbers that put the factors of all groups in the order of the source; see `factor_order`
    is_evidence  marks the one-spin tables of weights that stand for sets of states and likelihoods
    """

    scopes: Ints
    values: Floats
    positions: Ints | None = field(default=None, kw_only=True)
    is_evidence: bool = field(default=False, kw_only=True)

    @property
    def is_shared(self) -> bool:
        """Whether all factors view one row of `values`, as `np.broadcast_to` makes them."""
        return len(self.values) > 1 and self.values.strides[0] == 0

    @property
    def distinct_values(self) -> Floats:
        """`values`, or its first row alone if that is shared."""
        return self.values[:1] if self.is_shared else self.values

    @cached_property
    def extremes(self) -> tuple[float, float]:
        """The least and the greatest of `values`, which must not be empty."""
        return float(self.distinct_values.min()), float(self.distinct_values.max())


@dataclass(frozen=True, eq=False, repr=False)
class Product(_Stack):
    """Energy -J s_i s_j ..., where s takes the two `levels`. With one spin it is a field."""

    levels: tuple[int, int] = ISING

    @property
    def shape(self) -> tuple[int, ...]:
        return (2,) * int(self.scopes.shape[1])

    def pattern(self) -> Floats:
        """The energy table of J = 1."""
        return -reduce(np.multiply.outer, [np.array(self.levels, dtype=float)] * len(self.shape))

    def tables(self, rows: Ints | slice) -> Floats:
        """Dense energies (states..., factor)."""
        return self.pattern()[..., None] * _taken(self.values, rows)

    def energies(self, states: Ints) -> Floats:
        """The energy (..., factor) of each factor in the states (..., spin)."""
        low, high = self.levels
        levels = states.astype(np.int8, copy=False) * (high - low) + low
        products: Ints = reduce(np.multiply, (levels.take(spins, axis=-1) for spins in self.scopes.T))
        return -products * self.values


@dataclass(frozen=True, eq=False, repr=False)
class Equal(_Stack):
    """Energy -J when all its spins, of `q` states each, are equal."""

    q: int

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.q,) * int(self.scopes.shape[1])

    def pattern(self) -> Floats:
        """The energy table of J = 1."""
        pattern = np.zeros(self.shape)
        np.fill_diagonal(pattern, -1.0)
        return pattern

    def tables(self, rows: Ints | slice) -> Floats:
        """Dense energies (states..., factor)."""
        return self.pattern()[..., None] * _taken(self.values, rows)

    def energies(self, states: Ints) -> Floats:
        """The energy (..., factor) of each factor in the states (..., spin)."""
        first, *others = (states.take(spins, axis=-1) for spins in self.scopes.T)
        are_equal: Bools = reduce(np.logical_and, (other == first for other in others))
        return -self.values * are_equal


@dataclass(frozen=True, eq=False, repr=False)
class Table(_Stack):
    """Any table (factor, states...), of energies or, kept as given so that no digit is lost, of weights.

    A Potts field h is the one-spin table of energies -h. Energy +inf, or weight 0, forbids a state.
    """

    as_weights: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.values.shape[1:])

    def tables(self, rows: Ints | slice) -> Floats:
        """Dense energies (states..., factor)."""
        return self._as_energies(np.ascontiguousarray(np.moveaxis(self.values[rows], 0, -1)))

    def energies(self, states: Ints) -> Floats:
        """The energy (..., factor) of each factor in the states (..., spin)."""
        entries = (states.take(spins, axis=-1) for spins in self.scopes.T)
        return self._as_energies(self.values[np.arange(len(self.values)), *entries])

    def _as_energies(self, values: Floats) -> Floats:
        if not self.as_weights:
            return values
        with np.errstate(divide="ignore"):
            return -np.log(values)


@dataclass(frozen=True, eq=False, repr=False)
class Parity(_Stack):
    """A hard check: energy 0 when its Ising spins multiply to its value, which is +1 or -1, and else forbidden."""

    @property
    def shape(self) -> tuple[int, ...]:
        return (2,) * int(self.scopes.shape[1])

    def tables(self, rows: Ints | slice) -> Floats:
        """Dense energies (states..., factor)."""
        return np.where(Product(self.scopes, self.values).tables(rows) < 0, 0.0, np.inf)

    def energies(self, states: Ints) -> Floats:
        """The energy (..., factor) of each factor in the states (..., spin)."""
        return np.where(Product(self.scopes, self.values).energies(states) < 0, 0.0, np.inf)


Group = Product | Equal | Table | Parity


def as_energy_table(group: Group) -> Table:
    """The same factors as dense tables of energies."""
    return Table(group.scopes, np.moveaxis(group.tables(slice(None)), -1, 0))


def _taken(values: Floats, rows: Ints | slice) -> Floats:
    """`take` waits for several cache misses at once, which indexing does not."""
    return values[rows] if isinstance(rows, slice) else values.take(rows, mode="wrap")
