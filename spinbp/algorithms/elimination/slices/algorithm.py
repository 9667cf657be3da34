"""Elimination as the dispatch knows it: whole if it fits in memory, and else in slices."""

from collections.abc import Callable, Collection
from functools import partial
from typing import TYPE_CHECKING

from spinbp.algorithms.elimination.algorithm import Elimination
from spinbp.algorithms.interface import Beliefs, Columns, Likeliest, Offer, Optima, Sampler, TooWideError
from spinbp.arrays import Floats, Ints
from spinbp.model.rows import RowBlock

if TYPE_CHECKING:
    from spinbp.algorithms.elimination.slices.offers import SliceOffers


class WholeOrSliced(Elimination):
    def unmerged_columns(
        self, betas: Floats, names: Collection[str], rows: RowBlock | None = None, owners: Ints | None = None
    ) -> Offer[Columns]:
        whole = partial(super().unmerged_columns, betas, names, rows, owners)
        if owners is not None:
            return whole()
        return self._either(whole, lambda sliced: sliced.columns(betas, names, rows), rows)

    def marginals(
        self, beta: float, rows: RowBlock | None = None, groups: Collection[int] = (), messages: bool = False
    ) -> Offer[Beliefs]:
        whole = partial(super().marginals, beta, rows, groups, messages)
        return self._either(whole, lambda sliced: sliced.marginals(beta, rows, groups), rows)

    def unmerged_ground_state(self, rows: RowBlock | None = None) -> Offer[Optima]:
        return self._either(
            partial(super().unmerged_ground_state, rows), lambda sliced: sliced.ground_state(rows), rows
        )

    def unmerged_lowest(self, count: int) -> Offer[Optima]:
        return self._either(partial(super().unmerged_lowest, count), lambda sliced: sliced.lowest(count))

    def likeliest(self, beta: float, spins: Ints, rows: RowBlock | None = None) -> Offer[Likeliest]:
        whole = partial(super().likeliest, beta, spins, rows)
        return self._either(whole, lambda sliced: sliced.likeliest(beta, spins, rows), rows)

    def sampler(self, beta: float, reserve: float, count: int) -> Offer[Sampler]:
        whole = partial(super().sampler, beta, reserve, count)
        return self._either(whole, lambda sliced: sliced.sampler(beta, reserve, count))

    def _either[Found](
        self,
        whole: Callable[[], Offer[Found]],
        sliced: Callable[[SliceOffers], Offer[Found]],
        rows: RowBlock | None = None,
    ) -> Offer[Found]:
        """A run may also prove too wide later, when a kernel falls back. Rows of other couplings are not sliced."""
        if rows is not None and rows.values:
            return whole()

        def in_slices(refusal: TooWideError, has_run: bool) -> Offer[Found]:
            from spinbp.algorithms.elimination.slices.offers import SliceOffers

            refusal = refusal.with_traceback(None)  # the traceback would keep the failed run's tables
            return sliced(SliceOffers(self.compiled, self.settings, refusal, has_run))

        try:
            offer = whole()
        except TooWideError as refusal:
            return in_slices(refusal, has_run=False)

        def solve() -> Found:
            try:
                return offer.solve()
            except TooWideError as refusal:
                return in_slices(refusal, has_run=True).solve()

        return offer._replace(solve=solve)
