"""Arrays of labels and states as text."""

import numpy as np

from spinbp.arrays import Names
from spinbp.cli.text import printable

_MOST_DISTINCT = 1024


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


def small_integer_lines(matrix: Names, separator: str, width: int = 0) -> bytes | None:
    """A line per row of states (row, spin), several times faster than numbers in general; None if they are not such.

    Each cell is looked up as a word of fixed size, whose padding is then squeezed out.
    """
    if matrix.dtype.kind != "i" or matrix.ndim != 2 or not matrix.size:
        return None
    low, high = int(matrix.min()), int(matrix.max())
    if high - low >= min(_MOST_DISTINCT, matrix.size):
        return None
    texts = [f"{value:>{width}}" for value in range(low, high + 1)]
    size = 1 << (max(map(len, texts)) + len(separator) - 1).bit_length()
    inner, last = (np.array([text + end for text in texts], dtype=f"S{size}") for end in (separator, "\n"))
    indices = np.subtract(matrix, low, dtype=np.intp)
    words = inner.take(indices)
    words[:, -1] = last.take(indices[:, -1])
    return words.tobytes().translate(None, b"\0")
