"""Sum-product on the core as matrix products of plain weights, wherever that is provably safe.

Every table has the part `floor`: a lower bound on the logarithm of its least weight above 0. While the floors in a
product add up to more than `LOWEST_SAFE_LOG`, nothing underflows, and as no term is negative each entry is right to
rounding. Small inputs are scaled so that their largest weight is 1, and the large one only when its floor asks for it.
A step for which that is not enough goes to the next kernel.
"""

from collections.abc import Sequence
from math import log, prod

import numpy as np

from spinbp.algorithms.elimination.algebras.elements import Element, Inputs, Operations, least, multiplied
from spinbp.algorithms.elimination.algebras.sum_product import Moments, SumProduct
from spinbp.algorithms.elimination.plan import Plan
from spinbp.algorithms.elimination.plan.cost import Footprint
from spinbp.algorithms.elimination.plan.steps import BatchStep, CoreStep, RepeatStep, Shape, Step
from spinbp.algorithms.elimination.run.gathered import GatheredWeights
from spinbp.algorithms.elimination.run.inputs import Constants, ModelInputs, pooled_inputs
from spinbp.algorithms.elimination.run.kernel import Outcome, Visit
from spinbp.algorithms.elimination.run.matrix_products import MatrixConditional, MatrixLayout, Operands, matmul
from spinbp.arrays import Bools, Floats, Ints
from spinbp.log_sums import LOWEST_SAFE_LOG
from spinbp.parallel import stop_if_abandoned

_LEAST_SHARE_OF_SQUARE = 1e-4
"""A variance this small beside the squares that were subtracted to give it still has 12 digits."""
_TINY = 1e-300
_OPERATIONS: Operations = {"weight": np.multiply, "floor": np.add, "mean": np.add, "variance": np.add}


