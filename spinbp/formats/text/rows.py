"""Arrays as rows of text, a block at a time, with every digit kept."""

import re
from collections.abc import Iterator, Sequence
from itertools import batched, takewhile

import numpy as np

from spinbp.arrays import Names

_BLOCK_CELLS = 1 << 15
FEW_NUMBERS = 5_000
"""Python converts this many numbers in less time than importing orjson takes."""

_NEVER_QUOTED = b"._" + bytes(byte for byte in range(128) if chr(byte).isalnum())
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
    A flat column may also hold strings that are already encoded.
    `joints` stand between the columns in place of the separator.
    `widths` pads each column as printf does: 12 aligns right and -12 left.
    """
    if widths is None and joints is None:
        columns = _with_integers_joined(columns)
    slots = ["%b"] * len(columns) if widths is None else [f"%{width}b" for width in widths]
    befores = [start, *(joints or [separator] * (len(columns) - 1))]
    pieces = [text.replace("%", "%%") + slot for text, slot in zip([*befores, end], [*slots, ""], strict=True)]
    opening, rest = pieces[0].removesuffix(slots[0]).encode(), "".join(pieces[1:]).encode()
    n_rows, n_cells = len(columns[0]), sum(column.size for column in columns)
    step = max(1, _BLOCK_CELLS * n_rows // max(1, n_cells))
    for first in range(0, n_rows, step):
        blocks = [column[first : first + step] for column in columns]
        count = len(blocks[0])
        if widths is None and _is_numeric(blocks[0]):  # its own text is the template, and is never split into cells
            text, row_end = _number_text(blocks.pop(0), separator, n_cells, infinity)
            template = opening + text.replace(row_end, rest + opening) + rest
        else:
            template = (pieces[0].encode() + rest) * count
        cells = [b""] * (count * len(blocks))
        for index, block in enumerate(blocks):
            if _is_numeric(block):
                cells[index :: len(blocks)] = bytes.split(*_number_text(block, separator, n_cells, infinity))
            else:
                flat = block.ravel().tolist()
                texts = flat if block.ndim == 1 else map(separator.join, batched(flat, block.shape[1], strict=True))
                cells[index :: len(blocks)] = flat if isinstance(flat[0], bytes) else map(str.encode, texts)
        yield template % tuple(cells)


def csv_cell(text: str) -> str:
    """Quote `text` for CSV. What a spreadsheet would run as a formula gets the apostrophe that marks text."""
    if _FORMULA.match(text) and not _SIGNED_INTEGER.fullmatch(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def csv_cells(names: Names) -> Names:
    """`csv_cell` of each string in an array. Numbers pass unchanged."""
    if _is_numeric(names):
        return names
    texts = names.ravel().tolist()
    others = "".join(texts).encode().translate(None, _NEVER_QUOTED).decode()
    if others and not others.isalnum():
        texts = list(map(csv_cell, texts))
    return np.fromiter(texts, object, len(texts)).reshape(names.shape)


def _is_numeric(column: Names) -> bool:
    return column.dtype.kind in "biuf"


def _with_integers_joined(columns: Sequence[Names]) -> list[Names]:
    """The cost is by the column, so leading columns of integers, such as the two ends of an edge, become one."""
    count = len(list(takewhile(lambda column: column.dtype.kind == "i" and column.ndim == 1, columns)))
    return [np.column_stack(columns[:count]), *columns[count:]] if count > 1 else list(columns)


def _number_text(block: Names, separator: str, n_cells: int, infinity: str) -> tuple[bytes, bytes]:
    """The rows' text and the byte between rows, in a job of `n_cells` cells. Axes past the second nest in brackets."""
    numbers = block.ravel() if block.ndim <= 2 else block.reshape(-1, *block.shape[2:])
    if n_cells <= FEW_NUMBERS or not np.isfinite(block).all():
        text = repr(numbers.tolist()).replace(" ", "").lower().replace("inf", infinity).encode()
    else:
        import orjson

        text = orjson.dumps(np.ascontiguousarray(numbers), option=orjson.OPT_SERIALIZE_NUMPY)
    if (per_row := block.size // len(block)) == 1:
        return text[1:-1], b","
    chars = np.frombuffer(bytearray(text), np.uint8)[1:-1]
    commas = np.flatnonzero(chars == ord(","))
    chars[commas] = ord(separator[0])
    chars[commas[per_row - 1 :: per_row]] = ord("\n")
    lines = chars.tobytes()
    return lines if len(separator) == 1 else lines.replace(separator[0].encode(), separator.encode()), b"\n"
