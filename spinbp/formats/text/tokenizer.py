"""Splitting delimited text into rows of cells, a block at a time."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spinbp.arrays import Bools, Ints
from spinbp.errors import InputError, TooLargeError
from spinbp.formats.source import line_at
from spinbp.formats.text.texts import SLACK, Texts
from spinbp.limits import MAX_ROW_BYTES

BLANK = " "
"""As a separator, any run of spaces and tabs."""

_BLOCK_BYTES = 1 << 20
_NEWLINE, _SPACE, _TAB = b"\n \t"
_NOT_TABS = bytes(set(range(256)) - {_TAB, _NEWLINE})
_ROW_WITHOUT_TABS = rb'(?m)^(?:[^\t\n"]*|[-+.,0-9eE ]*\t[-+.,0-9eE ]*)$'


class Dialect(NamedTuple):
    """How rows are written.

    keeps_empty  empty cells count, because columns go by position
    attribute    rows end in a networkx attribute dictionary, and this key holds the value
    tuples       labels are tuples such as (0, 1)
    """

    separator: str = BLANK
    quote: str = '"'
    keeps_empty: bool = False
    attribute: str | None = None
    tuples: bool = False

    def rewritten(self, text: bytes) -> bytes:
        """Whole lines, with Python's dictionaries and tuples turned into cells and with no comments."""
        quote = self.quote.encode()
        if self.attribute:
            key = re.escape(self.attribute.encode())
            pattern = rb"""\{(?:[^\n{]*?, )??['"]%b['"]: *(?:np\.\w+\()?([^,){}\n]*)\)?(?:\}|,[^\n]*)""" % key
            text = b"".join(re.split(pattern, text))
        if self.tuples:
            text = text.replace(b"(", b'"(').replace(b")", b')"')
        if b"#" not in text:
            return text
        if quote not in text:
            return re.sub(rb"#[^\n]*", b"", text)
        return b"".join(re.findall(rb"([^Q#]*(?:Q[^Q]*Q?[^Q#]*)*)(?:#[^\n]*)?".replace(b"Q", quote), text))


class Rows(NamedTuple):
    """The rows that hold anything: all their `cells` end to end, and each row's number of cells and line."""

    cells: Texts
    widths: Ints
    lines: Ints


def row_blocks(text: bytes, dialect: Dialect, start: int = 0, *, first_line: int = 1) -> Iterator[Rows]:
    """The rows from position `start` on, in a text that opens with line number `first_line`."""
    line, quote = first_line - 1 + line_at(text, start), dialect.quote.encode()
    while start < len(text):
        size = _BLOCK_BYTES
        while True:
            stop = text.find(b"\n", start + size) + 1 or len(text)
            if stop - start > MAX_ROW_BYTES:
                raise TooLargeError(f"line {line} or one after it is past the limit of {MAX_ROW_BYTES >> 20} MiB")
            block = dialect.rewritten(text[start:stop])
            ends_in_quotes = quote in block and block.count(quote) % 2
            if not ends_in_quotes or stop == len(text) or size > 16 * _BLOCK_BYTES:
                break
            size *= 2
        rows, n_lines = _split(block, dialect, line)
        if rows.widths.size:
            yield rows
        start, line = stop, line + n_lines


