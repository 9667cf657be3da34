"""Rows of observations: from CSV, from UAI evidence, and from columns in memory."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from spinbp.arrays import Names
from spinbp.errors import InputError
from spinbp.formats.columnar import ENERGIES_PER_BLOCK, streamed
from spinbp.formats.columnar.header import SpinNames, column_name
from spinbp.formats.columnar.text import text_chunks
from spinbp.formats.observations.masks import Masks, block_of_indices
from spinbp.formats.observations.text import csv_blocks
from spinbp.formats.source import blamed, is_file
from spinbp.formats.uai.evidence import is_uai_evidence, uai_samples
from spinbp.model import Model
from spinbp.model.rows import RowBlock


def read_observations(source: Any, model: Model) -> Iterator[RowBlock]:
    """The rows of a path or a binary stream, a mapping of labels to columns, or a data frame. There is at least one.

    Each row forbids the states that it did not observe. From UAI evidence, blocks may differ in their spins.
    """
    with blamed(source, "observations"):
        is_empty = True
        for block in (_file_blocks if is_file(source) else _in_memory_blocks)(source, model):
            is_empty = False
            yield block
        if is_empty:
            raise InputError("there are no rows; give a row of states for each case, under a header of labels")


def _file_blocks(source: Any, model: Model) -> Iterator[RowBlock]:
    with streamed(source) as stream:
        chunks = text_chunks(stream)
        opening = next(chunks, b"")
        if is_uai_evidence(opening):
            per_block = max(1, ENERGIES_PER_BLOCK // int(model.n_states.sum()))
            for samples in uai_samples(chain([opening], chunks), model, per_block):
                yield block_of_indices(samples, model)
        else:
            yield from csv_blocks(opening, chunks, model)


def _in_memory_blocks(source: Any, model: Model) -> Iterator[RowBlock]:
    if hasattr(source, "items"):
        pairs = list(source.items())
    elif hasattr(source, "columns"):
        pairs = [(label, source[label]) for label in source.columns]
    else:
        raise InputError(f"give a mapping of labels to columns, a data frame or a path, not {type(source).__name__}")
    masks = Masks.under([column_name(label) for label, _ in pairs], SpinNames(model.labels), model)
    columns = [_column(label, cells) for label, cells in pairs]
    if len(lengths := {*map(len, columns)}) > 1:
        raise InputError(
            f"the columns have from {min(lengths)} to {max(lengths)} rows; put None where a cell is missing"
        )
    rows = range(1, lengths.pop() + 1)
    for start in range(0, len(rows), masks.rows_per_block):
        part = slice(start, start + masks.rows_per_block)
        yield masks.block([column[part] for column in columns], rows[part], "row")


def _column(label: object, cells: Any) -> Sequence[Any] | Names:
    if isinstance(cells, list | tuple | range):
        return cells
    if (array := np.asanyarray(cells)).ndim != 1:
        raise InputError(f"the column of spin {label!r} is not a flat list; give one cell for each row")
    is_masked = hasattr(array, "mask")
    return list(array.tolist()) if is_masked else array
