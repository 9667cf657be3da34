"""The blocks `keyword head { body }` of a BIF file, without its comments and properties."""

import re
from collections.abc import Callable, Iterable
from itertools import compress, islice
from typing import NamedTuple

from spinbp.errors import InputError, SpinBPError
from spinbp.formats.numbering import Place
from spinbp.formats.source import shown

_ASIDES = r'"[^"\n]*"|(//[^\n]*|/\*(?s:.*?)(?:\*/|\Z))'
_PROPERTY = r'(?<=[{;])\s*+property\s(?:"[^"]*+"|[^;"])*+;'
# The second choice takes all from the first place that is no block, so nothing is skipped.
_BLOCK = re.compile(
    r"(network|variable|probability)\b([^{}]*+)\{([^{}]*+(?:\{[^{}]*+\}[^{}]*+)*+)\}[\s;]*+|(\S[\s\S]*)"
)


class Blocks(NamedTuple):
    """All those of one keyword."""

    heads: list[str]
    bodies: list[str]
    place: Place


def read_each[T](reader: Callable[[str], T], texts: Iterable[str], place: Place) -> list[T]:
    """Apply `reader` to each text, and give its error that text's place."""
    meanings: list[T] = []
    try:
        for text in texts:
            meanings.append(reader(text))
    except SpinBPError as error:
        raise error.at(place(len(meanings))) from None
    return meanings


def blocks_of(text: str) -> tuple[Blocks, Blocks]:
    """The variables and the probabilities."""
    text = _without_asides(text)
    cells = _BLOCK.split(text)
    if len(cells) > 1 and (rest := cells[-2]):
        raise InputError(
            f"{_line(text, len(text) - len(rest))}: expected a whole block of network, variable or probability at "
            f"{shown(rest[:100].splitlines()[0])}; check the braces, or copy the file again"
        )

    def having(keyword: str) -> Blocks:
        def place(index: int) -> str:
            starts = (block.start() for block in _BLOCK.finditer(text) if block[1] == keyword)
            return _line(text, next(islice(starts, index, None)))

        has_it = list(map(keyword.__eq__, cells[1::5]))
        return Blocks(list(compress(cells[2::5], has_it)), list(compress(cells[3::5], has_it)), place)

    return having("variable"), having("probability")


def _without_asides(text: str) -> str:
    def line_breaks(match: re.Match[str]) -> str:
        return "\n" * match[0].count("\n")

    if "/" in text:
        text = re.sub(_ASIDES, lambda match: " " + line_breaks(match) if match[1] else match[0], text)
    return re.sub(_PROPERTY, line_breaks, text) if "property" in text else text


def _line(text: str, position: int) -> str:
    return f"line {1 + text.count(chr(10), 0, position)}"
