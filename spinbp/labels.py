"""Labels and state names: `1`, `1.0`, `01` and `1.000e+00` are one name."""

import re
from collections.abc import Sequence

import numpy as np

from spinbp.arrays import Names

Label = int | str

_INTEGERS = (int, np.integer)
_PLAIN_INTEGER = re.compile(r"[+-]?[0-9]{1,18}")
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,3})?")


def canonical(label: object) -> Label:
    """Return the integer that `label` spells, if it spells one, and else its text."""
    if isinstance(label, _INTEGERS):
        return int(label)
    text = str(label)
    if text[:1].isalpha():
        return text
    if _PLAIN_INTEGER.fullmatch(text):
        return int(text)
    if _NUMBER.fullmatch(text):
        from decimal import Decimal

        number = Decimal(text)
        if number == number.to_integral_value():
            return int(number)
    return text


def as_names(labels: Sequence[Label]) -> Names:
    """Pack canonical labels: as int64 when all are integers that fit, else as strings."""
    if all(isinstance(label, int) and abs(label) < 2**63 for label in labels):
        return np.array(labels, dtype=np.int64)
    return np.array([str(label) for label in labels], dtype=np.dtypes.StringDType())
