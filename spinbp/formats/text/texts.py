"""Many short texts as spans of one buffer, and their conversion to numbers without a Python string for each."""

import struct
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from spinbp.arrays import Bools, Floats, Ints, Names
from spinbp.formats.text.rows import FEW_NUMBERS
from spinbp.limits import MAX_CELL_BYTES

SLACK = bytes(MAX_CELL_BYTES + 8)
"""Ends every buffer, so that a window of any allowed width fits at any text."""

_BLOCK = 1 << 15
_IN_WORD = bytes(not bytes([byte]).isspace() for byte in range(256))
_AS_JSON = bytes(byte if byte in b"0123456789+-.eE " else ord("x") for byte in range(256))
_AS_JSON_WITH_COMMA = _AS_JSON[: ord(",")] + b"." + _AS_JSON[ord(",") + 1 :]


class Texts(NamedTuple):
    """Text k is the `lengths[k]` bytes of `buffer` from `starts[k]`."""

    buffer: bytes
    starts: Ints
    lengths: Ints

    @classmethod
    def of(cls, strings: Sequence[str]) -> Texts:
        buffer = "".join(strings).encode(errors="replace")
        sized = strings if buffer.isascii() else (string.encode(errors="replace") for string in strings)
        lengths = np.fromiter(map(len, sized), np.int64, len(strings))
        return cls(buffer + SLACK, lengths.cumsum() - lengths, lengths)

    @classmethod
    def words(cls, text: bytes) -> Texts:
        """What `text.split()` gives."""
        is_in_word = np.frombuffer(text.translate(_IN_WORD), bool)
        starts, ends = np.flatnonzero(np.diff(is_in_word, prepend=False, append=False)).reshape(-1, 2).T
        return cls(text + SLACK, starts, ends - starts)

    @classmethod
    def joined(cls, parts: Sequence[Texts]) -> Texts:
        offsets = np.cumsum([0, *(len(part.buffer) for part in parts[:-1])])
        return cls(
            b"".join(part.buffer for part in parts),
            np.concatenate([part.starts + offset for part, offset in zip(parts, offsets, strict=True)]),
            np.concatenate([part.lengths for part in parts], dtype=np.int32),
        )

    @property
    def size(self) -> int:
        return len(self.starts)

    def at(self, index: int | np.integer) -> str:
        return self.buffer[self.starts[index] : self.starts[index] + self.lengths[index]].decode()

    def pick(self, which: Ints | Bools | slice) -> Texts:
        return Texts(self.buffer, self.starts[which], self.lengths[which])

    def padded(self, width: int, fill: bytes) -> Names:
        """The bytes (text, width), each text at the left and `fill` after it."""
        windows = np.ndarray(len(self.buffer) - width + 1, f"V{width}", self.buffer, strides=(1,))
        chars: Names = windows[self.starts].view(np.uint8)
        chars ^= fill[0]
        chars &= _masks(width).take(self.lengths, mode="clip").view(np.uint8)
        chars ^= fill[0]
        return chars.reshape(-1, width)

    def strings(self) -> list[str]:
        """The texts, none of them longer than MAX_CELL_BYTES."""
        strings: list[str] = []
        for block, longest in self._blocks():
            strings += map(bytes.decode, block.padded(longest + 1, b"\0").view(f"S{longest + 1}").ravel().tolist())
        return strings

    def numbers(self, *, decimal_comma: bool = False) -> Floats:
        """The correctly rounded value of each text; NaN where it is not a decimal number."""
        parts = [np.empty(0)]
        for block, longest in self._blocks():
            text = bytearray(block.padded(longest + 1, b" "))
            values = _decimals(text.translate(_AS_JSON_WITH_COMMA if decimal_comma else _AS_JSON), block.size)
            values[block.lengths > MAX_CELL_BYTES] = np.nan
            parts.append(values)
        return parts[-1] if len(parts) == 2 else np.concatenate(parts)

    def integers(self, *, decimal_comma: bool = False) -> Ints | None:
        """The values, if every text is a whole number that a float holds exactly."""
        if self.size and not is_number(self.at(0)):
            return None
        if self.size and (short := _short_digits(self)) is not None:
            return short
        values = self.numbers(decimal_comma=decimal_comma)
        if not (largest := np.abs(values).max(initial=0)) < 2**53:
            return None
        integers: Ints = values.astype(np.int32 if largest < 2**30 else np.int64)
        return integers if (integers == values).all() else None

    def _blocks(self) -> Iterator[tuple[Texts, int]]:
        for first in range(0, self.size, _BLOCK):
            block = self.pick(slice(first, first + _BLOCK))
            yield block, min(int(block.lengths.max()), MAX_CELL_BYTES)


def is_number(text: str) -> bool:
    """Whether one text is a decimal number, with either decimal mark."""
    value = _float(text.encode(errors="replace").translate(_AS_JSON_WITH_COMMA))
    return value == value


@cache
def _masks(width: int) -> Names:
    """Item k has its first k bytes set."""
    return (np.tri(width + 1, width, -1, dtype=np.uint8) * 255).view(f"V{width}").ravel()


def _short_digits(texts: Texts) -> Ints | None:
    """The values, if every text is one to eight digits, as labels mostly are. Far faster than a general parser.

    Each text is read as one 64-bit word, and neighbouring digits merge into pairs, fours and eights.
    """
    if not 1 <= texts.lengths.min() <= texts.lengths.max() <= 8:
        return None
    words: Names = np.ndarray(len(texts.buffer) - 7, "<u8", texts.buffer, strides=(1,))[texts.starts]
    words ^= int.from_bytes(b"00000000")
    words <<= (64 - 8 * texts.lengths).astype(np.uint8)
    if words.view(np.uint8).max() > 9:
        return None
    for digits, mask in ((1, 0x00FF00FF00FF00FF), (2, 0x0000FFFF0000FFFF), (4, 0x00000000FFFFFFFF)):
        words *= 1 + (10**digits << 8 * digits)
        words >>= 8 * digits
        words &= mask
    return words.astype(np.int32)


def _decimals(text: bytearray, count: int) -> Floats:
    """Parse `count` cells of one width, each ending in a space."""
    width = len(text) // count
    if count * width > 8 * FEW_NUMBERS:
        import orjson

        array = bytearray(b"[") + text
        np.frombuffer(array, np.uint8)[width::width] = ord(",")
        array[-1] = ord("]")
        try:
            return np.frombuffer(struct.pack(f"{count}d", *orjson.loads(array))).copy()
        except orjson.JSONDecodeError, struct.error:
            pass  # JSON has no +1, .5 or 01
    cells = np.frombuffer(text, f"S{width}").tolist()
    try:
        return np.fromiter(map(float, cells), float, count)
    except ValueError:
        return np.fromiter(map(_float, cells), float, count)


def _float(text: bytes) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan
