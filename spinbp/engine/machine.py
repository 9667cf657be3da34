"""What long runs need of the machine."""

import os
from functools import cache

import numpy as np


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def keep_heap() -> None:
    """Once it has freed one large block, glibc stops returning smaller ones to the system, to be faulted in again."""
    np.empty(2**24, dtype=np.uint8)
