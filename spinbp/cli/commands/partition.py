import spinbp
from spinbp.cli.bundles import command
from spinbp.cli.options import Keywords, beta_options, method_options
from spinbp.cli.output import Output, output_options
from spinbp.cli.report import Report, facts_of, with_convergence
from spinbp.cli.source import Source, source_options


@command(
    "spinbp partition configs/random_tree.yaml --beta 2",
    "spinbp partition configs/grid.yaml --beta 0.3 --method bp --json",
)
@beta_options
@output_options()
@method_options
@source_options
def partition(source: Source, beta: float, method: Keywords, output: Output) -> None:
    """ln Z, Z and the free energy at one temperature."""
    with output.opened() as show, source.opened() as model:
        answer = spinbp.partition(model, beta, max_memory=source.max_memory, **method)
        facts = facts_of(answer)
        facts |= {"z": answer.z, "free_energy": facts.pop("free_energy")}
        show(with_convergence(Report(facts), answer.converged))
