"""The options that describe random instances."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

import click

import spinbp
from spinbp.cli import values
from spinbp.cli.bundles import bundle
from spinbp.cli.options import Keywords
from spinbp.cli.source import INPUT_PATH, readable
from spinbp.cli.text import printable
from spinbp.ensembles.instances import GRAPHS
from spinbp.errors import InputError

if TYPE_CHECKING:
    from spinbp.model import Model

couplings_option = click.option(
    "--couplings",
    default="normal",
    show_default=True,
    metavar="LAW",
    help="A number, normal[:MEAN,SD], uniform[:LOW,HIGH] or pm[:P[,A]], which is +A with probability P and else -A.",
)
fields_option = click.option("--fields", default="0", show_default=True, metavar="LAW", help="As --couplings.")


@bundle(
    "instance",
    click.argument("graph", type=click.Choice(list(GRAPHS)), metavar="[GRAPH]", required=False),
    click.option("--on", type=INPUT_PATH, metavar="FILE", help="Take the graph of this model, in place of GRAPH."),
    click.option("--n", type=values.count, metavar="N", help="Number of spins."),
    click.option("--shape", metavar="SIDES", help="Sides of a lattice, as in 16x16 or 4x4x4."),
    click.option(
        "--degree", type=values.number, metavar="D", help="Couplings at a spin, for cayley, regular and erdos-renyi."
    ),
    couplings_option,
    fields_option,
    click.option("--potts", type=click.IntRange(min=2), metavar="Q", help="Potts spins of Q states."),
    click.option(
        "--body", type=click.IntRange(min=2), metavar="K", help="Couplings of K spins, for tree and erdos-renyi."
    ),
    click.option(
        "--dilute", type=values.number, default="0", metavar="P", help="Leave out each coupling with probability P."
    ),
)
def instance_options(
    graph: str | None,
    on: str | None,
    n: int | None,
    shape: str | None,
    degree: float | None,
    couplings: str,
    fields: str,
    potts: int | None,
    body: int | None,
    dilute: float,
) -> Keywords:
    sizes = {"n": n, "shape": shape, "degree": degree, "body": body}
    laws = {"couplings": couplings, "fields": fields, "potts": potts, "dilute": dilute}
    return {"graph": graph, "on": None if on is None else _model_named_by_path(on), **sizes, **laws}


def _model_named_by_path(path: str) -> Model:
    try:
        return replace(spinbp.load(readable(path)), name=path)
    except InputError as error:
        if " --" not in error.args[0]:
            raise
        raise InputError(f"{error}; or pass it through `spinbp convert`, which has options for reading") from error


@contextmanager
def input_as_usage() -> Iterator[None]:
    """Where the only input is the command line, bad input is wrong usage."""
    try:
        yield
    except InputError as error:
        raise click.UsageError(printable(str(error))) from error
