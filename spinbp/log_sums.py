"""ln sum exp, and each term's share of the sum.

`log_sum_exp` and `softplus` set the largest term apart, so that a tiny rest keeps its digits. They overwrite their
arguments, and need a finite term in each sum.
"""

from functools import cache

import numpy as np

from spinbp.arrays import Floats

LOWEST_SAFE_LOG = -660.0
"""A plain weight above exp of this has all its digits, with room for what underflows near exp(-708) beside it."""

BELOW_ROUNDING = -100.0
"""Beside 1, e^-100 adds as little as anything smaller, and exp is several times slower where it underflows."""
_LOWEST = np.finfo(float).min


def log_add(a: Floats, b: Floats) -> Floats:
    """ln(e^a + e^b), several times faster than `np.logaddexp`. Both may be minus infinity."""
    larger = np.maximum(a, b)
    return np.asarray(larger + np.log(1 + _ratios(np.minimum(a, b), larger)))


def log_total(terms: Floats) -> Floats:
    """Over the first axis. All terms may be minus infinity."""
    if len(terms) == 2:
        return log_add(*terms)
    largest = terms.max(axis=0)
    return np.asarray(largest + np.log(_ratios(terms, largest).sum(axis=0)))


def _ratios(terms: Floats, largest: Floats) -> Floats:
    return np.asarray(np.exp(np.maximum(terms - np.maximum(largest, _LOWEST), BELOW_ROUNDING)))


def log_sum_exp(terms: Floats, wants_shares: bool) -> tuple[Floats, Floats | None]:
    """Over the first axis. Two terms take one exponential."""
    if len(terms) == 2:
        largest, rest = np.maximum(*terms), np.minimum(*terms)
        rest -= largest
        log_sum, shares = softplus(rest, np.equal(terms, largest, out=terms) if wants_shares else None)
        log_sum += largest
        return log_sum, shares
    largest = np.maximum.reduce(terms)
    terms -= largest
    weights = np.exp(terms, out=terms)
    ones = np.floor(weights)
    rest = ones.sum(axis=0) - 1
    rest += np.subtract(weights, ones, out=ones).sum(axis=0)
    shares = np.divide(weights, 1 + rest, out=weights) if wants_shares else None
    return largest + log1p(rest), shares


def softplus(smaller: Floats, is_larger: Floats | None) -> tuple[Floats, Floats | None]:
    """Of the two terms 0 and `smaller`. For their shares, `is_larger` (2, ...) holds 1 where a term is 0, else 0."""
    rest, shares = np.exp(smaller, out=smaller), None
    if is_larger is not None:
        shares = np.maximum(is_larger, rest, out=is_larger)
        shares /= 1 + rest
    return log1p(rest), shares


def log1p(rest: Floats) -> Floats:
    """It overwrites `rest`. Where that is faster, it is the logarithm of the sum plus what rounding the sum lost."""
    if _has_vectorised_log1p():
        return np.log1p(rest, out=rest)
    total = 1 + rest
    rest -= total - 1
    rest += np.log(total, out=total)
    return rest


@cache
def _has_vectorised_log1p() -> bool:
    """NumPy has one for AVX-512. Without it, log1p takes over twice as long as log."""
    loops = np.lib.introspect.opt_func_info("^log1p$", "float64").get("log1p", {})
    return any(not loop["current"].startswith("baseline") for loop in loops.values())
