"""A state with a proved lower bound on the ground energy, and the one rule for calling it exact."""

from dataclasses import dataclass
from math import floor

from spinbp.algorithms.interface import Optima
from spinbp.arrays import Ints
from spinbp.model.quadratic import Quadratic

TOLERANCE = 1e-9
"""Of the terms' usual size: how much lower a state may be than an exact one, unless all terms are integers."""
_NOISE = 2.0**-36
"""Of their whole size: what rounding may add to that. It shows only beside a term that dwarfs the others."""


@dataclass(frozen=True, eq=False)
class BoundedState:
    """`state` holds state indices (spin,), `energy` is the model's own H of it, and none is more than `gap` lower."""

    state: Ints
    energy: float
    gap: float
    exact: bool

    @classmethod
    def of(cls, form: Quadratic, signs: Ints, gap: float) -> BoundedState:
        """The record of `signs` (node,), given a proof that no energy of `form.bonds` is lower by more than `gap`."""
        spacing, blur = form.grid
        gap = max(gap, 0.0)
        if spacing:
            gap = min(gap, spacing * floor((gap + blur) / spacing) + blur)
        gap += 2 * form.rounding
        state = form.states(signs)
        energy = float(form.model.energy_of_indices(state))
        # The energy decides, not the terms' sizes, which a huge penalty swells although the state does not pay it.
        is_strict = form.is_whole and abs(energy - form.model.offset) < 2**53
        allowed = min(TOLERANCE * form.size, TOLERANCE * form.usual_size + _NOISE * float(form.bonds.sizes.sum()))
        return cls(state, energy, gap, gap <= (0 if is_strict else allowed))

    @property
    def lower_bound(self) -> float:
        return self.energy - self.gap

    def optima(self) -> Optima:
        return Optima(self.state[None], remarks={"exact": self.exact, "lower_bound": self.lower_bound})
