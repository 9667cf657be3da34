"""The one dispatch: ask each algorithm for an offer, and take the first that is quick, or else the quickest."""

from collections.abc import Callable, Iterator
from importlib import import_module
from typing import NamedTuple

from spinbp.algorithms.compiled import Compiled
from spinbp.algorithms.interface import Algorithm, NotApplicableError, Offer
from spinbp.algorithms.settings import EXACT_ALGORITHMS, Settings
from spinbp.errors import SpinBPError, TooLargeError
from spinbp.model import Model
from spinbp.model.connectivity import is_forest
from spinbp.model.factors import Equal
from spinbp.parallel import capped

_CLASSES = {
    "elimination": ("elimination.slices.algorithm", "WholeOrSliced"),
    "matching": ("matching.algorithm", "Matching"),
    "search": ("search.algorithm", "Search"),
    "bp": ("bp.algorithm", "BeliefPropagation"),
}
"""Each loads only when it is asked, so a tree never pays for the others."""
QUICK_SECONDS = 2.0
"""An offer this quick is taken without asking further."""
APPROXIMATE = "use --method bp for an approximation"
_BULKY_ENTRIES = 2**22

type Ask[Found] = Callable[[Algorithm], Offer[Found]]


class Choice[Found](NamedTuple):
    algorithm: str
    offer: Offer[Found]


class RefusedError(TooLargeError):
    """No algorithm can answer within the limits. `refusals` holds the reason of each that applies."""

    def __init__(self, refusals: list[SpinBPError], remedy: str | None) -> None:
        self.refusals = refusals
        causes, _, remedies = zip(*(refusal.args[0].partition("; ") for refusal in refusals), strict=True)
        distinct = dict.fromkeys(each for listed in (*remedies, remedy) if listed for each in listed.split(", or "))
        super().__init__(f"{', and '.join(dict.fromkeys(causes))}; {', or '.join(distinct)}")

    def __reduce__(self) -> tuple[object, ...]:
        return TooLargeError, self.args, {"_place": self._place}


def answer[Found](
    compiled: Compiled, settings: Settings, ask: Ask[Found], remedy: str | None = None
) -> tuple[str, Found]:
    """The name of the algorithm that answered, and what it found. `remedy` is the question's own way out."""
    refusals: list[SpinBPError] = []
    with capped(settings.workers):
        for name, offer in _choices(compiled, settings, ask, refusals):
            try:
                return name, offer.solve()
            except (NotApplicableError, TooLargeError) as refusal:
                refusals.append(refusal.with_traceback(None))  # the traceback would keep the failed run's tables
    raise _refusal(refusals, settings, remedy)


def choose[Found](compiled: Compiled, settings: Settings, ask: Ask[Found]) -> Choice[Found]:
    """The offer that `answer` would try first."""
    refusals: list[SpinBPError] = []
    with capped(settings.workers):
        for choice in _choices(compiled, settings, ask, refusals):
            return choice
    raise _refusal(refusals, settings, None)


def _choices[Found](
    compiled: Compiled, settings: Settings, ask: Ask[Found], refusals: list[SpinBPError]
) -> Iterator[Choice[Found]]:
    slow = []
    for name in _candidates(compiled.model, settings):
        module, class_name = _CLASSES[name]
        algorithm: Algorithm = getattr(import_module(f"spinbp.algorithms.{module}"), class_name)(compiled, settings)
        try:
            choice = Choice(name, ask(algorithm))
        except (NotApplicableError, TooLargeError) as refusal:
            refusals.append(refusal.with_traceback(None))
            continue
        if choice.offer.seconds <= QUICK_SECONDS:
            yield choice
        else:
            slow.append(choice)
    yield from sorted(slow, key=lambda choice: choice.offer.seconds)


def _candidates(model: Model, settings: Settings) -> tuple[str, ...]:
    if settings.method == "exact":
        return (settings.algorithm,) if settings.algorithm else EXACT_ALGORITHMS
    # On a forest, belief propagation is elimination. But its messages cost only O(q) for a Potts coupling.
    is_bulky = any(
        isinstance(group, Equal) and group.q ** min(len(group.shape), 3) > _BULKY_ENTRIES for group in model.groups
    )
    return ("bp",) if is_bulky or settings.bp.get("until_valid") or not is_forest(model) else ("elimination",)


def _refusal(refusals: list[SpinBPError], settings: Settings, remedy: str | None) -> SpinBPError:
    if too_large := [refusal for refusal in refusals if not isinstance(refusal, NotApplicableError)]:
        return RefusedError(too_large, None if settings.method == "bp" and remedy == APPROXIMATE else remedy)
    return refusals[0]
