"""Run a peer in its own environment and process, and keep its time and its answer."""

import json
from typing import NamedTuple

import numpy as np

from benchmarks.measure import ROOT, NotMeasuredError, process, scratch

PYTHON = ROOT / ".venv-peers" / "bin" / "python"

use_saved = False


class Outcome(NamedTuple):
    seconds: float
    answer: np.ndarray


def solve(driver, instance, **options):
    """Run the function of `drivers` with this name."""
    saved = scratch("-".join([driver, instance.name, *map(str, options.values())]) + ".npz")
    if not use_saved:
        if not PYTHON.exists():
            raise NotMeasuredError("the peers are not installed; `make bench` installs them in .venv-peers")
        given = scratch("peer-instance.npz")
        np.savez(given, edges=instance.edges, couplings=instance.couplings, fields=instance.fields)
        process(PYTHON, "-m", "benchmarks.peers.drivers", driver, given, saved, json.dumps(options), timeout=600)
    if not saved.exists():
        raise NotMeasuredError("no saved time; run this row once without --saved-peers")
    with np.load(saved) as outcome:
        return Outcome(float(outcome["seconds"]), outcome["answer"])
