"""Samples in arrays: `.npy` files, and arrays, records and data frames in memory."""

from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import numpy as np

from spinbp.arrays import Floats, Ints, Names
from spinbp.errors import InputError
from spinbp.formats.columnar.arrays import array_slices, npy_slices
from spinbp.formats.columnar.header import SpinColumns, column_name
from spinbp.formats.samples.decoding import Block, Decoder
from spinbp.graphs.sorting import number_spins

_CELLS_PER_BLOCK = 1 << 17


def in_memory_blocks(samples: Any, decoder: Decoder) -> Iterator[Block]:
    """Columns go by label in a result of `sample`, a dimod sample set and a data frame, and else in spin order."""
    if hasattr(samples, "spins") and hasattr(samples, "samples"):
        return labelled_blocks(samples.spins, samples.samples, decoder)
    if hasattr(samples, "variables") and hasattr(samples, "record"):
        return labelled_blocks(samples.variables, samples.record, decoder)
    if hasattr(samples, "columns"):
        return labelled_blocks(*_frame_rows(samples), decoder, shows_example=True)
    columns = decoder.in_order
    return _blocks(array_slices(samples, columns.width, _step(columns)), columns, decoder)


def labelled_blocks(
    labels: Iterable[Any], rows: Any, decoder: Decoder, *, shows_example: bool = False
) -> Iterator[Block]:
    """Only where the first row `shows_example` may columns of unknown names stand beside the spins'."""
    example = list(map(str, rows[0])) if shows_example and len(rows) else []
    columns = decoder.columns(list(map(column_name, labels)), example)
    return _blocks(array_slices(rows, columns.width, _step(columns)), columns, decoder)


def npy_blocks(stream: BinaryIO, decoder: Decoder) -> Iterator[Block]:
    columns = decoder.in_order
    return _blocks(npy_slices(stream, columns.width, _step(columns)), columns, decoder)


def _step(columns: SpinColumns) -> int:
    return max(1, _CELLS_PER_BLOCK // columns.width)


def _frame_rows(frame: Any) -> tuple[list[Any], Names]:
    """With `sample_column=True`, dimod puts each sample into one cell, as a dict."""
    labels, rows = list(frame.columns), np.asarray(frame)
    if "sample" not in labels or not len(rows) or not isinstance(first := rows[0, labels.index("sample")], dict):
        return labels, rows
    samples = rows[:, labels.index("sample")]
    if not all(isinstance(sample, dict) and sample.keys() == first.keys() for sample in samples):
        raise InputError("the samples name different spins; give one state per spin in each")
    states = np.array([[sample[label] for label in first] for sample in samples], dtype=object)
    return [*first, *labels], np.hstack([states, rows])


def _blocks(parts: Iterable[Names], columns: SpinColumns, decoder: Decoder) -> Iterator[Block]:
    first = 1

    def place(row: int) -> str:
        return f"row {first + row}"

    for part in parts:
        fields = part.dtype.names or ()
        if fields:
            wanted = decoder.wanted(dict(enumerate(fields))).values()
            others = [(name, _numbers(part[name])) for name in wanted if part[name].ndim == 1]
        else:
            others = [(name, _numbers(part[:, column])) for column, name in decoder.wanted(columns.others).items()]
        try:
            names, indices = _distinct((part["sample"] if fields else part).take(columns.spins, axis=1))
        except (TypeError, ValueError) as error:
            raise InputError(f"the array holds neither numbers nor names ({error})") from None
        block = decoder.block(names, indices, others, place)
        if "energy" in fields and part["energy"].ndim == 1 and columns is decoder.in_order:
            decoder.check_energies(names, indices, _numbers(part["energy"]), place)
        yield block
        first += len(part)


def _numbers(cells: Names) -> Floats:
    try:
        return cells.astype(float)
    except TypeError, ValueError:
        return np.full(len(cells), np.nan)


def _distinct(cells: Names) -> tuple[Names, Ints]:
    if np.can_cast(cells.dtype, np.int64):
        return number_spins(cells.astype(np.int64))
    return np.unique(cells if cells.dtype.kind in "ufU" else cells.astype(np.dtypes.StringDType()), return_inverse=True)