def _split(block: bytes, dialect: Dialect, line: int) -> tuple[Rows, int]:
    """The rows of whole lines, of which the first is number `line`, and the number of lines."""
    if dialect.separator == "\t" and b" " in block and _lacks_tabs(block):
        block = re.sub(_ROW_WITHOUT_TABS, lambda row: b"\t".join(row[0].split()), block)
    buffer = b"".join([block, b"" if block.endswith(b"\n") else b"\n", SLACK])
    chars = np.frombuffer(buffer, np.uint8)[: -len(SLACK)]
    is_newline = chars == _NEWLINE
    is_break = is_newline | (chars == ord(dialect.separator))
    blanks = [blank for blank in (_SPACE, _TAB) if blank != ord(dialect.separator) and blank in block]
    is_blank = np.logical_or.reduce([chars == blank for blank in blanks]) if blanks else None
    if dialect.separator == BLANK and is_blank is not None:
        is_break, is_blank = is_break | is_blank, None
    is_quote = chars == ord(dialect.quote) if dialect.quote.encode() in block else None
    if is_quote is not None:
        is_break &= ~_quoted(is_quote, is_break if is_blank is None else is_break | is_blank, buffer, line)

    ends = np.flatnonzero(is_break)
    starts = np.empty_like(ends)
    starts[0] = 0
    np.add(ends[:-1], 1, out=starts[1:])
    last_cells = np.flatnonzero(is_newline.take(ends))
    widths = np.diff(last_cells, prepend=-1)
    n_lines = np.count_nonzero(is_newline)
    lines = np.arange(line, line + n_lines, dtype=np.int32)
    if n_lines > len(widths):
        lines = lines[np.flatnonzero(is_newline).searchsorted(starts[last_cells - widths + 1])]

    if is_blank is not None:
        _trim(starts, ends, is_blank, is_break)
    is_written = ends > starts
    if is_quote is not None:
        _unquote(starts, ends, is_quote, buffer, line)
    rows = Rows(Texts(buffer, starts, ends - starts), widths, lines)
    return _without_empty(rows, is_written, dialect), int(n_lines)


def _lacks_tabs(block: bytes) -> bool:
    """Whether a line has fewer than two tabs, so that it may have been typed with spaces."""
    skeleton = b"\n" + block.translate(None, _NOT_TABS) + (b"" if block.endswith(b"\n") else b"\n")
    return b"\n\n" in skeleton or b"\n\t\n" in skeleton


def _quoted(is_quote: Bools, is_gap: Bools, buffer: bytes, line: int) -> Bools:
    """Which bytes stand between quotes. A quote inside a cell would swallow rows unnoticed, so it is refused."""
    quotes = np.flatnonzero(is_quote)
    outer = quotes + 1
    outer[::2] -= 2
    is_stray = ~(is_gap | is_quote)[outer]
    is_stray[-1] |= len(quotes) % 2 == 1
    if is_stray.any():
        raise _stray_quote(buffer, int(quotes[is_stray.argmax() & ~1]), line)
    return np.logical_xor.accumulate(is_quote)


def _unquote(starts: Ints, ends: Ints, is_quote: Bools, buffer: bytes, line: int) -> None:
    opens, closes = is_quote.take(starts), is_quote.take(ends - 1) & (ends > starts)
    if (opens != closes).any():
        raise _stray_quote(buffer, starts[(opens != closes).argmax()], line)
    starts += opens
    ends -= opens


def _stray_quote(buffer: bytes, position: int, line: int) -> InputError:
    return InputError(
        f"line {line + line_at(buffer, position) - 1}: a quote does not enclose a whole cell; "
        "put quotes around the cell, and double any inside it"
    )


def _trim(starts: Ints, ends: Ints, is_blank: Bools, is_break: Bools) -> None:
    """Move the bounds of each cell past the runs of blanks that touch them. The last byte is a break."""
    run_starts, run_ends = np.flatnonzero(np.diff(is_blank, prepend=False)).reshape(-1, 2).T
    leads, trails = is_blank[starts], is_blank[ends - 1]
    starts[leads] = run_ends[is_break[run_starts - 1]]
    ends[trails] = run_starts[is_break[run_ends]]
    np.maximum(ends, starts, out=ends)


def _without_empty(rows: Rows, is_written: Bools, dialect: Dialect) -> Rows:
    """Drop rows of empty cells, and other empty cells unless they hold a column's place."""
    is_filled = rows.cells.lengths > 0
    if is_filled.all():
        return rows
    firsts = rows.widths.cumsum() - rows.widths
    is_used = np.logical_or.reduceat(is_filled, firsts)
    keep = np.repeat(is_used, rows.widths)
    if dialect.separator == BLANK:
        keep &= is_written
    elif not dialect.keeps_empty:
        keep &= is_filled
    widths = np.add.reduceat(keep, firsts, dtype=np.int64)
    return Rows(rows.cells.pick(np.flatnonzero(keep)), widths[is_used], rows.lines[is_used])
