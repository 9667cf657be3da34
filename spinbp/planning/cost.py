"""The peak memory of a question on a plan, known before any table is allocated."""

from collections.abc import Iterator
from math import inf, prod
from typing import NamedTuple

from spinbp.model import Model
from spinbp.planning.graph import is_forest
from spinbp.planning.plan import Plan
from spinbp.planning.steps import Step

_BYTES_PER_PLANNED_SPIN = 96
_BYTES_PER_STEP = 2500
_BYTES_AT_LEAST = 2**18


class Footprint(NamedTuple):
    """What a semiring holds, in bytes per table entry and lane."""

    message: int
    work: int
    kept: float = 0
    """For the backward pass."""


class Cost(NamedTuple):
    bytes: float
    segment: float
    """The most that is kept for the backward pass at a time. Earlier segments are recomputed from checkpoints."""


def costs(plan: Plan, steps: list[Step], footprint: Footprint, lanes: int) -> Iterator[Cost]:
    """The cost with every table kept, and then with ever shorter segments."""
    pooled = sum(pool.rows * (prod(shape) + 1) for shape, pool in plan.pools.items())
    fixed = _BYTES_AT_LEAST + _BYTES_PER_STEP * len(steps) + pooled * lanes * footprint.message
    fixed += _BYTES_PER_PLANNED_SPIN * sum(step.n_buckets for step in steps)
    linked, busiest, kept = [], 0, []
    live = 0
    for step in steps:
        linked.append(live * lanes * footprint.message)
        in_hand = step.block_size(lanes) * step.threads(lanes)
        busiest = max(busiest, linked[-1] + step.entries * in_hand * lanes * footprint.work)
        kept.append(kept_bytes(step, step.n_buckets, footprint, lanes))
        live -= sum(steps[link.step].message_entries for link in step.links)
        live += step.message_entries if step.rows is None and step.message_shape else 0
    segment = sum(kept)
    yield Cost(fixed + busiest + segment, inf)
    largest = max((kept_bytes(step, step.block_size(lanes), footprint, lanes) for step in steps), default=0)
    while segment > largest:
        segment = max(segment / 2, largest)
        checkpoints, held = 0, 0.0
        for size, checkpoint in zip(kept, linked, strict=True):
            if held + size > segment:
                checkpoints, held = checkpoints + checkpoint, 0
            held += size
        yield Cost(fixed + busiest + segment + checkpoints, segment)


def kept_bytes(step: Step, buckets: int, footprint: Footprint, lanes: int) -> float:
    return step.entries * buckets * lanes * footprint.kept


def width(model: Model, plan: Plan) -> int:
    """The most neighbours that a spin has when it is eliminated, not counting what compression adds on a forest."""
    shapes = (
        [group.shape for group in model.groups if len(group.scopes)]
        if is_forest(model)
        else [step.shape for step in plan.steps()]
    )
    return max(map(len, shapes), default=1) - 1
