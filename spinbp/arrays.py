"""Names for the array types in use."""

from typing import Any

import numpy as np

Floats = np.ndarray[tuple[Any, ...], np.dtype[np.float64]]
Ints = np.ndarray[tuple[Any, ...], np.dtype[np.signedinteger[Any]]]
Bools = np.ndarray[tuple[Any, ...], np.dtype[np.bool_]]
Names = np.ndarray[tuple[Any, ...], np.dtype[Any]]
"""Labels or states as users see them: integers when all are integers, else strings."""
type ArrayLike = np.typing.ArrayLike
"""A type statement is evaluated on use, so no command imports `numpy.typing`."""
