"""What the values of options may be. Each function parses one kind; the ranges are those of `spinbp.checks`."""

import re
from collections.abc import Callable
from math import isfinite

from click import BadParameter

from spinbp import checks
from spinbp.errors import SpinBPError
from spinbp.limits import MAX_EXACT_INTEGER, MAX_MAGNITUDE
from spinbp.seeds import checked_seed

_UNITS = "bkmgt"


def number(text: str) -> float:
    return _checked(checks.checked_number, _float(text), "it")


def beta(text: str) -> float:
    return _checked(checks.checked_beta, _float(text))


def betas(text: str) -> list[float]:
    return [beta(part) for part in text.split(",")]


def temperature(text: str) -> float:
    value = _float(text)
    if not value >= 1 / MAX_MAGNITUDE:
        raise BadParameter(f"it must be at least {1 / MAX_MAGNITUDE:g}, not {text}; for 0, use `spinbp groundstate`")
    return value


def fraction(text: str) -> float:
    return _checked(checks.checked_fraction, _float(text), "it")


def seconds(text: str) -> float:
    return _checked(checks.checked_seconds, _float(text), "it")


def count(text: str) -> int:
    """A positive whole number, which may be written as 1e6."""
    return _checked(checks.whole_number, text, "it", least=1, most=MAX_EXACT_INTEGER)


def count_or_zero(text: str) -> int:
    return _checked(checks.whole_number, text, "it", least=0, most=MAX_EXACT_INTEGER)


def seed(text: str) -> int:
    return _checked(checked_seed, text)


def workers(text: str) -> int:
    return _checked(checks.checked_workers, text)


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


def labels(text: str) -> list[str]:
    """A row of CSV, so that a label with a comma can be quoted."""
    import csv

    names = [name.strip() for row in csv.reader(text.splitlines(), skipinitialspace=True) for name in row]
    if not names or not all(names):
        raise BadParameter(f"{text!r} is not a list of spins; write it as A,B,C")
    return names


def columns(text: str, more: tuple[str, ...] = ()) -> tuple[str, ...]:
    from spinbp.queries.arguments import checked_columns

    typed = [name.strip().lower().replace("-", "_") for name in text.split(",")]
    names = _checked(checked_columns, typed, is_ising=True, more=more)
    if not names:
        raise BadParameter("name a column besides beta")
    return names


def _checked[Value](check: Callable[..., Value], *arguments: object, **keywords: object) -> Value:
    try:
        return check(*arguments, **keywords)
    except SpinBPError as error:
        raise BadParameter(str(error)) from None


def _float(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise BadParameter(f"{text!r} is not a number") from None
