"""Steps for the loopy core, a bucket at a time in a given order. Its spins are numbered by their place in it."""

from collections import defaultdict
from collections.abc import Iterator
from math import prod
from typing import NamedTuple

import numpy as np

from spinbp.arrays import Ints
from spinbp.planning.core_tables import CoreTables, Scope
from spinbp.planning.steps import Chain, Feed, Link, Port, Step

_LARGEST_OPERATOR = 1024
_MOST_CONTRACTED = 32
_LARGEST_REPEATED = 2**13
_LARGEST_CHAIN = 2**18
_CHAIN_PER_SPIN = 32
"""So that a small model needs little memory."""

_Message = tuple[Scope, Link]
_Input = tuple[Scope, Feed | Port | Link]


class Core(NamedTuple):
    spins: Ints
    n_states: list[int]
    tables: CoreTables

    def steps(self, first_index: int, *, fused: bool) -> list[Step]:
        """A step for each spin or, `fused`, for each run of buckets that pass one message along: a matrix product.

        Runs that repeat earlier ones, as on a strip, then share a step as a chain.
        """
        return _Builder(self, first_index, fused).build()


class _Run:
    """Spins eliminated together from one large message and small tables, whose spins are `local`."""

    def __init__(self, large: _Message | None) -> None:
        self.large = large
        self.spins: list[int] = []
        self.small: list[_Input] = []
        self.local: set[int] = set()
        self.message = set(large[0] if large else ())

    def extend(self, spin: int, small: list[_Input], local: set[int]) -> None:
        self.spins.append(spin)
        self.small += small
        self.local |= local
        self.message |= local
        self.message.remove(spin)


class _Pattern(NamedTuple):
    """A step that serves wherever the same message meets the same tables. `scope` counts from its first spin."""

    step: Step
    origin: int
    scope: Scope
    successors: dict[bytes, "_Pattern"]
    """The patterns that take its message, by the kinds of their spins."""


