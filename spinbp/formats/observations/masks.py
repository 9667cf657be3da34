"""From columns of observed states to one-spin energies: 0 where a cell allows the state, and else infinite."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, count
from typing import Any, Self

import numpy as np

from spinbp.arrays import Ints, Names
from spinbp.errors import InputError
from spinbp.formats.columnar import ENERGIES_PER_BLOCK
from spinbp.formats.columnar.header import INDEX_NAME, NO_SPIN, SpinNames
from spinbp.formats.equal_rows import alike_rows
from spinbp.graphs.sorting import number_spins
from spinbp.labels import Label
from spinbp.model import FREE, Model
from spinbp.model.evidence import StateIndex
from spinbp.model.rows import RowBlock, SpinTerms

Column = Sequence[Any] | Names

_UNOBSERVED_TEXTS = ("", "?")
_MISSING_VALUES = ("None", "nan", "<NA>")


class Masks:
    """`spin_of` gives the spin of each column that is used."""

    def __init__(self, model: Model, spin_of: Mapping[int, int]) -> None:
        self._model, self._spin_of = model, spin_of
        self._columns_by_alphabet: dict[int, list[int]] = defaultdict(list)
        alphabet_of = model.per_spin(np.arange(len(model.alphabets)))
        for column, spin in spin_of.items():
            self._columns_by_alphabet[alphabet_of.item(spin)].append(column)
        self.rows_per_block = max(1, ENERGIES_PER_BLOCK // max(1, int(model.n_states[list(spin_of.values())].sum())))

    @classmethod
    def under(cls, header: Sequence[str], names: SpinNames, model: Model) -> Self:
        """Each column names a spin, or is an index."""
        column_of: dict[int, int] = {}
        for column, (name, spin) in enumerate(zip(header, names.spins_named(header), strict=True)):
            if spin != NO_SPIN and spin not in column_of:
                column_of[spin] = column
            elif spin != NO_SPIN or not INDEX_NAME.fullmatch(name) or (column and not name):
                raise names.stray_column(name, spin)
        if not column_of:
            raise names.misnamed("no column names a spin")
        return cls(model, {column: spin for spin, column in column_of.items()})

    def block(self, columns: Sequence[Column], numbers: Sequence[int], unit: str) -> RowBlock:
        """`numbers` and `unit` say where each row stands, as in "line 3"."""
        terms = []
        for alphabet, used in self._columns_by_alphabet.items():
            states, spins = self._model.alphabets[alphabet], [self._spin_of[column] for column in used]
            cells, codes = _distinct([columns[column] for column in used])
            index, energies = StateIndex(states), np.full((len(states), len(cells)), np.inf)
            faults: dict[int, InputError] = {}
            for code, cell in enumerate(cells):
                try:
                    energies[_allowed(cell, states, index), code] = 0
                except InputError as error:
                    faults[code] = error
            if faults:
                row, column = np.argwhere(np.isin(codes.T, list(faults)))[0]
                label = self._model.labels[spins[column]]
                raise InputError(f"{unit} {numbers[int(row)]}: spin {label} {faults[codes[column, row]]}")
            terms.append(SpinTerms(np.array(spins, dtype=np.int32), energies.take(codes, axis=1)))
        return RowBlock(len(numbers), terms)


def block_of_indices(states: Ints, model: Model) -> RowBlock:
    """`states` (row, spin) holds the index of each observed state, or FREE."""
    observed, terms = np.flatnonzero((states != FREE).any(axis=0)).astype(np.int32), []
    alphabets = model.per_spin(np.arange(len(model.alphabets)))[observed]
    for alike in alike_rows(alphabets[:, None]) if observed.size else ():
        spins = observed[alike]
        seen, indices = states.T.take(spins, axis=0), np.arange(model.n_states[spins[0]])[:, None, None]
        terms.append(SpinTerms(spins, np.where((seen == indices) | (seen == FREE), 0.0, np.inf)))
    return RowBlock(len(states), terms)


def _allowed(cell: object, states: tuple[Label, ...], index: StateIndex) -> list[int] | slice:
    if not isinstance(cell, str):
        return slice(None) if str(cell) in _MISSING_VALUES else index.allowed(cell)
    if cell not in states:
        cell = cell.strip().removeprefix("'")
    return slice(None) if cell in _UNOBSERVED_TEXTS and cell not in states else index.allowed(cell)


def _distinct(columns: list[Any]) -> tuple[list[Any], Ints]:
    """The distinct cells, and the index (column, row) of each cell among them."""
    dtypes = {getattr(column, "dtype", np.dtype(object)) for column in columns}
    if dtypes == {np.dtype("U1")}:
        letters, codes = number_spins(np.stack(columns).view(np.int32).astype(np.int64))
        return [chr(letter).strip("\0") for letter in letters.tolist()], codes
    if all(np.can_cast(dtype, np.int64) for dtype in dtypes):
        numbers, codes = number_spins(np.stack(columns, dtype=np.int64))
        return numbers.tolist(), codes
    if all(dtype.kind in "if" for dtype in dtypes):
        cells = np.stack(columns)
        numbers = np.unique(cells)
        return numbers.tolist(), numbers.searchsorted(cells)
    columns = [column.tolist() if isinstance(column, np.ndarray) else column for column in columns]
    try:
        return _numbered(chain.from_iterable(columns), len(columns))
    except TypeError:
        return _numbered(map(_hashable, chain.from_iterable(columns)), len(columns))


def _numbered(cells: Iterable[Any], n_columns: int) -> tuple[list[Any], Ints]:
    code_of: dict[Any, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(code_of.__getitem__, cells), np.intp)
    return list(code_of), codes.reshape(n_columns, -1)


def _hashable(cell: object) -> object:
    if isinstance(cell, Mapping):
        raise InputError("a cell holds a mapping; give a state or a list of states, and likelihoods by `clamped`")
    return tuple(map(str, cell)) if isinstance(cell, list | tuple | set | np.ndarray) else cell
