"""What an algorithm is: for each question it makes an offer with a cost, or says why it cannot.

Algorithms work on indices and plain arrays. `queries/` checks arguments and makes the records that users see.
"""

from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from spinbp.arrays import Bools, Floats, Ints, Names
from spinbp.errors import InputError, NoStateError, TooLargeError
from spinbp.memory import MemoryLimit
from spinbp.model.rows import RowBlock

if TYPE_CHECKING:
    from numpy.random import Generator

    from spinbp.algorithms.compiled import Compiled
    from spinbp.algorithms.settings import Settings
    from spinbp.results.marginals import Messages

Remarks = Mapping[str, Any]
"""Fields for the answer's record, such as `exact` or `converged`. Those that differ by row or by beta are arrays."""
_NONE: Mapping[Any, Any] = {}


class Offer[Found](NamedTuple):
    """`solve` may still raise `TooLargeError`, and the next algorithm is then asked."""

    solve: Callable[[], Found]
    memory: Callable[[], float]
    """The peak in bytes, worked out only when asked for."""
    seconds: float = 0.0
    """For a model past the memory limit, about how long it takes."""


class Columns(NamedTuple):
    """Columns of a sweep, or "ground_energy", each (row, beta). A row without a state has ln Z = -inf, and else NaN."""

    values: dict[str, Floats]
    remarks: Remarks = _NONE


class Beliefs(NamedTuple):
    """probabilities  (row, state): the states of all spins, laid end to end
    log_z          (row,)
    factors        by a group's index: (row, factor, states...) probabilities for tables, else (row, factor) the
                   expectation that the value multiplies
    """

    probabilities: Floats
    log_z: Floats
    factors: Mapping[int, Floats] = _NONE
    messages: list[Messages] | None = None
    remarks: Remarks = _NONE


class Optima(NamedTuple):
    """states      (row, spin) state indices, or (level, spin) for the lowest states
    counts      for each row the number of ground states, or None past 2^53; none at all if they were not counted
    log_counts  (row,) their logarithms, which is minus infinity for a row without a state
    """

    states: Ints
    counts: list[int | None] | None = None
    log_counts: Floats | None = None
    remarks: Remarks = _NONE


class Counts(NamedTuple):
    """The ascending energies (level,) that some state has, and the number of states at each, as Python's integers."""

    energies: Floats
    counts: Names


Draw = Callable[[int, "Generator"], Ints]
"""Draws so many exact samples, as state indices (spin, sample)."""


class Sampler(NamedTuple):
    draw: Draw
    remarks: Remarks = _NONE


class Likeliest(NamedTuple):
    """A joint state (row, spin) of some spins, and ln of its probability (row,), which is NaN for a row without one."""

    states: Ints
    log_probability: Floats
    remarks: Remarks = _NONE


class NotApplicableError(InputError):
    """The algorithm is not made for this question or this kind of model. Users see it only if they insisted on it."""


class TooWideError(TooLargeError):
    """Elimination needs more memory than the limit allows."""

    def __init__(self, width: int, needed: float, limit: MemoryLimit) -> None:
        self.width, self.needed = width, needed
        super().__init__(limit.refusal(needed, f"an exact answer has width {width} and"))

    def __reduce__(self) -> tuple[object, ...]:
        return TooLargeError, self.args, vars(self)


class SearchInterrupted(KeyboardInterrupt):
    """Ctrl-C, with what a search had `found` by then."""

    def __init__(self, found: Optima) -> None:
        super().__init__(found)
        self.found = found


def require_state(is_possible: Bools, rows: RowBlock | None) -> Bools:
    """Having no state is an error for a model, and not for one of its rows."""
    if rows is None and not is_possible.all():
        raise NoStateError
    return is_possible


class Algorithm:
    """Override the questions that it can answer. Raise `NotApplicableError` or `TooLargeError` before any long work.

    `rows` of None is the model as it is, for which having no state is a `NoStateError`.
    """

    name: ClassVar[str]
    undefined_columns: ClassVar[tuple[str, ...]] = ()
    """Left out of a sweep's default columns."""

    def __init__(self, compiled: Compiled, settings: Settings) -> None:
        self.compiled, self.model, self.settings = compiled, compiled.model, settings

    def columns(
        self, betas: Floats, names: Collection[str], rows: RowBlock | None = None, owners: Ints | None = None
    ) -> Offer[Columns]:
        """With `owners` (spin,), the model is several side by side, and each of them gives a row."""
        raise self._not_for("thermodynamics")

    def marginals(
        self, beta: float, rows: RowBlock | None = None, groups: Collection[int] = (), messages: bool = False
    ) -> Offer[Beliefs]:
        raise self._not_for("marginals")

    def ground_state(self, rows: RowBlock | None = None) -> Offer[Optima]:
        raise self._not_for("ground state")

    def lowest(self, count: int) -> Offer[Optima]:
        """Up to `count` lowest states, a ground state first."""
        raise self._not_for("lowest states")

    def likeliest(self, beta: float, spins: Ints, rows: RowBlock | None = None) -> Offer[Likeliest]:
        """Marginal MAP: the likeliest joint state of these spins."""
        raise self._not_for("likeliest state of some spins")

    def sampler(self, beta: float, reserve: float, count: int) -> Offer[Sampler]:
        """`reserve` is the bytes of the samples in hand, and `count` how many will be drawn in all."""
        raise self._not_for("samples")

    def density(self) -> Offer[Counts]:
        raise self._not_for("density of states")

    def _not_for(self, what: str) -> NotApplicableError:
        remedy = "use --method exact" if self.settings.method == "bp" else "leave out --algorithm"
        return NotApplicableError(f"{self.name} gives no {what} for this model; {remedy}")
