"""When the lowest states, or a cold ln Z, are sought in the smaller model that merging forced bonds leaves."""

from collections.abc import Callable
from math import log
from typing import TYPE_CHECKING

import numpy as np

from spinbp.algorithms.compiled import Compiled
from spinbp.algorithms.elimination.algebras.magnitudes import Magnitudes
from spinbp.algorithms.interface import Columns, Offer, Optima
from spinbp.arrays import Floats
from spinbp.limits import MAX_BITS
from spinbp.memory import MemoryLimit
from spinbp.model import Model
from spinbp.model.connectivity import count_joins

if TYPE_CHECKING:
    from spinbp.model.forced import Merged

_BYTES_TO_MERGE_A_FACTOR = 350
FEW_LOOPS = 4
"""With no more loops than this, merging forced spins costs more than it saves."""
_MANY_JOINS = 2**20
"""A graph that has this many and is also too dense for any order is not worth merging."""
NARROW_BITS = 15
"""With buckets this small, running a plan is quicker than merging and planning again."""
_SPINS_OF_A_BAND = range(2**12, 2**18)
_JOINS_IN_A_BAND = 1.75
"""Per spin, as on a strip of width 4. Such a model is ordered first, as it may be a chain that merging would break."""
_COLD_ENOUGH_TO_MERGE = 100
"""From this beta times the largest term on, the margin is small enough for some bonds to be forced."""
_LOG_OF_PRECISION = 40
"""A share of e^-40 is lost in the rounding of any sum."""
_LEAST_SHARE_OF_TERMS = 0.01
"""An ln Z this small beside beta times the terms that cancelled in it still has 13 digits."""


def merged_if_worthwhile(compiled: Compiled, limit: MemoryLimit, margin: float) -> Merged | None:
    """The model with its forced spins and bonds merged, if that is worth trying and merges any."""
    model, joins = compiled.model, count_joins(compiled.model)
    if not model.n_spins + FEW_LOOPS <= joins <= max(_MANY_JOINS, MAX_BITS * model.n_spins):
        return None
    if compiled.is_ordered and compiled.ordering(limit, NARROW_BITS).bits <= NARROW_BITS:
        return None
    may_be_band = model.n_spins in _SPINS_OF_A_BAND and joins <= _JOINS_IN_A_BAND * model.n_spins
    if may_be_band and not len(compiled.ordering(limit, hopeless_bits=0).core):
        return None
    if not limit.allows(_BYTES_TO_MERGE_A_FACTOR * model.n_factors):
        return None
    from spinbp.model.forced import merge_forced

    merged = merge_forced(model, margin)
    return None if merged.links is None else merged


def merged_in_cold(compiled: Compiled, limit: MemoryLimit, beta: float) -> Merged | None:
    """A model with the same Z, up to a factor. The chance of breaking any merged bond is below 2 N e^(-beta margin)."""
    model = compiled.model
    if count_joins(model) < model.n_spins + FEW_LOOPS:
        return None
    if beta * Magnitudes(model.groups).largest < _COLD_ENOUGH_TO_MERGE:
        return None
    return merged_if_worthwhile(compiled, limit, margin=(log(2 * model.n_spins) + _LOG_OF_PRECISION) / beta)


def expanded(model: Model, merged: Merged, offer: Offer[Optima]) -> Offer[Optima]:
    """An offer for the merged model as one for the `model`."""

    def solve() -> Optima:
        found = offer.solve()
        return found._replace(states=merged.expand(found.states))

    return Offer(solve, lambda: _memory(model, offer.memory()), offer.seconds)


def restored(
    model: Model, merged: Merged, betas: Floats, offer: Offer[Columns], unmerged: Callable[[], Offer[Columns]]
) -> Offer[Columns]:
    """An offer of the merged model's ln Z as one for the `model`. If too much cancels, `unmerged` takes over."""

    def solve() -> Columns:
        found, state = offer.solve(), np.ones(merged.model.n_spins, dtype=np.int8)
        constant = model.energy_of_indices(merged.expand(state)) - merged.model.energy_of_indices(state)
        log_z = found.values["log_z"] - betas * constant
        if (np.abs(log_z) < _LEAST_SHARE_OF_TERMS * betas * Magnitudes(model.groups).total).any():
            return unmerged().solve()
        return found._replace(values={"log_z": log_z})

    return Offer(solve, lambda: _memory(model, offer.memory()), offer.seconds)


def _memory(model: Model, of_merged: float) -> float:
    return max(of_merged, _BYTES_TO_MERGE_A_FACTOR * model.n_factors)
