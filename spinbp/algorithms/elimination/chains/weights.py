"""Sum-product along a chain in plain weights, where a link of all pieces is one matrix product.

    filtered[t](x) = message[t](x) site[t](x)        message[t + 1](y) = sum_x filtered[t](x) table[t](x, y)

Arrays are (lane, link, state). Cost: 2 q^2 operations a link forwards, and twice that backwards.

A term that underflows errs by less than 1e-323, and no term is negative. So an entry of a message that is far above
that is right to rounding, and so is a 0 that no allowed path reaches. Any other entry might matter later, once
forbidden transitions have ruled out its rivals, and the caller must then use logarithms.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from spinbp.algorithms.elimination.chains.lockstep import Array, ArrayRecursion, mirrored, run_in_pieces
from spinbp.algorithms.elimination.chains.trellis import Trellis, UnfitError
from spinbp.arrays import Bools, Floats, Ints

LARGEST_WEIGHT = 1e6
"""Of a site; tables have at most 1. Between two normalisations, messages then stay below 1e90."""
_FAINT = 1e-100
"""A link that gives a smaller weight is done again from normalised inputs, and checked."""
_FAINTEST = 1e-200
"""An entry of a message above this has lost nothing to underflow."""
_NEGLIGIBLE = 1e-300
"""Below every allowed entry of a message, so it only keeps 0 from being a divisor."""
_ROUNDING = 2.0**-50
_STATE_ENTRIES = 2**14
"""The messages of all pieces stay in cache, beside their sites."""
_LARGEST_PRODUCT = 2**18
_FEWEST_ROWS = 64
"""BLAS keeps this many multiplications on one thread, and its threads stall when the cores are busy."""


class Filtered(NamedTuple):
    """What the forward pass leaves."""

    message: Floats
    """(lane, y): sent by the last link, with sum 1, or all 0 if no state is allowed."""
    log_scale: Floats
    """(lane,): the logarithm of what it was divided by."""
    weights: Floats | None
    """(lane, link, x): if kept, `filtered`, each row on a scale of its own."""


def sum_forward(trellis: Trellis, *, keeps: bool, persists: bool = True) -> Filtered:
    """Raises `UnfitError` if underflow may matter."""
    recursion = _Filtering(trellis, keeps)
    with np.errstate(under="ignore"):
        message, records = run_in_pieces(
            recursion, trellis.n_links, trellis.most_pieces(_STATE_ENTRIES), persists=persists
        )
    return Filtered(message[:, 0], np.stack(records, axis=-1).sum(axis=-1), recursion.kept)


def sum_backward(trellis: Trellis, last: Floats) -> Floats:
    """(lane, spin, state): the marginal of every spin, from that of the last one (lane, state).

    Here and in `conditionals`, the trellis has the `filtered` weights as its sites.
    """
    recursion = _Smoothing(trellis, last)
    with np.errstate(under="ignore"):
        run_in_pieces(recursion, trellis.n_links, trellis.most_pieces(_STATE_ENTRIES))
    return recursion.marginals


def conditionals(trellis: Trellis, block: slice) -> Floats:
    """(lane, link, x, y): p(x | y) on a block of links, and 0 for a forbidden y."""
    filtered = trellis.sites[:, block]
    joint = filtered[..., None] * trellis.common[:, None]
    for places, tables in trellis.exceptions(block):
        joint[:, places] = filtered[:, places, :, None] * tables
    joint /= np.maximum(_sent(trellis, filtered, block), _NEGLIGIBLE)[:, :, None]
    return joint


class Sums[Record](ArrayRecursion[Record]):
    """A state holds weights (lane, piece, state). Each is compared to its own precision: the least may yet prevail."""

    first: Floats

    def guess(self, n_pieces: int) -> Floats:
        return np.ones((len(self.first), n_pieces, self.first.shape[-1]))

    def agree(self, state: Floats, other: Floats) -> Bools:
        misses: Floats = _totals(np.abs(state - other) > _ROUNDING * state + _NEGLIGIBLE)
        return np.logical_not(misses.any(axis=(0, 2)))


class _Filtering(Sums[Floats]):
    def __init__(self, trellis: Trellis, keeps: bool) -> None:
        lanes, n_states = len(trellis.common), trellis.n_states
        self.trellis, self.first = trellis, np.ones((lanes, 1, n_states))
        self.kept = np.empty((lanes, trellis.n_links, n_states)) if keeps else None

    def advance(self, message: Floats, blocks: list[slice]) -> tuple[Floats, Floats]:
        scales: list[Floats] = []
        for block in blocks:
            sites = _rows(self.trellis.sites, block)
            filtered = message * sites
            sent = _sent(self.trellis, filtered, block)
            if sent.min() < _FAINT:
                filtered = with_sum_one(message, scales) * with_sum_one(sites, scales)
                sent = _sent(self.trellis, filtered, block)
                self._check(sent, message, sites, block)
            if self.kept is not None:
                _as_items(self.kept)[:, block] = _as_items(filtered)
            message = sent
        message = with_sum_one(message, scales)
        with np.errstate(divide="ignore"):
            return message, np.log(np.concatenate(scales, axis=1)).sum(axis=(1, 2))

    def _check(self, sent: Floats, message: Floats, sites: Floats, block: slice) -> None:
        if (is_faint := sent < _FAINTEST).any():
            # Scaled up so far that no allowed table entry can vanish from the product.
            is_allowed = (message > 0) & (sites > 0)
            if (is_faint & (_sent(self.trellis, np.where(is_allowed, 1e100, 0.0), block) > 0)).any():
                raise UnfitError


class _Smoothing(Sums[None]):
    """p[t](x) = filtered[t](x) sum_y table[t](x, y) p[t + 1](y) / message[t + 1](y), counting links from the end."""

    def __init__(self, trellis: Trellis, last: Floats) -> None:
        self.trellis, self.filtered, self.first = trellis, trellis.sites, last[:, None]
        self.marginals = np.empty((len(last), trellis.n_links + 1, trellis.n_states))
        self.marginals[:, -1] = last
        self._transposed = np.ascontiguousarray(trellis.common.mT)

    def advance(self, marginal: Floats, blocks: list[slice]) -> tuple[Floats, None]:
        for block in blocks:
            links = mirrored(block, self.trellis.n_links)
            filtered, exceptions = _rows(self.filtered, links), list(self.trellis.exceptions(links))
            sent = _product(filtered, self.trellis.common, exceptions)
            ratio = np.divide(marginal, np.add(sent, _NEGLIGIBLE, out=sent), out=sent)
            marginal = _product(ratio, self._transposed, [(places, tables.mT) for places, tables in exceptions])
            marginal *= filtered
            _as_items(self.marginals)[:, :-1][:, links] = _as_items(marginal)
        return with_sum_one(marginal, []), None


def _sent(trellis: Trellis, filtered: Floats, block: slice) -> Floats:
    return _product(filtered, trellis.common, trellis.exceptions(block))


def _product(rows: Floats, common: Floats, exceptions: Iterable[tuple[Ints, Floats]]) -> Floats:
    product, size = np.empty(rows.shape), max(_FEWEST_ROWS, _LARGEST_PRODUCT // rows.shape[-1] ** 2)
    for start in range(0, rows.shape[1], size):
        np.matmul(rows[:, start : start + size], common, out=product[:, start : start + size])
    for places, tables in exceptions:
        product[:, places] = np.vecmat(rows[:, places], tables)
    return product


def _as_items(weights: Floats) -> Array:
    """(lane, link, 1), with each row as one item. NumPy moves short rows several times faster so."""
    return weights.view(f"V{weights.itemsize * weights.shape[-1]}")


def _rows(weights: Floats, block: slice) -> Floats:
    return _as_items(weights)[:, block].copy().view(float)


def _totals(weights: Floats | Bools) -> Floats:
    """(lane, piece, 1). NumPy's own sum is slow over a short last axis."""
    totals: Floats = weights @ np.ones((weights.shape[-1], 1))
    return totals


def with_sum_one(weights: Floats, scales: list[Floats]) -> Floats:
    """With sum 1, unless all are 0. The sums join `scales`."""
    scales.append(totals := _totals(weights))
    return weights / np.where(totals > 0, totals, 1.0)
