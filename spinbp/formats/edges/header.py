"""Recognising the row that names an edge list's columns."""

import re
from itertools import chain
from typing import NamedTuple

from spinbp.errors import InputError
from spinbp.formats.source import shown
from spinbp.formats.text.texts import is_number

_VALUE = (
    r"(?:edge|bond|coupling|interaction)?(?:weights?|values?|val|strength|constant)"
    r"|[jwq](?:ij|ijk|uv)|w|q|wt|couplings?|coupler|interaction|bias|coeff?|coefficient|jvalue"
)
_STEM = r"(spin|node|endnodes|site|vertex|variable|var|qubit|index|idx|label|id|end|[snvxq])([0-9]{1,3}|[abcijkluv])"
_SUSPECT = r"(?!id$).{1,2}|.*(?:field|linear|bias|sign|offset).*"
_FAMILIES = (
    ("i", "j", "k", "l", "m", "n"),
    ("u", "v"),
    ("a", "b", "c"),
    ("x", "y"),
    ("source", "src", "from", "start", "origin", "target", "tgt", "dst", "dest", "destination", "to", "end"),
    ("row", "col", "column"),
    ("head", "tail"),
    ("parent", "child"),
    ("first", "second", "third"),
    ("left", "right"),
    ("spin", "node", "site", "vertex"),
)


class Header(NamedTuple):
    """The number of columns, and which of them hold the spins and the value.

    suspects  the unused columns whose names could be those of a spin or a term, with the names
    is_qubo   the value is named Q
    """

    width: int
    spins: tuple[int, ...]
    value: int
    suspects: tuple[tuple[int, str], ...] = ()
    is_qubo: bool = False

    @property
    def is_plain(self) -> bool:
        """Whether the rows read as they would without it."""
        return self.value == len(self.spins) == self.width - 1

    def after_index(self) -> Header:
        """This header, for rows that open with one more cell."""
        spins = tuple(column + 1 for column in self.spins)
        suspects = tuple((column + 1, name) for column, name in self.suspects)
        return Header(self.width + 1, spins, self.value + 1, suspects, self.is_qubo)


_INDEXED = Header(4, (1, 2), 3)


def is_value_name(name: str) -> bool:
    return name == "J" or bool(re.fullmatch(_VALUE, _key(name)))


def header_of(cells: list[str], line: int) -> Header | None:
    """The columns that `cells` name, if they name two or more spins and a value, and hold no number."""
    if cells == ["", "0", "1", "2"]:
        return _INDEXED  # a data frame with an index and unnamed columns
    if len(cells) < 3 or any(map(is_number, reversed(cells))):
        return None
    keys = list(map(_key, cells))
    values = [column for column, key in enumerate(keys) if re.fullmatch(_VALUE, key)]
    js = [column for column, key in enumerate(keys) if key == "j"]
    if {"I", "J", "j"} <= {*cells}:
        values += js
    elif len(js) > 1 or (js and ("i" not in keys or (not values and "J" in cells and "i" in cells))):
        values.append(max(js, key=lambda column: ("J" in cells[column], column)))
    families: dict[object, list[int]] = {}
    ranks = {}
    for column, key in enumerate(keys):
        if column not in values and (found := _family(key)):
            families.setdefault(found[0], []).append(column)
            ranks[column] = found[1]
    candidates = [columns for columns in families.values() if len(columns) > 1]
    if not values or not (candidates or len(js) == len(values) == 2):
        return None
    spins, *others = candidates or [js]
    names = [keys[column] for column in spins]
    is_repeated = len(set(names)) < len(names) and names[0] not in _FAMILIES[-1]
    if len(values) > 1 or others or is_repeated:
        what, rivals = ("value", values) if len(values) > 1 else ("spins", [*chain(*candidates)])
        listed = ", ".join(shown(cells[column]) for column in rivals[:8])
        raise InputError(
            f"line {line}: the columns {listed} could each be the {what}; keep only the spins and the value, named "
            "i, j and J, and give each field a row `i i h`"
        )
    unused = sorted({*range(len(cells))} - {*spins, *values})
    suspects = tuple((column, cells[column]) for column in unused if re.fullmatch(_SUSPECT, keys[column]))
    is_qubo = keys[values[0]].startswith("q")
    return Header(len(cells), tuple(sorted(spins, key=ranks.__getitem__)), values[0], suspects, is_qubo)


def default_header(cells: list[str], below: str) -> Header | None:
    """Three columns as R, MATLAB and Julia name them when nobody has, unless the rows `below` use such labels."""
    match = re.fullmatch(r"(,?)(V|Var|X|x|Column)1,(?:\2)2,(?:\2)3", ",".join(cells))
    if not match or match[2] in below:
        return None
    return _INDEXED if match[1] else Header(3, (0, 1), 2)


def _key(name: str) -> str:
    """A column's name without its unit, punctuation and letter case."""
    return re.sub(r"\([^()]*\)|\[[^\[\]]*\]|[\W_]", "", name[:100]).lower()


def _family(key: str) -> tuple[object, int] | None:
    """What the names of one file's spin columns have in common, and the rank of this one among them."""
    if stem := re.fullmatch(_STEM, key):
        return stem[1], int(stem[2], 36)
    bare = re.sub(r"^(?:spin|node|site)(?=.)|(?<=.)(?:spin|node|site|vertex|id|index)$", "", key)
    return next(((family, family.index(bare)) for family in _FAMILIES if bare in family), None)
