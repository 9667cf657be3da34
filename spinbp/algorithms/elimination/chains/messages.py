"""Messages along a chain in a canonical form, in which two that differ by a constant factor are equal."""

import numpy as np

from spinbp.algorithms.elimination.algebras import Algebra
from spinbp.algorithms.elimination.algebras.elements import Element, Operations, least
from spinbp.algorithms.elimination.algebras.max_sum import MaxSum
from spinbp.algorithms.elimination.algebras.ties import DecimalTies
from spinbp.algorithms.elimination.chains.lockstep import Array
from spinbp.arrays import Bools, Floats
from spinbp.limits import MAX_EXACT_INTEGER

_ROUNDING = {"energy": 2.0**-50, "log_weight": 2.0**-47, "mean": 2.0**-47, "variance": 2.0**-47, "count": 0.0}
"""How far two runs may differ and still agree, relative to the value before normalising."""


def canonical(algebra: Algebra, message: Element) -> tuple[Element, Element]:
    """As `Algebra.normalised`, but for every part, and with no say for the arbitrary values of forbidden entries."""
    if not isinstance(algebra, MaxSum):
        return algebra.normalised(message)
    is_forbidden = message["energy"] == np.inf if algebra.magnitudes.has_forbidden else None
    message, constant = dict(message), {}
    for part in message.keys() & _ROUNDING.keys() - {"count"}:
        table = message[part]
        if is_forbidden is None:
            shift = constant[part] = least(table)
        else:
            shift = least(np.where(is_forbidden, np.inf, table))
            finite = np.where(shift < np.inf, shift, 0.0)
            constant[part], shift = shift if part == "energy" else finite, finite
            table = table if part == "energy" else np.where(is_forbidden, shift, table)
        message[part] = table - shift
    if "count" in message:
        message["count"], constant["count"] = _in_lowest_terms(message["count"])
    return message, constant


def are_alike(algebra: MaxSum, message: Element, other: Element, constant: Element) -> Bools:
    """(bucket,): whether two canonical messages are equal to rounding. `constant` was taken out of the first."""
    is_forbidden = (message["energy"] == np.inf) & (other["energy"] == np.inf)
    n_buckets = is_forbidden.shape[-2]
    is_alike = np.ones(n_buckets, dtype=bool)
    for part in (message.keys() | other.keys()) & _ROUNDING.keys():
        identity = algebra.operations[part].identity
        ours, theirs = message.get(part, identity), other.get(part, identity)
        is_close = (ours == theirs) | is_forbidden
        if _ROUNDING[part] and not (part == "energy" and isinstance(algebra.ties, DecimalTies)):
            scale = np.minimum(ours, theirs) + np.abs(constant.get(part, 0.0))
            is_close |= np.abs(ours - theirs) <= _ROUNDING[part] * scale
        is_alike &= is_close.reshape(-1, n_buckets, is_close.shape[-1]).all(axis=0).all(axis=1)
    return is_alike


def side_by_side(operations: Operations, elements: list[Element]) -> Element:
    """The buckets of several elements as one element. Each has some part, and all have the same state axes."""
    joined = {}
    for part in set().union(*elements):
        present = [element[part] for element in elements if part in element]
        *states, _, lanes = np.broadcast_shapes(*((*table.shape[:-2], 1, table.shape[-1]) for table in present))
        identity = np.array(operations[part].identity, present[0].dtype)
        tables = [
            np.broadcast_to(element.get(part, identity), (*states, next(iter(element.values())).shape[-2], lanes))
            for element in elements
        ]
        joined[part] = np.concatenate(tables, axis=-2)
    return joined


def of_buckets(element: Element, which: slice) -> Element:
    return {part: table[..., which, :] for part, table in element.items()}


def _in_lowest_terms(counts: Array) -> tuple[Floats, Floats]:
    """The counts over their greatest common divisor, which keeps them exact, and that divisor.

    Counts too large to be exact are divided only if they are all equal, as they are between two components.
    """
    flat = counts.reshape(-1, *counts.shape[-2:])
    if counts.dtype.kind == "u":
        divisor = np.maximum(np.gcd.reduce(flat), 1)
        return counts // divisor, divisor
    largest = flat.max(axis=0)
    is_exact = largest < MAX_EXACT_INTEGER
    divisor = np.gcd.reduce(np.where(is_exact, flat, 1.0).astype(np.int64)).astype(float)
    divisor = np.maximum(np.where(flat.min(axis=0) == largest, largest, divisor), 1.0)
    return np.where(counts == divisor, 1.0, counts / divisor), divisor
