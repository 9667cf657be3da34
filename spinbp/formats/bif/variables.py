"""The variables of a BIF file: their names, their states, and which of them each table is over."""

import re
from functools import cache
from itertools import repeat

import numpy as np

from spinbp.arrays import Ints
from spinbp.errors import InputError
from spinbp.formats.bif.blocks import Blocks, read_each
from spinbp.formats.source import shown
from spinbp.labels import Label, canonical
from spinbp.limits import MAX_CELL_BYTES, MAX_STATES

States = dict[Label, int]

_UNDECLARED = -1
_TYPE = re.compile(r"\s*type\s+discrete\s*\[\s*([0-9]{1,9})\s*\]\s*\{([^{}]*)\}\s*;\s*")
_NAME = re.compile(r'"[^"]*"|[^\s,|"]+')


class Variables:
    def __init__(self, blocks: Blocks) -> None:
        self.labels = read_each(_name, blocks.heads, blocks.place)
        self._spin_of = dict(zip(self.labels, range(len(self.labels)), strict=True))
        if len(self._spin_of) < len(self.labels):
            firsts: dict[Label, int] = {}
            again = next(spin for spin, label in enumerate(self.labels) if firsts.setdefault(label, spin) != spin)
            raise InputError(
                f"{blocks.place(again)}: the variable {shown(self.labels[again])} is declared twice; keep one"
            )
        index_of: dict[tuple[Label, ...], int] = {}
        alphabet = cache(lambda body: index_of.setdefault(_states(body), len(index_of)))
        indices = read_each(alphabet, blocks.bodies, blocks.place)
        self.alphabets, self.alphabet_of = tuple(index_of), np.array(indices, dtype=np.int32)
        self.states: list[States] = [{name: index for index, name in enumerate(names)} for names in index_of]

    def families(self, blocks: Blocks) -> tuple[Ints, Ints]:
        """The spins of all tables end to end, each child before its parents, and the block of each.

        Names stand between commas, and may then hold spaces, or else between spaces.
        """
        heads = [head.strip().removeprefix("(").removesuffix(")") for head in blocks.heads]
        lists = [head.replace("|", ",").replace(",", "\0") for head in heads]
        spins, owners = self._listed(lists, blocks)
        if misread := set(owners[spins == _UNDECLARED].tolist()):
            for block in misread:
                lists[block] = "\0".join(_NAME.findall(heads[block]))
            spins, owners = self._listed(lists, blocks)
        if (is_undeclared := spins == _UNDECLARED).any():
            block = owners.item(is_undeclared.argmax())
            name = _name(lists[block].split("\0")[is_undeclared[owners == block].argmax()])
            raise InputError(f"{blocks.place(block)}: the variable {shown(name)} is not declared; add its block")
        return spins, owners

    def _listed(self, lists: list[str], blocks: Blocks) -> tuple[Ints, Ints]:
        """As `families`, from names with NUL between them."""
        names = list(map(str.strip, "\0".join([*lists, ""]).split("\0")[:-1]))
        owners = np.arange(len(lists)).repeat([text.count("\0") + 1 for text in lists])
        spins = np.fromiter(map(self._spin_of.get, names, repeat(_UNDECLARED)), np.int32, len(names))
        is_named = np.fromiter(map(bool, names), bool, len(names))
        respelt = np.flatnonzero(is_named & (spins == _UNDECLARED))
        labels = read_each(
            _name, map(names.__getitem__, respelt), lambda index: blocks.place(owners.item(respelt[index]))
        )
        spins[respelt] = [self._spin_of.get(label, _UNDECLARED) for label in labels]
        return spins[is_named], owners[is_named]


def state_names(text: str, count: int) -> list[Label]:
    """The format lets spaces separate names, and pgmpy writes names that hold spaces between commas."""
    names = _NAME.findall(text)
    names = names if len(names) == count else text.split(",")
    if len(names) != count:
        raise InputError(f"expected {count} states in {shown(text.strip())}; correct the list")
    return list(map(_name, names))


def _name(text: str) -> Label:
    name = text.strip().strip('"')
    if not 0 < len(name.encode()) <= MAX_CELL_BYTES:
        raise InputError(f"a name is empty, or past the limit of {MAX_CELL_BYTES} bytes; correct it")
    return canonical(name)


def _states(body: str) -> tuple[Label, ...]:
    if not (declared := _TYPE.fullmatch(body)):
        raise InputError("expected `type discrete [ 2 ] { yes, no };`; only discrete variables are read")
    if not 1 <= (count := int(declared[1])) <= MAX_STATES:
        raise InputError(f"a variable has from 1 state to the limit of {MAX_STATES}, not {count}")
    if len({*(states := state_names(declared[2], count))}) < count:
        raise InputError("a state is listed twice; keep one")
    return tuple(states)
