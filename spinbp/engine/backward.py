"""Backward passes over what an elimination left: marginals, the best state, and samples."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from spinbp.arrays import Floats, Ints
from spinbp.engine.conditionals import Choices, Gaps, Joint, state_type
from spinbp.engine.forward import Elimination, Visit
from spinbp.engine.tables import summed_onto
from spinbp.planning.steps import BLOCK_ENTRIES, Step


def joints(run: Elimination, given: tuple[int, int] | None = None) -> Iterator[tuple[Visit, Joint]]:
    """Each block's marginals, p(x, y) = p(x | y) p(y), where p(y) comes from the bucket that took its message.

    `given` is a spin that the plan made a root, and its state.
    """
    lanes = run.semiring.lanes
    pools = {shape: np.empty((*shape, pool.rows, lanes)) for shape, pool in run.plan.pools.items()}
    links: dict[int, Floats] = {}
    for visit in run.backward():
        number, step, block, conditional = visit
        if step.rows is not None:
            outside = pools[step.message_shape].take(step.rows[block], axis=-2)
        else:
            outside = links.pop(number) if step.message_shape else np.ones((1, lanes))
        assert not isinstance(conditional, Choices | Gaps)
        joint = partial(summed_onto, outside) if conditional is None else conditional.joint(step, outside)
        if given and not step.message_shape and (is_given := step.scope[0, block] == given[0]).any():
            is_state = np.arange(step.shape[0])[:, None, None] == given[1]
            joint = partial(summed_onto, np.where(is_given[:, None], is_state, joint((0,))))
        for port in step.ports:
            pools[port.pool][..., port.rows(block), :] = joint(port.axes)
        for link in step.links:
            links[link.step] = joint(link.axes)
        yield visit, joint


def spin_marginals(visit: Visit, joint: Joint) -> Iterator[tuple[Ints, Floats]]:
    """The spins that a block eliminated, with their probabilities (state, spin, lane)."""
    for axis in range(visit.step.eliminated):
        probabilities = joint((axis,))
        yield visit.step.scope[axis, visit.block], probabilities / probabilities.sum(axis=0)


def best_state(run: Elimination) -> Ints:
    """(spin, 1): back-track the best choices. A choice per spin from its own marginal would mix tied optima."""
    states = empty_states(run, 1)
    for _, step, block, choices in run.backward():
        if isinstance(choices, Choices):
            states[step.scope[0, block]] = choices.states.take(columns(step, block, states))
    return states


def draw_states(run: Elimination, count: int, generator: "np.random.Generator") -> Ints:
    """(spin, sample): draw each spin given those already drawn."""
    states = empty_states(run, count)
    size = max(1, BLOCK_ENTRIES // count)
    for _, step, block, conditional in run.backward():
        if conditional is None:
            continue
        assert not isinstance(conditional, Choices | Gaps)
        for start in range(block.start, block.stop, size):
            part = slice(start, min(start + size, block.stop))
            given = columns(step, block, states, part)
            drawn = conditional.draw(given, generator.random(given.shape))
            each = np.unravel_index(drawn, step.shape[: step.eliminated]) if step.eliminated > 1 else [drawn]
            for spins, drawn in zip(step.scope, each, strict=False):
                states[spins[part]] = drawn
    return states


def empty_states(run: Elimination, count: int) -> Ints:
    return np.zeros((run.model.n_spins, count), dtype=state_type(max(map(len, run.model.alphabets))))


def columns(step: Step, block: slice, states: Ints, part: slice | None = None) -> Ints:
    """(bucket, sample): the column of each bucket that the states (spin, sample) pick in its block."""
    part = part or block
    buckets = np.arange(part.start - block.start, part.stop - block.start)[:, None]
    neighbours = states.take(step.scope[step.eliminated :, part], axis=0)
    stride = np.intp(block.stop - block.start)
    if not len(neighbours):
        return np.broadcast_to(buckets, (len(buckets), states.shape[1]))
    for state, n_states in zip(neighbours[::-1], step.message_shape[::-1], strict=True):
        buckets = buckets + state * stride
        stride *= n_states
    return buckets
