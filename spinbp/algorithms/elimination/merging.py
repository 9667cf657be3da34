"""When the lowest states are sought in the smaller model that merging forced spins and bonds leaves."""

from typing import TYPE_CHECKING

from spinbp.algorithms.compiled import Compiled
from spinbp.algorithms.interface import Offer, Optima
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


def expanded(model: Model, merged: Merged, offer: Offer[Optima]) -> Offer[Optima]:
    """An offer for the merged model as one for the `model`."""

    def solve() -> Optima:
        found = offer.solve()
        return found._replace(states=merged.expand(found.states))

    return Offer(solve, lambda: max(offer.memory(), _BYTES_TO_MERGE_A_FACTOR * model.n_factors), offer.seconds)
