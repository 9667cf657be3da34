"""What a kernel is: a way to work a block of a step's buckets."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from spinbp.algorithms.elimination.algebras.conditionals import Conditional
from spinbp.algorithms.elimination.algebras.elements import Element
from spinbp.algorithms.elimination.plan.cost import Footprint
from spinbp.algorithms.elimination.plan.steps import Buckets, Step
from spinbp.algorithms.elimination.run.inputs import Constants
from spinbp.arrays import Floats, Ints

if TYPE_CHECKING:
    from spinbp.algorithms.elimination.run.backward import BucketMarginals
    from spinbp.algorithms.elimination.run.matrix_products import MatrixConditional


class FactoredConditional:
    """A conditional that is not held as one table, and so works out its buckets' marginals itself."""

    def marginals(self, sent: Floats) -> Iterator[BucketMarginals]:
        """A block at a time, from the marginal of the message that it sent."""
        raise NotImplementedError


class ChainConditional(FactoredConditional):
    """What a chain step leaves. It makes the other backward passes itself too, those that its algebra allows."""

    def backtrack(self, states: Ints) -> None:
        raise NotImplementedError

    def draw(self, states: Ints, generator: np.random.Generator) -> None:
        raise NotImplementedError

    def admit_lowest(self, states: Ints, costs: Floats) -> None:
        raise NotImplementedError


class Visit(NamedTuple):
    """A block of buckets that were eliminated, and what they left for a backward pass."""

    buckets: Buckets
    block: slice
    conditional: Conditional | MatrixConditional | FactoredConditional | None


class Outcome(NamedTuple):
    """Each visit after the first took the message of the one before, and `message` is that of the last."""

    message: Element
    constants: Constants
    visits: list[Visit]


class Kernel(Protocol):
    footprint: Footprint
    by_matrices: bool

    def work(self, step: Step, block: slice, received: list[Element]) -> Outcome | None:
        """`received` holds the messages of `step.from_steps`. None hands the block to the next kernel."""


def as_table(message: Element) -> Element:
    """A message of a matrix kernel as an element of the algebra. Any other is returned as it is."""
    if "weight" not in message and "log" not in message:
        return message
    with np.errstate(divide="ignore"):
        logs = message["log"] if "log" in message else np.log(message["weight"])
    is_allowed = logs > -np.inf
    moments: Element = {part: message[part] for part in ("mean", "variance") if part in message}
    return {"energy": np.where(is_allowed, 0.0, np.inf), "log_weight": np.where(is_allowed, logs, 0.0), **moments}
