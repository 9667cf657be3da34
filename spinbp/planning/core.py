"""Steps for the loopy core, one bucket at a time in a given order."""

from collections import defaultdict
from math import prod
from typing import NamedTuple

import numpy as np

from spinbp.arrays import Ints
from spinbp.planning.steps import Feed, Link, Port, Step

_LARGEST_OPERATOR = 1024
_MOST_CONTRACTED = 32

Scope = tuple[int, ...]


class Core(NamedTuple):
    """Spins are numbered by their place in the order."""

    spins: Ints
    n_states: list[int]
    tables: list[tuple[Scope, Feed | Port]]
    """Each with its scope in the order of its own axes."""

    def steps(self, first_index: int, *, fused: bool) -> list[Step]:
        """With `fused`, a run of buckets that pass one message along becomes one step: a matrix product."""
        builder = _Builder(self, first_index)
        tables_at: list[list[tuple[Scope, Feed | Port]]] = [[] for _ in self.n_states]
        for table in self.tables:
            tables_at[min(table[0])].append(table)
        runs_at: defaultdict[int, list[_Run]] = defaultdict(list)
        for spin, tables in enumerate(tables_at):
            arriving = runs_at.pop(spin, [])
            arriving.sort(key=lambda run: builder.entries(run.message))
            main = arriving.pop() if arriving else None
            small: list[tuple[Scope, Feed | Port | Link]] = [*tables, *map(builder.close, arriving)]
            local = {spin}.union(*[scope for scope, _ in small])
            if main and fused and builder.can_extend(main, local):
                run = main
            else:
                run = _Run(builder.close(main) if main else None)
            run.extend(spin, small, local)
            if run.message:
                runs_at[min(run.message)].append(run)
            else:
                builder.close(run)
        return builder.steps


class _Run:
    """Spins eliminated together from one large message and small tables, whose spins are `local`."""

    def __init__(self, large: tuple[Scope, Link] | None) -> None:
        self.large = large
        self.spins: list[int] = []
        self.small: list[tuple[Scope, Feed | Port | Link]] = []
        self.local: set[int] = set()
        self.message = set(large[0] if large else ())

    def extend(self, spin: int, small: list[tuple[Scope, Feed | Port | Link]], local: set[int]) -> None:
        self.spins.append(spin)
        self.small += small
        self.local |= local
        self.message |= local
        self.message.remove(spin)


class _Builder:
    def __init__(self, core: Core, first_index: int) -> None:
        self.core = core
        self.first_index = first_index
        self.steps: list[Step] = []

    def entries(self, spins: set[int] | Scope) -> int:
        return prod(map(self.core.n_states.__getitem__, spins))

    def can_extend(self, run: _Run, local: set[int]) -> bool:
        return (
            self.entries(run.local | local) <= _LARGEST_OPERATOR and self.entries(tuple(run.spins)) < _MOST_CONTRACTED
        )

    def close(self, run: _Run) -> tuple[Scope, Link]:
        """Add the run's step, and return its message.

        The axes are: eliminated spins outside the large message, then inside it; kept local spins inside it, then
        outside it; the rest of it. Small tables then broadcast over one long inner loop.
        """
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
            entries = max(prod(shape[:n_local]), prod(shape[n_eliminated:]), self.entries(large))
        spins_column = self.core.spins.take(np.array(scope))[:, None]
        self.steps.append(Step(spins_column, shape, n_eliminated, feeds, ports, links, n_local, entries))
        return scope[n_eliminated:], Link(self.first_index + len(self.steps) - 1, ())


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
