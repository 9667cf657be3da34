"""What a model and the arrays that it is built from must satisfy."""

import sys
from typing import TYPE_CHECKING

import numpy as np

from spinbp.arrays import ArrayLike, Floats, Ints, Names
from spinbp.errors import InputError
from spinbp.limits import MAX_MAGNITUDE
from spinbp.model.factors import FREE, Group, Parity, Product, Table

if TYPE_CHECKING:
    from spinbp.model import Model

LARGEST_FLOAT = sys.float_info.max
_HASHED_WORDS = 8
_LARGE_ODD_NUMBER = 0x5851F42D4C957F2D


def real_array(values: ArrayLike, what: str, kinds: str = "iuf") -> Names:
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{what} must be a rectangular array") from error
    if array.dtype.kind not in kinds:
        raise InputError(f"{what} must hold real numbers, not {array.dtype}")
    return array


def real_values(values: ArrayLike, what: str, shape: tuple[int, ...]) -> Floats:
    """A copy with this shape, of which `values` may lack the first axis."""
    array = real_array(values, what)
    if array.shape not in (shape, shape[1:]):
        raise InputError(f"{what} must have shape {shape}, not {array.shape}")
    if not -MAX_MAGNITUDE <= float(array.min(initial=0)) <= float(array.max(initial=0)) <= MAX_MAGNITUDE:
        raise InputError(f"{what} must be finite and at most {MAX_MAGNITUDE:g} in size")
    return np.array(np.broadcast_to(array, shape), dtype=float)


def check_parts(model: Model, *, most: float = LARGEST_FLOAT) -> None:
    """A few passes over each array. `most` bounds the size of couplings and finite energies."""
    labels, alphabets = model.labels, model.alphabets
    if not _is_array(labels, "iTU", 1) or not _are_distinct(labels):
        raise InputError("labels must be a flat array of distinct integers or strings")
    if not alphabets or not all(type(states) is tuple and 0 < len(states) == len({*states}) for states in alphabets):
        raise InputError("alphabets must be tuples of distinct states")
    if len(alphabets) > 1 or model.alphabet_of is not None:
        _check_indices(model.alphabet_of, "alphabet_of", len(labels), 0, len(alphabets))
    if model.clamps is not None:
        _check_indices(model.clamps, "clamps", len(labels), FREE, model.n_states)
    if model.convention not in ("minus", "plus", "qubo"):
        raise InputError(f"the convention must be minus, plus or qubo, not {model.convention!r}")
    if not abs(model.offset) <= most:
        raise InputError(f"the offset must be finite and at most {most:g} in size")
    for index, group in enumerate(model.groups):
        check_group(group, model, f"groups[{index}]", most=most)


def check_group(group: Group, model: Model, name: str, *, most: float) -> None:
    if not isinstance(group, Group):
        raise InputError(f"{name} must be a group of factors, not {type(group).__name__}")
    scopes = group.scopes
    if not _is_array(scopes, "i", 2) or not scopes.shape[1]:
        raise InputError(f"the scopes of {name} must be integers of shape (factors, spins)")
    rank = 1 + scopes.shape[1] if isinstance(group, Table) else 1
    if not _is_array(group.values, "f", rank) or len(group.values) != len(scopes):
        raise InputError(f"the values of {name} must be floats with {rank} axes, and a row for each scope")
    if not len(scopes):
        return
    if scopes.min() < 0 or scopes.max() >= model.n_spins:
        raise InputError(f"the scopes of {name} must hold indices from 0 to {model.n_spins - 1}")
    if (row := first_repeating(scopes)) is not None:
        raise InputError(f"scope {row} of {name} names one spin twice; name it once")
    _check_states(group, model, name)
    _check_values(group, name, most)


def first_repeating(scopes: Ints) -> int | None:
    """The first row that names a spin twice."""
    ordered = np.sort(scopes) if scopes.shape[1] > 2 else scopes
    repeats = ordered[:, 1:] == ordered[:, :-1]
    return int(repeats.any(axis=1).argmax()) if repeats.any() else None


def first_hopeless(tables: Floats, forbidden: float) -> int | None:
    """The first of the tables (factor, states...) in which every entry is the `forbidden` value."""
    entries = tables.reshape(len(tables), -1)
    suspects = np.flatnonzero(entries[:, 0] == forbidden)
    found = suspects[(entries[suspects] == forbidden).all(axis=1)]
    return int(found[0]) if len(found) else None


def _check_states(group: Group, model: Model, name: str) -> None:
    scopes = group.scopes[:1] if model.alphabet_of is None else group.scopes
    if isinstance(group, Product):
        levels = group.levels
        fits = model.per_spin(np.array([states == levels for states in model.alphabets]))[scopes]
        if not fits.all():
            raise InputError(
                f"{name} needs spin {model.labels[scopes.flat[fits.argmin()]]} to have the states {levels}"
            )
    elif not (fits := model.n_states[scopes] == group.shape).all():
        row, axis = divmod(int(fits.argmin()), scopes.shape[1])
        spin = scopes[row, axis]
        raise InputError(
            f"{name} gives spin {model.labels[spin]} {group.shape[axis]} states, but elsewhere it has "
            f"{model.n_states[spin]}; check the order of the axes"
        )


def _check_values(group: Group, name: str, most: float) -> None:
    low, high = group.extremes
    if isinstance(group, Parity):
        if (np.abs(group.values) != 1).any():
            raise InputError(f"the values of {name} must be +1 or -1")
    elif isinstance(group, Table) and group.as_weights:
        if not 0 <= low <= high < np.inf:
            raise InputError(f"the values of {name} must be finite and not negative; give logarithms as energies")
    else:
        if isinstance(group, Table) and high == np.inf:
            high = float(group.distinct_values.max(initial=0, where=group.distinct_values < np.inf))
        if not (low >= -most and high <= most):
            exception = ", or +inf for a forbidden state" if isinstance(group, Table) else ""
            raise InputError(f"the values of {name} must be finite and at most {most:g} in size{exception}")


def _check_indices(indices: Ints | None, name: str, n_spins: int, low: int, stop: int | Ints) -> None:
    if indices is None or not _is_array(indices, "i", 1) or len(indices) != n_spins:
        raise InputError(f"{name} must be an array of one integer for each spin")
    if indices.min(initial=low) < low or (indices >= stop).any():
        raise InputError(f"{name} holds an index that is out of range")


def _is_array(array: object, kinds: str, rank: int) -> bool:
    return isinstance(array, np.ndarray) and array.dtype.kind in kinds and array.ndim == rank


def _are_distinct(labels: Names) -> bool:
    if labels.dtype.kind != "i":
        return _are_distinct(_hashes(labels)) or len({*labels.tolist()}) == len(labels)
    return bool((labels[1:] > labels[:-1]).all() or np.diff(np.sort(labels)).all())


def _hashes(names: Names) -> Ints:
    """Of each name's first bytes. They take a fraction of the time of a Python string for each name."""
    n_words = min(int(np.strings.str_len(names).max(initial=0)) // 4 + 1, _HASHED_WORDS)
    words = names.astype(f"V{4 * n_words}").view(np.uint32).reshape(-1, n_words)
    hashes: Ints = np.einsum("nw,w->n", words, np.full(n_words, _LARGE_ODD_NUMBER).cumprod())
    return hashes
