"""Models from arrays."""

from collections.abc import Iterable
from itertools import combinations
from typing import Any

import numpy as np

from spinbp.arrays import ArrayLike, Ints, Names
from spinbp.errors import InputError, TooLargeError
from spinbp.graphs.sorting import number_spins
from spinbp.limits import MAX_MAGNITUDE, MAX_SPINS, MAX_STATES, MAX_TABLE_AXES, MAX_TOTAL_STATES
from spinbp.model import Model
from spinbp.model.factors import ISING, Equal, Group, Parity, Product, Table
from spinbp.model.validity import check_group, real_array, real_values

Pairs = Iterable[tuple[ArrayLike, ArrayLike]]


def ising(edges: ArrayLike, couplings: ArrayLike, fields: ArrayLike | None = None) -> Model:
    """Ising spins with H = -sum J s_i s_j - sum h s_i.

    `edges` is (m, 2), or (m, k) for k-spin couplings; `couplings` is (m,) or one number. With `fields` of shape (n,)
    the spins are 0..n-1. With one number or none, they are the integers that `edges` mentions.
    """
    labels, scopes = _spins(edges, fields, field_rank=1)
    groups: list[Group] = [Product(scopes, real_values(couplings, "couplings", (len(scopes),)))]
    if fields is not None:
        groups.append(Product(_each(len(labels)), real_values(fields, "fields", (len(labels),))))
    return Model(labels, (ISING,), tuple(groups), check=False)


def potts(edges: ArrayLike, couplings: ArrayLike, q: int, fields: ArrayLike | None = None) -> Model:
    """Potts spins of `q` states with H = -sum J delta(s_i, s_j) - sum h_i[s_i].

    As `ising`, with `fields` of shape (n, q), or (q,) for the same field on every spin.
    """
    if not isinstance(q, int | np.integer) or not 2 <= q <= MAX_STATES:
        raise InputError(f"q must be a whole number from 2 to {MAX_STATES}, not {q!r}")
    labels, scopes = _spins(edges, fields, field_rank=2)
    groups: list[Group] = [Equal(scopes, real_values(couplings, "couplings", (len(scopes),)), int(q))]
    if fields is not None:
        groups.append(Table(_each(len(labels)), -real_values(fields, "fields", (len(labels), q))))
    return Model(labels, (tuple(range(q)),), tuple(groups), check=False)


def tables(*, weights: Pairs = (), energies: Pairs = ()) -> Model:
    """Spins 0..n-1 with states 0..q-1, joined by tables of weights, of energies, or both.

    Each pair is scopes (m, k) and values (m, q1, ..., qk), or one table (q1, ..., qk) that all m share and that is held
    once. A weight of 0, or an infinite energy, forbids a state.
    """
    named = {
        f"{kind}[{index}]": _table(pair, f"{kind}[{index}]", as_weights=kind == "weights")
        for kind, pairs in (("weights", weights), ("energies", energies))
        for index, pair in enumerate(_listed(pairs, kind))
    }
    n_spins = _spin_count(max((int(table.scopes.max(initial=-1)) for table in named.values()), default=-1) + 1)
    n_states = np.zeros(n_spins, dtype=np.int32)
    for table in named.values():
        n_states[table.scopes] = table.shape
    if not n_states.all():
        raise InputError(f"spin {n_states.argmin()} is in no table, so its states are unknown; number the spins from 0")
    model = numbered_model(n_states, named.values())
    for name, table in named.items():
        check_group(table, model, name, most=MAX_MAGNITUDE)
    return model


def parity_checks(matrix: Any) -> Model:
    """A code: Ising spins 0..n-1 for the columns of a 0/1 matrix, dense or SciPy sparse, and a hard check for each row.

    The spins of a check must multiply to +1, so bit 0 is +1 and bit 1 is -1.
    """
    is_sparse = hasattr(matrix, "tocsr")
    matrix = matrix if is_sparse else real_array(matrix, "the matrix of checks", kinds="biuf")
    if len(matrix.shape) != 2:
        raise InputError(f"the matrix of checks must have shape (checks, spins), not {matrix.shape}")
    if is_sparse:
        matrix = matrix.tocsr(copy=True)
        matrix.sum_duplicates()
    rows, spins = matrix.nonzero()
    entries = matrix.data[matrix.data != 0] if is_sparse else matrix[rows, spins]
    if (entries != 1).any():
        bad = (entries != 1).argmax()
        raise InputError(f"the matrix of checks has {entries[bad]} at [{rows[bad]}, {spins[bad]}]; it takes 0 and 1")
    labels = np.arange(_spin_count(matrix.shape[1]))
    return Model(labels, (ISING,), parity_groups(spins, np.bincount(rows)), check=False)


