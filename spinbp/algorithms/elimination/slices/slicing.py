"""A model cut into slices: one plan, and a model for each joint state of the clamped spins."""

from collections.abc import Iterator
from dataclasses import replace
from math import floor, inf, log2, prod
from typing import NamedTuple

import numpy as np

from spinbp.algorithms.compiled import Compiled
from spinbp.algorithms.elimination.plan.contraction import contract
from spinbp.algorithms.elimination.plan.ordering import Ordering
from spinbp.algorithms.elimination.plan.steps import Chain
from spinbp.algorithms.elimination.slices.search import Cutset, CutsetSearch
from spinbp.arrays import ArrayLike, Bools, Ints
from spinbp.graphs.adjacency import Graph
from spinbp.memory import MemoryLimit
from spinbp.model import FREE, Model
from spinbp.model.gates import with_gates

NO_SPINS = np.empty(0, dtype=np.int32)
_BYTES_PER_ENTRY = 96
"""About what a run needs for each entry of its largest bucket."""


class Slicing(NamedTuple):
    """`first` is the slice in which all the `spins` are in their first state. The last of them changes fastest."""

    first: Compiled
    spins: Ints

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.first.model.n_states[self.spins].tolist())

    @property
    def n_slices(self) -> int:
        return prod(self.shape)

    def slice(self, number: int) -> Compiled:
        return self.first.with_clamps(clamps_with(self.first.model, self.spins, np.unravel_index(number, self.shape)))


def sliceable(model: Model) -> Model:
    """The model without a finite offset, and with the helper spins of its gates, since those too may be clamped."""
    gated = with_gates(model)
    clamps = np.full(gated.n_spins, FREE, dtype=np.int32)
    clamps[: model.n_spins] = FREE if model.clamps is None else model.clamps
    return replace(
        gated, clamps=np.where(gated.n_states == 1, 0, clamps), offset=0.0 if model.offset < inf else inf, check=False
    )


def clamps_with(model: Model, spins: Ints, states: ArrayLike) -> Ints:
    assert model.clamps is not None
    clamps = model.clamps.copy()
    clamps[spins] = states
    return clamps


def slicings(
    compiled: Compiled, model: Model, limit: MemoryLimit, hopeless_seconds: float
) -> Iterator[tuple[Cutset, Slicing]]:
    """Ever narrower ways to slice the `sliceable` form, `model`, of a compiled model."""
    reduced, ordering = compiled.reduced(limit).model, compiled.ordering(limit)
    cutsets = [Cutset(0.0, 0.0, NO_SPINS, NO_SPINS)]
    if len(ordering.core):
        room_bits = floor(log2(min(limit.bytes, 2**64) / _BYTES_PER_ENTRY))
        if room_bits not in compiled.cutset_searches:
            compiled.cutset_searches[room_bits] = CutsetSearch(*_core(reduced, ordering), room_bits)
        cutsets = compiled.cutset_searches[room_bits].cutsets(hopeless_seconds)
    free = np.flatnonzero(model.clamps == FREE)
    for cutset in cutsets:
        spins = free[ordering.core[cutset.spins]]
        first = replace(model, clamps=clamps_with(model, spins, 0), check=False)
        yield cutset, Slicing(Compiled.ordered(first, _without(ordering, cutset, reduced.n_spins)), spins)


def _core(model: Model, ordering: Ordering) -> tuple[Graph, Bools]:
    """The graph of the core, numbered in its order, and which spins may be clamped: all but the ends of chains."""
    edges = contract(model.n_states, [group.scopes for group in model.groups], NO_SPINS).core_edges
    place = np.empty(model.n_spins, dtype=np.int32)
    place[ordering.core] = np.arange(len(ordering.core))
    ends = [each.spins[-each.width :] for each in ordering.rounds if isinstance(each, Chain)]
    graph = Graph.of(np.log2(model.n_states[ordering.core], dtype=float), *place[edges])
    return graph, ~np.isin(ordering.core, np.concatenate([NO_SPINS, *ends]))


def _without(ordering: Ordering, cutset: Cutset, n_spins: int) -> Ordering:
    """The same rounds and the cutset's order, for the model that lacks its spins."""
    is_free = np.ones(n_spins, dtype=bool)
    is_free[ordering.core[cutset.spins]] = False
    index = np.where(is_free, np.cumsum(is_free, dtype=np.int32) - 1, FREE)
    rounds: list[Ints | Chain] = []
    for each in ordering.rounds:
        if isinstance(each, Chain):
            rounds.append(each._replace(spins=index[each.spins]))
            continue
        scopes = index[each]
        ranks = (scopes != FREE).sum(axis=0)
        for rank in np.unique(ranks).tolist() or [len(scopes)]:
            buckets = scopes[:, ranks == rank].T
            rounds.append(np.ascontiguousarray(buckets[buckets != FREE].reshape(-1, rank).T))
    core = index[ordering.core[cutset.order]]
    return ordering._replace(rounds=rounds, core=core[core != FREE], bits=cutset.bits)
