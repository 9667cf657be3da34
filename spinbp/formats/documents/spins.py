"""The spins of a YAML or JSON model and their states."""

from bisect import bisect_right
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from spinbp.arrays import Bools, Ints, Names
from spinbp.formats.documents.tree import Path, PathOf, Places, fault, mentions_of, whole_number
from spinbp.formats.numbering import check_spin_count, check_whole, spins_of
from spinbp.formats.source import shown
from spinbp.formats.text.texts import Texts
from spinbp.labels import Label, canonical
from spinbp.limits import MAX_CELL_BYTES, MAX_STATES, MAX_TOTAL_STATES
from spinbp.model.factors import ISING

Alphabet = tuple[Label, ...]

_NAMES = frozenset({str, int, float})


class Mentions(NamedTuple):
    """The labels under one key, in the order written."""

    nodes: list[Any]
    path_of: PathOf


class States(NamedTuple):
    """As in Model. `is_reversed` marks Ising spins declared as [1, -1], whose tables must be turned around."""

    alphabets: tuple[Alphabet, ...]
    alphabet_of: Ints | None = None
    is_reversed: Bools | None = None


def numbered_spins(declared: tuple[Any, Path] | None, sections: list[Mentions]) -> tuple[Names, list[Ints]]:
    """The labels, and each section's mentions as indices into them."""
    node, path = declared or (None, ())
    listed = list(node) if isinstance(node, list | dict) else []
    own = Mentions(listed, lambda index: (*path, listed[index] if isinstance(node, dict) else index))
    sections = [own, *sections]
    ends = list(accumulate(len(section.nodes) for section in sections))

    def path_of(index: int) -> Path:
        section = bisect_right(ends, index)
        return sections[section].path_of(index - (ends[section - 1] if section else 0))

    with Places(path_of) as place:
        found, indices = spins_of(_joined(sections), place)
        if node is None:
            check_whole(found, indices, place)
            return found, np.split(indices, ends[:-1])[1:]
    if isinstance(node, list | dict):
        order = indices[: len(listed)]
        labels, position = found[order], np.full(len(found), -1, dtype=np.int32)
        np.maximum.at(position, order, np.arange(len(listed), dtype=np.int32))
        if (is_repeated := position[order] != np.arange(len(listed))).any():
            again = int(position[order[is_repeated.argmax()]])
            raise fault(path_of(again), f"spin {shown(labels[again])} is declared twice; keep one")
    else:
        check_spin_count(count := whole_number(node, path))
        labels = np.arange(max(count, 0))
        numbers = found if found.dtype.kind == "i" else np.array([_index(name) for name in found.tolist()])
        position = np.where((numbers >= 0) & (numbers < len(labels)), numbers, -1).astype(np.int32)
    spins: Ints = position.take(indices)
    if (spins < 0).any():
        stranger = int(spins.argmin())
        raise fault(path_of(stranger), f"spin {shown(found[indices[stranger]])} is not declared; add it to `spins`")
    return labels, np.split(spins, ends[:-1])[1:]


def _joined(sections: list[Mentions]) -> Ints | Texts:
    """Each is converted alone: JSON's keys are strings, which must not make its rows of integers go through text."""
    used = [section for section in sections if section.nodes]
    parts = [mentions_of(*section) for section in used]
    if len(integers := [part for part in parts if not isinstance(part, Texts)]) == len(parts):
        return np.concatenate(integers) if integers else np.empty(0, np.int64)
    return Texts.joined(
        [
            part if isinstance(part, Texts) else Texts.of(list(map(str, section.nodes)))
            for section, part in zip(used, parts, strict=True)
        ]
    )


def states_of(declared: tuple[Any, Path] | None, default: Alphabet) -> States:
    node, path = declared or (None, ())
    if not isinstance(node, dict):
        return States((default,))
    index_of: dict[Alphabet, int] = {}
    known: dict[object, int] = {}
    indices, total = [], 0
    for label, states in node.items():
        is_list = isinstance(states, list)
        if not _NAMES.issuperset(map(type, states)) if is_list else isinstance(states, (dict, bool)):
            raise fault((*path, label), "expected a list of state names or a count of states")
        if (key := tuple(states) if is_list else states) not in known:
            alphabet = default if states in (None, "") else _alphabet(states, (*path, label))
            known[key] = index_of.setdefault(alphabet, len(index_of))
            if (total := total + len(alphabet)) > MAX_TOTAL_STATES:
                raise fault((*path, label), f"the lists of states add up past the limit of {MAX_TOTAL_STATES}")
        indices.append(known[key])
    written = np.array(indices, dtype=np.int32)
    is_reversed = written == index_of[ISING[::-1]] if ISING[::-1] in index_of else None
    merged: dict[Alphabet, int] = {}
    ranks = [merged.setdefault(ISING if states == ISING[::-1] else states, len(merged)) for states in index_of]
    return States(tuple(merged), np.array(ranks, np.int32).take(written) if len(merged) > 1 else None, is_reversed)


def _index(name: str) -> int:
    return int(name) if name.isascii() and name.isdecimal() and len(name) < 10 else -1


def _alphabet(states: Any, path: Path) -> Alphabet:
    count = len(states) if isinstance(states, list) else whole_number(states, path)
    if not 1 <= count <= MAX_STATES:
        raise fault(path, f"a spin has from 1 state to the limit of {MAX_STATES}, not {count}")
    if not isinstance(states, list):
        return tuple(range(count))
    texts = [str(state).encode(errors="replace") for state in states]
    if max(map(len, texts)) > MAX_CELL_BYTES:
        raise fault(path, f"a state's name is past the limit of {MAX_CELL_BYTES} bytes; shorten it")
    alphabet = tuple(canonical(text.decode()) for text in texts)
    if len({*alphabet}) < count:
        raise fault(path, "a state is listed twice; keep one")
    return alphabet
