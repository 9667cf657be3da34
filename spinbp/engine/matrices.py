"""Sum-product on the core as matrix products of plain weights, for as long as that is provably safe.

Every table is scaled so that its largest weight is 1, and carries `floor`, the logarithm of its least weight above 0.
While the floors of a bucket add up to more than `_LOWEST_FLOOR`, no product underflows, and with no negative term each
entry is right to rounding. Otherwise `UnderflowError` sends the caller back to logarithms.
"""

from functools import reduce
from math import prod
from typing import NamedTuple

import numpy as np

from spinbp.arrays import Floats, Ints
from spinbp.engine.conditionals import Joint, search_cumulative
from spinbp.engine.semirings import Emit, Inputs
from spinbp.engine.tables import Element, aligned, least, summed_onto
from spinbp.planning.cost import Footprint
from spinbp.planning.steps import Axes, Step

_LOWEST_FLOOR = -660.0
_SMALLEST_MATRIX = 16
_LARGEST_PIECE = 2**18
_SMALLEST_PIECE = 64


class UnderflowError(ArithmeticError):
    """The weights of a bucket may span more than a float does."""


class Product(NamedTuple):
    """message[lane, t, n, r] = sum_x operator[lane, t, n, x] large[lane, t, x, r]

    `large` is the first link if it reaches past the local axes, and `operator` the product of the other inputs. Of the spins that stay, t are in both,
    n only in the operator and r only in the link.
    """

    small: Floats
    """The operator, as (states..., 1, lane), before the spins that the link lacks are summed out."""
    operator: Floats
    large: Floats

    def joint(self, step: Step, outside: Floats) -> Joint:
        message = _matmul(self.operator, self.large)
        ratio = np.moveaxis(outside, -1, 0).reshape(message.shape)
        ratio = np.divide(ratio, message, out=message, where=message > 0)
        n_own, n_shared = _split(step)
        local = _matmul(ratio, self.large.swapaxes(-1, -2)).transpose(3, 1, 2, 0)
        local = self.small * local.reshape(*step.shape[n_own : step.n_local], 1, -1)
        linked = _matmul(self.operator.swapaxes(-1, -2), ratio)
        linked *= self.large
        order = _link_order(step, n_own, n_shared)
        linked = np.moveaxis(linked.reshape(-1, *(step.shape[axis] for axis in order), 1), 0, -1)
        return lambda axes: (
            summed_onto(local, axes) if max(axes) < step.n_local else summed_onto(linked, tuple(map(order.index, axes)))
        )

    def draw(self, columns: Ints, uniform: Floats) -> Ints:
        _, shared, new, contracted = self.operator.shape
        t, n, r = np.unravel_index(columns.ravel(), (shared, new, self.large.shape[-1]))
        weights = self.small.reshape(-1, contracted, shared, new)[:, :, t, n] * self.large[0, t, :, r].T
        each = np.arange(columns.size).reshape(columns.shape)
        return search_cumulative(weights.reshape(-1, columns.size), each, uniform)


class MatrixProducts:
    def __init__(self, betas: Floats, *, keeps: bool) -> None:
        self.betas = betas
        self.keeps = keeps

    @staticmethod
    def footprint(*, keeps: bool) -> Footprint:
        return Footprint(message=32, work=80, kept=24) if keeps else Footprint(message=24, work=48)

    def from_logs(self, element: Element, emit: Emit) -> Element:
        costs = element["energy"] * self.betas - element.get("log_weight", 0.0)
        shift = least(costs)
        if shift.max() == np.inf:
            raise UnderflowError
        emit("log_weight", -shift)
        logs = shift - costs
        floor = logs.min(axis=(*range(logs.ndim - 2), -1), where=logs > -np.inf, initial=0.0, keepdims=True)
        return {"weight": np.exp(logs), "floor": floor}

    def eliminate(self, step: Step, block: slice, inputs: Inputs, emit: Emit) -> tuple[Element, Product | None]:
        """The links come first among the inputs."""
        if sum(element["floor"].item() for _, element in inputs) < _LOWEST_FLOOR:
            raise UnderflowError
        lanes, shape = len(self.betas), step.shape
        n_own, n_shared = _split(step)
        large = np.ones((lanes, 1, 1, 1))
        contracted, shared = prod(shape[n_own : step.eliminated]), prod(shape[step.eliminated : n_shared])
        if step.n_local < len(shape):
            (axes, link), *inputs = inputs
            order = map(axes.index, _link_order(step, n_own, n_shared))
            large = link["weight"].transpose(-1, *order, -2).reshape(lanes, shared, contracted, -1)
        small = np.ones((*[1] * step.n_local, 1, lanes))
        for axes, element in inputs:
            small = small * aligned(element["weight"], axes, step.n_local)
        if small.shape[:-2] != shape[: step.n_local]:
            small = np.broadcast_to(small, (*shape[: step.n_local], 1, lanes))
        operator = small.reshape(-1, contracted, shared, prod(shape[n_shared : step.n_local]), lanes).sum(axis=0)
        operator = np.ascontiguousarray(operator.transpose(3, 1, 2, 0))
        weights = _matmul(operator, large).reshape(lanes, -1)
        scale = weights.max(axis=1, keepdims=True)
        if not scale.all():
            raise UnderflowError
        emit("log_weight", np.log(scale.T))
        if not step.message_shape:
            return {}, Product(small, operator, large) if self.keeps else None
        weights *= 1 / scale
        floor = np.log(weights.min() or weights.min(where=weights > 0, initial=1.0))
        message = {"weight": weights.T.reshape(*step.message_shape, 1, lanes), "floor": floor}
        return message, Product(small, operator, large) if self.keeps else None


def _split(step: Step) -> tuple[int, int]:
    """The first axis that belongs to the first link, and the first kept axis after it that does not."""
    axes = step.links[0].axes if step.n_local < len(step.shape) else ()
    n_own = min((*axes, step.eliminated))
    return n_own, n_own + sum(axis < step.n_local for axis in axes)


def _link_order(step: Step, n_own: int, n_shared: int) -> Axes:
    return (*range(step.eliminated, n_shared), *range(n_own, step.eliminated), *range(step.n_local, len(step.shape)))


def _matmul(left: Floats, right: Floats) -> Floats:
    """Tiny matrices are multiplied as one stack, and long ones in pieces, which BLAS leaves in cache and on one thread.

    Its threads gain nothing on such thin products, and stall for whole time slices when the cores are busy.
    """
    if left.shape[1] > 64 and left.shape[2] * left.shape[3] * right.shape[3] < _SMALLEST_MATRIX:
        product: Floats = np.einsum("ltij,ltjk->ltik", left, right)
        return product
    (rows, inner), columns = left.shape[2:], right.shape[3]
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
