"""Turn an elimination order into batched steps: send each factor and message to the bucket of its first spin.

A spin's *place* is its bucket's number in the order. Messages keep their axes in that order, so none is transposed.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from math import prod

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spinbp.algorithms.elimination.plan.core_tables import CoreTables
from spinbp.algorithms.elimination.plan.sources import FromFactors, FromPool
from spinbp.algorithms.elimination.plan.steps import Axes, BatchStep, Chain, ChainStep, CollectStep, PoolSize, Shape
from spinbp.arrays import Ints
from spinbp.graphs.sorting import distinct_columns, gather, put, sort_by, sort_columns, split_by_column
from spinbp.model import Model
from spinbp.model.factors import Table

_LARGEST_POOLED_FACTOR = 256
"""In entries. Pools hold all their tables at once, so larger factors of the core are made dense one at a time."""


def wire(
    model: Model, rounds: list[Ints | Chain], core_spins: Ints
) -> tuple[list[BatchStep], dict[Shape, PoolSize], CoreTables]:
    wiring = _Wiring(model, rounds, core_spins)
    for index in range(len(model.groups)):
        wiring.send_factors(index)
    pools = wiring.connect_messages()
    return wiring.steps, pools, wiring.core_tables


class _Wiring:
    def __init__(self, model: Model, rounds: list[Ints | Chain], core_spins: Ints) -> None:
        self.model = model
        self.core_tables = CoreTables(len(core_spins))
        self.steps: list[BatchStep] = []
        self.n_batched = model.n_spins - len(core_spins)
        self.place = np.empty(model.n_spins, dtype=np.int32)
        self.place[core_spins] = np.arange(self.n_batched, model.n_spins)
        self.spin_at = np.empty(model.n_spins, dtype=np.int32)
        self.spin_at[self.n_batched :] = core_spins
        most_neighbours = max(each.width if isinstance(each, Chain) else len(each) - 1 for each in rounds)
        # The places of each bucket's neighbours. The last neighbour is inferred by exclusion, and so is not listed.
        self.neighbours = np.full((max(most_neighbours - 1, 0), self.n_batched), model.n_spins, dtype=np.int32)
        self.separators: list[Ints] = []
        stop = self.n_batched
        for scope in reversed(rounds):
            steps = [self._chained(scope, stop)] if isinstance(scope, Chain) else self._split_by_shape(scope)
            for step, separator in steps:
                start = stop - step.n_buckets
                put(self.place, step.scope[0], np.arange(start, stop, dtype=np.int32))
                self.spin_at[start:stop] = step.scope[0]
                self.neighbours[: len(separator), start:stop] = separator[: len(self.neighbours)]
                self.steps.append(step)
                self.separators.append(separator[:, -1:] if isinstance(scope, Chain) else separator)
                stop = start
        self.steps.reverse()
        self.separators.reverse()
        self.starts = np.cumsum([0, *(step.n_buckets for step in self.steps)])

    def send_factors(self, index: int) -> None:
        """Give each factor of a group to its bucket."""
        group = self.model.groups[index]
        if self.n_batched == self.model.n_spins and _is_one_for_each_spin(group.scopes, self.n_batched):
            for step in self.steps:
                step.from_factors.append(FromFactors(index, (0,), step.scope[0]))
            return
        places = gather(self.place, group.scopes.T)
        if isinstance(group, Table):
            buckets = places.min(axis=0)
        else:
            sort_columns(places)
            buckets = places[0]
        factors: Ints = np.arange(len(buckets), dtype=np.int32)
        if self.n_batched < self.model.n_spins and not (is_batched := buckets < self.n_batched).all():
            self._send_to_core(index, factors[~is_batched], places.compress(~is_batched, axis=1))
            buckets, factors, places = (array.compress(is_batched, axis=-1) for array in (buckets, factors, places))
        for axes, members in self._split_by_axes(buckets, places):
            ordered, order = sort_by(buckets[members], factors[members], self.n_batched)
            cuts = ordered.searchsorted(self.starts.astype(ordered.dtype))
            for number in np.flatnonzero(np.diff(cuts)).tolist():
                step, part = self.steps[number], slice(cuts[number], cuts[number + 1])
                local = ordered[part] - int(self.starts[number])
                is_one_each = len(local) == step.n_buckets and bool((local[1:] != local[:-1]).all())
                step.from_factors.append(FromFactors(index, axes, order[part], None if is_one_each else local))

    def connect_messages(self) -> dict[Shape, PoolSize]:
        """Give each batched message a slot in the pool of its shape, and each bucket the slots to read."""
        senders: defaultdict[Shape, list[int]] = defaultdict(list)
        for number, step in enumerate(self.steps):
            if step.message_shape:
                senders[step.message_shape].append(number)
        numbers = np.arange(len(self.starts) - 1, dtype=np.min_scalar_type(len(self.starts)))
        step_of = np.repeat(numbers, np.diff(self.starts))
        pools = {}
        for shape, sending in senders.items():
            places = np.concatenate([self.separators[number] for number in sending], axis=1)
            pools[shape], slots = self._allot_slots(shape, places, step_of)
            cuts = np.cumsum([0, *(self.separators[number].shape[1] for number in sending)]).tolist()
            for number, (start, stop) in zip(sending, pairwise(cuts), strict=True):
                self.steps[number].slots = slots[start:stop]
        return pools

    def _allot_slots(self, shape: Shape, places: Ints, step_of: Ints) -> tuple[PoolSize, Ints]:
        slots = np.empty(places.shape[1], dtype=np.int32)
        core_slots, batched = 0, slice(None)
        if (is_core := places[0] >= self.n_batched).any():
            scopes, slots[is_core] = distinct_columns(places.compress(is_core, axis=1) - self.n_batched)
            self.core_tables.add_pool(shape, scopes)
            core_slots, batched = scopes.shape[1], ~is_core
            places = places.compress(~is_core, axis=1)
        n_slots = core_slots
        batched_slots = np.empty(places.shape[1], dtype=np.int32)
        for axes, members in self._split_by_axes(places[0], places):
            buckets = places[0, members]
            numbers = gather(step_of, buckets)
            shifts = np.zeros(len(self.starts), dtype=np.int32)
            for number in np.flatnonzero(np.bincount(numbers)).tolist():
                self.steps[number].from_pools.append(FromPool(shape, axes, n_slots))
                shifts[number] = n_slots - self.starts[number]
                n_slots += self.steps[number].n_buckets
            batched_slots[members] = buckets + gather(shifts, numbers)
        slots[batched] = batched_slots
        return PoolSize(n_slots, core_slots), slots

    def _send_to_core(self, index: int, factors: Ints, places: Ints) -> None:
        """Collect small factors into pools, many at once. A large one waits for its bucket."""
        group = self.model.groups[index]
        if prod(group.shape) > _LARGEST_POOLED_FACTOR:
            for row, scope in enumerate((places.T - self.n_batched).tolist()):
                self.core_tables.add_factor(tuple(scope), FromFactors(index, (), factors[row : row + 1]))
            return
        ranks = (places[:, None] > places).sum(axis=1)
        for axes, members in split_by_column(ranks):
            order = np.argsort(axes)
            scope = group.scopes[factors[members]].T
            shape = tuple(group.shape[axis] for axis in order)
            self.steps.append(CollectStep(scope[order], shape, 0, [FromFactors(index, axes, factors[members])], [], []))
            self.separators.append(places[:, members][order])

    def _chained(self, chain: Chain, stop: int) -> tuple[BatchStep, Ints]:
        """A chain's step, whose buckets take the places up to `stop`, with the places of their neighbours."""
        spins, width = chain
        n_links = len(spins) - width
        places = np.concatenate([np.arange(stop - n_links, stop, dtype=np.int32), self.place[spins[n_links:]]])
        shape = (int(self.model.n_states[spins[0]]),) * (width + 1)
        step = ChainStep(sliding_window_view(spins, n_links), shape, 1, [], [], [])
        return step, sliding_window_view(places[1:], n_links)

    def _split_by_shape(self, scope: Ints) -> Iterator[tuple[BatchStep, Ints]]:
        """The steps of one round, each with the places of its neighbours, which belong to later rounds."""
        if not scope.size:
            return
        separator = gather(self.place, scope[1:])
        spins = scope[0]
        sort_columns(separator)
        # Sorted by their first neighbours, messages reach their pools in order of address, whatever the labels.
        if len(separator) == 1:
            separator[0], spins = sort_by(separator[0], spins)
        elif len(separator):
            order = sort_by(separator[0], np.arange(len(spins), dtype=np.int32))[1]
            separator, spins = separator.take(order, axis=1), spins.take(order)
        scope = np.concatenate([spins[None], gather(self.spin_at, separator)])
        sizes = {len(alphabet) for alphabet in self.model.alphabets}
        shapes = (
            split_by_column(self.model.n_states[scope]) if len(sizes) > 1 else [((*sizes,) * len(scope), slice(None))]
        )
        for shape, members in shapes:
            yield BatchStep(scope[:, members], shape, 1, [], [], []), separator[:, members]

    def _split_by_axes(self, buckets: Ints, places: Ints) -> Iterator[tuple[Axes, Ints | slice]]:
        """Sort tables by the axes of their buckets that they span."""
        if not len(buckets):
            return iter(())
        axes = (places != buckets).astype(np.int8)
        if len(places) > 1:
            for neighbours in self.neighbours:
                axes += gather(neighbours, buckets) < places
        return split_by_column(axes)


def _is_one_for_each_spin(scopes: Ints, n_spins: int) -> bool:
    """Whether factor i is on spin i alone, as fields mostly are. Such factors need no sorting."""
    return scopes.shape == (n_spins, 1) and bool((scopes[1:] > scopes[:-1]).all())
