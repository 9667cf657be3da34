"""Sum-product on the core as matrix products of plain weights, for as long as that is provably safe.

Every table is scaled so that its largest weight is 1, and carries `floor`, the logarithm of its least weight above 0.
While the floors of a bucket add up to more than `_LOWEST_FLOOR`, no product underflows, and with no negative term each
entry is right to rounding. Otherwise `UnsafeError` sends the caller back to logarithms.
"""

from functools import reduce
from math import prod
from typing import NamedTuple

import numpy as np

from spinbp.arrays import Floats, Ints
from spinbp.engine.conditionals import Joint, search_cumulative
from spinbp.engine.semirings import Emit, Inputs, MaxSum, Moments, SumProduct
from spinbp.engine.tables import Element, least, multiplied, summed_onto
from spinbp.errors import NoStateError
from spinbp.planning.cost import Footprint
from spinbp.planning.steps import Axes, Step

_LOWEST_FLOOR = -660.0
_TINY = 1e-300
_LEAST_SHARE_OF_SQUARE = 1e-4
_SMALLEST_MATRIX = 16
_LARGEST_PIECE = 2**18
_SMALLEST_PIECE = 64


class UnsafeError(ArithmeticError):
    """Plain weights might lose digits here that logarithms keep."""


class _Layout(NamedTuple):
    """A step as message[lane, t, n, r] = sum_x operator[lane, t, n, x] large[lane, t, x, r].

    `large` is the first link, if that reaches past the local axes, and `operator` is the product of the other inputs.
    Of the spins that stay, t are in both, n only in the operator and r only in the link. The step's axes are the
    eliminated spins that the link lacks, then x, t, n and r.
    """

    step: Step
    lanes: int
    first_x: int
    first_n: int
    x: int
    t: int
    n: int

    @classmethod
    def of(cls, step: Step, lanes: int) -> "_Layout":
        shape, first_t, first_r = step.shape, step.eliminated, step.n_local
        axes = step.links[0].axes if first_r < len(shape) else ()
        first_x = min((*axes, first_t))
        first_n = first_x + len(axes) - (len(shape) - first_r)
        sizes = prod(shape[first_x:first_t]), prod(shape[first_t:first_n]), prod(shape[first_n:first_r])
        return cls(step, lanes, first_x, first_n, *sizes)

    @property
    def link_axes(self) -> Axes:
        step = self.step
        t, x = range(step.eliminated, self.first_n), range(self.first_x, step.eliminated)
        return (*t, *x, *range(step.n_local, len(step.shape)))

    def as_matrices(self, link: Floats, axes: Axes) -> Floats:
        return link.transpose(-1, *map(axes.index, self.link_axes), -2).reshape(self.lanes, self.t, self.x, -1)

    def as_local(self, table: Floats) -> Floats:
        """(eliminated spins that the link lacks, x, t, n, lane)"""
        shape = (*self.step.shape[: self.step.n_local], 1, self.lanes)
        table = table if table.shape == shape else np.broadcast_to(table, shape)
        return table.reshape(-1, self.x, self.t, self.n, self.lanes)

    def as_operator(self, table: Floats) -> Floats:
        return np.ascontiguousarray(self.as_local(table).sum(axis=0).transpose(3, 1, 2, 0))

    def as_table(self, message: Floats) -> Floats:
        return message.reshape(self.lanes, -1).T.reshape(*self.step.message_shape, 1, self.lanes)


class Product(NamedTuple):
    """The factors of a step's matrix product, which serve as its conditional."""

    layout: _Layout
    small: Floats
    """The operator on the step's local axes."""
    operator: Floats
    large: Floats

    def joint(self, step: Step, outside: Floats) -> Joint:
        message = _matmul(self.operator, self.large)
        ratio = np.moveaxis(outside, -1, 0).reshape(message.shape)
        ratio = np.divide(ratio, message, out=message, where=message > 0)
        local = self.layout.as_local(self.small) * _matmul(ratio, self.large.swapaxes(-1, -2)).transpose(3, 1, 2, 0)
        local = local.reshape(*step.shape[: step.n_local], 1, -1)
        linked = _matmul(self.operator.swapaxes(-1, -2), ratio)
        linked *= self.large
        order = self.layout.link_axes
        linked = np.moveaxis(linked.reshape(-1, *(step.shape[axis] for axis in order), 1), 0, -1)
        return lambda axes: (
            summed_onto(local, axes) if max(axes) < step.n_local else summed_onto(linked, tuple(map(order.index, axes)))
        )

    def draw(self, columns: Ints, uniform: Floats) -> Ints:
        t, n, r = np.unravel_index(columns.ravel(), (self.layout.t, self.layout.n, self.large.shape[-1]))
        weights = self.layout.as_local(self.small)[:, :, t, n, 0] * self.large[0, t, :, r].T
        each = np.arange(columns.size).reshape(columns.shape)
        return search_cumulative(weights.reshape(-1, columns.size), each, uniform)


