"""Backward passes over what an elimination left: marginals, the best state, and samples."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from spinbp.algorithms.elimination.algebras.conditionals import Choices, Probabilities, state_type
from spinbp.algorithms.elimination.algebras.elements import summed_onto
from spinbp.algorithms.elimination.plan import Plan
from spinbp.algorithms.elimination.plan.steps import PREVIOUS, Axes, BatchStep, Buckets, CollectStep, RepeatStep, Shape
from spinbp.algorithms.elimination.run.forward import ForwardPass
from spinbp.algorithms.elimination.run.kernel import ChainConditional, FactoredConditional, Visit
from spinbp.algorithms.elimination.run.matrix_products import MatrixConditional
from spinbp.arrays import Bools, Floats, Ints

_DRAWS_AT_ONCE = 2**16
"""Few enough to stay in cache."""


class BucketMarginals(NamedTuple):
    """The joint probabilities (states..., bucket, lane) of a block of buckets, on the axes of any small input."""

    buckets: Buckets
    block: slice
    onto: Callable[[Axes], Floats]

    def of_spins(self) -> Iterator[tuple[Ints, Floats]]:
        """The spins that the buckets eliminated, with their probabilities (state, spin, lane)."""
        for axis in range(self.buckets.n_eliminated):
            probabilities = self.onto((axis,))
            yield self.buckets.scope[axis, self.block], normalised(probabilities, probabilities.sum(axis=0))


def normalised(weights: Floats, sums: Floats) -> Floats:
    """This clears the rounding of a long backward pass. A lane without a state gives NaN."""
    with np.errstate(invalid="ignore"):
        return weights / sums


def bucket_marginals(run: ForwardPass, *, of_factors: bool = False) -> Iterator[BucketMarginals]:
    """p(x, y) = p(x | y) p(y) for each bucket, last first. p(y) comes from the bucket that took its message.

    Each input of a bucket gets its marginal by the way that it came: in its slot in a pool, or by its step's number.
    The steps that only collect factors are left out, unless the marginals `of_factors` are wanted.
    """
    lanes = run.algebra.lanes
    pools = {shape: np.empty((*shape, size.slots, lanes)) for shape, size in run.plan.pools.items()}
    of_messages: dict[int, Floats] = {}
    is_wanted = _wanted_slots(run.plan, of_factors)
    for number, visits in run.steps_backward():
        step = run.plan.steps[number]
        if isinstance(step, CollectStep) and not of_factors:
            continue
        if isinstance(step, BatchStep) and step.slots is not None:
            of_messages[PREVIOUS] = pools[step.message_shape].take(step.slots[visits[0].block], axis=-2)
        else:
            of_messages[PREVIOUS] = of_messages.pop(number) if step.message_shape else np.ones((1, lanes))
        for visit in reversed(visits):
            for marginals in _marginals_of(visit, of_messages):
                for source in marginals.buckets.from_pools:
                    if is_wanted[source.pool][slots := source.slots(marginals.block)].any():
                        pools[source.pool][..., slots, :] = marginals.onto(source.axes)
                yield marginals
        if isinstance(step, RepeatStep):
            of_messages[step.from_steps[0].step] = of_messages.pop(PREVIOUS)


def _wanted_slots(plan: Plan, of_factors: bool) -> dict[Shape, Bools]:
    """Whether each slot's marginal will be read. Most slots of the core hold only collected factors."""
    is_wanted = {shape: np.ones(size.slots, dtype=bool) for shape, size in plan.pools.items()}
    if plan.n_core_spins and not of_factors:
        for shape, size in plan.pools.items():
            is_wanted[shape][: size.core_slots] = False
        for step in plan.steps:
            if isinstance(step, BatchStep) and step.slots is not None and step.n_eliminated:
                is_wanted[step.message_shape][step.slots] = True
    return is_wanted


def _marginals_of(visit: Visit, of_messages: dict[int, Floats]) -> Iterable[BucketMarginals]:
    """A visit's marginals. It takes that of its own message from `of_messages`, and puts in those of its inputs."""
    buckets, block, conditional = visit
    of_message = of_messages.pop(PREVIOUS)
    if isinstance(conditional, FactoredConditional):
        return conditional.marginals(of_message)
    if isinstance(conditional, MatrixConditional):
        of_large, tables = conditional.marginals(of_message)
        found = [BucketMarginals(step, slice(0, step.n_buckets), partial(summed_onto, table)) for step, table in tables]
        of_messages |= {source.step: of_large for source in buckets.from_steps[:1]}
        of_messages |= {source.step: found[0].onto(source.axes) for source in buckets.from_steps[1:]}
        return found
    joint = (
        np.multiply(conditional.table, of_message, order="C") if isinstance(conditional, Probabilities) else of_message
    )
    of_messages |= {source.step: summed_onto(joint, source.axes) for source in buckets.from_steps}
    if buckets.from_steps:  # one pass over the large table then serves all the small inputs
        last = max((max(source.axes) for source in buckets.sources[len(buckets.from_steps) :]), default=0)
        joint = summed_onto(joint, tuple(range(last + 1)))
    return [BucketMarginals(buckets, block, partial(summed_onto, joint))]


def best_states(run: ForwardPass) -> Ints:
    """(spin, lane): back-track the best choices. A choice for each spin from its own marginal would mix tied optima."""
    states = empty_states(run, run.algebra.lanes)
    for buckets, block, choices in run.visits_backward():
        if isinstance(choices, ChainConditional):
            choices.backtrack(states)
        elif isinstance(choices, Choices):
            given, lanes = contexts(buckets, block, states), choices.states.shape[-1]
            states[buckets.scope[0, block]] = choices.states.take(
                given * lanes + np.arange(lanes) if lanes > 1 else given
            )
    return states


def draw_states(run: ForwardPass, count: int, generator: np.random.Generator) -> Ints:
    """(spin, sample): draw each spin given those already drawn. The run has one lane."""
    states = empty_states(run, count)
    size = max(1, _DRAWS_AT_ONCE // count)
    for buckets, block, conditional in run.visits_backward():
        if isinstance(conditional, MatrixConditional | ChainConditional):
            conditional.draw(states, generator)
        elif isinstance(conditional, Probabilities):
            for start in range(block.start, block.stop, size):
                part = slice(start, min(start + size, block.stop))
                states[buckets.scope[0, part]] = conditional.draw(contexts(buckets, block, states, part), generator)
    return states


def empty_states(run: ForwardPass, count: int) -> Ints:
    return np.zeros((run.model.n_spins, count), dtype=state_type(max(map(len, run.model.alphabets))))


def contexts(buckets: Buckets, block: slice, states: Ints, part: slice | None = None) -> Ints:
    """(bucket, case): for `part` of a block, the context of each bucket that the states (spin, case) pick."""
    part = part or block
    picked = np.arange(part.start - block.start, part.stop - block.start)[:, None]
    neighbours = states.take(buckets.scope[buckets.n_eliminated :, part], axis=0)
    stride = np.intp(block.stop - block.start)
    if not len(neighbours):
        return np.broadcast_to(picked, (len(picked), states.shape[1]))
    for state, n_states in zip(neighbours[::-1], buckets.message_shape[::-1], strict=True):
        picked = picked + state * stride
        stride *= n_states
    return picked
