"""A dict of couplings as Python prints it: `{(0, 1): 2, ('a', 'a'): -1}`. Nothing in it is run.

A pattern cuts the entries apart, and `ast.literal_eval` reads only the labels that are not plain. A syntax tree of the
whole would take a hundred times the file's size in memory.
"""

import ast
import re
import warnings
from collections.abc import Callable
from itertools import islice

import numpy as np

from spinbp.arrays import Ints, Names
from spinbp.errors import InputError
from spinbp.formats.numbering import Place, spins_of
from spinbp.formats.objects import labels_of
from spinbp.formats.settings import FileSettings
from spinbp.formats.signatures import DICT_OPENING
from spinbp.formats.source import line_at, shown
from spinbp.formats.terms import bad_value, coupling_groups, first_bad_value
from spinbp.formats.text.layout import without_lookalikes
from spinbp.formats.text.texts import Texts
from spinbp.model import Model

_STRING = r"""'[^'\\\n]*+(?:'|(?:\\.[^'\\\n]*+)++')|"[^"\\\n]*+(?:"|(?:\\.[^"\\\n]*+)++")"""
_ASIDE = rf"""({_STRING}|['"].*)|np\.\w++\(({_STRING}|[^()]*+)\)|#.*"""
"""A NumPy scalar's wrapping or a comment, after the strings that could hide one, closed or not."""
_WORD = r"[-+.0-9a-z\w]++"  # ranges match faster than \w
_LABEL = rf"""\s*+({_WORD}|{_STRING}|\((?:{_STRING}|[^()'"]|\([^()]*+\))*+\))\s*+"""
_ENTRY = rf"\({_LABEL},{_LABEL}(?:\)|,\s*+\))\s*+:\s*+({_WORD})\s*+(?:,\s*+|(?=\}}))"
_REST = r"([\s\S]+)"


def read(text: bytes, settings: FileSettings) -> Model:
    text = without_lookalikes(text)
    if not (opening := re.match(DICT_OPENING, text)):
        raise InputError("line 1: expected a dict such as {(0, 1): 2}; write one, or drop --input-format")
    if not settings.convention:
        raise InputError(
            "a dict does not say what its numbers mean; pass --convention qubo for H = sum Q x x, "
            "or --convention plus for dimod's H = +sum J s s, or --convention minus for H = -sum J s s"
        )
    body, first_line = text[opening.end() :].decode(), line_at(text, opening.end())
    if "np." in body or "#" in body:
        body = re.sub(_ASIDE, r"\1\2", body)
    # The second choice takes all from the first place that is no entry, so nothing is skipped.
    pattern = re.compile(f"{_ENTRY}|{_REST}")
    cells = pattern.split(body)

    def place(entry: int) -> str:
        start = next((match.start() for match in islice(pattern.finditer(body), entry, None)), len(body))
        return f"line {first_line + body.count(chr(10), 0, start)}"

    rest = cells[-2] if len(cells) > 1 else None
    n_entries = len(cells) // 5 - (rest is not None)
    _check_closing(rest or "", opening[0], lambda: place(n_entries))
    mentions = [""] * (2 * n_entries)
    mentions[::2], mentions[1::2], written = (cells[column : 5 * n_entries : 5] for column in (1, 2, 3))
    values = Texts.of(written).numbers()
    if (bad := first_bad_value(values)) is not None:
        raise bad_value(place(bad), written[bad], values[bad])
    labels, spins = _spins(mentions, lambda mention: place(mention // 2))
    settings = settings._replace(repeats=settings.repeats or "sum")
    return settings.model(labels, coupling_groups(labels, spins, np.full(n_entries, 2), values, place, settings))


def _check_closing(rest: str, opening: bytes, place: Callable[[], str]) -> None:
    """`rest` follows the last entry."""
    if re.fullmatch(r"\}\s*(?:\)\s*)?" if b"(" in opening else r"\}\s*", rest):
        return
    if rest.startswith("}"):
        raise InputError(
            f"{place()}: {shown(rest[1:].strip())} follows the dict; keep the dict alone, with each field as "
            "(i, i): h, and give a constant of H with --offset"
        )
    if "}" not in rest:
        raise InputError(f"{place()}: the dict is not closed; copy the file again if it was cut short")
    raise InputError(f"{place()}: expected `(i, j): number,` but found {shown(rest)}; write a field as (i, i): h")


def _spins(mentions: list[str], place: Place) -> tuple[Names, Ints]:
    texts = Texts.of(mentions)
    if (integers := texts.integers()) is not None:
        return spins_of(integers, place)
    if _are_plain_names(texts):
        return spins_of(Texts(texts.buffer, texts.starts + 1, texts.lengths - 2), place)
    nodes: dict[object, int] = {}
    index_of = dict.fromkeys(mentions, 0)
    with warnings.catch_warnings(action="ignore"):  # about escapes that Python does not know
        for written in index_of:
            try:
                is_plain = written[0] in "'\"" and "\\" not in written
                index_of[written] = nodes.setdefault(
                    written[1:-1] if is_plain else ast.literal_eval(written), len(nodes)
                )
            except ValueError, TypeError, SyntaxError, MemoryError, RecursionError:
                raise InputError(
                    f"{place(mentions.index(written))}: the label {shown(written)} is no number, string or tuple; "
                    "put quotes around it"
                ) from None
    labels, indices = labels_of(list(nodes))
    return labels, indices.take(np.fromiter(map(index_of.__getitem__, mentions), np.int32, len(mentions)))


def _are_plain_names(texts: Texts) -> bool:
    """Whether all are strings that cannot be another spelling of a label: in ASCII, unescaped, and like no number."""
    chars = np.frombuffer(texts.buffer, np.uint8)
    is_name = np.isin(chars.take(texts.starts), list(b"'\"")) & (chars.take(texts.starts + 1) > ord("9"))
    return bool(is_name.all()) and texts.buffer.isascii() and b"\\" not in texts.buffer
