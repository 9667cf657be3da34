import math

import numpy as np
import pytest

from spinbp.algorithms.elimination.order import best_order, search
from spinbp.algorithms.elimination.order.search import trials
from spinbp.algorithms.elimination.order.sweeps import breadth_first_sweep
from spinbp.graphs.adjacency import Graph
from tests.example_graphs import chimera, cubic, grid, three_tree, torus

NO_SPINS = np.empty(0, dtype=int)


def binary_order(graph):
    n, edges = graph
    return best_order(np.full(n, 2), edges, NO_SPINS)


def claimed(order):
    return order.widths.max(), round(2 ** order.bits.max())


def eliminate(n_states, edges, order):
    """The width and the largest bucket of an order, by carrying it out."""
    assert sorted(order.tolist()) == list(range(len(n_states)))
    neighbours = [set() for _ in n_states]
    for a, b in edges.tolist():
        neighbours[a].add(b)
        neighbours[b].add(a)
    width = entries = 0
    for spin in order.tolist():
        scope = neighbours[spin] - {spin}
        width = max(width, len(scope))
        entries = max(entries, math.prod(int(n_states[other]) for other in scope | {spin}))
        for other in scope:
            neighbours[other] = (neighbours[other] | scope) - {spin}
    return width, entries


@pytest.mark.parametrize("seed", range(60))
def test_every_order_costs_what_it_claims(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(1, 30)
    n_states, edges = rng.integers(1, 5, n), rng.integers(n, size=(rng.integers(3 * n), 2))
    final = rng.permutation(n)[: rng.integers(n + 1)]
    staged = best_order(n_states, edges, final)
    assert sorted(staged.spins[n - len(final) :]) == sorted(final)
    for order in best_order(n_states, edges, NO_SPINS), staged:
        assert eliminate(n_states, edges, order.spins) == claimed(order)


@pytest.mark.parametrize("seed", range(20))
def test_every_heuristic_costs_what_it_claims(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(2, 30)
    path = np.column_stack([np.arange(n - 1), np.arange(1, n)])
    n_states, edges = rng.integers(1, 5, n), np.concatenate([path, rng.integers(n, size=(rng.integers(2 * n), 2))])
    graph = Graph.of(np.log2(n_states, dtype=float), *edges.T)
    for trial in trials(graph, graph.breadth_first([[0]])[0], rounds=1):
        order = trial.run(np.inf)
        assert eliminate(n_states, edges, order.spins) == claimed(order), trial.name


@pytest.mark.parametrize(
    ("graph", "width"),
    [
        (grid(10, 10), 10),
        (grid(16, 16), 16),
        (grid(20, 20), 20),
        (grid(8, 100), 8),
        (grid(8, 2000), 9),
        (torus(10, 10), 20),
        (torus(100, 8), 16),
        (grid(16, 16, diagonals=True), 20),
        (chimera(4), 19),
        (three_tree(300), 3),
        (three_tree(21_000), 3),
    ],
)
def test_known_graphs_get_narrow_orders(graph, width):
    order = binary_order(graph)
    assert order.widths.max() <= width
    assert eliminate(np.full(graph[0], 2), graph[1], order.spins) == claimed(order)


def test_min_fill_is_spared_only_on_a_full_grid(monkeypatch):
    calls = []
    monkeypatch.setattr(search, "min_fill", lambda *given, **options: calls.append(given))
    n, edges = grid(14, 14)
    binary_order((n, edges))
    assert not calls
    binary_order((n, edges[np.arange(len(edges)) % 30 > 0]))
    assert calls


def test_a_corner_in_the_middle_does_not_widen_a_long_strip():
    n, edges = grid(6, 1000)
    middle = breadth_first_sweep(Graph.of(np.ones(n), *edges.T))[0].spins[n // 2]
    with_a_tail = np.concatenate([edges, [[middle, n], [n, n + 1]]])
    assert breadth_first_sweep(Graph.of(np.ones(n + 2), *with_a_tail.T))[0].widths.max() <= 8


def test_each_component_gets_the_heuristic_that_suits_it():
    (n, lattice), (m, branching) = grid(20, 20), three_tree(400)
    assert binary_order((n + m, np.concatenate([lattice, branching + n]))).widths.max() == 20


@pytest.mark.parametrize(("graph", "low", "high"), [(grid(200, 200), 200, 201), (cubic(30_000), 3000, 9000)])
def test_hopeless_graphs_get_an_estimate(graph, low, high):
    order = binary_order(graph)
    assert low <= order.widths.max() <= high


def test_one_graph_always_gets_one_order():
    assert np.array_equal(binary_order(cubic(150)).spins, binary_order(cubic(150)).spins)
