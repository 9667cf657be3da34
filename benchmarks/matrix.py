"""Time every job on every kind of input, at a size and at ten times it, and rank what is out of line."""

import argparse
import multiprocessing
import shutil
from functools import partial
from typing import NamedTuple

from rich.console import Console
from rich.progress import track

from benchmarks.cells import FILES, all_cells
from benchmarks.measure import SPINBP, NotMeasuredError, compile_package, in_turns, process, timed
from benchmarks.report import markdown, seconds

SCALES = (1, 10)
TIMEOUT = 20
OUT_OF_LINE = 5
SUSPECT = 4
"""A cell past this ratio is timed again."""
STEEP = 2
"""Growth of the time per entry, over a tenfold size, that caches alone do not explain."""
SHORTEST = 0.03
"""Seconds. Below this, what is left of a command after its start-up is mostly noise."""


class Timing(NamedTuple):
    seconds: float
    per_entry: float
    growth: float


def isolated(call):
    """Time a call in a process of its own, which can be stopped."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def run():
        try:
            sender.send(timed(call, repeats=3, budget=0.15)[0])
        except Exception as error:
            sender.send(f"{type(error).__name__}: {error}")

    child = multiprocessing.get_context("fork").Process(target=run)
    child.start()
    outcome = receiver.recv() if receiver.poll(TIMEOUT) else f"over {TIMEOUT} s"
    child.kill()
    child.join()
    if isinstance(outcome, str):
        raise NotMeasuredError(outcome)
    return outcome


def measure(cell, start_up):
    (_, small), (total, large) = (at_scale(cell, scale, start_up) for scale in SCALES)
    return Timing(total, large, large / small)


def at_scale(cell, scale, start_up):
    """The seconds, in all and per entry."""
    job, entries = cell.prepare(scale)
    if callable(job):
        total = isolated(job)
    else:
        total = max(process(*job, timeout=TIMEOUT, statuses=(0, 3)).seconds - start_up, SHORTEST)
    return total, total / entries


def confirmed(cell, counterpart, start_up):
    """The cell's seconds, in all and per entry, and its ratio: from the best of each, timed in turns."""
    both = (partial(at_scale, each, SCALES[-1], start_up) for each in (cell, counterpart))
    (total, per_entry), (_, plain) = in_turns(*both, rounds=3)
    return total, per_entry, per_entry / plain


def print_ranking(title, names, timings, ratios):
    print(f"\n## {title}\n")
    markdown("Cell", "Time at 10x", "Per entry", "Against its counterpart", "Growth per entry")
    markdown(*["---"] * 5)
    for name in names:
        total, per_entry, growth = timings[name]
        markdown(name, seconds(total), seconds(per_entry), f"{ratios[name]:.1f}x", f"{growth:.1f}x")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.matrix", description=__doc__)
    parser.add_argument("filters", nargs="*", metavar="FILTER", help="run the cells whose names hold any of these")
    filters = [text.lower() for text in parser.parse_args().filters or [""]]
    cells = {cell.name: cell for cell in all_cells()}
    chosen = [cell for name, cell in cells.items() if any(text in name.lower() for text in filters)]
    if not chosen:
        parser.error("no cell matches; names look like 'Python marginals: ladder' or 'spinbp sample --json: chain'")
    compile_package()
    shutil.rmtree(FILES, ignore_errors=True)
    FILES.mkdir(parents=True)
    start_up = process(SPINBP, "generate", "chain", "--n", 2, repeats=5).seconds
    timings, failures = {}, {}
    names = dict.fromkeys(name for cell in chosen for name in (cell.counterpart, cell.name))
    for name in track(names, "Timing", console=Console(stderr=True), auto_refresh=False, transient=True):
        try:
            timings[name] = measure(cells[name], start_up)
        except NotMeasuredError as error:
            failures[name] = error
    ratios = {
        name: timing.per_entry / timings[cells[name].counterpart].per_entry
        for name, timing in timings.items()
        if cells[name].counterpart in timings
    }
    for name in [name for name, ratio in ratios.items() if ratio > SUSPECT]:
        total, per_entry, ratios[name] = confirmed(cells[name], cells[cells[name].counterpart], start_up)
        timings[name] = timings[name]._replace(seconds=total, per_entry=per_entry)
    shutil.rmtree(FILES)
    by_time = sorted(ratios, key=ratios.get, reverse=True)
    steep = sorted((name for name in ratios if timings[name].growth > STEEP), key=lambda name: -timings[name].growth)
    print_ranking("By time per table entry", by_time, timings, ratios)
    print_ranking(f"Time per entry grows more than {STEEP}x at ten times the size", steep, timings, ratios)
    print(f"\n{sum(ratio > OUT_OF_LINE for ratio in ratios.values())} of {len(ratios)} cells are over {OUT_OF_LINE}x.")
    for name, error in failures.items():
        print(f"Not measured: {name}: {error}")
    return 1 if failures else 0


if __name__ == "__main__":
    raise SystemExit(main())
