"""Gathering, sorting and grouping of the planner's integer arrays, faster than NumPy's general routines."""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np

from spinbp.arrays import Ints
from spinbp.parallel import cores, in_threads

_BLOCK = 2**15
_WORTH_THREADS = 2**20


def by_blocks[Result](work: Callable[[slice], Result], length: int) -> list[Result]:
    """NumPy copies indices into 64 bits, which for a block stay in cache. Threads wait for memory together."""
    blocks = (slice(start, start + _BLOCK) for start in range(0, length, _BLOCK))
    return list(in_threads(work, blocks, cores() if length >= _WORTH_THREADS else 1))


def gather(table: Ints, indices: Ints) -> Ints:
    """`table.take(indices)` for indices in range. NumPy's loop for "wrap" is a quarter faster than its check."""
    if indices.shape[-1] <= _BLOCK:
        return table.take(indices, mode="wrap")
    gathered = np.empty(indices.shape, dtype=table.dtype)
    by_blocks(lambda block: np.copyto(gathered[..., block], gather(table, indices[..., block])), indices.shape[-1])
    return gathered


def put(table: Ints, indices: Ints, values: Ints) -> None:
    """`table[indices] = values`, where a repeated index gets any of its values."""
    by_blocks(lambda block: table.__setitem__(indices[block].astype(np.intp), values[block]), len(indices))


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """The ranges of these starts and lengths, end to end."""
    indices: Ints = np.repeat(starts - lengths.cumsum() + lengths, lengths)
    indices += np.arange(len(indices))
    return indices


def sort_columns(matrix: Ints) -> None:
    """Sort each short column in place."""

    def sort(block: slice) -> None:
        for last in range(len(matrix) - 1, 0, -1):
            for upper, lower in pairwise(matrix[: last + 1, block]):
                least = np.minimum(upper, lower)
                np.maximum(upper, lower, out=lower)
                upper[:] = least

    if len(matrix) > 1:
        by_blocks(sort, matrix.shape[1])


def sort_by(keys: Ints, values: Ints, bound: int | None = None) -> tuple[Ints, Ints]:
    """The pairs of natural keys and values, in lexical order. Distinct keys below a `bound` are placed directly."""
    if bound is not None and len(keys) <= bound < 4 * len(keys):
        slots = np.full(bound, -1, dtype=np.int32)
        put(slots, keys, values)
        if slots[: len(keys)].min() >= 0:
            return np.arange(len(keys), dtype=np.int32), slots[: len(keys)]
        if np.count_nonzero(is_filled := slots >= 0) == len(keys):
            return np.arange(bound, dtype=np.int32)[is_filled], slots[is_filled]
    keys, values = sorted_pairs(keys, values)
    return keys, values


def sorted_pairs(first: Ints, second: Ints) -> Ints:
    """(2, pair) in lexical order. Both are natural numbers below 2^31, so a pair packs into one 64-bit key."""
    keys = first.astype(np.int64)
    keys <<= 32
    keys |= second
    keys.sort()
    pairs = np.empty((2, len(keys)), dtype=np.int32)
    np.right_shift(keys, 32, out=pairs[0], casting="unsafe")
    pairs[1] = keys
    return pairs


def distinct_columns(matrix: Ints) -> tuple[Ints, Ints]:
    """The distinct columns of a matrix of natural numbers, and the index of each column among them."""
    index: Ints = np.zeros(matrix.shape[1], dtype=np.int64)
    count = 1
    for row in matrix:
        low, high = int(row.min()), int(row.max())
        if low < high:
            codes, index = number_spins(
                index.astype(np.int64) * (high + 1) + row if count > 1 else row.astype(np.int64)
            )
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


def number_spins(mentions: Ints) -> tuple[Ints, Ints]:
    """The distinct integer labels, ascending, and the index of each mention among them."""
    low, high = (int(mentions.min()), int(mentions.max())) if mentions.size else (0, -1)
    if high - low > 8 * mentions.size:
        labels, inverse = np.unique(mentions, return_inverse=True)
        return labels, inverse.reshape(mentions.shape)
    indices = mentions - low if low else mentions
    is_used = np.zeros(high - low + 1, dtype=bool)
    is_used[indices] = True
    if not is_used.all():
        indices = (np.cumsum(is_used, dtype=np.int32) - 1).take(indices)
    return np.flatnonzero(is_used) + low, indices
