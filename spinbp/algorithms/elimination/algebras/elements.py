"""Stacks of tables, as arrays (states..., bucket, lane), and their products.

An *element* of an algebra has several named *parts*, each such an array. A part that is left out is the identity, and
costs nothing. A part that is the same in every lane has only one.
"""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, Protocol

import numpy as np

from spinbp.algorithms.elimination.plan.steps import Axes
from spinbp.arrays import Floats

Element = dict[str, Floats]
Inputs = list[tuple[Axes, Element]]
"""The inputs of a bucket, each with the places of its axes."""

_LONG_COLUMN = 256
_SHORT_ROW = 16


class Operation(Protocol):
    """How one part combines when elements are multiplied: a ufunc, or anything that is called like one."""

    @property
    def identity(self) -> Any: ...

    def __call__(self, left: Any, right: Any, /, *, order: Any = ...) -> Any: ...


Operations = Mapping[str, Operation]


def aligned(table: Floats, axes: Axes, rank: int) -> Floats:
    """A view of a table whose axes lie at `axes` among `rank` state axes."""
    order, index = _alignment(axes, rank)
    return table.transpose(order)[index]


@lru_cache(maxsize=4096)
def _alignment(axes: Axes, rank: int) -> tuple[Axes, tuple[slice | None, ...]]:
    order = (*sorted(range(len(axes)), key=axes.__getitem__), len(axes), len(axes) + 1)
    return order, tuple(slice(None) if axis in axes else None for axis in range(rank))


def multiplied(
    operations: Operations, inputs: Iterable[tuple[Axes, Element]], rank: int, start: Element | None = None
) -> Element:
    """The product of `start` and the inputs, smallest first so that the bucket's full size is reached last."""
    product = dict(start or {})
    for axes, element in sorted(inputs, key=lambda entry: len(entry[0])):
        for part, table in element.items():
            table = aligned(table, axes, rank)
            product[part] = operations[part](product[part], table, order="C") if part in product else table
    return product


def summed_onto(table: Floats, axes: Axes) -> Floats:
    """Sum out every state axis but `axes`, and put those in that order."""
    rank = table.ndim - 2
    if len(axes) < rank:
        table = table.sum(axis=tuple(axis for axis in range(rank) if axis not in axes))
    ascending = sorted(axes)
    return table.transpose(*map(ascending.index, axes), -2, -1)


def least(table: Floats) -> Floats:
    """(bucket, lane): the least entry of each table."""
    rows = table.reshape(-1, *table.shape[-2:])
    if len(rows) > _LONG_COLUMN and 1 < rows[0].size < _SHORT_ROW:  # NumPy's inner loop would run along a row
        rows = np.asfortranarray(rows)
    lowest: Floats = np.minimum.reduce(rows)
    return lowest


def with_lanes(table: Floats, lanes: int) -> Floats:
    return table if table.shape[-1] == lanes else table.repeat(lanes, axis=-1)
