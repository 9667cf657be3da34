"""The `factors` of a YAML or JSON model: tables of energies or weights."""

import math
from collections.abc import Iterator
from itertools import chain
from typing import Any, cast

import numpy as np

from spinbp.arrays import Bools, Floats, Ints
from spinbp.errors import NoStateError
from spinbp.formats.documents.spins import Mentions
from spinbp.formats.documents.tree import Path, PathOf, entries, fault, flattened, numbers, raw_numbers, spelt
from spinbp.formats.equal_rows import alike_rows, members
from spinbp.formats.source import shown
from spinbp.limits import MAX_TABLE_AXES, MAX_TABLE_ENTRIES
from spinbp.model.factors import Table
from spinbp.model.validity import first_hopeless, first_repeating

_KEYS = ("spins", "energies", "weights", "name")
_PLAIN = ({"spins", "energies"}, {"spins", "weights"})
_LEAST_SHARED_ENTRIES = 1024
"""Copies of a table cost less than a group of its own until they add up to about this."""
_NESTING = "nest one list per spin, in the order of its `spins`, and declare states under the file's `spins`"


class FactorList:
    def __init__(self, node: Any, path: Path) -> None:
        if not isinstance(node, list):
            raise fault(path, f"expected a list of {{spins: ..., energies: ...}}, but found {shown(node)}")
        self._path, self._n_entries = path, 0
        self._factors = [self._checked(factor, index) for index, factor in enumerate(node)]
        scopes = [factor["spins"] for factor in self._factors]
        self._arities = np.fromiter(map(len, scopes), np.int64, len(scopes))
        ends = self._arities.cumsum()
        self._starts = ends - self._arities
        self.mentions = Mentions(
            list(chain.from_iterable(scopes)), lambda index: (*path, int(ends.searchsorted(index, "right")), "spins")
        )

    def groups(self, spins: Ints, n_states: Ints, is_reversed: Bools | None) -> list[Table]:
        """One group for each shape and kind of table, and for each table that aliases repeat often."""
        as_weights = np.array(["weights" in factor for factor in self._factors], dtype=bool)
        groups = []
        for rows in members(2 * self._arities + as_weights):
            scopes = spins.take(self._starts[rows, None] + np.arange(self._arities[rows[0]]))
            if (twice := first_repeating(scopes)) is not None:
                raise fault((*self._path, int(rows[twice]), "spins"), "a spin stands twice; name it once")
            key = "weights" if as_weights[rows[0]] else "energies"
            turned = np.zeros(scopes.shape, dtype=bool) if is_reversed is None else is_reversed[scopes]
            for alike in alike_rows(np.where(turned, -1, 1) * n_states[scopes]):
                tables, copies = self._tables(rows[alike].tolist(), key, n_states[scopes[alike[0]]].tolist())
                tables = np.ascontiguousarray(np.flip(tables, tuple(np.flatnonzero(turned[alike[0]]) + 1)))
                for part, values in _shared_apart(tables, copies):
                    groups.append(Table(scopes[alike[part]], values, key == "weights", positions=rows[alike[part]]))
        return groups

    def _checked(self, factor: Any, index: int) -> dict[str, Any]:
        if type(factor) is not dict or factor.keys() not in _PLAIN:
            factor = {key: value for key, (value, _) in entries(factor, _KEYS, (*self._path, index)).items()}
            if factor.keys() - {"name"} not in _PLAIN:
                raise fault((*self._path, index), "a factor has `spins` and either `energies` or `weights`")
        if type(factor["spins"]) is not list:
            factor = factor | {"spins": [factor["spins"]]}
        if not 0 < len(factor["spins"]) <= MAX_TABLE_AXES:
            raise fault((*self._path, index, "spins"), f"a table has from 1 spin to the limit of {MAX_TABLE_AXES}")
        return cast("dict[str, Any]", factor)

    def _tables(self, rows: list[int], key: str, shape: list[int]) -> tuple[Floats, Ints]:
        """The distinct tables, and the index of each row's. One that aliases repeat is converted once."""
        if (size := math.prod(shape)) > MAX_TABLE_ENTRIES:
            raise fault((*self._path, rows[0]), f"the table is past the limit of {MAX_TABLE_ENTRIES} entries; split it")
        nodes = [self._factors[row][key] for row in rows]
        _, firsts, copies = np.unique(list(map(id, nodes)), return_index=True, return_inverse=True)
        self._n_entries += size * len(firsts)
        if self._n_entries > MAX_TABLE_ENTRIES:
            raise fault(self._path, f"the tables are past the limit of {MAX_TABLE_ENTRIES} entries; use .npz")

        def path_of(table: int) -> Path:
            return (*self._path, rows[firsts[table]], key)

        flat = flattened([nodes[first] for first in firsts.tolist()], shape, path_of, _NESTING)
        convert = _weights if key == "weights" else _energies
        tables = convert(flat, lambda entry: path_of(entry // size)).reshape(-1, *shape)
        if (table := first_hopeless(tables, 0 if key == "weights" else np.inf)) is not None:
            raise NoStateError(f"{spelt(path_of(table))}: the table forbids every state; correct it")
        return tables, copies


def _shared_apart(tables: Floats, copies: Ints) -> Iterator[tuple[Ints, Floats]]:
    """The rows and the values of each group that the factors `tables[copies]` make."""
    uses = np.bincount(copies)
    is_shared = (uses > 1) & ((uses * tables[0].size >= _LEAST_SHARED_ENTRIES) | (len(tables) == 1))
    for rows in members(np.where(is_shared[copies], copies, -1)):
        if is_shared[table := copies[rows[0]]]:
            yield rows, np.broadcast_to(tables[table], (len(rows), *tables.shape[1:]))
        else:
            yield rows, tables.take(copies[rows], axis=0)


def _energies(nodes: list[Any], path_of: PathOf) -> Floats:
    return numbers(nodes, path_of, may_be_infinite=True)


def _weights(nodes: list[Any], path_of: PathOf) -> Floats:
    weights = raw_numbers(nodes)
    if not (is_valid := np.isfinite(weights) & (weights >= 0)).all():
        bad = int(is_valid.argmin())
        cause = "negative; for logarithms use `energies`" if weights[bad] < 0 else "not a finite number; correct it"
        raise fault(path_of(bad), f"the weight {shown(nodes[bad])} is {cause}")
    return weights
