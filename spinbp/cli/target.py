"""Where a command that makes a model writes it."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from spinbp import formats
from spinbp.cli.bundles import bundle
from spinbp.cli.output import destination
from spinbp.cli.overwriting import OUTPUT_PATH, protect_inputs
from spinbp.cli.progress_bar import progress_bar
from spinbp.model.factors import Parity, Table

if TYPE_CHECKING:
    from spinbp.model import Model


class Target(NamedTuple):
    path: str | None
    format: str | None

    @contextmanager
    def opened(self, **rewriting: Any) -> Iterator[Callable[[Model], None]]:
        """Yield the function that writes a model, with `rewriting` passed on to `save`. A bad path is found first."""

        def write(model: Model) -> None:
            if self.path is None:
                hide_bar()
            has_tables = any(isinstance(group, Table | Parity) for group in model.groups)
            format = self.format or ("yaml" if has_tables else "edges")
            separator = formats.separator_of_name(self.path or "")
            formats.save(model, stream, format=format, separator=separator, **rewriting)

        with destination(self.path) as stream, progress_bar() as hide_bar:
            yield write


@bundle(
    "target",
    click.option(
        "--to",
        type=click.Choice(formats.WRITTEN),
        metavar="NAME",
        help=f"One of {', '.join(formats.WRITTEN)}.  [default: as -o is named; else edges, or yaml if it has tables]",
    ),
    click.option("-o", "--output", type=OUTPUT_PATH, metavar="FILE", help="Write to a file, whole or not at all."),
)
def target_options(to: str | None, output: str | None) -> Target:
    path = None if output == "-" else output
    if path is None and to == "npz" and sys.stdout.isatty():
        raise click.UsageError("npz is not text; write it with -o FILE.npz, or pipe it")
    protect_inputs(replaceable="file")  # `convert` may rewrite a model in place
    return Target(path, to or (None if path is None else formats.format_of_name(path)))
