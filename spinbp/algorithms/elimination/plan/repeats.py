"""Find the steps of the core that recur, as on a strip, so that each is laid out once."""

from collections import defaultdict
from dataclasses import dataclass, replace
from math import prod
from typing import NamedTuple

import numpy as np

from spinbp.algorithms.elimination.plan.core_tables import CoreTables, Scope
from spinbp.algorithms.elimination.plan.steps import PREVIOUS, CoreStep
from spinbp.arrays import Ints

_LARGEST_PATTERN = 2**13
"""In entries. Running a larger step takes so much longer than planning it that reuse gains nothing."""
_LARGEST_REPEAT = 2**17
"""In entries. The operators of a longer repeat would fall out of cache, and take fresh pages of memory."""
_REPEAT_ENTRIES_PER_SPIN = 32
"""A repeat holds all its operators at once. This keeps the memory of a small model small."""


@dataclass(slots=True, eq=False)
class _Pattern:
    """A step that serves wherever the same message meets the same tables. `scope` counts from its first spin."""

    step: CoreStep
    origin: int
    scope: Scope
    entries: int
    successors: dict[bytes, _Pattern]
    """The patterns that take its message, by the kinds of their spins."""


class Repeat(NamedTuple):
    """The parts of a `RepeatStep`, the scope of its message, and the first spin that it leaves."""

    steps: list[CoreStep]
    sequence: list[int]
    message: Scope
    stop: int


class Repeats:
    def __init__(self, spins: Ints, n_states: list[int], tables: CoreTables) -> None:
        self._spins, self._n_states, self._tables = spins, n_states, tables
        self._patterns: defaultdict[tuple[Scope, Scope], dict[bytes, _Pattern]] = defaultdict(dict)
        self._longest = 1

    def remember(self, step: CoreStep, scope: Scope, message: Scope) -> None:
        """Make a pattern of a small step that takes one message and passes it to the very next spin."""
        if prod(step.message_shape) > _LARGEST_PATTERN:
            return
        origin, stop = min(scope), min(scope) + step.n_eliminated
        if len(step.from_steps) != 1 or step.from_factors or max(scope[: step.n_eliminated]) >= stop:
            return
        entries = step.size(by_matrices=True).total
        if entries <= _LARGEST_PATTERN and stop in scope and 0 not in (kinds := self._tables.kinds[origin:stop]):
            successors = self._takers(scope[step.n_eliminated :], stop)
            self._takers(message, origin)[kinds] = _Pattern(step, origin, _shifted(scope, -origin), entries, successors)
            self._longest = max(self._longest, step.n_eliminated)

    def find(self, message: Scope, start: int, end: int) -> Repeat | None:
        """Take a message through as many patterns as fit between these spins."""
        if 2 ** len(message) > _LARGEST_PATTERN or not (matches := self._matches(message, start, end)):
            return None
        index_of = {pattern: index for index, pattern in enumerate(dict.fromkeys(matches))}
        sequence = list(map(index_of.__getitem__, matches))
        indices = np.array(sequence)
        lengths = np.take([pattern.step.n_eliminated for pattern in index_of], indices)
        origins = start + lengths.cumsum() - lengths
        steps = [self._repeated(pattern, origins[indices == index]) for pattern, index in index_of.items()]
        last, origin = matches[-1], int(origins[-1])
        n_eliminated = last.step.n_eliminated
        return Repeat(steps, sequence, _shifted(last.scope[n_eliminated:], origin), origin + n_eliminated)

    def _matches(self, message: Scope, spin: int, end: int) -> list[_Pattern]:
        """Each pattern in turn, the longest that fits first."""
        takers, kinds = self._takers(message, spin), self._tables.kinds
        room = min(_LARGEST_REPEAT, _REPEAT_ENTRIES_PER_SPIN * len(kinds))
        matches = []
        while room > 0:
            key = kinds[spin : min(spin + self._longest, end)]
            while key and key not in takers:
                key = key[:-1]
            if not key:
                break
            matches.append(pattern := takers[key])
            spin, takers, room = spin + len(key), pattern.successors, room - pattern.entries
        return matches

    def _takers(self, message: Scope, origin: int) -> dict[bytes, _Pattern]:
        return self._patterns[_shifted(message, -origin), tuple(self._n_states[spin] for spin in message)]

    def _repeated(self, pattern: _Pattern, origins: Ints) -> CoreStep:
        sources = [self._tables.moved(source, pattern.origin, origins) for source in pattern.step.from_pools]
        scope, large = self._spins.take(np.add.outer(pattern.scope, origins)), pattern.step.from_steps[0]
        return replace(pattern.step, scope=scope, from_pools=sources, from_steps=[large._replace(step=PREVIOUS)])


def _shifted(scope: Scope, shift: int) -> Scope:
    return tuple(spin + shift for spin in scope)
