"""The memory that this process may still take, under each limit that binds it."""

import os
import re
import sys
from collections.abc import Iterator
from itertools import accumulate

_PROC = "/proc"
_CGROUPS = "/sys/fs/cgroup"
_UNLIMITED = 2**62
"""The first version of cgroups writes no limit as a number above this."""


def free_bytes() -> float:
    return min(_rooms())


def _rooms() -> Iterator[float]:
    """The bytes that each limit on this process leaves it."""
    if sys.platform == "linux":  # read directly, since importing psutil takes as long as solving 10^5 spins
        import resource

        yield _size(f"{_PROC}/meminfo", "MemAvailable")
        for kind, name in ((resource.RLIMIT_AS, "VmSize"), (resource.RLIMIT_DATA, "VmData")):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                yield limit - _size(f"{_PROC}/self/status", name)
        yield from _cgroup_rooms()
    else:
        import psutil

        yield psutil.virtual_memory().available
    yield from _dask_rooms()


def _cgroup_rooms() -> Iterator[int]:
    """Every cgroup above this process binds it too. Cached files do not count as used, since the kernel drops them."""
    for controllers, path in re.findall(r"^\d+:(memory|):/(.*)", _text(f"{_PROC}/self/cgroup"), re.MULTILINE):
        limit_file, used = ("memory.limit_in_bytes", "total_rss") if controllers else ("memory.max", "anon")
        for folder in accumulate([f"{_CGROUPS}/{controllers}", *filter(None, path.split("/"))], os.path.join):
            if (limit := _text(f"{folder}/{limit_file}").strip()).isdecimal() and int(limit) < _UNLIMITED:
                yield int(limit) - _size(f"{folder}/memory.stat", used)


def _dask_rooms() -> Iterator[float]:
    """A Dask worker runs a task on each of its threads, and they share its memory."""
    if (distributed := sys.modules.get("distributed")) is None:
        return
    try:
        worker = distributed.get_worker()
    except ValueError:  # not in a task
        return
    if limit := worker.memory_manager.memory_limit:
        yield (limit - worker.monitor.get_process_memory()) / worker.state.nthreads


def _size(file: str, name: str) -> int:
    """The kernel's line `name: 12 kB` or `name 12288`, in bytes."""
    line = re.search(rf"^{name}:?\s+(\d+)( kB)?$", _text(file), re.MULTILINE)
    return int(line[1]) * (1024 if line[2] else 1) if line else 0


def _text(file: str) -> str:
    try:
        with open(file, "rb", buffering=0) as stream:
            return os.fsdecode(stream.read())
    except OSError:
        return ""
