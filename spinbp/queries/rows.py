"""One question put to many rows of observations or fields: read them in blocks, and join the blocks' records."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from spinbp.algorithms.settings import Settings
from spinbp.errors import InputError
from spinbp.memory import MemoryLimit
from spinbp.model import Model
from spinbp.model.rows import RowBlock, SpinTerms
from spinbp.results import Answer
from spinbp.seeds import checked_seed

_VALUES_PER_BLOCK = 2**22
"""In a block's answer: 32 MB, which leaves many lanes to a run on a model of thousands of spins."""
_BYTES_PER_VALUE = 128
"""Under a low memory limit, a block's answer and its copies must leave most of the room to the run."""
_SHARED_BY_ROWS = frozenset({"spins", "states", "positions"})
"""The only arrays in a record that have no axis of rows."""


def solved_blocks[Record: Answer](
    model: Model,
    observations: Any,
    field_rows: Any,
    settings: Settings,
    values_per_row: int,
    solve: Callable[[RowBlock, Settings], Record],
) -> Iterator[Record]:
    """`solve` of each block in turn. Rows are read only as they are needed."""
    if (observations is None) == (field_rows is None):
        raise InputError("rows come from --observations or from --field-rows; give one of them")
    if observations is not None:
        from spinbp.formats.observations import read_observations

        blocks = read_observations(observations, model)
    else:
        from spinbp.formats.field_rows import read_field_rows

        blocks = read_field_rows(field_rows, model)
    if settings.method == "bp":  # one seed must reproduce every block
        settings = settings._replace(bp=settings.bp | {"seed": checked_seed(settings.bp.get("seed"))})
    size = rows_per_block(settings, values_per_row)
    return (solve(part, settings) for block in blocks for part in cut_rows(block, size))


def joined[Record: Answer](blocks: Iterable[Record], limit: MemoryLimit, name: str) -> Record:
    """One record for all rows. `name` is the function that gives them in blocks."""
    parts, held = [], 0
    for block in blocks:
        parts.append(block)
        held += _bytes_by_row(vars(block).items())
        if len(parts) > 1:  # joining copies them
            limit.require(2 * held, "the answer for the rows so far", f"use {name}")
    if len(parts) == 1:
        return parts[0]
    fields = {field: _stacked(field, [getattr(part, field) for part in parts]) for field in vars(parts[0])}
    return replace(parts[0], **fields)


def rows_per_block(settings: Settings, values_per_row: int) -> int:
    return max(1, int(min(_VALUES_PER_BLOCK, settings.limit.bytes / _BYTES_PER_VALUE)) // values_per_row)


def cut_rows(block: RowBlock, size: int) -> Iterator[RowBlock]:
    for start in range(0, block.n_rows, size):
        terms = [SpinTerms(spins, energies[..., start : start + size]) for spins, energies in block.terms]
        yield RowBlock(min(size, block.n_rows - start), terms)


def _stacked(field: str, parts: list[Any]) -> Any:
    first = parts[0]
    if field in _SHARED_BY_ROWS:
        return first
    if isinstance(first, np.ndarray):
        return np.concatenate(parts)
    if isinstance(first, list):
        return [_stacked(field, list(alike)) for alike in zip(*parts, strict=True)]
    if hasattr(first, "_fields"):
        return first._make(map(_stacked, first._fields, map(list, zip(*parts, strict=True)), strict=True))
    return first


def _bytes_by_row(fields: Iterable[tuple[str, Any]]) -> int:
    total = 0
    for field, value in fields:
        if field in _SHARED_BY_ROWS:
            continue
        if isinstance(value, list):
            total += _bytes_by_row((field, item) for item in value)
        elif hasattr(value, "_fields"):
            total += _bytes_by_row(value._asdict().items())
        elif isinstance(value, np.ndarray):
            total += value.nbytes
    return total
