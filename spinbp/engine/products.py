"""A step of the core laid out as a matrix product, forwards and backwards."""

from functools import reduce
from math import prod
from typing import NamedTuple

import numpy as np

from spinbp.arrays import Floats, Ints
from spinbp.engine.conditionals import Joint, search_cumulative
from spinbp.engine.tables import summed_onto
from spinbp.planning.steps import Axes, Shape, Step

_SMALLEST_MATRIX = 16
_LARGEST_PIECE = 2**18
_SMALLEST_PIECE = 64


class Layout(NamedTuple):
    """A step as message[lane, t, n, r] = sum_x operator[lane, t, n, x] large[lane, t, x, r].

    `large` is the first link, and `operator` is the product of the other inputs.
    Of the spins that stay, t are in both, n only in the operator and r only in the link. The step's axes are the
    eliminated spins that the link lacks, then x, t, n and r.
    """

    step: Step
    lanes: int
    x: int
    t: int
    n: int
    link_axes: Axes
    """The step's axes t, x and r."""
    link_shape: Shape
    link_order: Axes
    """Takes the link, lanes first, to those axes."""

    @classmethod
    def of(cls, step: Step, lanes: int) -> "Layout":
        shape, first_t, first_r = step.shape, step.eliminated, step.n_local
        axes = step.links[0].axes if step.links else ()
        first_x = min((*axes, first_t))
        first_n = first_x + len(axes) - (len(shape) - first_r)
        x, t, n = prod(shape[first_x:first_t]), prod(shape[first_t:first_n]), prod(shape[first_n:first_r])
        link_axes = (*range(first_t, first_n), *range(first_x, first_t), *range(first_r, len(shape)))
        link_order = (0, *[1 + axes.index(axis) for axis in link_axes])
        return cls(step, lanes, x, t, n, link_axes, (lanes, *[shape[axis] for axis in axes]), link_order)

    def as_matrices(self, link: Floats) -> Floats:
        return link.reshape(self.link_shape).transpose(self.link_order).reshape(self.lanes, self.t, self.x, -1)

    def as_local(self, table: Floats) -> Floats:
        """(eliminated spins that the link lacks, x, t, n, bucket, lane)"""
        shape = (*self.step.shape[: self.step.n_local], self.step.n_buckets, self.lanes)
        table = table if table.shape == shape else np.broadcast_to(table, shape)
        return table.reshape(-1, self.x, self.t, self.n, *shape[-2:])

    def as_operators(self, table: Floats) -> Floats:
        """(bucket, lane, t, n, x)"""
        local = self.as_local(table)
        return np.ascontiguousarray((local.sum(axis=0) if len(local) > 1 else local[0]).transpose(3, 4, 1, 2, 0))


class Product(NamedTuple):
    """The factors of a step's matrix product, which serve as its conditional."""

    layout: Layout
    small: Floats
    """The operator on the step's local axes."""
    operator: Floats
    large: Floats

    def joint(self, step: Step, outside: Floats) -> Joint:
        message = matmul(self.operator, self.large)
        ratio = np.moveaxis(outside, -1, 0).reshape(message.shape)
        ratio = np.divide(ratio, message, out=message, where=message > 0)
        local = matmul(ratio, self.large.swapaxes(-1, -2)).transpose(3, 1, 2, 0)[:, :, :, None]
        local = (self.layout.as_local(self.small) * local).reshape(*step.shape[: step.n_local], 1, -1)
        linked = matmul(self.operator.swapaxes(-1, -2), ratio)
        linked *= self.large
        order = self.layout.link_axes
        linked = np.moveaxis(linked.reshape(-1, *(step.shape[axis] for axis in order), 1), 0, -1)
        return lambda axes: (
            summed_onto(local, axes) if max(axes) < step.n_local else summed_onto(linked, tuple(map(order.index, axes)))
        )

    def draw(self, columns: Ints, uniform: Floats) -> Ints:
        t, n, r = np.unravel_index(columns.ravel(), (self.layout.t, self.layout.n, self.large.shape[-1]))
        weights = self.layout.as_local(self.small)[:, :, t, n, 0, 0] * self.large[0, t, :, r].T
        each = np.arange(columns.size).reshape(columns.shape)
        return search_cumulative(weights.reshape(-1, columns.size), each, uniform)


def matmul(left: Floats, right: Floats) -> Floats:
    """Tiny matrices are multiplied as one stack, and long ones in pieces, which BLAS leaves in cache and on one thread.

    Its threads gain nothing on such thin products, and stall for whole time slices when the cores are busy.
    """
    (_, stack, rows, inner), columns = left.shape, right.shape[3]
    if stack > 64 and rows * inner * columns < _SMALLEST_MATRIX:
        product: Floats = np.einsum("ltij,ltjk->ltik", left, right)
        return product
    if rows * inner * columns <= _LARGEST_PIECE:
        return left @ right
    if inner > columns:
        size = max(_SMALLEST_PIECE, _LARGEST_PIECE // (rows * columns))
        return reduce(np.add, (left[..., i : i + size] @ right[..., i : i + size, :] for i in range(0, inner, size)))
    size = max(_SMALLEST_PIECE, _LARGEST_PIECE // (rows * inner))
    product = np.empty((*left.shape[:3], columns))
    for i in range(0, columns, size):
        np.matmul(left, right[..., i : i + size], out=product[..., i : i + size])
    return product
