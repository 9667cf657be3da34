"""A coupling of many spins as a tree of three-spin gates, which costs O(k) and keeps a tree a tree.

A gate allows its helper spin one state only, so no state is added or lost. The helper holds the product of the spins
below it or, for Potts spins, their common state, with one more state for "they differ".
"""

from collections import defaultdict
from dataclasses import replace
from math import prod
from typing import TypeGuard

import numpy as np

from spinbp.arrays import Floats, Ints
from spinbp.model import Model
from spinbp.model.factors import ISING, Equal, Group, Parity, Product, Table

_LARGEST_DENSE_COUPLING = 32
"""In entries. Up to here a coupling's own table is cheaper than its gates."""


def needs_gates(group: Group) -> TypeGuard[Product | Equal | Parity]:
    return not isinstance(group, Table) and len(group.shape) > 3 and prod(group.shape) > _LARGEST_DENSE_COUPLING


def with_gates(model: Model) -> Model:
    """The helpers follow the model's spins, and the gates its groups. A coupling moves to its last helper."""
    if not any(map(needs_gates, model.groups)):
        return model
    circuit = _Circuit(model)
    groups = [circuit.output(group) if needs_gates(group) else group for group in model.groups]
    alphabet_of = np.concatenate(
        [model.per_spin(np.arange(len(model.alphabets), dtype=np.int32)), *circuit.alphabet_of]
    )
    return replace(
        model,
        labels=np.arange(circuit.n_spins),
        alphabets=tuple(circuit.alphabets),
        groups=(*groups, *circuit.gates()),
        alphabet_of=alphabet_of,
        clamps=None,
        check=False,
    )


class _Circuit:
    """Gates with the same table share one group, whichever coupling they serve."""

    def __init__(self, model: Model) -> None:
        self.n_spins, self.alphabets = model.n_spins, list(model.alphabets)
        self.alphabet_of: list[Ints] = []
        self._scopes: defaultdict[tuple[tuple[int, ...], int, int], list[Ints]] = defaultdict(list)

    def output(self, group: Product | Equal | Parity) -> Group:
        """Join the group's spins two by two until one helper is left, and return the factor on that."""
        levels = (1,) * group.q + (0,) if isinstance(group, Equal) else getattr(group, "levels", ISING)
        q, columns = group.shape[0], group.scopes.T
        half = len(columns) // 2
        odd_one, columns = columns[2 * half :], self._join(columns[:half], columns[half : 2 * half], levels, q, q)
        while half := len(columns) // 2:
            joined = self._join(columns[:half], columns[half : 2 * half], levels, len(levels), len(levels))
            columns = np.concatenate([joined, columns[2 * half :]])
        if len(odd_one):
            columns = self._join(columns, odd_one, levels, len(levels), q)
        if isinstance(group, Equal):
            return Table(columns.T, -group.values[:, None] * np.array(levels))
        return replace(group, scopes=columns.T)

    def gates(self) -> list[Group]:
        gates: list[Group] = []
        for (levels, n_left, n_right), pieces in self._scopes.items():
            scopes, table = np.concatenate(pieces), _gate_table(levels)[:n_left, :n_right]
            gates.append(Table(scopes, np.broadcast_to(table, (len(scopes), *table.shape))))
        return gates

    def _join(self, left: Ints, right: Ints, levels: tuple[int, ...], n_left: int, n_right: int) -> Ints:
        helpers = np.arange(self.n_spins, self.n_spins + left.size, dtype=np.int32).reshape(left.shape)
        self.n_spins += left.size
        if (states := tuple(range(len(levels)))) not in self.alphabets:
            self.alphabets.append(states)
        self.alphabet_of.append(np.full(left.size, self.alphabets.index(states), dtype=np.int32))
        self._scopes[levels, n_left, n_right].append(np.stack([left, right, helpers], axis=-1).reshape(-1, 3))
        return helpers


def _gate_table(levels: tuple[int, ...]) -> Floats:
    """Energies (left, right, helper). `levels` is what each state of a helper multiplies the coupling by."""
    states = np.arange(len(levels))
    if len(levels) == 2:
        outcome = (np.multiply.outer(levels, levels) == levels[1]).astype(int)
    else:
        outcome = np.where(states[:, None] == states, states, states[-1])
    energies: Floats = np.where(outcome[..., None] == states, 0.0, np.inf)
    return energies
