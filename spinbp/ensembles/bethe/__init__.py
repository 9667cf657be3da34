"""The infinite Bethe lattice, by the replica-symmetric cavity method."""

from concurrent.futures import CancelledError
from dataclasses import dataclass
from threading import Event
from typing import Any

import numpy as np

from spinbp import progress
from spinbp.arrays import ArrayLike, Bools, Floats, Ints
from spinbp.checks import checked_betas, whole_number
from spinbp.ensembles.bethe.convergence import Estimate
from spinbp.ensembles.bethe.lattice import Lattice
from spinbp.ensembles.bethe.stages import DEFAULT_STAGES, settle
from spinbp.ensembles.instances.distributions import Distribution
from spinbp.parallel import capped, cores, in_threads
from spinbp.seeds import checked_seed

COLUMNS = ("free_energy", "energy", "entropy", "magnetization", "overlap")

_POPULATION = 10_000
_MESSAGES_PER_BLOCK = 50_000
"""Betas that run together share the cost of drawing random numbers."""
_MAX_DEGREE, _MAX_POPULATION, _MAX_SWEEPS = 10_000, 10_000_000, 1_000_000


@dataclass(frozen=True, kw_only=True, eq=False)
class Bethe:
    """One array (beta,) per column, per spin, beside its standard error."""

    degree: int
    hamiltonian: str
    population: int
    seed: int
    beta: Floats
    free_energy: Floats
    free_energy_error: Floats
    energy: Floats
    energy_error: Floats
    entropy: Floats
    entropy_error: Floats
    magnetization: Floats
    magnetization_error: Floats
    overlap: Floats
    overlap_error: Floats
    stable: Bools
    """False where replica symmetry breaks, and the row is only an approximation."""
    converged: Bools
    """False where nothing showed that the population had settled in the right phase."""
    sweeps: Ints


def bethe(
    degree: int,
    betas: ArrayLike,
    *,
    couplings: float | str = "normal",
    fields: float | str = 0,
    population: int | None = None,
    sweeps: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
) -> Bethe:
    """Ising spins with `degree` neighbours each, and `couplings` and `fields` as in `generate`.

    A `population` of messages (10,000 by default) is renewed `sweeps` times. By default each beta runs until it has
    settled and its errors are near 0.001. Betas run side by side on at most `workers` cores.
    """
    lattice = Lattice(
        whole_number(degree, "degree", least=2, most=_MAX_DEGREE),
        Distribution.parse(couplings, "couplings"),
        Distribution.parse(fields, "fields"),
    )
    grid, seed = checked_betas(betas), checked_seed(seed)
    size = _POPULATION if population is None else whole_number(population, "population", least=2, most=_MAX_POPULATION)
    stages = DEFAULT_STAGES if sweeps is None else (whole_number(sweeps, "sweeps", least=1, most=_MAX_SWEEPS),)
    with capped(workers):
        estimates, used = zip(*_settle_all(lattice, grid, size, stages, seed), strict=True)
    means, errors, stable, converged = map(np.array, zip(*estimates, strict=True))
    stable |= lattice.is_chain
    if lattice.fields.is_zero:
        # Near a transition the measured growth is lost in noise, but there the stability of zero messages decides.
        is_ordered, is_glassy = lattice.instabilities(grid)
        stable = ~is_glassy | (is_ordered & stable)
    values: dict[str, Any] = dict(zip(COLUMNS, means.T + 0.0, strict=True))
    values |= {f"{name}_error": error for name, error in zip(COLUMNS, errors.T, strict=True)}
    return Bethe(
        degree=lattice.degree,
        hamiltonian="H = - sum J_ij s_i s_j" + ("" if lattice.fields.is_zero else " - sum h_i s_i"),
        population=size,
        seed=seed,
        beta=grid,
        stable=stable,
        converged=converged,
        sweeps=np.array(used),
        **values,
    )


def _settle_all(
    lattice: Lattice, betas: Floats, size: int, stages: tuple[int, ...], seed: int
) -> list[tuple[Estimate, int]]:
    """Threads share blocks of betas, and all stop soon after the caller is interrupted."""
    threads = cores()
    per_block = max(1, min(_MESSAGES_PER_BLOCK // size, len(betas) // threads))
    stopped = Event()
    with progress.task("Iterating", len(betas)) as advance:

        def advance_or_stop(share: float) -> None:
            if stopped.is_set():
                raise CancelledError
            advance(share)

        def settle_block(start: int) -> list[tuple[Estimate, int]]:
            return settle(lattice, betas[start : start + per_block], size, stages, seed, advance_or_stop)

        try:
            blocks = in_threads(settle_block, range(0, len(betas), per_block), threads)
            return [row for block in blocks for row in block]
        finally:
            stopped.set()
