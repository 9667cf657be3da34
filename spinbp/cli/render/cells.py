"""Arrays of labels and states as text."""

from functools import cache
from itertools import product

import numpy as np

from spinbp.arrays import Names
from spinbp.cli.text import printable


def is_text(array: Names) -> bool:
    return array.dtype.kind not in "biuf"


def printable_cells(array: Names) -> Names:
    """`printable` of each string in an array. Numbers pass unchanged."""
    if not is_text(array):
        return array
    texts = array.ravel().tolist()
    if not "".join(texts).isprintable():
        texts = list(map(printable, texts))
    return np.array(texts, dtype=object).reshape(array.shape)


def two_state_lines(matrix: Names) -> bytes | None:
    """Rows (row, spin) that hold only two integers, as lines with commas; None for any other array.

    Eight cells at a time are packed into a byte, under which their text is looked up. This is several times faster than
    writing numbers in general.
    """
    if matrix.dtype.kind != "i" or matrix.ndim != 2:
        return None
    low, high = int(matrix.min()), int(matrix.max())
    is_high = matrix == high
    if not (is_high | (matrix == low)).all():
        return None
    codes = np.packbits(is_high, axis=1, bitorder="little")
    texts = _phrases(low, high, 8, ",").take(codes)
    texts[:, -1] = _phrases(low, high, (matrix.shape[1] - 1) % 8 + 1, "\n").take(codes[:, -1])
    return b"".join(texts.ravel().tolist())


@cache
def _phrases(low: int, high: int, length: int, end: str) -> Names:
    runs = product([str(low), str(high)], repeat=length)
    return np.array([(",".join(reversed(run)) + end).encode() for run in runs], dtype=object)
