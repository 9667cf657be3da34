"""Matching as the dispatch sees it. Its libraries load only once a model may suit it."""

from contextlib import suppress
from dataclasses import replace
from operator import attrgetter
from time import monotonic
from typing import TYPE_CHECKING

from spinbp.algorithms.bounds import BoundedState
from spinbp.algorithms.interface import Algorithm, NotApplicableError, Offer, Optima, SearchInterrupted
from spinbp.errors import TooLargeError, needing_solvers
from spinbp.model.quadratic import Quadratic, is_quadratic
from spinbp.model.rows import RowBlock

if TYPE_CHECKING:
    from spinbp.algorithms.matching.surface import Surface

_BYTES_PER_FACTOR = 700
"""Measured: the Ising form and the search for short faces."""
_BYTES_PER_BOND, _BYTES_PER_FACE = 950, 900
"""Measured: mostly PyMatching's three copies of the dual graph."""


class Matching(Algorithm):
    name = "matching"

    def ground_state(self, rows: RowBlock | None = None) -> Offer[Optima]:
        """Where it applies it is the quickest past the width limit, so its offer names no time."""
        if rows is not None:
            raise self._not_for("ground state for each row")
        form, limit = self._form(), self.settings.limit
        with needing_solvers(self.name):
            from spinbp.algorithms.matching.surface import Surface

            surface = Surface.of(form.bonds, limit)
        if surface is None:
            raise _unsuited("a planar graph or a lattice on a torus")
        needed = _BYTES_PER_BOND * len(surface.sides) + _BYTES_PER_FACE * surface.n_faces
        limit.require(needed, self.name)
        return Offer(lambda: self._solve(form, surface), lambda: needed)

    def _form(self) -> Quadratic:
        """Clamps act as fields on their neighbours, but are let through: along one face they leave the graph planar."""
        model = self.model
        if not is_quadratic(model):
            raise _unsuited("spins of two states, joined in pairs, with no forbidden state")
        self.settings.limit.require(_BYTES_PER_FACTOR * model.n_factors, "testing whether matching applies")
        form = Quadratic.of(model)
        if form.has_fields and (
            model.clamps is None or Quadratic.of(replace(model, clamps=None, check=False)).has_fields
        ):
            raise _unsuited("a model without fields")
        return form

    def _solve(self, form: Quadratic, surface: Surface) -> Optima:
        deadline = monotonic() + self.settings.max_time
        best = self._matched(form, surface, deadline)
        if not best.exact and monotonic() < deadline:
            from spinbp.algorithms.search import search

            with suppress(TooLargeError):  # without memory for a search, the state and the bound stand
                return _by("search", search(self.model, deadline, self.settings.limit, best))
        return best.optima()

    def _matched(self, form: Quadratic, surface: Surface, deadline: float) -> BoundedState:
        """PyMatching cannot be stopped, so the deadline and Ctrl-C take effect between its solves."""
        with needing_solvers(self.name):
            from spinbp.algorithms.matching.states import matched_states
        states = matched_states(form, surface)
        best = next(states)
        try:
            while not best.exact and monotonic() < deadline and (found := next(states, None)):
                best = min(best, found, key=attrgetter("gap"))
        except KeyboardInterrupt:
            raise SearchInterrupted(_by(self.name, best)) from None
        return best


def _by(algorithm: str, best: BoundedState) -> Optima:
    found = best.optima()
    return found._replace(remarks={**found.remarks, "algorithm": algorithm})


def _unsuited(wanted: str) -> NotApplicableError:
    return NotApplicableError(f"matching needs {wanted}; leave out --algorithm")
