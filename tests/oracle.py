"""The truth about a small model, by listing every state. Nothing here imports spinbp.

Each number counts as the decimal that it prints as, and energies are summed as integers, so 0.1 + 0.2 ties with 0.3
and nothing cancels. Boltzmann sums run in 60-digit arithmetic.
"""

from collections import Counter
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from itertools import product
from math import inf, nan, prod

import mpmath
import numpy as np

mp = mpmath.mp.clone()
mp.dps = 60

ISING = (-1, 1)
BINARY = (0, 1)
_UNIT = 10**50
_TIE = 10**10
"""In units. Only the rounding of ln(weight) is this small."""


@dataclass(frozen=True)
class Term:
    """One factor over `spins`, which are positions.

    product    energy -value x the product of the spins' states
    equal      energy -value when the spins' states are all equal
    energies   `value` is a flat table, last spin fastest
    weights    the same, of exp(-energy)
    """

    kind: str
    spins: tuple
    value: float | tuple


@dataclass(frozen=True)
class Description:
    """`states` lists the names of each spin's states; `clamps` maps a position to the index of its state."""

    states: tuple
    terms: tuple
    clamps: dict = field(default_factory=dict)
    offset: float = 0.0
    labels: tuple | None = None

    @property
    def spins(self):
        return list(self.labels or range(len(self.states)))

    @property
    def is_ising(self):
        return set(self.states) == {ISING}

    @property
    def scale(self):
        """A bound on |H|, which sets the size of honest rounding."""
        finite = (np.abs(table[table < inf]) for table in map(self.table, self.terms))
        return abs(self.offset) + sum(energies.max(initial=0) for energies in finite)

    def entries(self, term):
        """The term's flat table, of energies or weights."""
        cells = product(*(self.states[spin] for spin in term.spins))
        if term.kind == "product":
            return [-term.value * prod(cell) for cell in cells]
        if term.kind == "equal":
            return [-term.value * (len(set(cell)) == 1) for cell in cells]
        return term.value

    def table(self, term):
        """The term's energies as floats, one axis per spin."""
        table = np.reshape(self.entries(term), [len(self.states[spin]) for spin in term.spins]).astype(float)
        with np.errstate(divide="ignore"):
            return -np.log(table) if term.kind == "weights" else table

    def indices(self, names):
        """One state, from the names that an answer gives to the indices of those states."""
        return tuple(list(map(str, states)).index(str(name)) for states, name in zip(self.states, names, strict=True))


def _units(entry, is_weight=False):
    if entry == (0 if is_weight else inf):
        return None
    if is_weight:
        return int(-mp.log(mp.mpf(str(entry))) * _UNIT)
    return round(Fraction(str(entry)) * _UNIT)


class Enumeration:
    """Every allowed state (a tuple of state indices), in `states`, by ascending energy. Empty when there is none."""

    def __init__(self, description):
        self.description = description
        ranges = [range(len(states)) for states in description.states]
        allowed = [[description.clamps[i]] if i in description.clamps else each for i, each in enumerate(ranges)]
        totals = dict.fromkeys(product(*allowed), _units(description.offset))
        for term in description.terms:
            units = [_units(entry, term.kind == "weights") for entry in description.entries(term)]
            table = dict(zip(product(*(ranges[spin] for spin in term.spins)), units, strict=True))
            terms = ((state, table[tuple(state[spin] for spin in term.spins)]) for state in totals)
            totals = {state: totals[state] + energy for state, energy in terms if energy is not None}
        self.states = sorted(totals, key=totals.get)
        self.units = [(totals[state] + _TIE // 2) // _TIE * _TIE for state in self.states]
        self.energy_of = {state: units / _UNIT for state, units in zip(self.states, self.units, strict=True)}

    @property
    def energies(self):
        return np.array(list(self.energy_of.values()))

    @property
    def degeneracy(self):
        return self.units.count(self.units[0])

    @property
    def ground_states(self):
        return self.states[: self.degeneracy]

    def at(self, beta):
        return Boltzmann(self, beta)


class Boltzmann:
    """The distribution at one beta. Quantities are named as spinbp's columns; `probability` follows `states`."""

    def __init__(self, enumeration, beta):
        self.description, self.states = enumeration.description, np.array(enumeration.states)
        lowest, counts, beta = enumeration.units[0], Counter(enumeration.units), mp.mpf(beta)
        gaps = {level: mp.mpf(level - lowest) / _UNIT for level in counts}
        weights = {level: mp.exp(-beta * gap) for level, gap in gaps.items()}
        rest = mp.fsum((count - (level == lowest)) * weights[level] for level, count in counts.items())
        shares = {level: weight / (1 + rest) for level, weight in weights.items()}
        mean_gap = mp.fsum(count * shares[level] * gaps[level] for level, count in counts.items())
        variance = mp.fsum(count * shares[level] * (gaps[level] - mean_gap) ** 2 for level, count in counts.items())
        log_z = mp.log1p(rest) - beta * lowest / _UNIT
        self.beta, self.log_z = float(beta), float(log_z)
        self.free_energy = float(-log_z / beta) if beta else nan
        self.energy = float(mp.mpf(lowest) / _UNIT + mean_gap)
        self.entropy = float(mp.log1p(rest) + beta * mean_gap)
        self.heat_capacity = float(beta**2 * variance)
        self.probability = np.array([float(shares[level]) for level in enumeration.units])

    @cached_property
    def marginals(self):
        """One array of probabilities per spin."""
        columns = zip(self.states.T, self.description.states, strict=True)
        return [np.bincount(column, self.probability, len(states)) for column, states in columns]

    @property
    def spin_means(self):
        return self.probability @ (2 * self.states - 1)

    @property
    def magnetization(self):
        return self.spin_means.sum()

    @property
    def overlap(self):
        return (self.spin_means**2).sum()

    @property
    def susceptibility(self):
        totals = (2 * self.states - 1).sum(axis=1)
        excess = totals - totals[0]
        return self.beta * (self.probability @ (excess - self.probability @ excess) ** 2)

    def correlation(self, first, second):
        """<s s> for Ising spins, <x x> for the bits of a QUBO, and otherwise P(same state)."""
        states = self.description.states
        left, right = ([states[spin][index] for index in self.states[:, spin]] for spin in (first, second))
        is_qubo = set(states) == {BINARY} and any(term.kind == "product" for term in self.description.terms)
        if is_qubo or states[first] == states[second] == ISING:
            return self.probability @ np.multiply(left, right)
        return self.probability @ [a == b for a, b in zip(left, right, strict=True)]
