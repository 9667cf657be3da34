"""A model with its reduction and its plan, each made once and on first use."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from math import inf
from typing import TYPE_CHECKING, Unpack

import numpy as np

from spinbp.algorithms.elimination.plan import Plan
from spinbp.algorithms.elimination.plan.ordering import Ordering, order_spins
from spinbp.algorithms.interface import TooWideError
from spinbp.algorithms.settings import Resources, Settings
from spinbp.arrays import ArrayLike, Ints
from spinbp.limits import MAX_BITS
from spinbp.memory import MemoryLimit, describe_bytes
from spinbp.model import Model, check_model
from spinbp.model.reduction import Reduced, reduced_model, table_bytes
from spinbp.parallel import capped

if TYPE_CHECKING:
    from spinbp.algorithms.elimination.slices.search import CutsetSearch

_BYTES_PER_ENTRY = 16
"""The least that a run needs for each entry of its largest bucket."""


class _GraphWork:
    """What depends on the graph alone, and so serves every set of values."""

    def __init__(self) -> None:
        self.ordering: Ordering | None = None
        self.hopeless_bits = 0.0
        """Where the search for `ordering` would have given up."""
        self.plans: dict[tuple[tuple[int, ...], ...], Plan] = {}
        """By the shapes of the groups, since new fields may add a group."""
        self.raking_plans: dict[tuple[tuple[int, ...], ...], Plan] = {}
        self.cutset_searches: dict[int, CutsetSearch] = {}


class Compiled:
    """A model that is reduced and planned. Every question takes it in place of the `model`."""

    def __init__(self, model: Model, graph_work: _GraphWork | None = None) -> None:
        self.model = model
        self._graph_work = graph_work or _GraphWork()
        self._reduced: Reduced | None = None

    @classmethod
    def of(cls, model: Model | Compiled) -> Compiled:
        if isinstance(model, Compiled):
            return model
        check_model(model)
        return cls(model)

    @classmethod
    def ordered(cls, model: Model, ordering: Ordering) -> Compiled:
        """With this order of the reduced model's spins, in place of a search for one."""
        work = _GraphWork()
        work.ordering, work.hopeless_bits = ordering, inf
        return cls(model, work)

    def with_clamps(self, clamps: Ints) -> Compiled:
        """The same plan, with the same spins clamped to other states."""
        return Compiled(replace(self.model, clamps=clamps, check=False), self._graph_work)

    def with_values(self, *, couplings: ArrayLike | None = None, fields: ArrayLike | None = None) -> Compiled:
        """The same graph and plan with other numbers, in the signs of the model's Hamiltonian.

        `couplings` is (m,), in the order in which the couplings were given. `fields` is (n,), or (n, q) for Potts.
        """
        from spinbp.model.values import with_values

        return self.with_model(with_values(self.model, couplings, fields))

    def with_model(self, model: Model) -> Compiled:
        """The same plan for a model that differs from this one only in its values."""
        return Compiled(model, self._graph_work)

    @property
    def is_ordered(self) -> bool:
        return self._graph_work.ordering is not None

    @property
    def cutset_searches(self) -> dict[int, CutsetSearch]:
        """The searches for slices of the present order, by the size of the bucket that they had room for."""
        return self._graph_work.cutset_searches

    def reduced(self, limit: MemoryLimit) -> Reduced:
        if self._reduced is None:
            width, needed = table_bytes(self.model)
            if not limit.allows(needed):
                raise TooWideError(width, needed, limit)
            self._reduced = reduced_model(self.model)
        return self._reduced

    def ordering(self, limit: MemoryLimit, hopeless_bits: float = MAX_BITS) -> Ordering:
        """The order of the reduced model's spins. The memory limit has no say in it."""
        work = self._graph_work
        if work.ordering is None or min(work.ordering.bits, hopeless_bits) > work.hopeless_bits:
            work.ordering = order_spins(self.reduced(limit).model, hopeless_bits=hopeless_bits)
            work.hopeless_bits, work.plans, work.cutset_searches = hopeless_bits, {}, {}
        return work.ordering

    def plan(self, limit: MemoryLimit, hopeless_bits: float = MAX_BITS) -> Plan:
        model, ordering = self.reduced(limit).model, self.ordering(limit, hopeless_bits)
        key = tuple(group.scopes.shape for group in model.groups)
        if key not in self._graph_work.plans:
            self._graph_work.plans[key] = fitting_plan(model, ordering, limit)
        return self._graph_work.plans[key]

    def raking_plan(self, limit: MemoryLimit) -> Plan:
        """For a forest: a round for each level, and so more steps than `plan`, but none with a larger table."""
        model, plans = self.reduced(limit).model, self._graph_work.raking_plans
        if (key := tuple(group.scopes.shape for group in model.groups)) not in plans:
            plans[key] = fitting_plan(model, order_spins(model, rakes_first=True), limit)
        return plans[key]

    def __repr__(self) -> str:
        return f"Compiled({self.model!r})"

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        from spinbp.algorithms.elimination.algorithm import Elimination
        from spinbp.algorithms.elimination.plan.printout import step_lines

        yield f"{self.model.n_spins:,} spins, {self.model.n_factors:,} factors, {self.model.hamiltonian}"
        algorithm = Elimination(self, Settings.of({}))
        try:
            engine, memory = algorithm.engine(), algorithm.columns(np.ones(1), ["log_z"]).memory()
        except TooWideError as error:
            yield f"width {error.width}, {describe_bytes(error.needed)} of memory for ln Z, which is over the limit"
            return
        entries = engine.plan.workload().entries
        yield f"width {engine.width}, {entries:,} table entries, {describe_bytes(memory)} of memory for ln Z"
        yield from step_lines(engine.plan, self.model.labels[self.reduced(engine.limit).free_spins()])


def fitting_plan(model: Model, ordering: Ordering, limit: MemoryLimit) -> Plan:
    """Laying out steps whose tables could never be held would only delay the refusal."""
    needed = _BYTES_PER_ENTRY * 2**ordering.bits if ordering.bits < 1000 else np.inf
    if ordering.bits > MAX_BITS or not limit.allows(needed / 2):
        raise TooWideError(ordering.width, needed, limit)
    return Plan(model, ordering)


def compile(model: Model | Compiled, **resources: Unpack[Resources]) -> Compiled:
    """Reduce and plan a model once, for many questions or many sets of values.

    A model too wide for elimination compiles too, since other algorithms may answer it.
    """
    compiled, settings = Compiled.of(model), Settings.of(resources, takes_bp=False)
    with capped(settings.workers), suppress(TooWideError):
        compiled.plan(settings.limit)
    return compiled
