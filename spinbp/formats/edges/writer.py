"""Writing edge lists that read back as the same model with no option."""

import re
from collections.abc import Iterator

import numpy as np

from spinbp.arrays import Floats, Ints, Names
from spinbp.errors import InputError
from spinbp.formats.numbering import is_numbered
from spinbp.formats.settings import FileSettings
from spinbp.formats.source import shown
from spinbp.formats.terms import written_terms
from spinbp.formats.text.preamble import CLOSING_LINE, preamble_of
from spinbp.formats.text.rows import csv_cells, text_rows
from spinbp.formats.text.texts import is_number
from spinbp.model import Model


def write(model: Model, separator: str) -> Iterator[bytes]:
    terms, settings = plain_terms(model, "an edge list")
    if not _rows_give_spins(model.labels, terms):
        terms = _with_every_field(model.n_spins, terms)
        is_ascending = model.labels.dtype.kind == "i" and (model.labels[1:] > model.labels[:-1]).all()
        settings = settings._replace(order=None if is_ascending else "rows")
    labels = label_cells(model.labels, "an edge list")
    if is_named := labels.dtype.kind != "i":  # once for each spin, not for each mention
        labels = np.fromiter(map(str.encode, labels.tolist()), object, len(labels))
    yield preamble_of(settings, "edges")
    are_indices = is_numbered(model)
    for scopes, values in terms:
        spins = scopes if are_indices else labels.take(scopes)
        spins = spins.repeat(2, axis=1) if spins.shape[1] == 1 else spins
        yield from text_rows([*spins.T, values] if is_named else [spins, values], separator)
    yield CLOSING_LINE


def would_lose(form: str, what: str, other_remedy: str = "") -> InputError:
    return InputError(f"{form} would lose {what}; write yaml, json or npz, which keep everything{other_remedy}")


def plain_terms(model: Model, form: str) -> tuple[list[tuple[Ints, Floats]], FileSettings]:
    """The terms of a model that holds nothing but couplings and fields."""
    settings = FileSettings.of(model)
    if model.has_checks:
        raise would_lose(form, "the parity checks")
    if not all(settings.fits(group) for group in model.own_groups if len(group.scopes)):
        raise would_lose(form, "the Potts fields and factor tables" if settings.potts else "the factor tables")
    if model.alphabets != (settings.alphabet,):
        raise would_lose(form, "the names of the states")
    if model.has_evidence:
        raise would_lose(form, "the evidence")
    return written_terms(model, settings)


def label_cells(labels: Names, form: str) -> Names:
    if labels.dtype.kind == "i":
        return labels
    cells = csv_cells(labels)
    joined = "".join(cells.tolist())
    # What opens like a number sorts before "<".
    for name in (labels if "\n" in joined or "\r" in joined else labels[labels < "<"]).tolist():
        is_fraction = "," not in name and all(map(is_number, re.split(r"[ \t;]+", name)))
        if re.search(r"[\n\r]", name) or (is_fraction and not re.fullmatch(r"-?[0-9]+", name)):
            raise would_lose(form, f"the label {shown(name)}")
    return cells


def _rows_give_spins(labels: Names, terms: list[tuple[Ints, Floats]]) -> bool:
    """Whether a reader of these rows alone would find all the spins, in their order."""
    if not terms:
        return False
    if labels.dtype.kind == "i":
        is_mentioned = np.zeros(len(labels), dtype=bool)
        for scopes, _ in terms:
            is_mentioned[scopes] = True
        return bool(is_mentioned.all() and (labels[1:] > labels[:-1]).all())
    highest = np.maximum.accumulate(np.concatenate([scopes.ravel() for scopes, _ in terms]))
    is_in_order = highest[-1] == len(labels) - 1 and np.diff(highest, prepend=-1).max() == 1
    return bool(is_in_order) and not all(map(re.compile(r"-?[0-9]+").fullmatch, labels))


def _with_every_field(n_spins: int, terms: list[tuple[Ints, Floats]]) -> list[tuple[Ints, Floats]]:
    """Open with a field for each spin, zero where it has none: that declares the spins and their order."""
    fields = np.zeros(n_spins)
    if terms and terms[-1][0].shape[1] == 1:
        *terms, (spins, values) = terms
        np.add.at(fields, spins[:, 0], values)
    return [(np.arange(n_spins, dtype=np.int32)[:, None], fields), *terms]
