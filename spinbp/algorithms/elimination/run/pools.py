"""Many tables multiplied into few: messages into the slots of a pool, and constants into the total."""

from collections import defaultdict
from math import prod

import numpy as np

from spinbp.algorithms.elimination.algebras.elements import Element, Operation, Operations, with_lanes
from spinbp.arrays import Floats, Ints

_CROWD = 16
"""More tables than this for one slot, as at a hub, are multiplied pairwise, which keeps rounding errors small."""
_MANY_LANES = 128
"""From here on, indexing all the lanes of a slot at once is faster than `ufunc.at`, which goes entry by entry."""
_LONG_ROW = 2048
"""Entries in all lanes. From here on, a loop over the slots is faster still, as it works in place."""


class Pool:
    """An element (states..., slot, lane) that starts as the identity."""

    def __init__(self, operations: Operations, n_slots: int) -> None:
        self.parts: Element = {}
        self._operations, self._n_slots = operations, n_slots
        self._subtotals: defaultdict[str, list[tuple[Ints, Floats]]] = defaultdict(list)

    def multiply(self, slots: Ints, element: Element) -> None:
        """Multiply each table into its slot. `settled` completes it."""
        is_crowded = bool((slots[_CROWD:] == slots[:-_CROWD]).any())
        entries: dict[tuple[int, int], Ints] = {}
        for part, table in element.items():
            if not is_crowded:
                self._scatter(part, slots, table, entries)
                continue
            distinct, table = _by_slot(self._operations[part], slots, table)
            if _CROWD * len(distinct) > len(slots):
                self._scatter(part, distinct, table, {})
            else:
                self._subtotals[part].append((distinct, table))

    def settled(self) -> Element:
        """The pool, with the subtotals of whole blocks multiplied pairwise in their turn."""
        while self._subtotals:
            part, pieces = self._subtotals.popitem()
            lanes = max(table.shape[-1] for _, table in pieces)
            tables = np.concatenate([with_lanes(table, lanes) for _, table in pieces], axis=-2)
            slots = np.concatenate([slots for slots, _ in pieces])
            self._scatter(part, *_by_slot(self._operations[part], slots, tables), {})
        return self.parts

    def _scatter(self, part: str, slots: Ints, table: Floats, entries: dict[tuple[int, int], Ints]) -> None:
        """`entries` keeps the flat index of these slots for the next part, by its numbers of states and lanes."""
        operation, (*states, _, lanes) = self._operations[part], table.shape
        if part not in self.parts:
            shape = (*states, self._n_slots, lanes)
            self.parts[part] = np.full(shape, operation.identity, table.dtype)
        lanes = max(lanes, self.parts[part].shape[-1])
        pool = self.parts[part] = with_lanes(self.parts[part], lanes)
        if lanes >= _MANY_LANES and prod(states) * lanes >= _LONG_ROW and isinstance(operation, np.ufunc):
            for place, slot in enumerate(slots.tolist()):
                operation(pool[..., slot, :], table[..., place, :], out=pool[..., slot, :])
            return
        if lanes >= _MANY_LANES or not isinstance(operation, np.ufunc):
            slots, table = _by_slot(operation, slots, table)
            pool[..., slots, :] = operation(pool[..., slots, :], table)
            return
        # ufunc.at is fast on flat arrays only, and adds two lanes at a time as one complex number.
        target, values = pool.ravel(), with_lanes(table, lanes).ravel()
        if lanes % 2 == 0 and operation is np.add:
            target, values, lanes = target.view(complex), values.view(complex), lanes // 2
        if (key := (prod(states), lanes)) not in entries:
            index = (slots[:, None] * np.intp(lanes) + np.arange(lanes)).ravel() if lanes > 1 else slots
            entries[key] = (np.arange(prod(states))[:, None] * (self._n_slots * lanes) + index).ravel()
        operation.at(target, entries[key], values)


class Totals:
    """The product of a run's constants. With `owners` (spin,), each owner's spins have a total of their own."""

    def __init__(self, operations: Operations, owners: Ints | None = None) -> None:
        self._operations, self._owners = operations, owners
        self._by_owner = Pool(operations, 0 if owners is None else int(owners.max()) + 1)
        self._constants: defaultdict[str, list[Floats]] = defaultdict(list)

    def multiply(self, spins: Ints, constant: Element) -> None:
        """Take in the constant (bucket, lane) of the buckets of these spins."""
        if self._owners is not None:
            self._by_owner.multiply(self._owners.take(spins), constant)
            return
        for part, table in constant.items():
            self._constants[part].append(table if len(table) == 1 else _product(self._operations[part], table))

    def __getitem__(self, part: str) -> Floats:
        """(owner, lane), either of which may be 1 for all."""
        operation = self._operations[part]
        if constants := self._constants[part]:
            lanes = max(table.shape[-1] for table in constants)
            with np.errstate(over="ignore", invalid="ignore"):  # a count may outgrow a float
                constants[:] = [_product(operation, np.concatenate([with_lanes(each, lanes) for each in constants]))]
            return constants[0]
        return self._by_owner.settled().get(part, np.full((1, 1), float(operation.identity)))


def _product(operation: Operation, constants: Floats) -> Floats:
    """(1, lane): the pairwise product of constants (bucket, lane)."""
    if not isinstance(operation, np.ufunc):
        return _by_slot(operation, np.zeros(len(constants), dtype=np.int8), constants)[1]
    # NumPy reduces pairwise along a contiguous axis only. Short runs go first, which makes the transpose small.
    n_buckets, lanes = constants.shape
    if lanes > 1 and n_buckets > _CROWD:
        even = n_buckets - n_buckets % _CROWD
        constants = np.concatenate([operation.reduce(constants[:even].reshape(_CROWD, -1, lanes)), constants[even:]])
    if len(constants) <= _CROWD and constants.size >= _LONG_ROW:  # too few to need pairs, and slow to transpose
        return np.asarray(operation.reduce(constants, keepdims=True))
    total: Floats = operation.reduce(np.ascontiguousarray(constants.T), axis=1)
    return total[None]


def _by_slot(operation: Operation, slots: Ints, table: Floats) -> tuple[Ints, Floats]:
    """The distinct slots, each with the pairwise product of its tables."""
    if not (slots[1:] >= slots[:-1]).all():
        order = np.argsort(slots, kind="stable")
        slots, table = slots.take(order), table.take(order, axis=-2)
    starts = np.flatnonzero(np.diff(slots, prepend=-1))
    if isinstance(operation, np.ufunc) and table.shape[-1] < _MANY_LANES:
        return slots.take(starts), operation.reduceat(table, starts, axis=-2)
    counts, distinct = np.diff(starts, append=len(slots)), slots.take(starts)
    while (counts > 1).any():
        # Each table at an even place in its slot's run takes the next one, if there is one.
        halves = (counts + 1) // 2
        places = 2 * (np.arange(halves.sum()) - np.repeat(np.cumsum(halves) - halves, halves))
        firsts, has_next = np.repeat(starts, halves) + places, places + 1 < np.repeat(counts, halves)
        paired = table.take(firsts, axis=-2)
        paired[..., has_next, :] = operation(paired[..., has_next, :], table.take(firsts[has_next] + 1, axis=-2))
        table, counts, starts = paired, halves, np.cumsum(halves) - halves
    return distinct, table