def parity_groups(spins: Ints, sizes: Ints) -> tuple[Parity, ...]:
    """One group for each size of check. `spins` holds the checks' spins end to end. An empty check always holds."""
    starts = sizes.cumsum() - sizes
    groups = []
    for size in sorted({*sizes.tolist()} - {0}):
        rows = np.flatnonzero(sizes == size)
        scopes = spins.take(starts[rows, None] + np.arange(size)).astype(np.int32, copy=False)
        groups.append(Parity(scopes, np.ones(len(rows)), positions=rows))
    return tuple(groups)


def numbered_model(n_states: Ints, groups: Iterable[Group], offset: float = 0.0) -> Model:
    """Spins 0..n-1 with states 0..q-1. The caller has checked the groups."""
    is_uniform = n_states.min() == n_states.max()
    counts = n_states[:1] if is_uniform else np.unique(n_states)
    if counts.sum() > MAX_TOTAL_STATES:
        raise TooLargeError(f"the distinct numbers of states add up past the limit of {MAX_TOTAL_STATES}")
    alphabets = tuple(tuple(range(count)) for count in counts.tolist())
    alphabet_of = None if is_uniform else counts.searchsorted(n_states).astype(np.int32)
    return Model(np.arange(len(n_states)), alphabets, tuple(groups), alphabet_of, offset=offset, check=False)


def _listed(pairs: Pairs, kind: str) -> list[tuple[ArrayLike, ArrayLike]]:
    listed = list(pairs) if isinstance(pairs, Iterable) else [pairs]
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in listed):
        raise InputError(f"{kind} must be a list of pairs, as in [(scopes, values)]")
    return listed


def _table(pair: tuple[ArrayLike, ArrayLike], name: str, *, as_weights: bool) -> Table:
    scopes = _whole_numbers(pair[0], f"the scopes of {name}")
    values = real_array(pair[1], f"the values of {name}", kinds="biuf")
    # A flat list names one spin for each table, unless it could as well be the spins of one table.
    if scopes.ndim == 1 and not len(scopes) == values.ndim > 1:
        scopes = scopes[:, None]
    if scopes.ndim != 2 or not 0 < scopes.shape[1] <= MAX_TABLE_AXES:
        raise InputError(
            f"the scopes of {name} must have shape (m, k), with k from 1 to {MAX_TABLE_AXES}, not {scopes.shape}"
        )
    count, arity = scopes.shape
    shape = values.shape[-arity:]
    if len(shape) != arity or values.shape[:-arity] not in ((), (count,)):
        raise InputError(
            f"the values of {name} have shape {values.shape}; give {count} tables or one, with an axis for each of "
            f"the {arity} spins of a scope"
        )
    if not 0 < min(shape) <= max(shape) <= MAX_STATES:
        raise InputError(f"the values of {name} have shape {values.shape}; a spin has from 1 to {MAX_STATES} states")
    if scopes.size and not 0 <= scopes.min() <= scopes.max() < MAX_SPINS:
        raise InputError(f"the scopes of {name} must number the spins from 0 to the limit of {MAX_SPINS - 1}")
    if values.ndim > arity and count and not values.strides[0]:
        values = values[0]
    values = np.array(values, dtype=float, order="C")
    stacked = values if values.ndim > arity else np.broadcast_to(values, (count, *shape))
    return Table(scopes.astype(np.int32, order="C"), stacked, as_weights)


def _each(n_spins: int) -> Ints:
    return np.arange(n_spins, dtype=np.int32)[:, None]


def _whole_numbers(values: ArrayLike, what: str) -> Names:
    array = real_array(values, what)
    if array.dtype.kind == "f" and not ((np.abs(array) < 2**53) & (array == np.floor(array))).all():
        raise InputError(f"{what} must hold whole numbers")
    return array


def _spin_count(count: int) -> int:
    if not count:
        raise InputError("the model has no spins; give it some")
    if count > MAX_SPINS:
        raise TooLargeError(f"{count} spins are past the limit of {MAX_SPINS}")
    return count


def _spins(edges: ArrayLike, fields: ArrayLike | None, field_rank: int) -> tuple[Names, Ints]:
    """The labels, and the edges as indices into them."""
    array = _whole_numbers(edges, "edges")
    array = array if array.size else np.empty((0, 2), dtype=np.int32)
    if array.ndim != 2 or array.shape[1] < 2:
        raise InputError(f"edges must have shape (m, 2), or (m, k) for k-spin couplings, not {array.shape}")
    for left, right in combinations(array.T, 2):
        if (repeats := left == right).any():
            raise InputError(f"edges[{repeats.argmax()}] names one spin twice; give a field in `fields`")
    if fields is not None and (declared := real_array(fields, "fields")).ndim >= field_rank:
        labels: Ints = np.arange(len(declared))
        if array.size and not 0 <= array.min() <= array.max() < len(labels):
            raise InputError(
                f"fields declares the spins 0..{len(labels) - 1}, but edges holds {array.min()}..{array.max()}"
            )
    else:
        labels, array = number_spins(array.astype(np.int64, copy=False))
    _spin_count(len(labels))
    return labels, array.astype(np.int32)
