from collections.abc import Iterator
from functools import partial

import click

import spinbp
from spinbp.cli import plots, values
from spinbp.cli.bundles import command
from spinbp.cli.options import Keywords, method_options
from spinbp.cli.output import Output, output_options
from spinbp.cli.report import Objects, Report, Table, facts_of, with_convergence
from spinbp.cli.source import Source, source_options
from spinbp.results import GroundState


@command(
    "spinbp groundstate configs/random_tree.yaml --lowest 3",
    "spinbp groundstate configs/grid.yaml --fix 0=+1 --plot state.png",
)
@click.option("--lowest", type=values.count, metavar="K", help="Also list the K states of lowest energy.")
@output_options(plot="the graph, coloured by state")
@method_options
@source_options
def groundstate(source: Source, lowest: int | None, method: Keywords, output: Output) -> None:
    """A state of least energy, and how many there are."""
    with output.opened() as show, source.opened() as model:
        if output.plot:
            plots.check_drawable(model)
        answer = spinbp.ground_state(model, lowest=lowest, max_memory=source.max_memory, **method)
        report = Report(
            facts_of(answer, "degeneracy", "log_degeneracy"),
            _lists(answer),
            _tables(answer),
            carried=None if lowest else {"total_energy": answer.energy},
            figure=partial(plots.ground_state, model, answer),
        )
        show(with_convergence(report, answer.converged))


def _lists(answer: GroundState) -> Iterator[tuple[str, object]]:
    yield "spins", answer.spins
    yield "state", answer.state
    if answer.lowest is not None:
        yield "lowest", Objects(answer.lowest._fields, [answer.lowest])


def _tables(answer: GroundState) -> Iterator[Table]:
    yield Table.of({"spin": answer.spins, "state": answer.state})
    if answer.lowest is not None:
        yield Table(["energy", answer.spins], [answer.lowest], len(answer.lowest.energy))
