"""The range of each kind of argument, for the library and the command line alike."""

from collections.abc import Callable
from numbers import Real

import numpy as np

from spinbp.arrays import ArrayLike, Floats
from spinbp.errors import InputError, TooLargeError
from spinbp.labels import canonical
from spinbp.limits import MAX_MAGNITUDE

_MAX_WORKERS = 1024


def whole_number(value: object, what: str, *, least: int, most: int | None = None) -> int:
    number = None if isinstance(value, bool) else canonical(value)
    if not isinstance(number, int) or number < least:
        raise InputError(f"{what} must be a whole number, at least {least}, not {value!r}")
    if most is not None and number > most:
        raise TooLargeError(f"{what} is past the limit of {most}; ask for less")
    return number


def real_number(value: object, what: str, wanted: str, is_in_range: Callable[[float], bool]) -> float:
    """`wanted` says the range in words. Write `is_in_range` so that NaN fails it."""
    # An integer is compared as it is, because it may be too large for a float.
    if not isinstance(value, Real) or not is_in_range(value if isinstance(value, int) else float(value)):
        raise InputError(f"{what} must be {wanted}, not {value!r}")
    return float(value) + 0.0


def checked_number(value: object, what: str) -> float:
    """A coupling, a field or an energy."""
    return real_number(value, what, f"a number of size at most {MAX_MAGNITUDE:g}", lambda x: abs(x) <= MAX_MAGNITUDE)


def checked_beta(beta: object) -> float:
    return real_number(beta, "beta", f"a number from 0 to {MAX_MAGNITUDE:g}", lambda x: 0 <= x <= MAX_MAGNITUDE)


def checked_betas(betas: ArrayLike) -> Floats:
    try:
        array: Floats = np.array(betas, dtype=float, ndmin=1) + 0.0
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"betas must be a list of numbers: {error}") from None
    if array.ndim > 1 or not array.size:
        raise InputError(f"betas must be a flat list of at least one number, not of shape {array.shape}")
    checked_beta(float(array.min()))
    checked_beta(float(array.max()))
    return array


def checked_fraction(value: object, what: str) -> float:
    """The damping or the tolerance of belief propagation."""
    return real_number(value, what, "at least 0 and below 1", lambda x: 0 <= x < 1)


def checked_seconds(value: object, what: str) -> float:
    return real_number(value, what, "a positive number of seconds", lambda x: x > 0)


def checked_memory(max_memory: object) -> float:
    return real_number(max_memory, "--max-memory", "a positive number of bytes", lambda x: x > 0)


def check_one_place(workers: int | None, scheduler: str | None) -> None:
    if workers is not None and scheduler is not None:
        raise InputError("--workers uses local cores and --scheduler a cluster; give one of them")


def checked_workers(workers: object) -> int:
    return whole_number(workers, "workers", least=1, most=_MAX_WORKERS)
