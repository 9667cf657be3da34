"""The order in which all spins go: the rounds of the contraction, and then the core."""

from typing import NamedTuple

import numpy as np

from spinbp.algorithms.elimination.plan.contraction import contract
from spinbp.algorithms.elimination.plan.steps import Chain
from spinbp.arrays import Ints
from spinbp.graphs.sorting import number_spins
from spinbp.limits import MAX_BITS
from spinbp.model import Model
from spinbp.model.connectivity import least_width

_NO_SPINS = np.empty(0, dtype=np.int32)


class Ordering(NamedTuple):
    rounds: list[Ints | Chain]
    """Each (1 + neighbours, bucket): independent spins in the first row, above their neighbours at that time."""
    core: Ints
    """The other spins, in order. The last `n_final` are those that were to come last."""
    n_final: int
    width: int
    """The most neighbours that a spin of the core has when it goes."""
    bits: float
    """log2 of the entries of the core's largest bucket. Past MAX_BITS both are estimates, and the order is useless."""


def order_spins(
    model: Model, final: Ints = _NO_SPINS, hopeless_bits: float = MAX_BITS, *, rakes_first: bool = False
) -> Ordering:
    """Order a model without evidence, with the spins `final` last.

    The search for a good order stops early if its first tries all have a bucket of more than 2^`hopeless_bits` entries.
    """
    if (width := least_width(model, above=int(MAX_BITS))) is not None:
        return Ordering([], _NO_SPINS, 0, width, (width + 1) * float(np.log2(max(2, int(model.n_states.min())))))
    rounds, edges = contract(model.n_states, [group.scopes for group in model.groups], final, rakes_first=rakes_first)
    spins, indices = number_spins(np.concatenate([edges.ravel(), final]))
    if not len(spins):
        return Ordering(rounds, _NO_SPINS, 0, 0, 0.0)
    from spinbp.algorithms.elimination.order import best_order

    pairs, last = indices[: edges.size].reshape(2, -1).T, indices[edges.size :]
    order = best_order(model.n_states[spins], pairs, last, hopeless_bits)
    core = spins[order.spins].astype(np.int32)
    return Ordering(rounds, core, len(final), int(order.widths.max()), float(order.bits.max()))
