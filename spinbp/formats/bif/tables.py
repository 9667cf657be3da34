"""The tables of a BIF file. A body without its numbers is a *form*, and bodies of one form are read together."""

import math
import re
from collections.abc import Sequence
from operator import getitem

import numpy as np

from spinbp.arrays import Bools, Floats, Ints
from spinbp.errors import InputError
from spinbp.formats.bif.blocks import Blocks
from spinbp.formats.bif.variables import States, state_names
from spinbp.formats.source import shown
from spinbp.formats.text.texts import Texts

_NUMBERS = re.compile(r"(\)|table\b|default\b)([-+.,0-9eE\s]*+)(?=[;\0])")
_ENTRY = re.compile(r"(table|default)|\((.*)\)", re.DOTALL)
_BLANK_BETWEEN_NUMBERS = bytes(byte if byte in b"-+.0123456789eE;" else ord(" ") for byte in range(256))
_SUM_TOLERANCE = 0.02
"""Probabilities may have been rounded to two decimals."""

Where = tuple[int, ...] | str
"""The states of the parents, or `table` or `default`."""


class Tables:
    def __init__(self, blocks: Blocks) -> None:
        self._place = blocks.place
        cells = _NUMBERS.split("\0".join([*blocks.bodies, ""]))
        self._lists = cells[2::3]
        del cells[2::3]
        index_of: dict[str, int] = {}
        forms = "".join(cells).split("\0")[:-1]
        self.form_of = np.array([index_of.setdefault(form, len(index_of)) for form in forms], dtype=np.int32)
        self._forms = [list(filter(None, map(str.strip, form.split(";")))) for form in index_of]
        for form, entries in enumerate(self._forms):
            for entry in entries:
                if not _ENTRY.fullmatch(entry):
                    raise InputError(
                        f"{self._place(self.form_of.tolist().index(form))}: cannot read {shown(entry)}; "
                        "write `table 0.3, 0.7;` or `(yes, no) 0.3, 0.7;`"
                    )
        n_entries = np.array(list(map(len, self._forms)), dtype=int).take(self.form_of)
        self._first_lists = n_entries.cumsum() - n_entries
        self._values, self._starts = _numbers(self._lists)

    def read(self, blocks: Ints, parents: Sequence[States], n_states: int) -> Floats:
        """(block, parents..., child), for blocks of one form whose variables have the same states."""
        shape = (*map(len, parents), n_states)
        try:
            places, is_missing = _layout(self._forms[self.form_of[blocks[0]]], parents)
        except InputError as error:
            raise error.at(self._place(blocks[0])) from None
        counts = [math.prod(shape) if where == "table" else n_states for where in places]
        values = self._probabilities(blocks, counts)
        tables, start = np.empty((len(blocks), *shape)), 0
        for where, count in zip(places, counts, strict=True):
            given, start = values[:, start : start + count], start + count
            if where == "table":
                tables[:] = self._whole_tables(blocks, given, shape)
            elif where == "default":
                tables[:, is_missing] = given[:, None]
            else:
                tables[:, *where] = given
        return tables

    def _probabilities(self, blocks: Ints, counts: list[int]) -> Floats:
        """(block, number), where each entry must have its count of them."""
        lists = self._first_lists[blocks, None] + np.arange(len(counts))
        starts = self._starts[lists]
        is_wrong = self._starts[lists + 1] - starts != counts
        if not is_wrong.any():
            values: Floats = self._values.take(starts[:, :1] + np.arange(sum(counts)))
            if 0 <= values.min() <= values.max() < np.inf:
                return values
            is_wrong = np.logical_or.reduceat(~np.isfinite(values) | (values < 0), np.cumsum(counts) - counts, axis=1)
        block, entry = np.argwhere(is_wrong)[0]
        raise InputError(
            f"{self._place(blocks[block])}: expected {counts[entry]} probabilities in "
            f"{shown(self._lists[lists[block, entry]].strip())}; correct them"
        )

    def _whole_tables(self, blocks: Ints, values: Floats, shape: tuple[int, ...]) -> Floats:
        """After `table` the child runs slowest. Not every program knows that, so the sums must bear it out."""
        by_child = values.reshape(len(blocks), shape[-1], -1)
        is_off = np.abs(np.minimum(by_child, 2).sum(axis=1) - 1) > _SUM_TOLERANCE
        if len(shape) > 1 and is_off.any():
            raise InputError(
                f"{self._place(blocks[is_off.any(axis=1).argmax()])}: the `table` does not sum to 1 with the child "
                "running slowest; write a row `(state, ...) 0.3, 0.7;` for each state of the parents"
            )
        return by_child.swapaxes(1, 2).reshape(-1, *shape)


def _numbers(lists: list[str]) -> tuple[Floats, Ints]:
    """The numbers of all lists end to end, and where each list starts among them, and the last one ends."""
    text = " ; ".join(["", *lists, ""]).encode("ascii", "replace").translate(_BLANK_BETWEEN_NUMBERS)
    words = Texts.words(text)
    is_mark = np.frombuffer(text, np.uint8).take(words.starts) == ord(";")
    marks = np.flatnonzero(is_mark)
    return words.pick(~is_mark).numbers(), marks - np.arange(len(marks))


def _layout(entries: list[str], parents: Sequence[States]) -> tuple[list[Where], Bools]:
    """Where each entry goes, and the rows that are left to `default`."""
    is_missing = np.ones(list(map(len, parents)), dtype=bool)
    places: list[Where] = [_parent_states(entry[1:-1], parents) if entry[0] == "(" else entry for entry in entries]
    for entry, where in zip(entries, places, strict=True):
        if where != "default":
            rows = () if isinstance(where, str) else where
            if not is_missing[rows].all():
                raise InputError(f"{shown(entry)} repeats a row; keep one")
            is_missing[rows] = False
    if "default" not in places and is_missing.any():
        indices = np.argwhere(is_missing)[0]
        missing = ", ".join(str(list(states)[index]) for states, index in zip(parents, indices, strict=True))
        raise InputError(f"the table has no row for ({missing}); add it")
    return places, is_missing


def _parent_states(text: str, parents: Sequence[States]) -> tuple[int, ...]:
    try:
        return tuple(map(getitem, parents, state_names(text, len(parents)), strict=True))
    except KeyError as error:
        raise InputError(f"{shown(error.args[0])} is no state of its parent in ({text.strip()}); correct it") from None