class MatrixKernel:
    by_matrices = True

    def __init__(self, algebra: SumProduct, plan: Plan, model_inputs: ModelInputs, pools: dict[Shape, Element]) -> None:
        self.algebra, self._plan, self._model_inputs, self._pools = algebra, plan, model_inputs, pools
        self.footprint = self.footprint_for(algebra)
        self._weight_pools: dict[Shape, Element] = {}
        self._pool_scales: dict[Shape, Floats] = {}
        self._pool_floors: dict[Shape, Floats] = {}
        """Kept apart, since adding numbers is much cheaper than aligning one more part of each small table."""

    @staticmethod
    def footprint_for(algebra: SumProduct) -> Footprint:
        return Footprint(message=16, work=56, kept=24) if algebra.keeps else Footprint(message=16, work=32)

    def work(self, step: Step, block: slice, received: list[Element]) -> Outcome | None:
        if isinstance(step, BatchStep):
            return None
        if not self._weight_pools:
            self._convert_pools()
        steps, occurrences = (step.steps, step.occurrences()) if isinstance(step, RepeatStep) else ([step], [(0, 0)])
        is_ready = not step.is_final and all("weight" in message for message in received)
        if is_ready and (outcome := self._products(step, steps, occurrences, received)):
            return outcome
        for each in steps:  # the next kernel will read these slots as they were
            for source in each.from_pools:
                self._pool_scales[source.pool][source.slots(slice(0, each.n_buckets))] = 0.0
        return None

    def pool_constants(self) -> list[Element]:
        """What was taken out of the pools' slots that this kernel has used."""
        return [{"log_weight": log_scales} for log_scales in self._pool_scales.values()]

    def _convert_pools(self) -> None:
        for shape, size in self._plan.pools.items():
            if size.core_slots:
                logs = {part: table[..., : size.core_slots, :] for part, table in self._pools[shape].items()}
                self._weight_pools[shape], self._pool_scales[shape] = self._as_weights(logs)
                self._pool_floors[shape] = self._weight_pools[shape].pop("floor").ravel()
        self._gathered = GatheredWeights(self._plan, self._weight_pools, self._pool_floors)

    def _layouts(self, steps: list[CoreStep]) -> list[MatrixLayout]:
        lanes = self.algebra.lanes
        return self._plan.remembered((steps[0], lanes), lambda: [MatrixLayout.of(step, lanes) for step in steps])

    def _products(
        self, step: Step, steps: list[CoreStep], occurrences: list[tuple[int, int]], received: list[Element]
    ) -> Outcome | None:
        """Build the operators of all the buckets at once, and apply them to the large message in turn."""
        spins, constants = steps[0].scope[0, :1], Constants()
        others = []
        for source, sent in zip(step.from_steps[1:], received[1:], strict=True):
            message, _ = _lanes_first(sent)
            floor = _rescale(message, spins, constants)
            others.append((source.axes, self._lanes_last(message, floor, sent["weight"].shape[:-2])))
        layouts = self._layouts(steps)
        smalls = [self._small(each, others, constants) for each in steps]
        operators = [self._operators(layout, small) for layout, small in zip(layouts, smalls, strict=True)]
        drops = [_drops(each, small) for each, small in zip(steps, smalls, strict=True)]
        larges: list[list[Floats]] = [[] for _ in steps]

        message, floor = _lanes_first(received[0]) if received else ({"weight": np.ones(self.algebra.lanes)}, 0.0)
        for turn, (index, bucket) in enumerate(occurrences):
            stop_if_abandoned()
            # The floor does not bound a weight times a moment, so a message with moments always starts at full scale.
            if floor + drops[index][bucket] < LOWEST_SAFE_LOG or (not turn and "mean" in message):
                floor = _rescale(message, spins, constants)
            if (floor := floor + drops[index][bucket]) < LOWEST_SAFE_LOG:
                return None
            large = {part: layouts[index].as_matrices(table) for part, table in message.items()}
            if self.algebra.keeps:
                larges[index].append(large["weight"])
            message, constant = self._apply([each[bucket] for each in operators[index]], large)
            if constant:
                constants.append((spins, constant))

        weights, firsts = [small["weight"] for small in smalls], [each[0] for each in operators]
        operands = map(Operands, layouts, weights, firsts, larges, strict=True)
        visits = (
            [Visit(steps[0], slice(0, 1), MatrixConditional(list(operands), occurrences))] if self.algebra.keeps else []
        )
        return Outcome(self._lanes_last(message, floor, step.message_shape), constants, visits)

    def imprecise_lanes(self, variance: Floats) -> Bools:
        """(lane,) where the run's total `variance` cannot be trusted."""
        return np.zeros(self.algebra.lanes, dtype=bool)

    def _as_weights(self, element: Element) -> tuple[Element, Floats]:
        """An element of the algebra as weights, and the logarithms (bucket, lane) of what it was divided by."""
        costs = element["energy"] * self.algebra.positive_betas - element.get("log_weight", 0.0)
        cheapest = least(costs)
        cheapest[cheapest == np.inf] = 0.0
        logs = cheapest - costs
        floor = logs.min(axis=(*range(logs.ndim - 2), -1), where=logs > -np.inf, initial=0.0, keepdims=True)
        return {"weight": np.exp(logs), "floor": floor}, -cheapest

    def _small(self, step: CoreStep, others: Inputs, constants: Constants) -> Element:
        """The product of all inputs but the large one. Each half spans few axes, so only one product has full size."""
        rank, block, start = step.roles.rest, slice(0, step.n_buckets), self._gathered.product(step)
        inputs = others + ([] if start else pooled_inputs(self._weight_pools, step, block))
        for axes, element in self._model_inputs.of(step, block, constants):
            if "energy" in element:
                element, log_scales = self._as_weights(element)
                constants.append((step.scope[0], {"log_weight": log_scales}))
            inputs.append((axes, element))
        if start:
            return multiplied(_OPERATIONS, inputs, rank, start)
        floors = sum(self._pool_floors[source.pool][source.slot] for source in step.from_pools)
        start = {"weight": np.ones((1,) * (rank + 2)), "floor": np.reshape(floors, (*(1,) * rank, -1, 1))}
        first = multiplied(_OPERATIONS, inputs[: len(inputs) // 2], rank, start)
        second = multiplied(_OPERATIONS, inputs[len(inputs) // 2 :], rank)
        return multiplied(_OPERATIONS, [(tuple(range(rank)), second)], rank, first)

    def _operators(self, layout: MatrixLayout, small: Element) -> list[Floats]:
        return [layout.as_operators(small["weight"])]

    def _apply(self, operators: Sequence[Floats], large: Element) -> tuple[Element, Element]:
        """The message, and a constant."""
        return {"weight": matmul(operators[0], large["weight"])}, {}

    def _lanes_last(self, message: Element, floor: float, shape: Shape) -> Element:
        lanes = self.algebra.lanes
        tables = {part: table.reshape(lanes, -1).T.reshape(*shape, 1, lanes) for part, table in message.items()}
        return tables | {"floor": np.array(floor, ndmin=len(shape) + 2)}


class MomentMatrixKernel(MatrixKernel):
    """With a mean and a variance. They pass through the matrices as raw moments, so the variance is a difference."""

    algebra: Moments
    _largest_square: Floats | float = 0.0

    @staticmethod
    def footprint_for(algebra: SumProduct) -> Footprint:
        return Footprint(message=32, work=128)

    def imprecise_lanes(self, variance: Floats) -> Bools:
        is_precise = (variance >= _LEAST_SHARE_OF_SQUARE * self._largest_square).all(axis=0)
        return np.broadcast_to(~is_precise, self.algebra.lanes)

    def _as_weights(self, element: Element) -> tuple[Element, Floats]:
        moments = {part: element[part] for part in ("mean", "variance") if part in element}
        if self.algebra.is_of_energy:
            moments["mean"] = moments.get("mean", 0.0) + np.where(element["energy"] < np.inf, element["energy"], 0.0)
        weights, log_scales = super()._as_weights(element)
        return weights | moments, log_scales

    def _operators(self, layout: MatrixLayout, small: Element) -> list[Floats]:
        return [layout.as_operators(moment) for moment in _raw_moments(small)]

    def _apply(self, operators: Sequence[Floats], large: Element) -> tuple[Element, Element]:
        (left0, left1, left2), (right0, right1, right2) = operators, _raw_moments(large)
        weights, first, second = matmul(left0, right0), matmul(left1, right0), matmul(left2, right0)
        first += matmul(left0, right1)
        second += matmul(2 * left1, right1)
        second += matmul(left0, right2)
        states = (1, 2, 3)
        centre = first.sum(axis=states, keepdims=True) / np.maximum(weights.sum(axis=states, keepdims=True), _TINY)
        inverse = np.divide(1.0, np.maximum(weights, _TINY))
        first *= inverse
        second *= inverse
        self._largest_square = np.maximum(self._largest_square, second.max(axis=states))
        second -= np.square(first, out=inverse)
        first -= centre
        return {"weight": weights, "mean": first, "variance": second}, {"mean": centre.reshape(1, -1)}


def matrix_kernel_for(algebra: SumProduct) -> type[MatrixKernel]:
    return MomentMatrixKernel if isinstance(algebra, Moments) else MatrixKernel


def _drops(step: CoreStep, small: Element) -> list[float]:
    """How far each bucket lowers the floor.

    Weights also grow, by at most the number of terms. Counting that against the floor keeps their squares finite.
    """
    drops: list[float] = (small["floor"].ravel() - 2 * log(prod(step.shape[: step.n_eliminated]))).tolist()
    return drops * (step.n_buckets // len(drops))


def _lanes_first(message: Element) -> tuple[Element, float]:
    """A message's tables (lane, entry), and its floor."""
    tables = {part: table.reshape(-1, table.shape[-1]).T for part, table in message.items()}
    return tables, tables.pop("floor").item()


def _rescale(message: Element, spins: Ints, constants: Constants) -> float:
    """Make each lane's largest weight 1, unless it has no state, and return the floor."""
    weights = message["weight"].reshape(len(message["weight"]), -1)
    scale = weights.max(axis=1, keepdims=True)
    if not scale.all():
        scale[scale == 0] = 1.0
    constants.append((spins, {"log_weight": np.log(scale.T)}))
    weights = message["weight"] = weights * (1 / scale)  # a checkpoint or the next kernel may still need the old ones
    return log(weights.min() or weights.min(where=weights > 0, initial=1.0))


def _raw_moments(element: Element) -> tuple[Floats, Floats, Floats]:
    weight, mean = element["weight"], element.get("mean", 0.0)
    return weight, weight * mean, weight * (mean * mean + element.get("variance", 0.0))
