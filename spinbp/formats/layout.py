"""What the first rows of an edge list or a matrix say about the rest: separator, header, size line."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from spinbp.errors import InputError
from spinbp.formats.cells import BLANK, Dialect
from spinbp.formats.header import Header, default_header, header_of, is_value_name
from spinbp.formats.source import shown
from spinbp.formats.texts import is_number

_SEPARATORS = (";", ",", "\t", BLANK)
_HEAD_ROWS = 100
_HEAD_BYTES = 1 << 16
_SAMPLE_ROWS = 8
_ROW = rb"""(?m)^(?![ \t,;"]*$|sep=.$)[ \t,;]*[^ \t\n#,;].*"""
_SIZE_LINE = r'[\s,;"]*([1-9][0-9]{0,17})(?:[\s,;"]+([0-9]{1,18}))?[\s,;"]*(?:#.*)?'
_AROUND_NAMES = r"^[\s#]+(?:[^:]*:)?|\([^()]*\)|\[[^\[\]]*\]"
_LOOKALIKES = {"\ufeff": "", "\u200b": "", "\u00a0": " ", "\u202f": " ", "\u3000": " ", "\u2212": "-"}


class Line(NamedTuple):
    number: int
    start: int
    text: str

    def cells(self, dialect: Dialect) -> list[str]:
        text = dialect.rewritten(self.text.encode()).decode()
        if dialect.separator == BLANK:
            text = text.replace("\t", " ").strip()
        rows = csv.reader([text], delimiter=dialect.separator, quotechar=dialect.quote, skipinitialspace=True)
        return [cell.strip() for cell in next(rows)]


class Size(NamedTuple):
    line: int
    n_spins: int
    n_rows: int | None


class Layout(NamedTuple):
    """`start` is the position of the first data row."""

    start: int
    dialect: Dialect
    header: Header | None
    size: Size | None


def without_lookalikes(text: bytes) -> bytes:
    """Replace the spaces and minus signs that come with text pasted from a page."""
    if not text.isascii():
        for lookalike, plain in _LOOKALIKES.items():
            text = text.replace(lookalike.encode(), plain.encode())
    return text


def head_of(text: bytes) -> list[Line]:
    """The first lines that hold a cell."""
    return list(islice(_lines(text), _HEAD_ROWS))


def dialect_of(lines: list[Line], *, is_own: bool) -> Dialect:
    """The dialect under which the most of these lines look like rows of data."""
    lines = lines[:_SAMPLE_ROWS]
    first = lines[0].text if lines else ""
    dialect = Dialect()
    if not is_own and any(mark in first for mark in "{('"):
        keys = re.findall(r"""[{ ]['"](\w+)['"]: """, first)
        dialect = Dialect(
            quote="'" if re.match(r"\s*'[^']*'[\s,;]+'", first) else '"',
            attribute="weight" if "weight" in keys else next(filter(is_value_name, keys), None),
            tuples=bool(re.match(r"\s*\([^()]*,[^()]*\)[\s,;]*\(", first)),
        )
    candidates = [
        dialect._replace(separator=separator)
        for separator in _SEPARATORS
        if separator == BLANK or any(separator in line.text for line in lines)
    ]
    if len(candidates) == 1:
        return candidates[0]
    lines = [line._replace(text=re.sub('"[^"]*"', _without_separators, line.text)) for line in lines]
    scores = [sum(_likeness(line.cells(candidate)) for line in lines) for candidate in candidates]
    best = max(range(len(candidates) - 1), key=scores.__getitem__)
    # Rows split at tabs also split at blanks, and a file of tabs may hold rows typed with spaces.
    is_enough = scores[best] > 0 and (candidates[best].separator == "\t" or 2 * scores[best] >= scores[-1])
    return candidates[best if is_enough else -1]


def is_miscut(cell: str) -> bool:
    """Whether a cell is plainly several, so that the row was split at the wrong separator."""
    return "\t" in cell or (" " in cell and all(map(is_number, cell.split())))


def edge_layout(text: bytes, *, is_own: bool) -> Layout:
    lines, size = head_of(text), None
    if lines and not is_own and (match := re.fullmatch(_SIZE_LINE, lines[0].text)):
        size = Size(lines.pop(0).number, int(match[1]), int(match[2]) if match[2] else None)
    for index, line in enumerate(lines):
        if _is_wordy(line.text):
            names = line._replace(text=re.sub(r"^(?:[%!]+|//) *", "", line.text))
            below = "".join(row.text for row in lines[index + 1 :])
            for separator in _SEPARATORS:
                cells = names.cells(Dialect(separator))
                if header := header_of(cells, line.number) or (None if index else default_header(cells, below)):
                    return _below_header(text, lines, index, header, separator, size)
    dialect = dialect_of(lines, is_own=is_own)
    if lines and not is_own and (header := _commented_header(text, lines, dialect)):
        return Layout(lines[0].start, dialect, header, size)
    if not is_own and not size:
        _check_column_numbers(lines, dialect)
    return Layout(lines[0].start if lines else len(text), dialect, None, size)


def _lines(text: bytes) -> Iterator[Line]:
    number, counted, budget = 1, 0, _HEAD_BYTES
    for index, match in enumerate(re.finditer(_ROW, text)):
        number += text.count(b"\n", counted, match.start())
        counted = match.start()
        row = text[counted : min(match.end(), counted + _HEAD_BYTES // 4)]
        yield Line(number, counted, row.decode(errors="ignore"))
        if (budget := budget - len(row)) < 0 and index:
            return


def _is_wordy(row: str) -> bool:
    """A quick test that spares rows of data the search for a header."""
    last = row[-50:].replace(",", " ").replace(";", " ").split()[-1:]
    return not is_number("".join(last).rstrip("}")) or row[0] in ',;\t"'


def _without_separators(quoted: re.Match[str]) -> str:
    return re.sub(r"[\s,;]", ".", quoted[0])


def _likeness(cells: list[str]) -> int:
    """2 for a row of data, 1 for one that lacks a number, 0 for cells that were cut in the wrong places."""
    cells = list(filter(None, cells))[:20]
    if len(cells) < 3 or any(map(is_miscut, cells)):
        return 0
    return 1 + any(map(is_number, cells))


def _below_header(text: bytes, lines: list[Line], at: int, header: Header, separator: str, size: Size | None) -> Layout:
    below = lines[at + 1 : at + 1 + _SAMPLE_ROWS]
    dialect = dialect_of(below, is_own=False)
    # The header's separator holds for the rows too, unless they were plainly written with another.
    if separator != BLANK and (not below or below[0].text.count(separator) > 1 or below[0].text.count('"') % 2):
        dialect = dialect._replace(separator=separator)
    rows = [line.cells(dialect) for line in below]
    _check_titles(lines[:at], lines[at], rows, header, dialect)
    if rows and len(rows[0]) == header.width + 1 and _has_unnamed_index(lines[at], below[0], dialect):
        header = Header(header.width + 1, tuple(column + 1 for column in header.spins), header.value + 1)
    is_aligned_by_tabs = dialect.separator == "\t" and header.width == 3
    header_end = text.find(b"\n", lines[at].start) + 1 or len(text)
    return Layout(header_end, dialect._replace(keeps_empty=not is_aligned_by_tabs), header, size)


def _commented_header(text: bytes, lines: list[Line], dialect: Dialect) -> Header | None:
    """A comment, as numpy.savetxt writes its header, that names only spins and a value, and the value not last."""
    first = lines[0]
    above = text[max(0, first.start - _HEAD_BYTES) : first.start].decode(errors="ignore").split("\n")[::-1]
    comments = [Line(first.number - back, 0, row) for back, row in enumerate(above) if re.match(r"\s*#.*[^\W_]", row)]
    widths = {len(list(filter(None, line.cells(dialect)))) for line in lines[:_SAMPLE_ROWS]} if comments else set()
    for comment in comments[:_HEAD_ROWS]:
        names = comment._replace(text=re.sub(_AROUND_NAMES, "", comment.text))
        for separator in _SEPARATORS:
            try:
                header = header_of(names.cells(Dialect(separator)), comment.number)
            except InputError:
                continue  # prose, such as "coupling from i to j"
            if header and header.value < len(header.spins) == header.width - 1 and header.width in widths:
                if comment is not comments[0]:
                    raise InputError(
                        f"line {comment.number}: the comment {shown(comment.text)} could name the columns; "
                        "write the header without # right above the rows"
                    )
                return header
    return None


def _check_titles(titles: list[Line], line: Line, rows: list[list[str]], header: Header, dialect: Dialect) -> None:
    """Rows above a header are dropped, so none may read like the rows below it."""
    has_names = any(not is_number(cell) for row in rows for column, cell in enumerate(row) if column in header.spins)
    for title in titles:
        cells = list(filter(None, title.cells(dialect)))
        is_like_data = all(map(is_number, cells)) or (has_names and len(cells) == header.width)
        if len(cells) > 2 and is_number(cells[-1]) and is_like_data:
            raise InputError(
                f"line {title.number}: a row of data stands above the header on line {line.number}; "
                "move the header to the top, or put # before a title"
            )


def _has_unnamed_index(header: Line, row: Line, dialect: Dialect) -> bool:
    """Between blanks, pandas leaves only an indent above its index, and R quotes its row numbers."""
    is_indented = dialect.separator == BLANK and header.text[0] == " " and row.text[0] != " "
    is_numbered = header.text[0] == '"' and re.match(r'"[0-9]+"[ \t].*[^"]$', row.text)
    return bool(is_indented or is_numbered or re.match(r'"1"[ \t,;][^"]*$', row.text))


def _check_column_numbers(lines: list[Line], dialect: Dialect) -> None:
    if len(lines) < 2 or list(filter(None, lines[0].cells(dialect)))[:3] != ["0", "1", "2"]:
        return
    first, *rows = (list(filter(None, line.cells(dialect))) for line in lines)
    # Typed between blanks, `0 1 2` above `1 2 0.5` is simply a coupling of 2.
    checked = slice(-1) if dialect.separator == BLANK else slice(None)
    has_points = all(re.search(r"[.,]|e-", "".join(row[checked])) for row in rows)
    has_names = not any(is_number(cell) for row in rows for cell in row[:-1])
    if first == [str(column) for column in range(len(first))] and (has_points or has_names):
        raise InputError(
            f"line {lines[0].number}: {shown(lines[0].text)} could be a data frame's column numbers or a coupling; "
            "replace it with a header such as i,j,J, or put that header above it"
        )
