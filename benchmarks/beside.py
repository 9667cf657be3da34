"""Run this checkout's rows on its own spinbp and on another checkout's, in two processes that take turns call by call.

A machine's speed may drift by more than the difference that is looked for. So calls are timed in pairs, until the mean
of their log ratios is precise. A figure is the geometric mean of its calls, so that two figures have that mean ratio.
"""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from importlib import import_module
from math import log, sqrt
from pathlib import Path
from statistics import geometric_mean, stdev
from tempfile import TemporaryDirectory
from time import perf_counter

from benchmarks import measure, peers
from benchmarks.measure import ROOT, NotMeasuredError, compile_package
from benchmarks.report import ROWS, Line

ALLOWANCE = 1.1
STANDARD_ERROR = 0.02
FEWEST_PAIRS = 8
BUDGET = 30
"""Seconds for one measurement, after which the fewest pairs will do."""
_LIST_ROWS = """
from benchmarks.__main__ import MODULES, ROWS
for module in MODULES:
    __import__(f"benchmarks.{module}")
print(*ROWS, sep="\\n")
"""


def row_names(checkout):
    """The rows that the other checkout's own benchmarks have."""
    listing = [sys.executable, "-c", _LIST_ROWS]
    return subprocess.run(listing, cwd=checkout, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()


def compare(name, checkout):
    """A line for each of the row's own. The peers run at most once."""
    with ExitStack() as stack:
        sides = _Side(stack, name, ROOT, "ours", peers.use_saved), _Side(stack, name, checkout, "theirs", True)
        while not any(replies := [side.ask("go on") for side in sides]):
            _time_in_pairs(*sides)
    for mine, other in zip(*([Line(*fields) for fields in lines] for lines in replies), strict=True):
        if mine.figure is not None:
            ratio, reference = mine.figure / other.figure, f"{checkout.resolve().name}: {other.ours}"
            yield Line(mine.case, mine.ours, reference, f"{ratio:.2f}x", f"≤ {ALLOWANCE}x", ratio <= ALLOWANCE)


def _time_in_pairs(ours, theirs):
    ratios, deadline = [], perf_counter() + BUDGET
    while len(ratios) < FEWEST_PAIRS or (
        stdev(ratios) > STANDARD_ERROR * sqrt(len(ratios)) and perf_counter() < deadline
    ):
        seconds = {side: side.ask("time") for side in ((ours, theirs) if len(ratios) % 2 else (theirs, ours))}
        ratios.append(log(seconds[ours] / seconds[theirs]))


class _Side:
    """A process that works only when asked. "go on" takes it to its next measurement, or gets the row's lines."""

    def __init__(self, stack, name, checkout, label, use_saved):
        compile_package(checkout)
        # Both checkouts have a folder `benchmarks`, so the package alone is put on the path. Commands inherit it.
        folder = stack.enter_context(TemporaryDirectory())
        Path(folder, "spinbp").symlink_to(checkout.resolve() / "spinbp")
        environment = os.environ | {"PYTHONPATH": os.pathsep.join([folder, str(ROOT)])}
        request = json.dumps([ROWS[name].__module__, name, label, use_saved])
        command = [sys.executable, "-P", "-m", "benchmarks.beside", request]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self._child = stack.enter_context(subprocess.Popen(command, env=environment, text=True, **pipes))
        self._checkout = checkout

    def ask(self, order):
        print(order, file=self._child.stdin, flush=True)
        if reply := self._child.stdout.readline():
            return json.loads(reply)
        raise NotMeasuredError(f"{self._checkout}: {self._child.stderr.read().strip().rpartition(os.linesep)[2]}")


def _when_asked(measurement):
    """The geometric mean of as many calls as the parent asks for. One call before them warms the caches."""
    measure.sampler, times = None, []
    _, *rest = measurement()
    _reply(None)
    while input() == "time":
        rest = None  # freed outside the timing
        seconds, *rest = measurement()
        times.append(seconds)
        _reply(seconds)
    measure.sampler = _when_asked
    return geometric_mean(times), *rest


def _reply(value):
    print(json.dumps(value, default=lambda scalar: scalar.item()), flush=True)


if __name__ == "__main__":
    module, name, measure.output_name, peers.use_saved = json.loads(sys.argv[1])
    input()
    measure.sampler = _when_asked
    import_module(module)
    _reply(list(ROWS[name]()))
