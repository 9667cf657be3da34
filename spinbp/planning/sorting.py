"""Gathering, sorting and grouping of the planner's integer arrays, faster than NumPy's general routines."""

from collections.abc import Iterator

import numpy as np

from spinbp.arrays import Ints
from spinbp.model import number_spins

_BLOCK = 2**16


def gather(table: Ints, indices: Ints) -> Ints:
    """`table.take(indices)` in blocks, as NumPy first copies the indices into 64 bits."""
    gathered = np.empty(indices.shape, dtype=table.dtype)
    for start in range(0, indices.shape[-1], _BLOCK):
        gathered[..., start : start + _BLOCK] = table.take(indices[..., start : start + _BLOCK])
    return gathered


def sort_columns(matrix: Ints) -> None:
    """Sort each short column in place."""
    for last in range(len(matrix) - 1, 0, -1):
        for row in range(last):
            lower = np.minimum(matrix[row], matrix[row + 1])
            np.maximum(matrix[row], matrix[row + 1], out=matrix[row + 1])
            matrix[row] = lower


def sort_by(keys: Ints, values: Ints, bound: int | None = None) -> tuple[Ints, Ints]:
    """Natural keys and their natural values, in the keys' order. Distinct keys below a `bound` are placed directly."""
    if bound is not None and bound < 4 * len(keys):
        slots = np.full(bound, -1, dtype=np.int32)
        slots[keys] = values
        if len(filled := np.flatnonzero(slots >= 0)) == len(keys):
            return filled.astype(np.int32), slots.take(filled)
    packed = keys.astype(np.int64)
    packed <<= 32
    packed |= values
    packed.sort()
    values = packed.astype(np.int32)
    return np.right_shift(packed, 32, out=packed).astype(np.int32), values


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
