"""The tables that wait in the core, found by the first of their spins."""

from collections import defaultdict
from functools import cached_property

import numpy as np

from spinbp.algorithms.elimination.plan.sources import FromFactors, FromPool
from spinbp.algorithms.elimination.plan.steps import Shape
from spinbp.arrays import Ints
from spinbp.graphs.sorting import distinct_columns

Scope = tuple[int, ...]


class CoreTables:
    def __init__(self, n_spins: int) -> None:
        self._n_spins = n_spins
        self._scopes: dict[Shape, Ints] = {}
        self._firsts: dict[Shape, Ints] = {}
        self._factors: defaultdict[int, list[tuple[Scope, FromFactors | FromPool]]] = defaultdict(list)

    def add_pool(self, shape: Shape, scopes: Ints) -> None:
        """The scopes (axis, slot) of the first slots of a pool, in lexical order."""
        self._scopes[shape] = scopes
        self._firsts[shape] = np.concatenate([[0], np.cumsum(np.bincount(scopes[0], minlength=self._n_spins))])

    def add_factor(self, scope: Scope, source: FromFactors) -> None:
        self._factors[min(scope)].append((scope, source))

    def at(self, spin: int) -> list[tuple[Scope, FromFactors | FromPool]]:
        """Each with its scope in the order of its own axes."""
        tables = list(self._factors.get(spin, ()))
        for shape, firsts in self._firsts.items():
            start, stop = firsts.item(spin), firsts.item(spin + 1)
            for slot, scope in enumerate(self._scopes[shape].T[start:stop].tolist(), start):
                tables.append((tuple(scope), FromPool(shape, (), slot)))
        return tables

    def moved(self, source: FromPool, origin: int, origins: Ints) -> FromPool:
        """The same input for steps on the same kinds of spin, which start at `origins` in place of `origin`."""
        firsts = self._firsts[source.pool]
        return source._replace(slot=source.slot - firsts[origin] + firsts.take(origins))

    @cached_property
    def kinds(self) -> bytes:
        """A byte for each spin, the same for two spins only if their tables lie alike. Rare kinds get none: 0."""
        layouts = [np.zeros((1, self._n_spins), dtype=np.int64)]
        for shape, scopes in self._scopes.items():
            slots = np.arange(scopes.shape[1]) - self._firsts[shape].take(scopes[0])
            layouts.append(np.zeros((slots.max() + 1, self._n_spins), dtype=np.int32))
            layouts[-1][slots, scopes[0]] = 1 + distinct_columns(scopes - scopes[0])[1]
        kinds = distinct_columns(np.concatenate(layouts))[1]
        commonest = np.argsort(-np.bincount(kinds), kind="stable")[:255]
        codes = np.zeros(self._n_spins, dtype=np.uint8)
        codes[commonest] = 1 + np.arange(len(commonest))
        codes = codes.take(kinds)
        codes[list(self._factors)] = 0
        return codes.tobytes()
