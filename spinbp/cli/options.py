"""The options that several commands share: temperatures, the method, and random instances."""

from typing import Any

import click
import numpy as np

from spinbp.algorithms.bp.parameters import DAMPING, MAX_ITERATIONS, TOLERANCE
from spinbp.algorithms.settings import EXACT_ALGORITHMS, MAX_TIME
from spinbp.arrays import Floats
from spinbp.cli import values
from spinbp.cli.bundles import Decorator, at_most_one, bundle, given
from spinbp.limits import MAX_STEPS
from spinbp.parallel import capped

Keywords = dict[str, Any]
"""Keyword arguments for the library."""

seed_option = click.option(
    "--seed", type=values.seed, metavar="S", help="Fix the random draws. Else one is drawn and shown."
)
max_memory_option = click.option(
    "--max-memory",
    type=values.size,
    metavar="SIZE",
    help="The most that solving may take, as 500M or 4G.  [default: half of what is available]",
)


def _cap_cores(context: click.Context, _: click.Parameter, workers: int | None) -> int | None:
    """For the whole command, since reading a large file uses threads too."""
    context.with_resource(capped(workers))
    return workers


workers_option = click.option(
    "--workers",
    type=values.workers,
    callback=_cap_cores,
    metavar="N",
    help="Use at most N cores.",
)
scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster of this scheduler.")
columns_option = click.option(
    "--columns",
    type=values.columns,
    metavar="A,B,...",
    help="What to compute, of log_z, free_energy, energy, entropy, heat_capacity (the default is these five) and, "
    "for Ising spins, magnetization, susceptibility, overlap.",
)


_algorithm_option = click.option(
    "--algorithm",
    type=click.Choice(EXACT_ALGORITHMS),
    metavar="NAME",
    help="Insist on elimination or, for a ground state, on matching or search.",
)
_max_time_option = click.option(
    "--max-time",
    type=values.seconds,
    metavar="SECONDS",
    help=f"The time allowed for a model past the memory limit.  [default: {MAX_TIME:g}]",
)


@bundle("exact", _algorithm_option, _max_time_option)
def exact_options(algorithm: str | None, max_time: float | None) -> Keywords:
    """For a command without `method_options`, which include these."""
    return {"algorithm": algorithm, "max_time": max_time}


@bundle("parallel", workers_option, scheduler_option)
def parallel_options(workers: int | None, scheduler: str | None) -> Keywords:
    at_most_one("workers", "scheduler")
    return {"workers": workers, "scheduler": scheduler}


def _beta_options(default: str | None, purpose: str) -> Decorator:
    @bundle(
        "beta",
        click.option("--beta", type=values.beta, default=default, show_default=True, metavar="B", help=purpose),
        click.option("--temperature", type=values.temperature, metavar="T", help="1/beta, in place of --beta."),
    )
    def options(beta: float | None, temperature: float | None) -> float | None:
        at_most_one("beta", "temperature")
        return beta if temperature is None else 1 / temperature

    return options


beta_options = _beta_options("1", "Inverse temperature.")
optional_beta_options = _beta_options(None, "Test the samples at this inverse temperature.")


@bundle(
    "betas",
    click.option(
        "--from", "first", type=values.beta, default="0.1", show_default=True, metavar="B", help="First beta."
    ),
    click.option("--to", "last", type=values.beta, default="4", show_default=True, metavar="B", help="Last beta."),
    click.option("--steps", type=values.count, default="100", show_default=True, metavar="N", help="Number of betas."),
    click.option("--log", is_flag=True, help="Space the betas geometrically."),
    click.option("--betas", type=values.betas, metavar="B,B,...", help="A list of betas, in place of the grid."),
)
def grid_options(first: float, last: float, steps: int, log: bool, betas: list[float] | None) -> Floats:
    for name in ("first", "last", "steps", "log"):
        at_most_one("betas", name)
    if betas is not None:
        return np.array(betas)
    if steps > MAX_STEPS:
        raise click.UsageError(f"--steps {steps} is past the limit of {MAX_STEPS}; ask for fewer")
    if steps == 1 and first != last:
        raise click.UsageError("--steps 1 cannot hold both --from and --to; for one beta, use --betas B")
    if log and 0 in (first, last):
        raise click.UsageError("--log cannot reach beta 0; give --from and --to above 0")
    return np.geomspace(first, last, steps) if log else np.linspace(first, last, steps)


@bundle(
    "method",
    click.option(
        "--method",
        type=click.Choice(["exact", "bp"]),
        default="exact",
        show_default=True,
        help="bp is loopy belief propagation, an approximation on graphs with loops.",
    ),
    _algorithm_option,
    _max_time_option,
    click.option(
        "--damping",
        type=values.fraction,
        metavar="D",
        help=f"bp: the share of the old message that an update keeps.  [default: {DAMPING}]",
    ),
    click.option(
        "--tolerance",
        type=values.fraction,
        metavar="E",
        help=f"bp: the change of a message that counts as converged.  [default: {TOLERANCE}]",
    ),
    click.option(
        "--max-iterations", type=values.count, metavar="N", help=f"bp: when to give up.  [default: {MAX_ITERATIONS}]"
    ),
    click.option(
        "--until-valid", is_flag=True, default=None, help="bp: stop once the likeliest states satisfy every check."
    ),
    click.option(
        "--restarts",
        type=values.count_or_zero,
        metavar="N",
        help="bp: make N further runs from other starts, and give the best.",
    ),
    seed_option,
)
def method_options(
    method: str,
    algorithm: str | None,
    max_time: float | None,
    damping: float | None,
    tolerance: float | None,
    max_iterations: int | None,
    until_valid: bool | None,
    restarts: int | None,
    seed: int | None,
) -> Keywords:
    bp = {"damping": damping, "tolerance": tolerance, "max_iterations": max_iterations}
    bp |= {"until_valid": until_valid, "restarts": restarts, "seed": seed}
    if method != "bp" and (flags := given(*bp)):
        raise click.UsageError(f"{flags[0]} is an option of belief propagation; add --method bp or leave it out")
    if method == "bp" and algorithm:
        raise click.UsageError("--algorithm and --method bp are alternatives; give one of them")
    chosen = {"method": method, "algorithm": algorithm, "max_time": max_time, **bp}
    return {name: value for name, value in chosen.items() if value is not None}
