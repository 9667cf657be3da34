"""The options that say how a question may be answered, checked once."""

from typing import Any, NamedTuple, TypedDict

from spinbp.algorithms.bp.parameters import Options as BPOptions
from spinbp.algorithms.bp.parameters import checked
from spinbp.checks import check_one_place, checked_seconds, checked_workers
from spinbp.errors import InputError
from spinbp.memory import MemoryLimit
from spinbp.results import Method

EXACT_ALGORITHMS = ("elimination", "matching", "search")
"""In the order in which they are asked."""
MAX_TIME = 60.0


class Resources(TypedDict, total=False):
    """max_memory  bytes; by default half of what the process may use
    max_time    seconds, for a model past the memory limit
    workers     the most cores
    scheduler   the address of a Dask cluster, for slices
    algorithm   the name of an exact algorithm to insist on
    """

    max_memory: float | None
    max_time: float | None
    workers: int | None
    scheduler: str | None
    algorithm: str | None


class SolverOptions(Resources, BPOptions, total=False):
    method: Method


class Settings(NamedTuple):
    method: Method
    algorithm: str | None
    limit: MemoryLimit
    max_time: float
    workers: int | None
    scheduler: str | None
    bp: BPOptions

    @classmethod
    def of(cls, options: Resources, *, takes_bp: bool = True) -> Settings:
        for name in options.keys() - (SolverOptions if takes_bp else Resources).__annotations__:
            raise TypeError(f"unexpected keyword argument {name!r}")
        given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
        bp: Any = {name: value for name, value in given.items() if name in BPOptions.__annotations__}
        method, algorithm = given.get("method", "exact"), given.get("algorithm")
        if method not in ("exact", "bp"):
            raise InputError(f"method must be 'exact' or 'bp', not {method!r}")
        if algorithm not in (None, *EXACT_ALGORITHMS):
            raise InputError(f"there is no algorithm {algorithm!r}; choose from {', '.join(EXACT_ALGORITHMS)}")
        if algorithm and method == "bp":
            raise InputError("--algorithm names an exact algorithm, and --method bp an approximation; give one of them")
        if bp:
            checked(bp)
        if bp and method == "exact":
            option = next(iter(bp)).replace("_", "-")
            raise InputError(f"--{option} is an option of belief propagation; add --method bp or leave it out")
        check_one_place(given.get("workers"), given.get("scheduler"))
        workers = checked_workers(given["workers"]) if "workers" in given else None
        max_time = checked_seconds(given.get("max_time", MAX_TIME), "--max-time")
        return cls(
            method, algorithm, MemoryLimit(given.get("max_memory")), max_time, workers, given.get("scheduler"), bp
        )
