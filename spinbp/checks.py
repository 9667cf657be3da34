"""Checks on arguments that every layer takes."""

from spinbp.errors import InputError, TooLargeError
from spinbp.labels import canonical


def whole_number(value: object, what: str, *, least: int, most: int | None = None) -> int:
    number = None if isinstance(value, bool) else canonical(value)
    if not isinstance(number, int) or number < least:
        raise InputError(f"{what} must be a whole number, at least {least}, not {value!r}")
    if most is not None and number > most:
        raise TooLargeError(f"{what} is past the limit of {most}; ask for less")
    return number
