"""spinbp's speed against its own simplest case."""

import json
import sys
from functools import partial
from pathlib import Path

import numpy as np

import spinbp
from benchmarks.against_peers import in_memory
from benchmarks.instances import tree
from benchmarks.measure import SPINBP, in_turns, process, scratch
from benchmarks.report import agree, faster, peak_below, row, within

BETAS = np.linspace(0.1, 4, 100)


@row("a command on 10 spins")
def start_up():
    commands = ("partition", "groundstate", "sweep-beta", "marginals")
    cases = {command: (command, tree(10).edge_list()) for command in commands}
    cases["partition of a random tree in YAML"] = ("partition", Path(__file__).parents[1] / "configs/random_tree.yaml")
    for case, arguments in cases.items():
        for form, times in (("json", 1.6 if "YAML" in case else 1.5), ("table", 2)):
            both = [(SPINBP, *arguments, "--format", form), (sys.executable, "-c", "import numpy, click")]
            ours, bare = (run[0] for run in in_turns(*(partial(process, *each) for each in both), rounds=5))
            yield within(ours, "import numpy, click", bare, times=times, case=f"{case}, {form}")


@row("tree shapes at 10^6, ln Z, in memory")
def shapes():
    reference, _ = in_memory(spinbp.partition, tree(10**6))
    for shape in ("chain", "star", "caterpillar", "binary", "uniform"):
        seconds, _ = in_memory(spinbp.partition, tree(10**6, shape))
        yield within(seconds, "random tree", reference, times=3.5, case=shape)


@row("tree 10^7, ln Z")
def growth():
    instance, path = tree(10**7), scratch("large.npz")
    (small, _), (large, answer) = in_memory(spinbp.partition, tree(10**6)), in_memory(spinbp.partition, instance)
    yield within(large, "10^6 spins", small, times=15, case="in memory")
    spinbp.save(spinbp.ising(*instance.shuffled()), path)
    run = process(SPINBP, "partition", path, "--json")
    path.unlink()
    agree(json.loads(run.output.read_bytes())["log_z"], answer.log_z, 1e-13 * answer.log_z)
    yield peak_below(run.peak_bytes, 2e9, case="peak memory from .npz")


def per_spin_and_beta(n, columns=None):
    seconds, answer = in_memory(spinbp.sweep, tree(n), betas=BETAS, columns=columns)
    return seconds / n / len(BETAS), answer


@row("sweep of tree 10^5 at 100 betas, per spin and beta")
def sweeps():
    alone, few = per_spin_and_beta(10**5, ["free_energy"])
    together, every = per_spin_and_beta(10**5)
    agree(every.free_energy / few.free_energy, 1, 1e-13)
    yield within(together, "free energy alone", alone, times=3, case="with energy, entropy and heat capacity")


@row("average of 20,000 trees of 30 spins, process")
def average():
    n, samples = 30, 20_000
    command = (SPINBP, "average", "tree", "--n", n, "--samples", samples, "--fields", "normal", "--seed", 0, "--json")

    def on(workers):
        run = process(*command, "--workers", workers)
        return run.seconds, [each["energy"] for each in json.loads(run.output.read_bytes())["rows"]]

    (two, one), energies = zip(*in_turns(lambda: on(2), lambda: on(1), rounds=3), strict=True)
    agree(*energies, 0)
    ours, (large, _) = two / (n * samples * len(BETAS)), per_spin_and_beta(10**5)
    yield within(ours, "tree 10^5", large, times=2, case="per spin and beta, both on two cores")
    yield faster(two, "one worker", one, times=1.6, case="two workers")
