"""The same energies in other terms: reversed, shifted, as a cut, or in another convention."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from spinbp.arrays import Floats, Ints
from spinbp.errors import InputError, TooLargeError
from spinbp.limits import MAX_MAGNITUDE, MAX_TABLE_ENTRIES
from spinbp.model import Convention, Model
from spinbp.model.factors import BINARY, ISING, Equal, Group, Parity, Product, Table

_MAX_EXPANDED_ARITY = 16
"""A coupling of k spins becomes 2^k terms in bits, and the other way round."""


def with_offset(model: Model, offset: float) -> Model:
    if not abs(model.offset + offset) <= MAX_MAGNITUDE:
        raise InputError(f"the offset is past the limit of {MAX_MAGNITUDE:g}; rescale the values")
    return replace(model, offset=model.offset + offset, check=False)


def negated(model: Model) -> Model:
    """The model of -H. What is forbidden stays so, and evidence stays as it is."""
    return replace(model, groups=tuple(map(_negated, model.groups)), offset=0.0 - model.offset, check=False)


def _negated(group: Group) -> Group:
    if group.is_evidence or isinstance(group, Parity):
        return group
    if not isinstance(group, Table):
        return replace(group, values=0.0 - group.values)
    with np.errstate(divide="ignore"):
        energies = np.log(group.distinct_values) if group.as_weights else 0.0 - group.distinct_values
    energies[np.isinf(energies)] = np.inf
    return replace(group, values=np.broadcast_to(energies, group.values.shape), as_weights=False)


def cut(model: Model, state: Ints) -> float | None:
    """The sum of J over the pairs that differ in `state`, given as indices, with J signed as under `plus`.

    None if the model has other terms than couplings of two spins.
    """
    total = 0.0
    for group in model.own_groups:
        is_coupling = isinstance(group, Equal) or (isinstance(group, Product) and group.levels == ISING)
        if is_coupling and len(group.shape) == 2:
            total -= float(group.values[state.take(group.scopes[:, 0]) != state.take(group.scopes[:, 1])].sum())
        elif len(group.scopes) and (not is_coupling or group.values.any()):
            return None
    return total


def in_convention(model: Model, convention: Convention) -> Model:
    """The model with every state's energy kept, where the bit 0 is the spin -1 and the bit 1 is the spin +1."""
    if (convention == "qubo") == (model.convention == "qubo"):
        return replace(model, convention=convention, check=False)
    if any(isinstance(group, Equal | Parity) for group in model.groups):
        raise InputError("Potts couplings and parity checks have no qubo form; use --to-convention minus or plus")
    old, new = (ISING, BINARY) if convention == "qubo" else (BINARY, ISING)
    rewritten = [group for group in model.groups if isinstance(group, Product) and group.levels == old]
    kept = [group for group in model.groups if group not in rewritten]
    if any(isinstance(group, Product) for group in kept):
        raise InputError("the model has couplings of both spins and bits; drop --to-convention")
    groups, offset = _substituted(rewritten, new)
    alphabets = [new if alphabet == old else alphabet for alphabet in model.alphabets]
    distinct = tuple(dict.fromkeys(alphabets))
    alphabet_of = model.per_spin(np.array(list(map(distinct.index, alphabets)), np.int32)) if distinct[1:] else None
    return replace(
        model,
        alphabets=distinct,
        alphabet_of=alphabet_of,
        groups=(*groups, *kept),
        offset=model.offset + offset,
        convention=convention,
    )


def _substituted(groups: list[Product], levels: tuple[int, int]) -> tuple[list[Product], float]:
    """The products in the new variables y, from s = 2y - 1 or x = (y + 1) / 2, and the constant left over."""
    slope, intercept = (2.0, -1.0) if levels == BINARY else (0.5, 0.5)
    groups = [group for group in groups if len(group.scopes)]
    largest = max((len(group.shape) for group in groups), default=0)
    if largest > _MAX_EXPANDED_ARITY or (
        largest > 2 and sum(len(group.scopes) << len(group.shape) for group in groups) > MAX_TABLE_ENTRIES
    ):
        raise TooLargeError(
            f"a coupling of {largest} spins becomes 2^{largest} terms, which is past the limit; drop --to-convention"
        )

    def parts(arity: int) -> Iterator[tuple[Ints, Floats]]:
        for group in groups:
            for columns in combinations(range(len(group.shape)), arity):
                yield group.scopes[:, columns], group.values * (slope**arity * intercept ** (len(group.shape) - arity))

    products = []
    for arity in (*range(2, largest + 1), 1) if largest else ():
        scopes, values = zip(*parts(arity), strict=True)
        products.append(Product(*_added(scopes, values), levels))
    return products, -sum(float(values.sum()) for _, values in parts(0))


def _added(scopes: tuple[Ints, ...], values: tuple[Floats, ...]) -> tuple[Ints, Floats]:
    """One row for each set of spins in several lists of terms."""
    if len(scopes) == 1:
        return scopes[0].astype(np.int32), values[0]
    rows = np.sort(np.concatenate(scopes), axis=1)
    order = np.lexsort(rows.T[::-1])
    rows = rows[order]
    firsts = np.flatnonzero(np.diff(rows, axis=0, prepend=-1).any(axis=1))
    return rows[firsts].astype(np.int32), np.add.reduceat(np.concatenate(values)[order], firsts)
