from spinbp.cli.bundles import command
from spinbp.cli.source import Source, source_options
from spinbp.cli.target import Target, target_options


@command("spinbp convert configs/random_tree.yaml --to edges", "spinbp convert configs/hidden_markov.yaml -o model.npz")
@target_options
@source_options
def convert(source: Source, target: Target) -> None:
    """Write a model in another format.

    A format that would lose any of it is refused.
    """
    with target.opened() as write, source.opened() as model:
        write(model)
