"""A model with the same graph and other couplings or fields."""

from dataclasses import replace

import numpy as np

from spinbp.arrays import ArrayLike, Floats
from spinbp.errors import InputError
from spinbp.model import Model
from spinbp.model.factors import BINARY, Equal, Group, Product, Table
from spinbp.model.validity import real_values


def with_values(model: Model, couplings: ArrayLike | None, fields: ArrayLike | None) -> Model:
    """Both have the signs of the model's Hamiltonian. `fields` replaces all its one-spin factors but evidence."""
    sign = 1.0 if model.convention == "minus" else -1.0
    groups = list(model.groups)
    if couplings is not None:
        groups = _with_couplings(model, couplings, sign)
    if fields is not None:
        groups = [group for group in groups if len(group.shape) > 1 or group.is_evidence]
        groups.append(_fields(model, fields, sign))
    return replace(model, groups=tuple(groups), check=False)


def _with_couplings(model: Model, couplings: ArrayLike, sign: float) -> list[Group]:
    is_coupling = np.array([isinstance(group, Product | Equal) and len(group.shape) > 1 for group in model.groups])
    if not is_coupling.any():
        raise InputError("this model has no couplings to replace; build one with other tables")
    owners, rows = model.factor_order()
    owners, rows = owners[is_coupling[owners]], rows[is_coupling[owners]]
    values, groups = sign * real_values(couplings, "couplings", (len(rows),)), list(model.groups)
    for index in np.flatnonzero(is_coupling).tolist():
        own: Floats = np.empty(len(groups[index].scopes))
        own[rows[owners == index]] = values[owners == index]
        groups[index] = replace(groups[index], values=own)
    return groups


def _fields(model: Model, fields: ArrayLike, sign: float) -> Group:
    if len(model.alphabets) > 1:
        raise InputError("fields need spins that all have the same states, and this model's differ")
    each = np.arange(model.n_spins, dtype=np.int32)[:, None]
    if model.is_ising:
        return Product(each, sign * real_values(fields, "fields", (model.n_spins,)))
    if model.convention == "qubo":
        return Product(each, sign * real_values(fields, "fields", (model.n_spins,)), BINARY)
    return Table(each, -sign * real_values(fields, "fields", (model.n_spins, len(model.alphabets[0]))))
