"""Rows of spins with a value each, to and from a model's groups of couplings and fields."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from spinbp.arrays import Floats, Ints, Names
from spinbp.errors import InputError, TooLargeError
from spinbp.formats.equal_rows import first_equal, members, numbered
from spinbp.formats.numbering import Place
from spinbp.formats.settings import FileSettings
from spinbp.formats.source import shown
from spinbp.limits import MAX_ARITY, MAX_MAGNITUDE
from spinbp.model import Model
from spinbp.model.factors import Group


def first_bad_value(values: Floats) -> int | None:
    """The index of the first value that is undefined or past the limit."""
    if values.min(initial=0) >= -MAX_MAGNITUDE and values.max(initial=0) <= MAX_MAGNITUDE:
        return None
    return int((np.abs(values) <= MAX_MAGNITUDE).argmin())


def bad_value(where: str, written: object, value: float) -> InputError:
    if value == value:
        return InputError(f"{where}: {shown(written)} is past the limit of {MAX_MAGNITUDE:g}; rescale the values")
    if written in ("", None):
        return InputError(f"{where}: the value is missing; fill it in")
    if isinstance(written, list | dict):
        return InputError(f"{where}: expected one number, but found {shown(written)}; check the brackets and `potts`")
    return InputError(f"{where}: the value {shown(written)} is not a finite number; write one such as -1234.5")


def coupling_groups(
    labels: Names, spins: Ints, arities: Ints, values: Floats, place: Place, settings: FileSettings
) -> list[Group]:
    """One group per arity, fields last, rows in the order given. `spins` holds the rows' spins end to end.

    A row of one spin twice is a field. Repeated terms are refused or merged, as `settings` says.
    """
    groups: list[Group] = []
    for rows, scopes in _by_arity(spins, arities, place):
        kept = values.take(rows)
        if settings.potts and scopes.shape[1] == 1:
            if kept.any():
                raise InputError(
                    f"{place(rows[kept.nonzero()[0][0]])}: a Potts field is {settings.potts} numbers, not one; "
                    "give it under `fields` in a YAML file"
                )
            continue
        ordered = _ordered(scopes)
        if (twice := ordered[:, 1:] == ordered[:, :-1]).any():
            row, column = divmod(int(twice.argmax()), twice.shape[1])
            raise InputError(
                f"{place(rows[row])}: spin {shown(labels[ordered[row, column]])} stands twice in one coupling; "
                "name each spin once, and look for a stray cell or a decimal comma"
            )
        if (first := _first_copies(ordered)) is not None:
            if settings.off_diagonal == "twice" and settings.repeats != "once" and scopes.shape[1] == 2:
                raise InputError(
                    f"{place(rows[(first != np.arange(len(first))).argmax()])}: this pair was listed before, and each "
                    "row would count twice; pass --off-diagonal once --repeats sum if the file lists both triangles"
                )
            distinct, kept = merged_repeats(first, kept, partial(_place_among, rows, place), settings)
            scopes, rows = scopes.take(distinct, axis=0), rows.take(distinct)
        groups.append(settings.group(scopes, kept, rows))
    if settings.potts and not groups:
        groups.append(settings.group(np.empty((0, 2), np.int32), np.empty(0)))
    return groups


def written_terms(model: Model, settings: FileSettings) -> tuple[list[tuple[Ints, Floats]], FileSettings]:
    """The scopes and written values of the groups that fit `settings`, one pair per arity, fields last.

    The settings returned say `repeats=sum` if a term occurs twice.
    """
    fitting = [group for group in model.groups if settings.fits(group) and len(group.scopes)]
    terms: list[tuple[Ints, Floats]] = []
    for arity in sorted({len(group.shape) for group in fitting}, key=lambda arity: (arity == 1, arity)):
        alike = [group for group in fitting if len(group.shape) == arity]
        scopes, values = alike[0].scopes.astype(np.int32, copy=False), alike[0].values
        if len(alike) > 1:
            scopes = np.concatenate([group.scopes for group in alike], dtype=np.int32)
            values = np.concatenate([group.values for group in alike])
        terms.append((scopes, settings.signed(values)))
        if _first_copies(_ordered(scopes)) is not None:
            settings = settings._replace(repeats="sum")
    return terms, settings


def _by_arity(spins: Ints, arities: Ints, place: Place) -> Iterator[tuple[Ints, Ints]]:
    """The row numbers and the scopes of each arity that occurs."""
    if arities.max(initial=0) > MAX_ARITY:
        raise TooLargeError(f"{place(int(arities.argmax()))}: a coupling is past the limit of {MAX_ARITY} spins")
    if (arities == 2).all():
        parts: list[tuple[Ints, Ints]] = [(np.arange(len(arities), dtype=np.int32), spins.reshape(-1, 2))]
    else:
        starts = arities.cumsum() - arities
        parts = [
            (rows, spins.take(starts[rows, None] + np.arange(arities[rows[0]])))
            for rows in members(arities.astype(np.int16))
        ]
    if parts[0][1].shape[1] == 2:
        rows, pairs = parts[0]
        is_field = pairs[:, 0] == pairs[:, 1]
        couplings, fields = np.flatnonzero(~is_field), np.flatnonzero(is_field)
        parts[0] = rows.take(couplings), pairs.take(couplings, axis=0)
        parts.append((rows.take(fields), pairs.ravel().take(2 * fields)[:, None]))
    return (part for part in parts if len(part[0]))


def _ordered(scopes: Ints) -> Ints:
    if scopes.shape[1] != 2:
        return scopes if scopes.shape[1] == 1 else np.sort(scopes, axis=1)
    return np.stack([np.minimum(*scopes.T), np.maximum(*scopes.T)], axis=1)


def _first_copies(ordered: Ints) -> Ints | None:
    """As `first_equal`. Fields are cleared without a sort, by marking their spins."""
    if ordered.shape[1] == 1:
        has_field = np.zeros(ordered.max() + 1, dtype=bool)
        has_field[ordered] = True
        if np.count_nonzero(has_field) == len(ordered):
            return None
    return first_equal(ordered)


def _place_among(rows: Ints, place: Place, index: int) -> str:
    return place(rows[index])


def merged_repeats(first: Ints, values: Floats, place: Place, settings: FileSettings) -> tuple[Ints, Floats]:
    """The index and the value of each distinct term, where `first` is from `first_equal`."""
    distinct, ranks = numbered(first)
    if settings.repeats == "sum":
        sums = np.bincount(ranks, values).astype(float, copy=False)
        if (bad := first_bad_value(sums)) is not None:
            raise bad_value(place(distinct[bad]), f"a sum of {sums[bad]:g}", sums[bad])
        return distinct, sums
    differs = values != values.take(first)
    if settings.repeats and not differs.any():
        return distinct, values.take(distinct)
    again = int((differs if differs.any() else first != np.arange(len(first))).argmax())
    where, adding = f"{place(first[again])} and {place(again)}", "pass --repeats sum if both are terms of H"
    if differs.any():
        raise InputError(f"{where} give one term different values; delete the one that is wrong, or {adding}")
    raise InputError(
        f"{where} give the same term twice; pass --repeats once if it is one term listed from both ends, or {adding}"
    )
