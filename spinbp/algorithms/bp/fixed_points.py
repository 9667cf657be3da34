"""Find a fixed point that is stable, from uniform messages or from other starts.

Uniform messages keep every symmetry of the model, so they can settle where the least nudge would carry them away.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from spinbp.algorithms.bp.factor_graph import FactorGraph, FactorStack
from spinbp.algorithms.bp.factor_rules import SignRule, TableRule
from spinbp.algorithms.bp.flooding import LaneReport, StoppingRule, flood
from spinbp.algorithms.bp.network import Network
from spinbp.algorithms.bp.parameters import BPSettings
from spinbp.arrays import Bools, Floats, Ints
from spinbp.graphs.adjacency import Graph, climb

_NUDGE = 1e-4
"""Small enough to probe the linear response, and far above `_RETURNED`."""
_RETURNED = 1e-8
"""The residual at which a nudged run has come to rest."""
_ESCAPED = 0.1
"""The distance at which a nudged run has left the fixed point."""
_LOOKS, _STEPS_PER_LOOK = 10, 20
"""How long a nudge is watched."""
_GROWTH = 1.02
"""Over the last three looks, of a nudge that counts as growing."""
_MAX_ESCAPES = 8
"""A run that keeps finding unstable points is given up."""
_DEEP = 30.0
"""Log messages further below their peak decide nothing, and under hard constraints they may sink for ever."""
_START_STRENGTH = 3.0
"""The log odds by which each message of a restart favours one state: enough to start well inside an ordered phase."""


def starts(graph: FactorGraph, settings: BPSettings) -> Iterator[tuple[Floats, np.random.Generator]]:
    """The first messages (entry, 1) of each restart, and a generator of its own.

    They favour the first state of every spin, then the second, and so on, and after the last a random one for each.
    A code gets random ones only: all spins up satisfy every check, so that start would end there whatever was received.
    """
    n_ordered = 0 if any(stack.is_checks for stack in graph.stacks) else graph.n_states.max()
    for restart in range(settings.restarts):
        rng = np.random.default_rng([settings.seed, restart + 1])
        states = restart % graph.n_states if restart < n_ordered else rng.integers(graph.n_states)
        yield np.where(graph.excluded_by(states)[graph.slots.targets, None], -_START_STRENGTH, 0), rng


def settle(network: Network, settings: BPSettings, rng: np.random.Generator) -> LaneReport:
    """Iterate to a fixed point, and on from there for as long as a nudge grows.

    All lanes get the same random draws, so that a row's answer does not depend on the other rows.
    """
    stop = StoppingRule(settings.tolerance, settings.max_iterations, settings.until_valid)
    report = flood(network, settings.damping, stop)
    if settings.until_valid:  # a nudge would pick one of several equally likely words, and it would pass as decoded
        return report
    lanes = np.arange(network.n_lanes)
    for escapes_left in reversed(range(_MAX_ESCAPES)):
        lanes = lanes[(report.converged & ~report.impossible)[lanes]]
        if not len(lanes):
            break
        is_unstable, step = _escape(network.lanes(lanes), rng)
        lanes = lanes[is_unstable]
        network.messages[:, lanes] += step[:, is_unstable]
        report.converged[lanes], report.residual[lanes] = False, _ESCAPED
        lanes = lanes[report.iterations[lanes] < settings.max_iterations]
        if len(lanes) and escapes_left:
            moved, used = network.lanes(lanes), report.iterations[lanes]
            report.put(lanes, flood(moved, settings.damping, stop._replace(max_iterations=stop.max_iterations - used)))
            report.iterations[lanes] += used
            network.messages[:, lanes] = moved.messages
    return report


def _escape(network: Network, rng: np.random.Generator) -> tuple[Bools, Floats]:
    """In which lanes a nudge grows, and a step (entry, lane) along the direction in which it does.

    A nudge that neither dies nor runs away, as on a cold ring or near a transition, is judged by its trend.
    """
    graph, fixed = network.graph, network.messages
    matters = fixed > -_DEEP
    is_disfavoured = graph.excluded_by(ordered_state(network)).take(graph.slots.targets, axis=0)
    nudge = _NUDGE * (rng.random((graph.n_entries, 1)) / 2 - is_disfavoured)
    nudged = replace(network, messages=fixed + nudge * matters)
    lanes, drift = np.arange(network.n_lanes), np.zeros_like(fixed)
    distances, has_returned = np.zeros((_LOOKS, len(lanes))), np.zeros(len(lanes), dtype=bool)
    origin = np.maximum(fixed, -_DEEP)
    for look in range(_LOOKS):
        has_returned[lanes] = flood(nudged, 0.5, StoppingRule(_RETURNED, _STEPS_PER_LOOK)).converged
        drift[:, lanes] = (np.maximum(nudged.messages, -2 * _DEEP) - origin[:, lanes]) * matters[:, lanes]
        distances[look:] = np.abs(drift).max(axis=0, initial=0)
        is_open = ~has_returned[lanes] & (distances[look, lanes] <= _ESCAPED)
        if not is_open.any():
            break
        lanes, nudged = lanes[is_open], nudged.lanes(np.flatnonzero(is_open))
    last = distances[-1]
    is_unstable = (last > _ESCAPED) | (~has_returned & (last > _GROWTH * distances[-4]))
    return is_unstable, drift * np.maximum(1, _ESCAPED / np.where(is_unstable, last, 1))


def ordered_state(network: Network) -> Ints:
    """(spin, lane) states 0 and 1 that satisfy a spanning forest of the two-spin factors and lean as the beliefs do.

    A nudge towards it orders a whole ferromagnet or antiferromagnet one way, where noise would freeze domains in.
    """
    graph = network.graph
    roots, states = _two_colouring(graph)
    has_choice = graph.n_states > 1
    chances = np.exp(network.beliefs())
    lean = chances[graph.first_slots + has_choice] - chances[graph.first_slots]
    tree_lean = np.zeros_like(lean)
    np.add.at(tree_lean, roots, lean * (1 - 2 * states[:, None]))
    leaning: Ints = np.where(has_choice[:, None], states[:, None] ^ (tree_lean[roots] >= 0), 0)
    return leaning


def _two_colouring(graph: FactorGraph) -> tuple[Ints, Ints]:
    """(spin,) each spin's root in a spanning forest, and 1 where an odd number of repelling factors lead there."""
    n = graph.n_spins
    pairs = [stack for stack in graph.stacks if len(stack.spins) == 2 and min(stack.group.shape) > 1]
    left, right = np.concatenate([np.empty((2, 0), dtype=int), *(stack.spins for stack in pairs)], axis=1)
    pulls = np.concatenate([[], *map(_attraction, pairs)])
    left, right, pulls = left[pulls != 0], right[pulls != 0], pulls[pulls != 0]
    parents = Graph.of(np.ones(n), left, right).breadth_first([spin] for spin in range(n))[2]
    repels = np.zeros(n, dtype=bool)
    for child, parent in (left, right), (right, left):
        repels[child[(parents[child] == parent) & (pulls < 0)]] = True
    # Node 2 i + s stands for spin i in state s, and points to the state of its parent that suits it.
    links = 2 * parents + repels
    return np.divmod(climb(np.column_stack([links, links ^ 1]).ravel())[0][::2], 2)


def _attraction(stack: FactorStack) -> Floats:
    """(factor,) positive where the two spins would rather agree, among their first two states."""
    energies = np.minimum(stack.energies[..., 0], 1e200)
    if isinstance(stack.rule, TableRule):
        energies = np.array([energies[0, 0] + energies[1, 1], energies[0, 1] + energies[1, 0]])
    pull = energies[1] - energies[0]
    return np.broadcast_to(-pull if isinstance(stack.rule, SignRule) else pull, len(stack))
