"""Time a call, or time a whole process and take its peak memory."""

import subprocess
import sys
from math import inf
from operator import itemgetter
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
CACHE = ROOT / ".bench_cache"
SPINBP = Path(sys.executable).with_name("spinbp")

# A child's peak memory starts at its parent's, so each command is started by this small process.
_LAUNCHER = """
import os, signal, sys, time
output, timeout, *command = sys.argv[1:]
to_file = (os.POSIX_SPAWN_OPEN, 1, output, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644)
start = time.perf_counter()
child = os.posix_spawnp(command[0], command, os.environ, file_actions=[to_file])
signal.signal(signal.SIGALRM, lambda *_: os.kill(child, signal.SIGKILL))
signal.alarm(int(timeout))
_, status, usage = os.wait4(child, 0)
print(time.perf_counter() - start, usage.ru_maxrss, os.waitstatus_to_exitcode(status))
"""
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024

sampler = None
"""Under --beside, this repeats each measurement in turns with the other checkout."""
output_name = "stdout"


class NotMeasuredError(Exception):
    """A program is missing, failed or ran out of time, or two answers differ."""


class Run(NamedTuple):
    seconds: float
    peak_bytes: int
    output: Path
    """Its standard output, until the next run."""


def repeated(measure, repeats, budget=inf, *, is_yardstick=False):
    """Of a measurement (seconds, ...): the best seconds and the last of the rest. It stops after `budget` seconds."""
    if sampler and not is_yardstick:
        return sampler(measure)
    best, deadline = inf, perf_counter() + budget
    for _ in range(repeats):
        rest = None  # freed outside the timing
        seconds, *rest = measure()
        best = min(best, seconds)
        if perf_counter() > deadline:
            break
    return best, *rest


def timed(call, repeats=5, budget=3.0, *, is_yardstick=False):
    """The seconds of a call, and its result. --beside does not compare a yardstick."""

    def once():
        start = perf_counter()
        result = call()
        return perf_counter() - start, result

    return repeated(once, repeats, budget, is_yardstick=is_yardstick)


def process(*command, repeats=1, timeout=300, output=None, statuses=(0,)):
    """A run of a command, with the best seconds of `repeats`."""
    output = output or scratch(output_name)
    launch = [sys.executable, "-ISc", _LAUNCHER, *map(str, (output, timeout, *command))]

    def once():
        done = subprocess.run(launch, cwd=ROOT, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        seconds, peak, status = map(float, done.stdout.split() or (0, 0, 127))
        if status not in statuses:
            cause = f"over {timeout} s" if seconds >= timeout else f"status {status:.0f}"
            raise NotMeasuredError(f"{Path(command[0]).name}: {cause} {' '.join(done.stderr.split())[-200:]}".strip())
        return seconds, int(peak) * _RSS_UNIT, output

    return Run(*(repeated(once, repeats) if repeats > 1 else once()))


def in_turns(*measurements, rounds):
    """The fastest result (seconds, ...) of each. In turns, so that a slow moment of the machine falls on all."""
    if sampler:  # the first is spinbp's figure, and the others are only its yardsticks
        return [sampler(measurements[0]), *(measure() for measure in measurements[1:])]
    results = [[measure() for measure in measurements] for _ in range(rounds)]
    return [min(each, key=itemgetter(0)) for each in zip(*results, strict=True)]


def scratch(name):
    """A path in the cache folder."""
    CACHE.mkdir(exist_ok=True)
    return CACHE / name


def compile_package(checkout=ROOT):
    """Byte-compile spinbp, as an install does, so that start-up times leave compilation out."""
    import compileall

    compileall.compile_dir(checkout / "spinbp", quiet=1)
