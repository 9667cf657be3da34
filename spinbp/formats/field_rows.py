"""Rows of fields, each with a number for every Ising spin, from text, `.npy`, an array or a data frame."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from spinbp.arrays import Floats, Names
from spinbp.errors import InputError
from spinbp.formats.columnar import ENERGIES_PER_BLOCK, streamed
from spinbp.formats.columnar.arrays import array_slices, is_npy, npy_slices
from spinbp.formats.columnar.header import INDEX_NAME, FullTable, SpinColumns, column_name
from spinbp.formats.columnar.text import CellBlock, cell_blocks
from spinbp.formats.source import blamed, is_file
from spinbp.formats.terms import bad_value, first_bad_value
from spinbp.formats.text.texts import is_number
from spinbp.formats.text.values import ValueReader
from spinbp.model import Model
from spinbp.model.factors import ISING
from spinbp.model.rows import RowBlock, SpinTerms

_FEW_SPINS = 3
"""Of up to this many spins, a row of fields may well be their labels in some order."""


def read_field_rows(source: Any, model: Model) -> Iterator[RowBlock]:
    """The fields in the sign of the model's Hamiltonian, as `with_field` takes one. There is at least one row."""
    with blamed(source, "field rows"):
        is_ising = model.ising_mask()
        if not len(spins := np.flatnonzero(is_ising).astype(np.int32)):
            raise InputError("fields need Ising spins (states -1 and +1), and this model has none")
        levels = np.array(ISING, dtype=float)[:, None, None] * (-1 if model.convention == "minus" else 1)
        table, step = _FieldTable(model.labels[spins]), max(1, ENERGIES_PER_BLOCK // (2 * len(spins)))
        is_empty = True
        for fields in (_file_fields if is_file(source) else _in_memory_fields)(source, table, step):
            is_empty = False
            yield RowBlock(len(fields), [SpinTerms(spins, np.multiply(levels, fields.T, order="C"))])
        if is_empty:
            raise InputError("there are no rows; give a row of fields for each case")


class _FieldTable(FullTable):
    def is_value(self, cell: str) -> bool:
        return is_number(cell)

    def is_surely_header(self, cells: Sequence[str], text: bytes) -> bool:
        return len(cells) > _FEW_SPINS

    def may_stand_beside(self, name: str, example: Sequence[str]) -> bool:
        return bool(INDEX_NAME.fullmatch(name)) or not all(map(is_number, example))


def _file_fields(source: Any, table: _FieldTable, step: int) -> Iterator[Floats]:
    with streamed(source) as stream:
        if is_npy(stream):
            yield from _checked(npy_slices(stream, table.in_order.width, step), table.in_order, table)
        else:
            yield from _joined(_parsed(cell_blocks(stream, table), table), step)


def _in_memory_fields(source: Any, table: _FieldTable, step: int) -> Iterator[Floats]:
    columns = table.columns(list(map(column_name, source.columns))) if hasattr(source, "columns") else table.in_order
    return _checked(array_slices(source, columns.width, step), columns, table)


def _checked(parts: Iterable[Names], columns: SpinColumns, table: _FieldTable) -> Iterator[Floats]:
    first = 1
    for part in parts:
        try:
            if part.dtype.kind not in "iufO":
                raise TypeError
            fields = (part if columns is table.in_order else part[:, columns.spins]).astype(float, copy=False)
        except TypeError, ValueError, OverflowError:
            raise InputError("the fields must be real numbers; give an array of floats") from None
        if (bad := first_bad_value(fields)) is not None:
            row, spin = divmod(bad, fields.shape[1])
            raise bad_value(f"row {first + row}, spin {table.labels[spin]}", str(fields[row, spin]), fields[row, spin])
        yield fields
        first += len(part)


def _parsed(blocks: Iterable[CellBlock], table: _FieldTable) -> Iterator[Floats]:
    n_spins = len(table.labels)
    for index, block in enumerate(blocks):
        cells = block.of_spins()
        reader = ValueReader(cells.buffer, 0, block.separator)
        fields = reader.values(cells, block.rows.lines.repeat(n_spins)).reshape(-1, n_spins)
        reader.check_marks()
        if not index and block.columns is table.in_order and _numbers_columns(cells.pick(slice(n_spins)).strings()):
            raise table.misnamed(f"{block.place(0)} numbers the columns, but not as the model does")
        yield fields


def _numbers_columns(cells: list[str]) -> bool:
    return len(cells) > _FEW_SPINS and cells in ([str(first + at) for at in range(len(cells))] for first in (0, 1))


def _joined(parts: Iterable[Floats], step: int) -> Iterator[Floats]:
    """A chunk of text holds few rows, and a block of few rows is slow to solve."""
    waiting: list[Floats] = []
    for part in parts:
        if waiting and sum(map(len, waiting)) + len(part) > step:
            yield np.concatenate(waiting)
            waiting = []
        waiting.append(part)
    if waiting:
        yield np.concatenate(waiting)
