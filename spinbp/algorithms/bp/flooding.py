"""The flooding schedule: update all messages at once, again and again. Each lane leaves when it has finished."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from spinbp import progress
from spinbp.algorithms.bp.factor_graph import FactorGraph
from spinbp.algorithms.bp.ising_updates import ising_update
from spinbp.algorithms.bp.network import Network
from spinbp.algorithms.bp.updates import LogUpdate, MessageUpdate
from spinbp.arrays import Bools, Floats, Ints


class StoppingRule(NamedTuple):
    tolerance: float
    max_iterations: int | Ints
    """For all lanes, or for each."""
    until_valid: bool = False


class LaneReport(NamedTuple):
    """How each lane ended. One that is `valid` or `impossible` counts as converged."""

    converged: Bools
    iterations: Ints
    residual: Floats
    valid: Bools
    impossible: Bools

    @classmethod
    def blank(cls, n: int) -> LaneReport:
        return cls(np.zeros(n, bool), np.zeros(n, int), np.zeros(n), np.zeros(n, bool), np.zeros(n, bool))

    def put(self, lanes: Ints, other: LaneReport) -> None:
        for ours, theirs in zip(self, other, strict=True):
            ours[lanes] = theirs

    def lanes(self, chosen: Ints) -> LaneReport:
        return LaneReport(*(field[chosen] for field in self))  # type: ignore[arg-type]


def flood(network: Network, damping: float, stop: StoppingRule) -> LaneReport:
    """Move the network's messages on until each lane has stopped. An impossible lane is left with uniform messages."""
    run = _Flood(network, damping, stop)
    with progress.task("Passing messages", run.limits.max()) as advance:
        if faster := ising_update(network):
            with suppress(FloatingPointError):
                run.repeat(faster, advance)
        if len(run.running):
            run.repeat(LogUpdate, advance)
    network.messages[:, run.report.impossible] = 0
    return run.report


class _Flood:
    def __init__(self, network: Network, damping: float, stop: StoppingRule) -> None:
        self.network, self.damping, self.stop = network, damping, stop
        n = network.n_lanes
        self.running, self.limits, self.iterations = np.arange(n), np.full(n, stop.max_iterations), 0
        self.report = LaneReport.blank(n)

    def repeat(self, update_of: Callable[[Network], MessageUpdate], advance: progress.Advance) -> None:
        """Until no lane runs or the update gives up. Either way the network gets the latest messages."""
        network, lanes = self.network, self.running
        is_whole = len(lanes) == network.n_lanes
        update = update_of(network if is_whole else network.lanes(lanes))
        finished: list[tuple[Ints, Floats]] = []
        try:
            ended = self._impossible(update)
            while len(ended) < len(self.running):
                if len(ended):
                    finished.append((self.running[ended], update.messages.take(ended, axis=1)))
                    others = np.delete(np.arange(len(self.running)), ended)
                    self.running, self.limits = self.running[others], self.limits[others]
                    update.keep(others)
                update.step(self.damping)
                self.iterations += 1
                advance(1)
                ended = self._ended(update)
                if len(impossible := self._impossible(update)):
                    ended = np.unique(np.append(ended, impossible))
            left = self.running[:0]
        except FloatingPointError:
            left = self.running
        latest = update.exported(_in_order([*finished, (self.running, update.messages)]))
        if is_whole:
            network.messages = latest
        else:
            network.messages[:, lanes] = latest
        self.running = left

    def _ended(self, update: MessageUpdate) -> Ints:
        """The places among the running lanes of those that the last step finished. They get their report."""
        report, stop = self.report, self.stop
        must_stop = self.limits <= self.iterations
        if stop.until_valid:
            report.valid[self.running] = is_valid = _satisfy_checks(update.graph, update.leaning())
            must_stop |= is_valid
        due = np.flatnonzero(must_stop | (update.least_residual() <= stop.tolerance))
        if not len(due):
            return due
        lanes = self.running[due]
        report.iterations[lanes], report.residual[lanes] = self.iterations, update.residual(due)
        report.converged[lanes] = report.valid[lanes] | (report.residual[lanes] <= stop.tolerance)
        return due[must_stop[due] | report.converged[lanes]]

    def _impossible(self, update: MessageUpdate) -> Ints:
        """Likewise, of those that are shown to have no state."""
        places = update.impossible()
        if len(places):
            report, lanes = self.report, self.running[places]
            report.impossible[lanes], report.converged[lanes], report.valid[lanes] = True, True, False
            report.iterations[lanes], report.residual[lanes] = self.iterations, 0
        return places


def _in_order(parts: list[tuple[Ints, Floats]]) -> Floats:
    """Join the messages of several sets of lanes, by ascending lane."""
    lanes, messages = zip(*parts, strict=True)
    return parts[0][1] if len(parts) == 1 else np.hstack(messages).take(np.argsort(np.concatenate(lanes)), axis=1)


def _satisfy_checks(graph: FactorGraph, leaning: Floats) -> Bools:
    """(lane,) whether the likeliest states satisfy every check. A spin at a tie has one that does not."""
    is_down, is_tied = leaning > 0, leaning == 0
    is_valid = np.ones(leaning.shape[1], dtype=bool)
    for stack in graph.stacks:
        if stack.is_checks:
            is_odd = np.logical_xor.reduce(is_down.take(stack.spins, axis=0))
            is_valid &= (is_odd == (stack.group.values < 0)[:, None]).all(axis=0)
            if is_tied.any():
                is_valid &= ~is_tied.take(stack.spins, axis=0).any(axis=(0, 1))
    return is_valid