class MatrixProducts:
    """Stands in for `semiring` on the core."""

    def __init__(self, semiring: SumProduct) -> None:
        self.semiring = semiring
        self.footprint = Footprint(message=32, work=80, kept=24) if semiring.keeps else Footprint(message=24, work=48)

    def from_logs(self, element: Element, emit: Emit) -> Element:
        costs = element["energy"] * self.semiring.rates - element.get("log_weight", 0.0)
        shift = least(costs)
        if shift.max() == np.inf:
            raise NoStateError
        emit("log_weight", -shift)
        logs = shift - costs
        floor = logs.min(axis=(*range(logs.ndim - 2), -1), where=logs > -np.inf, initial=0.0, keepdims=True)
        return {"weight": np.exp(logs), "floor": floor}

    def eliminate(self, step: Step, block: slice, inputs: Inputs, emit: Emit) -> tuple[Element, Product | None]:
        """The links come first among the inputs."""
        inputs = [(axes, dict(element)) for axes, element in inputs]
        if sum(element.pop("floor").item() for _, element in inputs) < _LOWEST_FLOOR:
            raise UnsafeError
        layout = _Layout.of(step, self.semiring.lanes)
        large = {"weight": np.ones((layout.lanes, 1, 1, 1))}
        if step.n_local < len(step.shape):
            (axes, link), *inputs = inputs
            large = {part: layout.as_matrices(table, axes) for part, table in link.items()}
        small = multiplied(inputs, step.n_local, {"weight": np.ones((1,) * (step.n_local + 2))})
        operator = layout.as_operator(small["weight"])
        weights = _matmul(operator, large["weight"])
        scale = weights.max(axis=(1, 2, 3), keepdims=True)
        if not scale.all():
            raise NoStateError
        message = self._carry(layout, small, large, weights, emit)
        emit("log_weight", np.log(scale.reshape(1, -1)))
        weights *= 1 / scale
        message["weight"] = layout.as_table(weights)
        message["floor"] = np.log(weights.min() or weights.min(where=weights > 0, initial=1.0))
        return message, Product(layout, small["weight"], operator, large["weight"]) if self.semiring.keeps else None

    def _carry(self, layout: _Layout, small: Element, large: Element, weights: Floats, emit: Emit) -> Element:
        return {}


class MatrixMoments(MatrixProducts):
    """With a mean and a variance. They pass through the matrices as raw moments, so the variance is a difference.

    It is accepted only if it is not small beside the largest square that was subtracted on the way.
    """

    semiring: Moments

    def __init__(self, semiring: Moments) -> None:
        super().__init__(semiring)
        self.footprint = Footprint(message=56, work=160)
        self._largest_square = np.zeros(semiring.lanes)

    def from_logs(self, element: Element, emit: Emit) -> Element:
        moments = {part: element[part] for part in element.keys() & {"mean", "variance"}}
        if self.semiring.magnetic_spins is None:
            moments["mean"] = moments.get("mean", 0.0) + np.where(element["energy"] < np.inf, element["energy"], 0.0)
        return super().from_logs(element, emit) | moments

    def _carry(self, layout: _Layout, small: Element, large: Element, weights: Floats, emit: Emit) -> Element:
        step = layout.step
        if self.semiring.magnetic_spins is not None:
            spins = [
                ((axis,), {"mean": self.semiring.spin_values(step.scope[axis])}) for axis in range(step.eliminated)
            ]
            small = multiplied(spins, step.n_local, small)
        left0, left1, left2 = map(layout.as_operator, _raw_moments(small))
        right0, right1, right2 = _raw_moments(large)
        first, second = _matmul(left1, right0), _matmul(left2, right0)
        first += _matmul(left0, right1)
        second += _matmul(2 * left1, right1)
        second += _matmul(left0, right2)
        centre = first.sum(axis=(1, 2, 3), keepdims=True) / weights.sum(axis=(1, 2, 3), keepdims=True)
        inverse = np.divide(1.0, np.maximum(weights, _TINY))
        first *= inverse
        second *= inverse
        np.maximum(self._largest_square, second.max(axis=(1, 2, 3)), out=self._largest_square)
        second -= np.square(first, out=inverse)
        if not step.message_shape and not (second.ravel() >= _LEAST_SHARE_OF_SQUARE * self._largest_square).all():
            raise UnsafeError
        emit("mean", centre.reshape(1, -1))
        first -= centre
        return {"mean": layout.as_table(first), "variance": layout.as_table(second)}


def matrices_for(semiring: MaxSum) -> MatrixProducts | None:
    if isinstance(semiring, Moments):
        return MatrixMoments(semiring)
    return MatrixProducts(semiring) if isinstance(semiring, SumProduct) else None


def _raw_moments(element: Element) -> tuple[Floats, Floats, Floats]:
    weight, mean = element["weight"], element.get("mean", 0.0)
    return weight, weight * mean, weight * (mean * mean + element.get("variance", 0.0))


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
