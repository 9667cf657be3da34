"""The product of a small bucket's pooled weights by one gather, where a NumPy call for each table would cost more."""

from functools import lru_cache, partial
from math import prod

import numpy as np

from spinbp.algorithms.elimination.algebras.elements import Element, aligned
from spinbp.algorithms.elimination.plan import Plan
from spinbp.algorithms.elimination.plan.steps import Axes, CoreStep, Shape
from spinbp.arrays import Floats, Ints

_MOST_ENTRIES = 512
"""The gather repeats every table to the product's full size, which past this costs more than the calls."""


class GatheredWeights:
    """The pools' weights end to end, and their floors, if they have one lane and no other part."""

    def __init__(self, plan: Plan, pools: dict[Shape, Element], floors: dict[Shape, Floats]) -> None:
        self._plan, self._weights, self._floors = plan, np.empty(0), np.empty(0)
        self._starts: dict[Shape, tuple[int, int]] = {}
        is_plain = all(pool.keys() == {"weight"} and pool["weight"].shape[-1] == 1 for pool in pools.values())
        for shape, pool in pools.items() if is_plain else ():
            self._starts[shape] = len(self._weights), len(self._floors)
            self._weights = np.append(self._weights, np.moveaxis(pool["weight"], -2, 0))
            self._floors = np.append(self._floors, floors[shape])

    def product(self, step: CoreStep) -> Element | None:
        """On the axes of the step's small inputs, or None if this way does not suit."""
        shape = step.shape[: step.roles.rest]
        if not (self._starts and step.from_pools and step.n_buckets == 1 and prod(shape) <= _MOST_ENTRIES):
            return None
        entries, slots = self._plan.remembered(("gather", step), partial(self._indices, step, shape))
        weights: Floats = self._weights.take(entries, mode="wrap").prod(axis=0)
        return {"weight": weights, "floor": self._floors.take(slots).sum(keepdims=True)}

    def _indices(self, step: CoreStep, shape: Shape) -> tuple[Ints, Ints]:
        """Of the weights (input, states..., 1, 1), and of the floors (input, 1...)."""
        starts, slots = [], []
        for source in step.from_pools:
            first_weight, first_slot = self._starts[source.pool]
            starts.append(first_weight + source.slot * prod(source.pool))
            slots.append(first_slot + source.slot)
        entries = np.array([_entries(source.axes, shape) for source in step.from_pools])
        entries += np.array(starts).reshape(-1, 1)
        narrow = entries.astype(np.min_scalar_type(-len(self._weights)))
        return narrow.reshape(-1, *shape, 1, 1), np.array(slots).reshape(-1, *(1,) * (len(shape) + 1))


@lru_cache(maxsize=512)
def _entries(axes: Axes, shape: Shape) -> Ints:
    """For each entry of a table of this shape, that of a table on some of its `axes`."""
    own_shape = [shape[axis] for axis in axes]
    own = np.arange(prod(own_shape), dtype=float).reshape(*own_shape, 1, 1)
    spread = np.broadcast_to(aligned(own, axes, len(shape)), (*shape, 1, 1))
    return spread.astype(np.intp).ravel()
