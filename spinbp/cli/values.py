"""What the values of options may be. Each function parses one kind, and raises BadParameter with the reason."""

import re
from math import isfinite

from click import BadParameter

from spinbp.errors import InputError
from spinbp.limits import MAX_MAGNITUDE

_UNITS = "bkmgt"


def number(text: str) -> float:
    value = _float(text)
    if not abs(value) <= MAX_MAGNITUDE:
        raise BadParameter(f"{text} is not a finite number of size at most {MAX_MAGNITUDE:g}")
    return value


def beta(text: str) -> float:
    value = _float(text)
    if not 0 <= value <= MAX_MAGNITUDE:
        raise BadParameter(f"beta must be from 0 to {MAX_MAGNITUDE:g}, not {text}")
    return value + 0.0


def betas(text: str) -> list[float]:
    return [beta(part) for part in text.split(",")]


def temperature(text: str) -> float:
    value = _float(text)
    if not value >= 1 / MAX_MAGNITUDE:
        raise BadParameter(f"it must be at least {1 / MAX_MAGNITUDE:g}, not {text}; for 0, use `spinbp groundstate`")
    return value


def damping(text: str) -> float:
    value = _float(text)
    if not 0 <= value < 1:
        raise BadParameter(f"it must be at least 0 and below 1, not {text}")
    return value


def tolerance(text: str) -> float:
    value = _float(text)
    if not 0 < value < 1:
        raise BadParameter(f"it must be above 0 and below 1, not {text}")
    return value


def count(text: str) -> int:
    """A positive whole number, which may be written as 1e6."""
    value = _float(text)
    if not (1 <= value <= 2**53 and value.is_integer()):
        raise BadParameter(f"it must be a whole number from 1 to 2^53, not {text}")
    return int(value)


def seed(text: str) -> int:
    if not (text.isdecimal() and int(text) < 2**64):
        raise BadParameter(f"it must be a whole number from 0 to 2^64 - 1, not {text}")
    return int(text)


def size(text: str) -> float:
    """Bytes, from text such as 500M or 1.5GiB."""
    match = re.fullmatch(r"([0-9]*\.?[0-9]+(?:e\+?[0-9]+)?) *(?:([kmgt])i?)?b?", text.strip().lower())
    if not match or not (isfinite(value := float(match[1]) * 1024.0 ** _UNITS.index(match[2] or "b")) and value >= 1):
        raise BadParameter(f"{text!r} is not a size; write it as 500M or 4G")
    return value


def clamp(text: str) -> tuple[str, str]:
    spin, _, state = text.rpartition("=")
    if not spin or not state:
        raise BadParameter(f"{text!r} is not SPIN=STATE; write it as 3=-1")
    return spin, state


def columns(text: str) -> tuple[str, ...]:
    from spinbp.queries.arguments import checked_columns

    try:
        names = checked_columns([name.strip().lower().replace("-", "_") for name in text.split(",")], is_ising=True)
    except InputError as error:
        raise BadParameter(str(error)) from None
    if not names:
        raise BadParameter("name a column besides beta")
    return names


def _float(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise BadParameter(f"{text!r} is not a number") from None
