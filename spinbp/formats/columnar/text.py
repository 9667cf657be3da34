"""Rows of text with a cell for every spin, with or without a header of labels."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, zip_longest
from typing import NamedTuple

import numpy as np

from spinbp.arrays import Floats, Ints
from spinbp.errors import InputError, TooLargeError
from spinbp.formats.columnar.header import NO_SPIN, FullTable, SpinColumns, column_name
from spinbp.formats.text.layout import Line, splits, without_lookalikes
from spinbp.formats.text.texts import Texts
from spinbp.formats.text.tokenizer import BLANK, Dialect, Rows, row_blocks
from spinbp.labels import canonical
from spinbp.limits import MAX_ROW_BYTES

_CHUNK = 1 << 18
HEAD_ROWS = 100
SPREADSHEET_ERROR = rb"#N/A|#[A-Z/0]+[!?]"
_ROW = re.compile(rb'(?:"[^"]*"|[^"\n]+|")++')


class ColumnLayout(NamedTuple):
    """`start` is the position of the first row of values."""

    start: int
    dialect: Dialect
    columns: SpinColumns


class Split(NamedTuple):
    line: int
    separator: str
    cells: list[str]


class CellBlock(NamedTuple):
    """Whole rows. `firsts` holds the index in `rows.cells` at which each starts."""

    rows: Rows
    firsts: Ints
    columns: SpinColumns
    separator: str

    def place(self, row: int) -> str:
        return f"line {self.rows.lines[row]}"

    def of_spins(self) -> Texts:
        """The cells (row, spin), end to end."""
        return self.rows.cells.pick((self.firsts[:, None] + self.columns.spins).ravel())

    def numbers(self, column: int) -> Floats:
        return self.rows.cells.pick(self.firsts + column).numbers(decimal_comma=True)


def cell_blocks(stream: io.BufferedReader, table: FullTable) -> Iterator[CellBlock]:
    chunks = text_chunks(stream)
    if table.is_ascii:
        chunks = map(without_lookalikes, chunks)
    chunks = _with_hashes_quoted(chunks, table.value_names)
    first = next(chunks, b"")
    (start, dialect, columns), line = _layout(first, table), 1
    for chunk in chain([first], chunks):
        for rows in row_blocks(chunk, dialect, start, first_line=line):
            yield CellBlock(rows, _row_starts(rows, columns, table), columns, dialect.separator)
        start, line = 0, line + chunk.count(b"\n")


def text_chunks(stream: io.BufferedReader) -> Iterator[bytes]:
    """Whole rows at a time, as UTF-8."""
    text = io.TextIOWrapper(stream, "utf-8-sig")
    try:
        while chunk := text.read(_CHUNK):
            lines = [chunk, text.readline(MAX_ROW_BYTES)]
            if len(lines[-1]) == MAX_ROW_BYTES:
                raise TooLargeError(f"a line is past the limit of {MAX_ROW_BYTES >> 20} MiB; use a .npy file")
            quotes = sum(line.count('"') for line in lines)
            while quotes % 2 and len(lines) < HEAD_ROWS:
                lines.append(text.readline(_CHUNK))
                quotes += lines[-1].count('"')
            if "\0" in (chunk := "".join(lines)):
                raise InputError("this is binary data; give the rows as CSV")
            yield chunk.encode()
    except UnicodeError:
        raise InputError("this is not UTF-8 text; save it as UTF-8 CSV") from None
    finally:
        with suppress(ValueError):
            text.detach()


def _with_hashes_quoted(chunks: Iterator[bytes], names: Sequence[str]) -> Iterator[bytes]:
    """A row that starts with a spreadsheet's error, or with a state such as #1, must not vanish as a comment."""
    states = {re.escape(name).encode() for name in names if name.startswith("#")}
    cell = re.compile(rb"(?m)^(?:%b)(?=[,;\s]|$)" % b"|".join([SPREADSHEET_ERROR, *states]))
    return (cell.sub(rb'"\g<0>"', chunk) if b"#" in chunk else chunk for chunk in chunks)


