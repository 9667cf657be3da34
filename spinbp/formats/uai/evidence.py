"""UAI evidence: a sample is a count and then pairs of a variable and the index of its state.

A file holds one sample, or the number of samples and then each.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from spinbp.arrays import Ints
from spinbp.errors import InputError
from spinbp.formats.numbering import is_numbered
from spinbp.formats.source import shown
from spinbp.formats.text.texts import Texts
from spinbp.model import FREE, Model

_COMMENT = re.compile(rb"(?m)#.*|^[ \t]*c\b.*")
_MAX_DIGITS = 18
_DIGITS_AND_BLANKS = b"0123456789 \t\n\v\f\r"
_END = -1


def is_uai_evidence(opening: bytes) -> bool:
    """Whole numbers, unless they stand in columns: in one, or in rows of one width that are not all samples."""
    text = _without_comments(opening)
    if not re.fullmatch(rb"[0-9\s]+", text):
        return False
    rows = _rows(text)
    if len({*map(len, rows)}) != 1:
        return bool(rows) and b"\t" not in text.strip().partition(b"\n")[0]
    return len(rows[0]) > 1 and all(_is_sample(row[0], len(row)) for row in rows)


def uai_samples(chunks: Iterable[bytes], model: Model, per_block: int) -> Iterator[Ints]:
    """Blocks (sample, spin) of the index of each observed state, or FREE. The chunks hold whole lines."""
    chunks = map(_without_comments, chunks)
    opening = next(chunks, b"")
    if not (rows := _rows(opening)):
        raise InputError("it is empty; write 0 for no evidence")
    numbers, n_samples = _Counts(chain([opening], chunks)), 1
    if _counts_samples(rows):
        if (n_samples := numbers.at(0)) == _END:
            raise numbers.refusal(0, "the number of samples")
        numbers.drop(1)
    for first in range(0, n_samples, per_block):
        yield _block(numbers, min(per_block, n_samples - first), model)
    numbers.check_ended()


def _block(numbers: _Counts, n_samples: int, model: Model) -> Ints:
    heads: list[int] = []
    end = 0
    while len(heads) < n_samples and (count := numbers.at(end)) != _END:
        heads.append(end)
        end += 1 + 2 * count
    is_whole = len(heads) == n_samples and numbers.at(end - 1) != _END
    values = numbers.values[:end]
    at_pairs = np.delete(np.arange(len(values)), heads)
    if at_pairs.size and not is_numbered(model):
        raise InputError("UAI evidence needs the spins 0..n-1; give the evidence by label")
    pairs = values.take(at_pairs)
    spins, states = pairs[::2], pairs[1::2]
    stops = np.full(len(pairs), model.n_spins)
    stops[1::2] = model.n_states.take(spins[: len(states)], mode="clip")
    if (is_outside := (pairs == _END) | (pairs >= stops)).any():
        bad = int(is_outside.argmax())
        what = "the index of its state" if bad % 2 else "an observed variable"
        raise numbers.refusal(at_pairs.item(bad), what, f" from 0 to {stops[bad] - 1}")
    if not is_whole:
        raise numbers.refusal(end, "the number of observed variables")

    block = np.full((n_samples, model.n_spins), FREE, dtype=np.int32)
    cells = spins + np.arange(0, block.size, model.n_spins).repeat(values[heads])
    block.put(cells[::-1], states[::-1])  # backwards, so that the later of two values is the one blamed
    if (differs := block.take(cells) != states).any():
        bad = int(differs.argmax())
        line = numbers.lines[at_pairs[2 * bad + 1]]
        raise InputError(f"line {line}: no state has variable {spins[bad]} at two values; observe it once")
    numbers.drop(end)
    return block


def _without_comments(text: bytes) -> bytes:
    return _COMMENT.sub(b"", text) if b"#" in text or b"c" in text else text


def _rows(text: bytes) -> list[list[bytes]]:
    return [row for line in text.split(b"\n") if (row := line.split())]


def _is_sample(count: bytes, total: int) -> bool:
    """Whether `total` numbers that start with `count` make one sample."""
    return total % 2 == 1 and count == b"%d" % (total // 2)


def _counts_samples(rows: list[list[bytes]]) -> bool:
    """The same numbers can make one sample or several, so the lines decide where they can."""
    first, *others = rows
    if len(first) == 1 and others and all(_is_sample(row[0], len(row)) for row in others):
        return True
    return not _is_sample(first[0], sum(map(len, rows)))


class _Counts:
    """The whole numbers of a text and their lines, read as far as they are asked for.

    The last of the `values` is _END, which stands for the first word that is no such number, or for the text's end.
    """

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self.values: Ints = np.empty(0, np.int64)
        self.lines: Ints = np.empty(0, np.int64)
        self._stray = ""
        self._parts = self._read(chunks)

    def at(self, position: int) -> int:
        if position >= (count := len(self.values)):
            parts = [(self.values, self.lines)]
            while position >= count and (part := next(self._parts, None)):
                parts.append(part)
                count += len(part[0])
            self.values, self.lines = map(np.concatenate, zip(*parts, strict=True))
        return self.values.item(position) if position < count else _END

    def drop(self, count: int) -> None:
        self.values, self.lines = self.values[count:], self.lines[count:]

    def refusal(self, position: int, what: str, limits: str = "") -> InputError:
        where, value = f"line {self.lines[position]}", self.values[position]
        if not (word := self._stray if value == _END else str(value)):
            return InputError(f"{where}: the file ends before {what}; check the counts")
        return InputError(f"{where}: {what} must be a whole number{limits}, not {shown(word)}; correct it")

    def check_ended(self) -> None:
        if self.at(0) != _END or self._stray:
            raise InputError(f"line {self.lines[0]}: numbers follow the last sample; check the counts")

    def _read(self, chunks: Iterable[bytes]) -> Iterator[tuple[Ints, Ints]]:
        line = last_line = 1
        for chunk in chunks:
            words, breaks = Texts.words(chunk), np.flatnonzero(np.frombuffer(chunk, np.uint8) == ord("\n"))
            per_line = np.diff(words.starts.searchsorted(breaks), prepend=0, append=words.size)
            lines, line = np.arange(line, line + len(per_line)).repeat(per_line), line + len(breaks)
            is_stray = words.lengths > _MAX_DIGITS
            if others := chunk.translate(None, _DIGITS_AND_BLANKS):
                is_stray[words.starts.searchsorted(chunk.index(others[0]), "right") - 1] = True
            count = int(is_stray.argmax()) if is_stray.any() else words.size
            if count:
                digits = chunk[: words.starts[count - 1] + words.lengths[count - 1]]
                yield np.fromstring(digits, np.int64, sep=" "), lines[:count]
                last_line = lines.item(count - 1)
            if count < words.size:
                self._stray, last_line = words.at(count), lines.item(count)
                break
        yield np.array([_END]), np.array([last_line])
