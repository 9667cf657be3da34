"""Breadth-first search, against the textbook's queue."""

import numpy as np
import pytest

from spinbp.graphs.adjacency import Graph


def by_the_book(n, edges, seeds):
    neighbours = [set() for _ in range(n)]
    for a, b in edges.tolist():
        neighbours[a].add(b)
        neighbours[b].add(a)
    order, ends, parents = [], [], [-1] * n
    for seed in seeds:
        if parents[seed] < 0:
            parents[seed], queue = seed, [seed]
            for spin in queue:
                for other in sorted(neighbours[spin]):
                    if parents[other] < 0:
                        parents[other] = spin
                        queue.append(other)
            order += queue
            ends.append(len(order))
    return order, ends, parents


def grid(rows, columns):
    site = np.arange(rows * columns).reshape(rows, columns)
    return np.concatenate([np.column_stack([each[1:].ravel(), each[:-1].ravel()]) for each in (site, site.T)])


EDGES = {
    "a narrow front": lambda rng: grid(300, 3),
    "a front that widens and narrows": lambda rng: grid(80, 80),
    "two components": lambda rng: np.concatenate([grid(100, 2), grid(10, 10) + 200]),
    "hubs, lone spins, repeats and self-loops": lambda rng: rng.integers(900, size=(1500, 2)) ** 2 // 900,
}


@pytest.mark.parametrize("name", EDGES)
@pytest.mark.parametrize("n_seeds", [1, None])
def test_order_and_parents(name, n_seeds):
    rng = np.random.default_rng(0)
    edges = EDGES[name](rng)
    n = edges.max() + 1
    edges, seeds = rng.permutation(n)[edges], rng.permutation(n)[:n_seeds].tolist()
    found = Graph.of(np.ones(n), *edges.T).breadth_first([seed] for seed in seeds)
    assert tuple(each.tolist() for each in found) == by_the_book(n, edges, seeds)


def test_a_search_stops_soon_after_enough_spins():
    edges = grid(1000, 2)
    order, _ = Graph.of(np.ones(2000), *edges.T).breadth_first_order([[0]], enough=300)
    assert 300 <= len(order) < 600
    assert order.tolist() == by_the_book(2000, edges, [0])[0][: len(order)]
