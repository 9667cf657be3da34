"""Sorting and grouping for the planner's integer arrays, faster than NumPy's general routines at these shapes."""

from collections.abc import Iterator

import numpy as np

from spinbp.arrays import Ints
from spinbp.model import number_spins


def sort_columns(keys: Ints, along: Ints | None = None) -> None:
    """Sort each short column of `keys` in place, and move the columns of `along` with it."""
    for last in range(len(keys) - 1, 0, -1):
        for row in range(last):
            is_swapped = keys[row] > keys[row + 1]
            for array in [keys] if along is None else [keys, along]:
                difference = (array[row] ^ array[row + 1]) * is_swapped
                array[row] ^= difference
                array[row + 1] ^= difference


def sort_keys(keys: Ints, bound: int | None = None) -> tuple[Ints, Ints]:
    """The order that sorts the keys, and the keys in that order. Distinct keys below a `bound` are placed directly."""
    indices = np.arange(len(keys), dtype=np.int32)
    if bound is not None and bound < 4 * len(keys):
        slots = np.full(bound, -1, dtype=np.int32)
        slots[keys] = indices
        is_filled = slots >= 0
        if np.count_nonzero(is_filled) == len(keys):
            return slots[is_filled], np.arange(bound, dtype=np.int32)[is_filled]
    packed = keys.astype(np.int64)
    packed <<= 32
    packed |= indices
    packed.sort()
    return packed.astype(np.int32), np.right_shift(packed, 32, out=packed).astype(np.int32)


def distinct_columns(matrix: Ints) -> tuple[Ints, Ints]:
    """The distinct columns of a matrix of natural numbers, and the index of each column among them."""
    index = np.zeros(matrix.shape[1], dtype=np.int64)
    count = 1
    for row in matrix:
        low, high = int(row.min()), int(row.max())
        if low < high:
            codes, index = number_spins(index * (high + 1) + row if count > 1 else row.astype(np.int64))
            count = len(codes)
    examples = np.empty(count, dtype=np.intp)
    examples[index] = np.arange(len(index))
    return matrix[:, examples], index


def split_by_column(matrix: Ints) -> Iterator[tuple[tuple[int, ...], Ints | slice]]:
    """Each distinct column, with where it occurs."""
    if (matrix == matrix[:, :1]).all():
        yield tuple(matrix[:, 0].tolist()), slice(None)
        return
    columns, index = distinct_columns(matrix)
    order = np.argsort(index.astype(np.min_scalar_type(columns.shape[1])), kind="stable").astype(np.int32)
    members = np.split(order, np.cumsum(np.bincount(index))[:-1])
    yield from zip(map(tuple, columns.T.tolist()), members, strict=True)
