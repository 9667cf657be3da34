"""Peak memory of whole processes: within what `info` promises, and flat in the size of the answer."""

import json
import os

from benchmarks.instances import chimera, grid, tree
from benchmarks.measure import SPINBP, process
from benchmarks.report import megabytes, row, within

FLAT = 1.25
"""Allows for the allocator and for the answer's own rows."""


def peak(command, path, *options):
    return process(SPINBP, command, path, *options, output=os.devnull).peak_bytes


@row("peak memory against the estimate of info")
def estimates():
    for instance in (grid(16, 16), grid(2000, 8), chimera(3), tree(10**6)):
        path = instance.edge_list()
        promised = json.loads(process(SPINBP, "info", path, "--json").output.read_bytes())["memory_bytes"]
        peaks = {command: peak(command, path) for command in promised}
        worst = max(promised, key=lambda command: peaks[command] / promised[command])
        case = f"{instance.name}, closest of {len(peaks)} commands ({worst})"
        yield within(peaks[worst], "estimate", promised[worst], times=1, case=case, unit=megabytes)


@row("peak memory of 10^9 sampled spin values")
def samples():
    few, many = (peak("sample", tree(10**4).edge_list(), "--count", count, "--seed", 0) for count in (10**3, 10**5))
    yield within(many, "10^7 values", few, times=FLAT, unit=megabytes)


@row("peak memory of a sweep of tree 10^5 at 1,000 betas")
def sweep():
    few, many = (peak("sweep-beta", tree(10**5).edge_list(), "--steps", steps) for steps in (100, 1000))
    yield within(many, "100 betas", few, times=FLAT, unit=megabytes)