class _Builder:
    def __init__(self, core: Core, first_index: int, fused: bool) -> None:
        self.core, self.first_index, self.fused = core, first_index, fused
        self.steps: list[Step] = []
        self.runs_at: defaultdict[int, list[_Run]] = defaultdict(list)
        self.is_awaited = bytearray(len(core.spins)) + b"\1"
        self.patterns: defaultdict[tuple[Scope, Scope], dict[bytes, _Pattern]] = defaultdict(dict)

    def build(self) -> list[Step]:
        spin = 0
        while spin < len(self.core.spins):
            arriving = sorted(self.runs_at.pop(spin, []), key=lambda run: self._entries(run.message))
            run = arriving.pop() if arriving else _Run(None)
            small: list[_Input] = [*self.core.tables.at(spin), *map(self._close, arriving)]
            local = {spin}.union(*[scope for scope, _ in small])
            if run.spins and not (self._can_extend(run, local) and (run.large or not arriving)):
                run = _Run(self._close(run))
                if self.fused and not arriving and (further := self._chain(run, spin)) > spin:
                    spin = further
                    continue
            run.extend(spin, small, local)
            self._pass_on(run)
            spin += 1
        return self.steps

    def _pass_on(self, run: _Run) -> None:
        if run.message:
            self.runs_at[first := min(run.message)].append(run)
            self.is_awaited[first] = 1
        else:
            self._close(run)

    def _entries(self, spins: set[int] | Scope) -> int:
        return prod(map(self.core.n_states.__getitem__, spins))

    def _can_extend(self, run: _Run, local: set[int]) -> bool:
        return (
            self.fused
            and local != {len(self.core.spins) - 1}  # the last spin keeps a bucket of its own, to be conditioned on
            and self._entries(run.local | local) <= _LARGEST_OPERATOR
            and self._entries(tuple(run.spins)) < _MOST_CONTRACTED
        )

    def _close(self, run: _Run) -> _Message:
        """Add the run's step, and return its message.

        The axes are: eliminated spins outside the large message, then inside it; kept local spins inside it, then
        outside it; the rest of it. Small tables then broadcast over one long inner loop.
        """
        if run.large and not run.spins:
            return run.large
        large = run.large[0] if run.large else ()
        eliminated = sorted(run.spins, key=lambda spin: large.index(spin) if spin in large else -1)
        kept = sorted(run.local.difference(run.spins), key=lambda spin: (spin not in large, -spin))
        scope = (*eliminated, *kept, *_longest_stretch_last(large, run.local))
        axis_of = {spin: axis for axis, spin in enumerate(scope)}.__getitem__
        feeds, ports, links = [], [], []
        for spins, table in [run.large, *run.small] if run.large else run.small:
            axes = tuple(map(axis_of, spins))
            if isinstance(table, Port):
                ports.append(Port(table.pool, axes, table.row))
            elif isinstance(table, Link):
                links.append(Link(table.step, axes))
            else:
                feeds.append(table._replace(axes=axes))
        shape = tuple(map(self.core.n_states.__getitem__, scope))
        n_eliminated, n_local = len(eliminated), len(run.local)
        entries = prod(shape)
        if n_eliminated > 1:
            entries = max(prod(shape[:n_local]), prod(shape[n_eliminated:]), self._entries(large))
        step = Step(self.core.spins.take(scope)[:, None], shape, n_eliminated, feeds, ports, links, n_local, entries)
        if self.fused:
            self._remember(step, scope, large)
        return scope[n_eliminated:], self._add(step)

    def _add(self, step: Step) -> Link:
        self.steps.append(step)
        return Link(self.first_index + len(self.steps) - 1, ())

    def _remember(self, step: Step, scope: Scope, large: Scope) -> None:
        """Make a pattern of a small step that takes one message and passes it to the very next spin."""
        origin, stop = min(scope), min(scope) + step.eliminated
        is_plain = len(step.links) == 1 and not step.feeds and step.entries <= _LARGEST_REPEATED
        if is_plain and max(scope[: step.eliminated]) < stop and stop in scope:
            successors = self._takers(scope[step.eliminated :], stop)
            pattern = _Pattern(step, origin, tuple(spin - origin for spin in scope), successors)
            if 0 not in (kinds := self.core.tables.kinds[origin:stop]):
                self._takers(large, origin)[kinds] = pattern

    def _takers(self, message: Scope, origin: int) -> dict[bytes, _Pattern]:
        return self.patterns[tuple(spin - origin for spin in message), tuple(self.core.n_states[s] for s in message)]

    def _matches(self, message: Scope, spin: int) -> Iterator[tuple[_Pattern, int]]:
        """The patterns that follow one another from a spin on, with where each starts, until another message joins."""
        takers, kinds = self._takers(message, spin), self.core.tables.kinds
        end, room = self.is_awaited.find(1, spin + 1), min(_LARGEST_CHAIN, _CHAIN_PER_SPIN * len(kinds))
        while room > 0:
            for stop in range(min(spin + _MOST_CONTRACTED.bit_length() - 1, end), spin, -1):
                if pattern := takers.get(kinds[spin:stop]):
                    break
            else:
                return
            yield pattern, spin
            spin, takers, room = stop, pattern.successors, room - pattern.step.entries

    def _chain(self, run: _Run, spin: int) -> int:
        """Take the run's message through as many patterns as fit, in one step. Returns the first spin left."""
        assert run.large
        origins: defaultdict[int, list[int]] = defaultdict(list)
        patterns, sequence = {}, []
        for pattern, origin in self._matches(run.large[0], spin):
            patterns[pattern.origin] = pattern
            origins[pattern.origin].append(origin)
            sequence.append(pattern.origin)
        if not sequence:
            return spin
        steps = {key: self._repeated(patterns[key], np.array(starts)) for key, starts in origins.items()}
        entries, last = sum(step.entries * step.n_buckets for step in steps.values()), pattern.step
        step = Step(
            last.scope[:1], last.message_shape, 0, [], [], [run.large[1]], 0, entries, None, Chain(steps, sequence)
        )
        self._pass_on(_Run((tuple(origin + offset for offset in pattern.scope[last.eliminated :]), self._add(step))))
        return origin + last.eliminated

    def _repeated(self, pattern: _Pattern, origins: Ints) -> Step:
        ports = [self.core.tables.moved(port, pattern.origin, origins) for port in pattern.step.ports]
        return pattern.step._replace(scope=self.core.spins.take(np.add.outer(pattern.scope, origins)), ports=ports)


def _longest_stretch_last(scope: Scope, local: set[int]) -> list[int]:
    """The other spins of a scope, ending in those that lie together longest in memory."""
    stretches: list[list[int]] = [[]]
    for spin in scope:
        if spin in local:
            stretches.append([])
        else:
            stretches[-1].append(spin)
    if len(stretches[-1]) < 6:
        stretches.sort(key=len)
    return [spin for stretch in stretches for spin in stretch]
