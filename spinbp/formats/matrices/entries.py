"""From the entries of a matrix to a model: how often each pair counts."""

from collections.abc import Callable

import numpy as np

from spinbp.arrays import Floats, Ints, Names
from spinbp.errors import InputError
from spinbp.formats.settings import FileSettings
from spinbp.formats.terms import bad_value, coupling_groups, first_bad_value
from spinbp.model import Model


def model_of_matrix(labels: Names, matrix: Floats, row_place: Callable[[int], str], settings: FileSettings) -> Model:
    is_used = matrix != 0
    rows, columns = np.nonzero(np.triu(is_used | is_used.T))
    pairs = np.stack([rows, columns], axis=1, dtype=np.int32)
    above, below = matrix[rows, columns], matrix[columns, rows]
    return model_of_entries(labels, pairs, above, below, lambda pair: row_place(int(pairs[pair, 0])), settings)


def model_of_entries(
    labels: Names, pairs: Ints, above: Floats, below: Floats, place: Callable[[int], str], settings: FileSettings
) -> Model:
    """For each distinct pair with i <= j, `above` holds the entry (i, j) and `below` the entry (j, i)."""
    is_coupling = pairs[:, 0] != pairs[:, 1]
    has_above, has_below = above[is_coupling].any(), below[is_coupling].any()
    if not (has_above and has_below):
        if settings.off_diagonal == "twice" and (has_above or has_below):
            raise InputError(
                "the matrix is triangular, so each pair stands in it once; drop --off-diagonal, "
                "or fill in the other triangle if it was left out of a symmetric matrix"
            )
        values = np.where(is_coupling & has_below, below, above)
    elif _counts_both_triangles(settings):
        values = above + below * is_coupling
    elif (differs := is_coupling & (above != below)).any():
        pair = int(differs.argmax())
        row, column = labels[pairs[pair]].tolist()
        raise InputError(
            f"{place(pair)}: the entry of spins {row!r} and {column!r} is {above[pair]}, but its mirror image is "
            f"{below[pair]}; correct the one that is wrong, or pass --off-diagonal twice if H sums over every entry"
        )
    elif settings.convention == "plus" and not (settings.off_diagonal or settings.own_format):
        raise InputError(
            "under the convention plus, programs differ on whether a pair in a symmetric matrix counts once or twice; "
            "pass --off-diagonal once for a sum over i < j (Max-Cut), or --off-diagonal twice for s'Js"
        )
    else:
        values = above
    if (bad := first_bad_value(values)) is not None:
        raise bad_value(place(bad), f"a sum of {values[bad]:g}", values[bad])
    used = np.flatnonzero(values)
    spins, arities = pairs.take(used, axis=0).ravel(), np.full(len(used), 2)
    groups = coupling_groups(labels, spins, arities, values.take(used), lambda term: place(int(used[term])), settings)
    return settings.model(labels, groups)


def _counts_both_triangles(settings: FileSettings) -> bool:
    if settings.off_diagonal:
        return settings.off_diagonal == "twice"
    return settings.convention == "qubo" and not settings.own_format
