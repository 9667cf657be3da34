"""Exact messages on a forest: in from the leaves to a root, then out again."""

import numpy as np

from spinbp import progress
from spinbp.arrays import Ints
from spinbp.loopy.graph import FactorGraph
from spinbp.loopy.network import Network
from spinbp.planning.orders.graph import Graph, climb

_DEEP = 400
_ROUNDING = 1e-14


def pass_through(network: Network) -> None:
    """Set every message of a new network, one level of factors at a time."""
    graph = network.graph
    spin_depths = _spin_depths(graph)
    # Far spins rarely matter, so on a deep tree flooding usually reaches the last digit in far fewer NumPy calls.
    if spin_depths.max() > _DEEP and not network.is_extreme and network.iterate(0, _ROUNDING, _DEEP).converged:
        return
    network.messages[:] = 0
    levels = []
    for block in graph.blocks:
        depths = spin_depths[block.spins].min(axis=0)
        order = np.argsort(depths, kind="stable")
        cuts = np.flatnonzero(np.diff(depths[order])) + 1
        levels += [(int(depths[rows[0]]), block, rows) for rows in np.split(order, cuts)]
    levels.sort(key=lambda level: level[0])
    slot_depths, totals = graph.per_slot(spin_depths), network.totals()
    with progress.task("Passing messages", 2 * len(levels)) as advance:
        for inward, walk in (True, levels[::-1]), (False, levels):
            for depth, block, rows in walk:
                slots = block.of(graph.slots)[:, rows]
                is_due = (slot_depths[slots] == depth) == inward
                new = np.where(is_due, network.sent(block, totals, rows), 0)
                block.of(network.messages)[:, rows] += new
                for total, part in zip(totals, network.split(new.ravel()), strict=True):
                    np.add.at(total, slots.ravel(), part)
                advance(1)


def _spin_depths(graph: FactorGraph) -> Ints:
    """Each spin's distance from its root, in factors."""
    n = n_nodes = graph.model.n_spins
    spins, factors = [np.empty(0, dtype=int)], [np.empty(0, dtype=int)]
    for block in graph.blocks:
        arity, count = block.spins.shape
        spins.append(block.spins.ravel())
        factors.append(np.tile(n_nodes + np.arange(count), arity))
        n_nodes += count
    incidence = Graph.of(np.ones(n_nodes), np.concatenate(spins), np.concatenate(factors))
    return climb(incidence.breadth_first([spin] for spin in range(n))[2])[1][:n] // 2
