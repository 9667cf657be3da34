"""Thermodynamics over a range of temperatures."""

from collections.abc import Collection, Iterable
from typing import Any, Unpack

from spinbp.algorithms.choose import APPROXIMATE, answer
from spinbp.algorithms.compiled import Compiled
from spinbp.algorithms.interface import Algorithm, Columns, Offer
from spinbp.algorithms.settings import Settings, SolverOptions
from spinbp.arrays import ArrayLike, Floats
from spinbp.checks import checked_betas
from spinbp.model import Model
from spinbp.queries.arguments import checked_columns
from spinbp.queries.asking import about
from spinbp.results import free_energy
from spinbp.results.sweep import Sweep


def sweep(
    model: Model | Compiled,
    betas: ArrayLike,
    *,
    columns: Iterable[str] | None = None,
    per_spin: bool = False,
    **options: Unpack[SolverOptions],
) -> Sweep:
    """The `columns` at each beta: by default ln Z, free energy, energy, entropy and heat capacity.

    Ising spins also have "magnetization" <M>, "susceptibility" beta Var(M) and "overlap" sum <s_i>^2.
    """
    compiled, settings = Compiled.of(model), Settings.of(options)
    grid, names = checked_betas(betas), checked_columns(columns, compiled.model.is_ising)

    def ask(algorithm: Algorithm) -> Offer[Columns]:
        offered = [name for name in names if columns is not None or name not in algorithm.undefined_columns]
        return algorithm.columns(grid, solved_columns(offered))

    name, found = answer(compiled, settings, ask, APPROXIMATE)
    size = compiled.model.n_spins if per_spin else 1
    values: dict[str, Any] = {column: rows[0] / size for column, rows in named_columns(found, grid, names).items()}
    return Sweep(**about(compiled.model, settings, name, found.remarks, by_beta=True), beta=grid, **values)


def solved_columns(names: Iterable[str]) -> list[str]:
    """What an algorithm is asked for. The free energy follows from ln Z."""
    return list(dict.fromkeys("log_z" if name == "free_energy" else name for name in names))


def named_columns(found: Columns, betas: Floats, names: Collection[str]) -> dict[str, Floats]:
    values = found.values | (
        {"free_energy": free_energy(found.values["log_z"], betas)} if "free_energy" in names else {}
    )
    return {name: values[name] for name in names if name in values}
