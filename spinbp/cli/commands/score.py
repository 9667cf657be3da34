import click

import spinbp
from spinbp.cli.bundles import command, given
from spinbp.cli.options import optional_beta_options
from spinbp.cli.output import Output, output_options
from spinbp.cli.report import CHECK_FAILED, Failure, Report, facts_of
from spinbp.cli.source import INPUT_PATH, Source, chosen_input, readable, source_options


@command(
    "spinbp sample configs/tree.yaml --count 5000 --seed 1 -o draws.csv",
    "spinbp score configs/tree.yaml draws.csv --beta 1 --check",
)
@optional_beta_options
@click.option("--independent", is_flag=True, help="Declare that the rows are independent draws.")
@click.option("--check", is_flag=True, help="Exit with status 4 unless the samples pass.")
@output_options()
@source_options
@click.argument("samples_file", metavar="[SAMPLES]", type=INPUT_PATH, required=False)
def score(
    source: Source, samples_file: str | None, beta: float | None, independent: bool, check: bool, output: Output
) -> None:
    """Judge another program's samples by the exact answer.

    SAMPLES holds a state per row, as text or .npy. With --beta, they are tested against the Boltzmann distribution.
    """
    samples_file = chosen_input(samples_file, "the file of SAMPLES")
    if samples_file == "-" and "-" in (source.file, source.evidence):
        raise click.UsageError("only one input can come from standard input; name the files")
    if beta is None and (flags := given("independent", "check")):
        raise click.UsageError(f"{flags[0]} belongs to the test at a temperature; add --beta or leave it out")
    with output.opened() as show, source.opened(already_named=(spinbp.InputError,)) as model:
        samples = readable(samples_file)
        answer = spinbp.score(model, samples, beta, independent=independent, max_memory=source.max_memory)
        facts = facts_of(answer, "effective_beta", *([] if beta is None else ["energy_z_score", "passed"]))
        failure = Failure(CHECK_FAILED, f"the samples did not pass: {answer.reason}")
        show(Report(facts, failure=failure if check and not answer.passed else None))
