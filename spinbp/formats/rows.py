"""Arrays as rows of text, a block at a time, with every digit kept."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from spinbp.arrays import Names

_BLOCK_CELLS = 1 << 15
FEW_NUMBERS = 5_000
"""Python converts this many numbers in less time than importing orjson takes."""

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r']")
_SIGNED_INTEGER = re.compile(r"-[0-9]+")
_NEEDS_QUOTES = re.compile(r'[\s,;"#]')


def text_rows(
    columns: Sequence[Names],
    separator: str = ",",
    *,
    start: str = "",
    end: str = "\n",
    joints: Sequence[str] | None = None,
    widths: Sequence[int] | None = None,
    infinity: str = "inf",
) -> Iterator[bytes]:
    """Yield the UTF-8 text of the rows, each as `start`, its cells with `separator` between them, and `end`.

    A column is (row,) or (row, cell), of numbers, booleans or strings. Strings go out as they are: quote them first.
    `joints` stand between the columns in place of the separator.
    `widths` pads each column as printf does: 12 aligns right and -12 left.
    """
    slots = ["%b"] * len(columns) if widths is None else [f"%{width}b" for width in widths]
    befores = [start, *(joints or [separator] * (len(columns) - 1))]
    pieces = [text.replace("%", "%%") + slot for text, slot in zip([*befores, end], [*slots, ""], strict=True)]
    template = "".join(pieces).encode()
    n_rows, n_cells = len(columns[0]), sum(column.size for column in columns)
    step = max(1, _BLOCK_CELLS * n_rows // max(1, n_cells))
    for first in range(0, n_rows, step):
        count = min(step, n_rows - first)
        cells = [b""] * (count * len(columns))
        for index, column in enumerate(columns):
            cells[index :: len(columns)] = cell_texts(column[first : first + step], separator, n_cells, infinity)
        yield template * count % tuple(cells)


def cell_texts(column: Names, separator: str, n_cells: int, infinity: str = "inf") -> list[bytes]:
    """The text of each row of one column, as part of a job of `n_cells` cells. Further axes nest in brackets."""
    if column.dtype.kind not in "biuf":
        texts = column.tolist()
        return list(map(str.encode, texts if column.ndim == 1 else map(separator.join, texts)))
    if n_cells <= FEW_NUMBERS or not np.isfinite(column).all():
        text = repr(column.tolist()).replace(" ", "").lower().replace("inf", infinity).encode()
    else:
        import orjson

        text = orjson.dumps(np.ascontiguousarray(column), option=orjson.OPT_SERIALIZE_NUMPY)
    depth = column.ndim - 1
    if not depth:
        return text[1:-1].split(b",")
    if depth > 1:
        text = text.replace(b"]" * depth + b"," + b"[" * depth, b"]" * depth + b"\n" + b"[" * depth)
    between = separator.encode()
    return text[2:-2].replace(b",", between).split(b"]%b[" % (between if depth == 1 else b"\n"))


def csv_cell(text: str) -> str:
    """Quote `text` for CSV. What a spreadsheet would run as a formula gets the apostrophe that marks text."""
    if _FORMULA.match(text) and not _SIGNED_INTEGER.fullmatch(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def csv_cells(names: Names) -> Names:
    """`csv_cell` of each string in an array. Numbers pass unchanged."""
    if names.dtype.kind in "biuf":
        return names
    texts = names.ravel().tolist()
    if not "".join(texts).replace("_", "").replace(".", "").isalnum():
        texts = list(map(csv_cell, texts))
    return np.array(texts, dtype=object).reshape(names.shape)
