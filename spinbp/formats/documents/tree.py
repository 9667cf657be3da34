"""Checked access to the lists, dicts and scalars of a YAML or JSON file. Errors carry the path of keys."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from math import isfinite
from typing import Any

import numpy as np

from spinbp.arrays import Floats, Ints
from spinbp.errors import InputError
from spinbp.formats.source import shown
from spinbp.formats.terms import bad_value, first_bad_value
from spinbp.formats.text.texts import Texts
from spinbp.labels import canonical
from spinbp.limits import MAX_NESTING

Path = tuple[str | int, ...]
PathOf = Callable[[int], Path]

TOO_DEEP = f"nesting is past the limit of {MAX_NESTING} levels; flatten it"

_INFINITY = {".inf", "inf", "infinity"}
_NOTHING = (None, "", "null", "Null", "NULL", "~")


class KeyPathError(InputError):
    """A fault at a path of keys and list positions."""

    def __init__(self, message: str, path: Path = ()) -> None:
        super().__init__(message)
        self.path = path


def spelt(path: Path) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else "." + shown(step)[1:-1] for step in path)
    return "".join(steps).removeprefix(".")


def fault(path: Path, message: str) -> KeyPathError:
    return KeyPathError(f"{spelt(path)}: {message}" if spelt(path) else message, path)


class Places:
    """A Place over paths, whose block gives any InputError the path that was last spelt out."""

    def __init__(self, path_of: PathOf) -> None:
        self._path_of = path_of
        self._last: Path = ()

    def __call__(self, index: int) -> str:
        self._last = self._path_of(int(index))
        return spelt(self._last)

    def __enter__(self) -> Places:
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if type(error) is InputError:
            raise KeyPathError(str(error), self._last) from None


def entries(node: Any, known: Collection[str], path: Path) -> dict[str, tuple[Any, Path]]:
    """The value and path under each key that has a value, by the key's lower-case name."""
    if not isinstance(node, dict):
        raise fault(path, f"expected keys such as {', '.join(list(known)[:3])}, but found {shown(node)}")
    found: dict[str, tuple[Any, Path]] = {}
    for written, value in node.items():
        if (key := written.strip().lower()) not in known:
            from difflib import get_close_matches

            close = get_close_matches(key[:50], known, n=1)
            remedy = f"did you mean {close[0]!r}?" if close else f"the keys are {', '.join(known)}"
            raise KeyPathError(str(fault(path, f"the key {shown(written)} is unknown; {remedy}")), (*path, written))
        if key in found:
            raise fault((*path, written), "the key is repeated; keep one")
        found[key] = value, (*path, written)
    return {key: entry for key, entry in found.items() if entry[0] not in _NOTHING[: 1 if key == "name" else None]}


def first_misfit(nodes: Sequence[Any], *types: type) -> int | None:
    """The index of the first node of another type."""
    if {*map(type, nodes)} <= {*types}:
        return None
    return next(index for index, node in enumerate(nodes) if type(node) not in types)


def whole_number(node: Any, path: Path) -> int:
    if type(node) not in (int, float, str) or not isinstance(number := canonical(str(node).strip()[:100]), int):
        raise fault(path, f"expected a whole number, but found {shown(node)}")
    return number


def mentions_of(nodes: Sequence[Any], path_of: PathOf) -> Ints | Texts:
    """Labels, ready for `spins_of`."""
    types = {*map(type, nodes)}
    if types <= {int}:
        with suppress(OverflowError):
            whole = np.fromiter(nodes, np.int64, len(nodes))
            if -(2**62) < whole.min(initial=0) <= whole.max(initial=0) < 2**62:
                return whole
    if (bad := first_misfit(nodes, str, int, float)) is not None:
        raise fault(path_of(bad), f"expected a label, but found {shown(nodes[bad])}; write a name or a whole number")
    if float in types and (odd := [at for at, node in enumerate(nodes) if type(node) is float and not isfinite(node)]):
        raise fault(path_of(odd[0]), f"expected a label, but found {nodes[odd[0]]}; write a name or a whole number")
    texts = Texts.of(nodes if types == {str} else list(map(str, nodes)))
    if b"\0" in texts.buffer[: texts.lengths.sum()]:
        raise fault(path_of(next(at for at, node in enumerate(nodes) if "\0" in str(node))), "a label holds a NUL")
    integers = texts.integers()
    return texts if integers is None else integers


def raw_numbers(nodes: Sequence[Any]) -> Floats:
    """NaN for anything that is not a number, and inf for the spellings of infinity."""
    types = {*map(type, nodes)}
    if types <= {float, int}:
        try:
            return np.array(nodes, dtype=float)
        except OverflowError:
            pass
    texts = nodes if types == {str} else [str(node) if type(node) in (str, int, float) else "" for node in nodes]
    values = Texts.of(texts).numbers()
    for index in np.flatnonzero(np.isnan(values)).tolist():
        if texts[index].lower().removeprefix("+") not in _INFINITY:
            break
        values[index] = np.inf
    return values


def numbers(nodes: Sequence[Any], path_of: PathOf, *, may_be_infinite: bool = False) -> Floats:
    values = raw_numbers(nodes)
    if (bad := first_bad_value(np.where(values == np.inf, 0, values) if may_be_infinite else values)) is not None:
        value = values[bad] if np.isfinite(values[bad]) else np.nan
        raise KeyPathError(str(bad_value(spelt(path_of(bad)), nodes[bad], value)), path_of(bad))
    return values


def flattened(nodes: Sequence[Any], shape: Sequence[int], path_of: PathOf, remedy: str) -> list[Any]:
    """The entries of nested lists that all have this shape."""
    level, per_node = list(nodes), 1
    for size in shape:
        if first_misfit(level, list) is not None or {*map(len, level)} - {size}:
            bad = next(index for index, node in enumerate(level) if type(node) is not list or len(node) != size)
            raise fault(path_of(bad // per_node), f"the shape must be {' x '.join(map(str, shape))}; {remedy}")
        level, per_node = [entry for node in level for entry in node], per_node * size
    return level
