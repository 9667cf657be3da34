"""Where a command's model comes from, and the options that change it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

import click

import spinbp
from spinbp.cli import values
from spinbp.cli.bundles import bundle
from spinbp.cli.options import Keywords, max_memory_option
from spinbp.formats import READ

if TYPE_CHECKING:
    from spinbp.model import Model

# Only for completion: the readers say what is wrong with a path.
INPUT_PATH = click.Path(readable=False, allow_dash=True)


class Source(NamedTuple):
    file: str
    reading: Keywords
    fix: tuple[tuple[str, str], ...]
    evidence: str | None
    field: float | None
    max_memory: float | None

    @contextmanager
    def opened(self, *, already_named: tuple[type[Exception], ...] = ()) -> Iterator[Model]:
        """Yield the model. An error that the block raises gains the file's name, unless it is `already_named`."""
        model = spinbp.load(readable(self.file), **self.reading)
        if self.evidence is not None:
            from spinbp.formats.evidence import read_evidence

            model = read_evidence(readable(self.evidence), model)
        with self._blamed(but=()):
            for clamps in filter(None, _without_repeats(tuple(_recut(model, *clamp) for clamp in self.fix))):
                model = model.clamped(clamps)
            model = model if self.field is None else model.with_field(self.field)
        with self._blamed(but=already_named):
            yield model

    @contextmanager
    def _blamed(self, but: tuple[type[Exception], ...]) -> Iterator[None]:
        try:
            yield
        except but:
            raise
        except spinbp.SpinBPError as error:
            raise error.at("standard input" if self.file == "-" else self.file) from None


def readable(path: str) -> str | BinaryIO:
    return sys.stdin.buffer if path == "-" else path


def chosen_input(path: str | None, what: str) -> str:
    """A path that is left out means standard input, unless that would wait on the keyboard."""
    if path is None and sys.stdin.isatty():
        raise click.UsageError(f"give {what}, or pipe it in")
    return "-" if path is None else path


def _recut(model: Model, spin: str, state: str) -> tuple[str, str]:
    """SPIN=STATE was cut at its last =, but a state may hold one too, as in CO2=>=7.5."""
    if "=" not in spin or spin in model.labels.tolist():
        return spin, state
    spin, _, opening = spin.partition("=")
    return spin, f"{opening}={state}"


def _without_repeats(clamps: tuple[tuple[str, str], ...]) -> list[dict[str, str]]:
    """One mapping, unless it would hide that a spin is given twice."""
    return [dict(clamps)] if len(dict(clamps)) == len(clamps) else [{spin: state} for spin, state in clamps]


@bundle(
    "source",
    click.argument("file", type=INPUT_PATH, required=False),
    click.option(
        "--fix",
        type=values.clamp,
        multiple=True,
        metavar="SPIN=STATE",
        help="Clamp a spin; A|G allows both. Repeatable.",
    ),
    click.option("--evidence", type=INPUT_PATH, metavar="FILE", help="Add the evidence in a UAI or YAML file."),
    click.option("--field", type=values.number, metavar="H", help="Add a field to every Ising spin."),
    max_memory_option,
    click.option(
        "--input-format",
        type=click.Choice(READ),
        metavar="NAME",
        help=f"One of {', '.join(READ)}. Only a bare matrix needs it.",
    ),
    click.option(
        "--convention",
        type=click.Choice(["minus", "plus", "qubo"]),
        metavar="NAME",
        help="minus is H = -sum J s s (the default), plus is H = +sum J s s, qubo is H = +sum Q x x.",
    ),
    click.option("--potts", type=click.IntRange(min=2), metavar="Q", help="Edge lists: Potts spins of Q states."),
    click.option("--many-body", is_flag=True, help="Edge lists: a row of four or more cells is one coupling."),
    click.option(
        "--repeats",
        type=click.Choice(["sum", "once"]),
        help="Edge lists: add a term that is given twice, or count equal copies once.",
    ),
    click.option(
        "--off-diagonal",
        type=click.Choice(["once", "twice"]),
        help="How often a pair counts in a symmetric matrix, or in a file with a size line.",
    ),
    click.option("--offset", type=values.number, metavar="X", help="Add a constant to H."),
    click.option("--negate", is_flag=True, help="Multiply H, offset included, by -1, for a problem that maximises."),
)
def source_options(
    file: str | None,
    fix: tuple[tuple[str, str], ...],
    evidence: str | None,
    field: float | None,
    max_memory: float | None,
    input_format: str | None,
    convention: str | None,
    potts: int | None,
    many_body: bool,
    repeats: str | None,
    off_diagonal: str | None,
    offset: float | None,
    negate: bool,
) -> Source:
    file = chosen_input(file, "the model's FILE")
    if file == evidence == "-":
        raise click.UsageError("the model and --evidence cannot both come from standard input; name a file")
    reading = {
        "format": input_format,
        "convention": convention,
        "potts": potts,
        "many_body": many_body,
        "repeats": repeats,
        "off_diagonal": off_diagonal,
        "offset": offset,
        "negate": negate,
    }
    return Source(file, reading, fix, evidence, field, max_memory)
