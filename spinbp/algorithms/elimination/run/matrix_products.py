"""A step of the core laid out as a matrix product, forwards and backwards."""

from collections.abc import Iterator
from functools import reduce
from math import prod
from typing import NamedTuple

import numpy as np

from spinbp.algorithms.elimination.algebras.conditionals import draw_each
from spinbp.algorithms.elimination.plan.steps import Axes, CoreStep, Shape
from spinbp.arrays import Floats, Ints

_SMALLEST_MATRIX = 16
"""In multiplications. A long stack of smaller products is faster without BLAS."""
_LONG_STACK = 64
_LARGEST_PIECE = 2**18
"""In multiplications. BLAS runs a product of this size in cache and on one thread."""
_NARROWEST_PIECE = 64


class MatrixLayout(NamedTuple):
    """message[lane, shared, new, rest] = sum over `summed` of operator[lane, shared, new, summed] large[..., rest]

    The names are those of `AxisRoles`, and here give numbers of states. `large` is (lane, shared, summed, rest), and
    `operator` is the product of the small inputs, summed over the eliminated spins that `large` lacks.
    """

    step: CoreStep
    lanes: int
    summed: int
    shared: int
    new: int
    large_shape: Shape
    """As the message arrives, with its lanes first."""
    large_order: Axes
    """Takes that to the order of the matrices."""

    @classmethod
    def of(cls, step: CoreStep, lanes: int) -> MatrixLayout:
        shape, (summed, shared, new, rest) = step.shape, step.roles
        arriving = step.from_steps[0].axes if step.from_steps else ()
        wanted = (*range(shared, new), *range(summed, shared), *range(rest, len(shape)))
        sizes = prod(shape[summed:shared]), prod(shape[shared:new]), prod(shape[new:rest])
        large_shape = (lanes, *[shape[axis] for axis in arriving])
        return cls(step, lanes, *sizes, large_shape, (0, *[1 + arriving.index(axis) for axis in wanted]))

    def as_matrices(self, large: Floats) -> Floats:
        ordered = large.reshape(self.large_shape).transpose(self.large_order)
        return ordered.reshape(self.lanes, self.shared, self.summed, -1)

    def as_arrived(self, matrices: Floats) -> Floats:
        """Undoes `as_matrices`."""
        shape = [self.large_shape[axis] for axis in self.large_order]
        return matrices.reshape(shape).transpose(sorted(range(len(shape)), key=self.large_order.__getitem__))

    def by_roles(self, small: Floats) -> Floats:
        """(eliminated spins that `large` lacks, summed, shared, new, bucket, lane)"""
        shape = (*self.step.shape[: self.step.roles.rest], self.step.n_buckets, self.lanes)
        small = small if small.shape == shape else np.broadcast_to(small, shape)
        return small.reshape(-1, self.summed, self.shared, self.new, *shape[-2:])

    def as_operators(self, small: Floats) -> Floats:
        """(bucket, lane, shared, new, summed)"""
        table = self.by_roles(small)
        return np.ascontiguousarray((table.sum(axis=0) if len(table) > 1 else table[0]).transpose(3, 4, 1, 2, 0))


class Operands(NamedTuple):
    """Both sides of the matrix products of one step's buckets."""

    layout: MatrixLayout
    small: Floats
    operators: Floats
    larges: list[Floats]

    def backward(self, bucket: int, marginal: Floats) -> tuple[Floats, Floats]:
        """From the marginal of a bucket's message: d ln Z / d operator, and the marginal of its large input."""
        operator, large = self.operators[bucket], self.larges[bucket]
        message = matmul(operator, large)
        is_possible = True if message.min() > 0 else message > 0  # a mask makes the division several times slower
        ratio = np.divide(marginal.reshape(message.shape), message, out=message, where=is_possible)
        of_large = matmul(operator.swapaxes(-1, -2), ratio)
        of_large *= large
        return matmul(ratio, large.swapaxes(-1, -2)), self.layout.as_arrived(of_large)

    def draw(self, bucket: int, states: Ints, uniform: Floats) -> None:
        """Draw the eliminated spins of one bucket into `states` (spin, sample), given the others there."""
        layout, large = self.layout, self.larges[bucket][0]
        step, n_eliminated = layout.step, layout.step.n_eliminated
        kept = states.take(step.scope[n_eliminated:, bucket], axis=0)
        given = np.ravel_multi_index(tuple(kept), step.message_shape) if len(kept) else np.zeros(len(uniform), int)
        shared, new, rest = np.unravel_index(given, (layout.shared, layout.new, large.shape[-1]))
        weights = layout.by_roles(self.small)[:, :, shared, new, bucket, 0] * large[shared, :, rest].T
        drawn = draw_each(weights.reshape(-1, len(uniform)), uniform)
        states[step.scope[:n_eliminated, bucket]] = np.unravel_index(drawn, step.shape[:n_eliminated])


class MatrixConditional(NamedTuple):
    """What matrix products leave for a backward pass. `occurrences` indexes the operands and their buckets."""

    operands: list[Operands]
    occurrences: list[tuple[int, int]]

    def marginals(self, marginal: Floats) -> tuple[Floats, Iterator[tuple[CoreStep, Floats]]]:
        """From the marginal of the message: that of the large input, and each step's on the axes of its small ones."""
        marginal = np.moveaxis(marginal, -1, 0)
        gradients = [np.empty(each.operators.shape) for each in self.operands]
        for index, bucket in reversed(self.occurrences):
            gradients[index][bucket], marginal = self.operands[index].backward(bucket, marginal)
        return np.moveaxis(marginal[..., None], 0, -1), map(_small_marginal, self.operands, gradients, strict=True)

    def draw(self, states: Ints, generator: np.random.Generator) -> None:
        for index, bucket in reversed(self.occurrences):
            self.operands[index].draw(bucket, states, generator.random(states.shape[1:]))


def _small_marginal(operands: Operands, gradients: Floats) -> tuple[CoreStep, Floats]:
    step = operands.layout.step
    table = np.multiply(operands.layout.by_roles(operands.small), gradients.transpose(4, 2, 3, 0, 1), order="C")
    return step, table.reshape(*step.shape[: step.roles.rest], *table.shape[-2:])


def matmul(left: Floats, right: Floats) -> Floats:
    """`left @ right` for four axes. BLAS threads gain nothing on such thin products, and stall when cores are busy."""
    (_, stack, rows, inner), columns = left.shape, right.shape[3]
    if stack > _LONG_STACK and rows * inner * columns < _SMALLEST_MATRIX:
        product: Floats = np.einsum("ltij,ltjk->ltik", left, right)
        return product
    if rows * inner * columns <= _LARGEST_PIECE:
        return np.asarray(left @ right)
    if inner > columns:
        size = max(_NARROWEST_PIECE, _LARGEST_PIECE // (rows * columns))
        return reduce(np.add, (left[..., i : i + size] @ right[..., i : i + size, :] for i in range(0, inner, size)))
    size = max(_NARROWEST_PIECE, _LARGEST_PIECE // (rows * inner))
    product = np.empty((*left.shape[:3], columns))
    for i in range(0, columns, size):
        np.matmul(left, right[..., i : i + size], out=product[..., i : i + size])
    return product