def _layout(text: bytes, table: FullTable) -> ColumnLayout:
    """The first row that, split in some way, names every spin or holds a value for each.

    Titles may stand above a header, and a header may be a comment, as `numpy.savetxt` writes it.
    """
    n_spins = len(table.labels)
    if layout := _levels_layout(text, table):
        return layout
    strays: list[Split] = []
    for row in islice(_ROW.finditer(text), HEAD_ROWS):
        line, is_comment = text.count(b"\n", 0, row.start()) + 1, row[0].lstrip().startswith(b"#")
        for separator, cells in row_splits(row[0].lstrip().lstrip(b"#") if is_comment else row[0]):
            filled, spins = list(filter(None, cells)), table.spins_named(cells)
            is_row = not is_comment and table.is_row(filled)
            if len(set(spins) - {NO_SPIN}) == n_spins and not (is_comment and len(filled) >= 2 * n_spins):
                if is_row:
                    _check_is_header(line, filled, text, table)
                below = _ROW.search(text, row.end())
                example = dict(row_splits(below[0] if below else b"")).get(separator, [])
                columns = _columns(line, cells, table, example + [""] * len(cells))
                return ColumnLayout(row.end() + 1, Dialect(separator, keeps_empty=True), columns)
            if is_row:
                return _without_header(strays, separator, table)
            if not is_comment and not row[0].startswith(b"sep="):
                strays.append(Split(line, separator, cells))
    widest = max(strays, key=_length, default=Split(1, BLANK, []))
    return _without_header(strays, widest.separator, table)


def _levels_layout(text: bytes, table: FullTable) -> ColumnLayout | None:
    """pandas writes labels that are tuples as one row of the header for each of their parts."""
    if not (label := str(table.labels[0])).startswith("(") or not (depth := label.count(",")):
        return None
    rows = list(islice(_ROW.finditer(text), depth + 2))
    first, *levels = [dict(row_splits(row[0])).get(",", []) for row in rows] or [[]]
    header = [column_name(tuple(map(canonical, parts))) for parts in zip_longest(first, *levels[:depth], fillvalue="")]
    if len(levels) <= depth or len({*table.spins_named(header)} - {NO_SPIN}) < len(table.labels):
        return None
    columns = _columns(1, header, table, levels[depth] + [""] * len(header))
    return ColumnLayout(rows[depth].end() + 1, Dialect(",", keeps_empty=True), columns)


def row_splits(row: bytes) -> Iterator[tuple[str, list[str]]]:
    """The cells of a row under each separator that it holds, without the empty ones at its end."""
    with suppress(csv.Error):  # a long row is one overlong cell under a wrong separator
        for separator, cells in splits(Line(0, 0, row.decode())):
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield separator, [cell.removeprefix("'") for cell in cells]


def _columns(line: int, header: list[str], table: FullTable, example: Sequence[str] = ()) -> SpinColumns:
    try:
        return table.columns(header, example)
    except InputError as error:
        raise error.at(f"line {line}") from None


def _check_is_header(line: int, cells: list[str], text: bytes, table: FullTable) -> None:
    """A row such as 0,1,2 may be both. In spin order it is the header, as `sample` writes it."""
    is_in_order = table.spins_named(cells) == list(range(len(cells)))
    if not is_in_order and not table.is_surely_header(cells, text):
        raise InputError(
            f"line {line} could be a header of labels or a row of values; "
            "put the columns in the order of the spins, under a header of their labels"
        )


def _without_header(strays: list[Split], separator: str, table: FullTable) -> ColumnLayout:
    """Any earlier row is an error. One that is mostly labels or words is reported as the header it was meant to be."""
    wordy = [stray for stray in strays if 2 * sum(map(table.is_value, stray.cells)) < len(stray.cells)]
    if wordy and wordy[0].line == strays[0].line:
        line, _, cells = max((stray for stray in wordy if stray.separator == separator), key=_length, default=wordy[0])
        _columns(line, cells, table)
    return ColumnLayout(0, Dialect(separator), table.in_order)


def _length(split: Split) -> int:
    return len(split.cells)


def _row_starts(rows: Rows, columns: SpinColumns, table: FullTable) -> Ints:
    """Where each row starts among the cells, after a check that it has a value for each spin."""
    firsts: Ints = rows.widths.cumsum() - rows.widths
    if (rows.widths != columns.width).any():
        ends = np.maximum.reduceat((rows.cells.lengths > 0) * np.arange(1, rows.cells.size + 1), firsts) - firsts
        if (is_wrong := (rows.widths < columns.width) | (ends > columns.width)).any():
            row = int(is_wrong.argmax())
            wanted = "the model has {} spins" if columns is table.in_order else "the header has {} columns"
            raise InputError(
                f"line {rows.lines[row]}: the row has {ends[row]} values, but {wanted.format(columns.width)}; "
                "give one value per spin, and name any other column in a header"
            )
    if not (lengths := rows.cells.lengths).all() and not (is_filled := lengths[firsts[:, None] + columns.spins]).all():
        row, spin = divmod(int(is_filled.argmin()), len(columns.spins))
        raise InputError(f"line {rows.lines[row]}: the cell of spin {table.labels[spin]} is empty; fill it in")
    return firsts
