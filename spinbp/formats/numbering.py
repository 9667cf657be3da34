"""From the labels that a file mentions to its spins."""

import re
from collections.abc import Callable

import numpy as np

from spinbp.arrays import Ints, Names
from spinbp.errors import InputError, TooLargeError
from spinbp.formats.equal_rows import first_equal, members, numbered
from spinbp.formats.source import shown
from spinbp.formats.text.texts import Texts, is_number
from spinbp.graphs.sorting import number_spins
from spinbp.labels import as_names, canonical
from spinbp.limits import MAX_CELL_BYTES, MAX_SPINS
from spinbp.model import Model

Place = Callable[[int], str]
"""Says where in the input an item stands, from its index."""

_PLAIN_INTEGER = r"(?:0|-?[1-9][0-9]*)"
_NUMBER_LIKE = rf"\0(?=[-+.0-9 ])(?!{_PLAIN_INTEGER}\0)( *[-+.0-9][-+.,0-9eE \t;]*)(?=\0)"


def check_spin_count(count: int) -> None:
    if count > MAX_SPINS:
        raise TooLargeError(f"{count} spins are past the limit of {MAX_SPINS}; use a smaller instance")


def is_numbered(model: Model) -> bool:
    """Whether the spins are 0..n-1, in that order."""
    return model.labels.dtype.kind == "i" and np.array_equal(model.labels, np.arange(model.n_spins))


def spins_of(mentions: Ints | Texts, place: Place, clean: Callable[[str], str] | None = None) -> tuple[Names, Ints]:
    """The labels, ascending if all are integers and else as they first appear, and the index of each mention.

    `clean` undoes the file's escapes in a label.
    """
    if not isinstance(mentions, Texts):
        labels, indices = number_spins(mentions)
        check_spin_count(len(labels))
        return labels.astype(np.int64, copy=False), indices.astype(np.int32, copy=False)
    _check_lengths(mentions.lengths, place)
    firsts, indices = numbered(_first_mentions(mentions))
    check_spin_count(len(firsts))
    written = mentions.pick(firsts).strings()
    names = list(map(clean, written)) if clean else written
    if respelt := {name: _respelt(name) for name in _number_like(names)}:
        names = [respelt.get(name, name) for name in names]
        _check_lengths(np.fromiter(map(len, names), int), lambda index: place(firsts[index]))
    if not mentions.buffer.isascii():
        names = _in_first_spelling(names)
    if not all(names):
        raise InputError(f"{place(firsts[names.index('')])}: a label is empty; give the spin a name")
    if all(map(re.compile(_PLAIN_INTEGER).fullmatch, names)):
        distinct = sorted(set(map(int, names)))
        labels, keys = as_names(distinct), list(map(str, distinct))
    else:
        keys = names if names == written else list(dict.fromkeys(names))
        labels = np.array(keys, dtype=np.dtypes.StringDType())
    if keys != names:
        index_of = dict(zip(keys, range(len(keys)), strict=True))
        indices = np.fromiter(map(index_of.__getitem__, names), np.int32, len(names)).take(indices)
    return labels, indices


def check_whole(labels: Names, indices: Ints, place: Place, *, decimal_comma: bool = False) -> None:
    """Refuse a label that is a fraction or several numbers: it is a value or a row that slipped."""
    if labels.dtype.kind == "i":
        return
    for name in _number_like(labels[labels < ":"].tolist()):
        parts = re.split(r"[ \t;]+", name)
        if all(map(is_number, parts)) and (decimal_comma or "," not in name):
            where = place(int((labels == name).take(indices).argmax()))
            if len(parts) > 1:
                raise InputError(f"{where}: the label {shown(name)} is several numbers; use one separator throughout")
            raise InputError(
                f"{where}: the label {shown(name)} is not a whole number; a row holds its spins and then one value"
            )


def _number_like(names: list[str]) -> list[str]:
    """The names made of what numbers are made of, other than plain integers."""
    return re.findall(_NUMBER_LIKE, "\0".join(["", *names, ""]))


def _respelt(name: str) -> str:
    number = canonical(name.strip(" "))
    return str(number) if isinstance(number, int) else name


def _check_lengths(lengths: Ints, place: Place) -> None:
    if lengths.max() > MAX_CELL_BYTES:
        where = place(int(lengths.argmax()))
        raise TooLargeError(f"{where}: a label is past the limit of {MAX_CELL_BYTES} bytes; shorten it")


def _in_first_spelling(names: list[str]) -> list[str]:
    """An accent may be part of its letter or follow it. Both look the same, so they are one label."""
    from unicodedata import is_normalized, normalize

    if is_normalized("NFC", "\n".join(names)):
        return names
    spellings: dict[str, str] = {}
    return [spellings.setdefault(normalize("NFC", name), name) for name in names]


def _first_mentions(mentions: Texts) -> Ints:
    """Texts are compared in classes of like length, so that one long label does not widen them all."""
    classes = np.frexp(np.maximum(np.arange(MAX_CELL_BYTES + 1) - 1, 31))[1].astype(np.int8)
    if classes[mentions.lengths.min()] == classes[mentions.lengths.max()]:
        return _first_copies(mentions)
    first = np.empty(mentions.size, dtype=np.int64)
    for which in members(classes.take(mentions.lengths)):
        first[which] = which.take(_first_copies(mentions.pick(which)))
    return first


def _first_copies(texts: Texts) -> Ints:
    width = 4 * max(1, -(-int(texts.lengths.max()) // 4))
    first = first_equal(texts.padded(width, b"\0"))
    return np.arange(texts.size) if first is None else first
