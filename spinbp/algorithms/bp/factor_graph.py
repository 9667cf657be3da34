"""A model laid out for message passing.

The states of all spins lie end to end in one array of slots, and all messages from factors to spins in one array of
entries. One-spin factors send a constant, so they are folded into each spin's own energies.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import NamedTuple

import numpy as np

from spinbp.algorithms.bp.factor_rules import FactorRule, rule_of
from spinbp.algorithms.bp.incidence import Incidence
from spinbp.arrays import Bools, Floats, Ints
from spinbp.errors import NoStateError
from spinbp.model import FREE, Model
from spinbp.model.factors import Group, Parity
from spinbp.model.rows import RowBlock

_CHUNK_ENTRIES = 2**15
"""The temporary arrays of this many entries stay in the processor's cache."""


@dataclass(frozen=True, eq=False)
class FactorStack:
    """Factors of one group of the model, over two or more spins."""

    group: Group
    rule: FactorRule
    spins: Ints
    """(arity, factor)"""
    energies: Floats
    """(classes..., factor or 1, 1), less each factor's least, so that a large energy hides no small one."""
    lowest: float
    """The sum of the least energies."""

    @classmethod
    def of(cls, group: Group) -> FactorStack:
        rule = rule_of(group)
        energies = rule.energies(group)
        least = energies.min(axis=tuple(range(energies.ndim - 1)))
        if np.isinf(least).any():
            raise NoStateError
        lowest = float(np.broadcast_to(least, len(group.scopes)).sum())
        spins = np.ascontiguousarray(group.scopes.T, dtype=np.intp)
        return cls(group, rule, spins, (energies - least)[..., None], lowest)

    def __len__(self) -> int:
        return int(self.spins.shape[1])

    @property
    def is_checks(self) -> bool:
        return isinstance(self.group, Parity)

    def chunks(self, n_lanes: int) -> Iterator[slice]:
        """The factors, as many at a time as fit the cache."""
        size = max(prod(self.energies.shape[:-2]), sum(self.group.shape))
        return self.slices(_CHUNK_ENTRIES // (size * n_lanes))

    def slices(self, length: int) -> Iterator[slice]:
        length = max(1, length)
        return (slice(first, first + length) for first in range(0, len(self), length))

    def by_spin(self, part: Floats) -> list[Floats]:
        """Split (states of each spin in turn, ...) into one array for each spin of the scope."""
        return [part[states] for states in self._states]

    @cached_property
    def _states(self) -> list[slice]:
        ends = np.cumsum(self.group.shape).tolist()
        return [slice(end - q, end) for q, end in zip(self.group.shape, ends, strict=True)]

    @cached_property
    def has_forbidden(self) -> bool:
        return bool(self.energies.max() == np.inf)

    @cached_property
    def ranges(self) -> Floats:
        """(factor,) the largest finite energy."""
        energies = self.energies.reshape(-1, self.energies.shape[-2])
        finite = np.where(energies < np.inf, energies, 0) if self.has_forbidden else energies
        return np.broadcast_to(finite.max(axis=0), len(self))


class FactorGraph:
    def __init__(self, n_states: Ints, stacks: list[FactorStack]) -> None:
        self.n_states, self.stacks = n_states, stacks
        self.n_spins, self.n_slots = len(n_states), int(n_states.sum())
        self.first_slots = np.cumsum(n_states) - n_states
        self.is_binary = bool((n_states == 2).all())
        self.stack_of = {stack.group: stack for stack in stacks}
        self.spans: dict[FactorStack, slice] = {}
        self.n_entries = 0
        for stack in stacks:
            self.spans[stack] = slice(self.n_entries, self.n_entries + sum(stack.group.shape) * len(stack))
            self.n_entries = self.spans[stack].stop

    @classmethod
    def of(cls, model: Model) -> FactorGraph:
        groups = [group for group in model.groups if len(group.shape) > 1 and len(group.scopes)]
        return cls(model.n_states, list(map(FactorStack.of, groups)))

    def restricted(self, is_kept: Bools, factors: dict[FactorStack, Ints]) -> FactorGraph:
        """The graph of some spins, and of some factors among them."""
        index = np.cumsum(is_kept) - 1
        stacks = [
            replace(stack, spins=index[stack.spins[:, kept]], energies=of_factors(stack.energies, kept))
            for stack, kept in factors.items()
        ]
        return FactorGraph(self.n_states[is_kept], stacks)

    def part(self, stack: FactorStack, entries: np.ndarray) -> np.ndarray:
        """The stack's view (states of each spin in turn, factor, ...) of an array (entry, ...)."""
        return entries[self.spans[stack]].reshape(-1, len(stack), *entries.shape[1:])

    def slots_of(self, spins: Ints, q: int) -> Ints:
        """(state, spin)"""
        slots: Ints = self.first_slots[spins] + np.arange(q)[:, None]
        return slots

    def per_slot(self, per_spin: np.ndarray) -> np.ndarray:
        return np.repeat(per_spin, 2 if self.is_binary else self.n_states, axis=0)

    def per_spin(self, combine: np.ufunc, per_slot: np.ndarray) -> np.ndarray:
        if self.is_binary:
            return np.asarray(combine(per_slot[::2], per_slot[1::2]))
        return combine.reduceat(per_slot, self.first_slots)

    def excluded_by(self, states: Ints) -> Bools:
        """(slot, ...) what is ruled out by fixing spins in `states` (spin, ...), of which some may be FREE."""
        fixed = self.per_slot(states)
        own = np.arange(self.n_slots) - self.per_slot(self.first_slots)
        return np.asarray((fixed != FREE) & (own != fixed.T).T)

    def best_states(self, scores: Floats) -> Ints:
        """(spin, lane) the state of highest score (slot, lane)."""
        is_best = scores == self.per_slot(self.per_spin(np.maximum, scores))
        slots: Ints = self.per_spin(np.maximum, is_best * np.arange(self.n_slots)[:, None])
        return np.asarray(slots - self.first_slots[:, None])

    @cached_property
    def slots(self) -> Incidence:
        """The slot that each entry of the messages speaks of."""
        slots = np.empty(self.n_entries, dtype=np.intp)
        for stack in self.stacks:
            np.concatenate(
                list(map(self.slots_of, stack.spins, stack.group.shape, strict=True)), out=self.part(stack, slots)
            )
        return Incidence(slots)

    @cached_property
    def edges(self) -> Incidence:
        """The spin that each message goes to."""
        spins = [stack.spins.ravel() for stack in self.stacks]
        return Incidence(spins[0] if len(spins) == 1 else np.concatenate([np.empty(0, dtype=np.intp), *spins]))

    @cached_property
    def has_forbidden(self) -> bool:
        """Whether a message can be minus infinity."""
        return any(stack.has_forbidden for stack in self.stacks)

    @cached_property
    def reach(self) -> float:
        """The most finite energy that the factors around one spin can set between two of its states."""
        around = np.zeros(self.n_spins)
        for stack in self.stacks:
            for spins in stack.spins:
                np.add.at(around, spins, stack.ranges)
        return float(around.max())


class OwnEnergies(NamedTuple):
    """What one-spin factors, evidence and rows give to each state."""

    above_least: Floats
    """(slot, lane), 0 at each spin's best state."""
    lowest: Floats
    """(lane,) the offset, and the least energy of every spin and factor. Infinite if a spin is left with no state."""

    @classmethod
    def of(cls, model: Model, graph: FactorGraph, rows: RowBlock | None) -> OwnEnergies:
        shared, lowest = np.zeros(graph.n_slots), model.offset + sum(stack.lowest for stack in graph.stacks)
        for group in model.groups:
            if len(group.shape) == 1:
                tables = group.tables(slice(None))
                least = np.nan_to_num(tables.min(axis=0), posinf=0)
                np.add.at(shared, graph.slots_of(group.scopes[:, 0], len(tables)).ravel(), (tables - least).ravel())
                lowest += float(least.sum())
        if model.clamps is not None:
            shared[graph.excluded_by(model.clamps)] = np.inf
        energies = np.repeat(shared[:, None], rows.n_rows if rows else 1, axis=1)
        for terms in rows.terms if rows else ():
            energies[graph.slots_of(terms.spins, len(terms.energies))] += terms.energies
        least = graph.per_spin(np.minimum, energies)
        by_row = lowest + least.sum(axis=0)
        energies[:, np.isinf(by_row)] = least[:, np.isinf(by_row)] = 0
        return cls(energies - graph.per_slot(least), by_row)

    def lanes(self, chosen: Ints) -> OwnEnergies:
        return OwnEnergies(self.above_least.take(chosen, axis=1), self.lowest[chosen])


def of_factors(table: Floats, factors: Ints | slice) -> Floats:
    """Some factors of an array (classes..., factor or 1, 1). One that all share is not copied."""
    return table if table.shape[-2] == 1 else table[..., factors, :]


def log_weights(energies: Floats, beta: float) -> Floats:
    """-beta E, where an infinite energy is forbidden even at beta = 0."""
    return -beta * energies if beta else np.where(energies < np.inf, 0.0, -np.inf)
