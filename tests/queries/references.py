"""Large models, and answers for them by methods that share nothing with the engine."""

from random import Random
from typing import NamedTuple

import numpy as np

from tests.oracle import ISING, Description, Term


def grid_edges(rows, columns, *, wraps=False):
    """Spins are numbered row by row."""
    sites = [(row, column) for row in range(rows) for column in range(columns)]
    steps = [((r, c), (r + down, c + right)) for r, c in sites for down, right in ((0, 1), (1, 0))]
    return [
        (r * columns + c, r2 % rows * columns + c2 % columns)
        for (r, c), (r2, c2) in steps
        if wraps or (r2 < rows and c2 < columns)
    ]


def chain_edges(n):
    return grid_edges(n, 1)


def glass(edges, *, q=None, fields=True, plus_minus=False, seed=0):
    """Gaussian or +-1 couplings and fields, on Ising spins or on Potts spins of `q` states."""
    rng, n = Random(seed), 1 + max(map(max, edges))

    def number():
        return rng.choice([-1.0, 1.0]) if plus_minus else rng.gauss(0, 1)

    terms = [Term("equal" if q else "product", tuple(edge), number()) for edge in edges]
    for spin in range(n * fields):
        value = tuple(number() for _ in range(q)) if q else number()
        terms.append(Term("energies" if q else "product", (spin,), value))
    return Description((tuple(range(q)) if q else ISING,) * n, tuple(terms))


def tables_in_order(description):
    """For each spin in turn: the energies whose last spin it is, over the frontier, and the axes that then close."""
    ending, needed_until = [[] for _ in description.states], list(range(len(description.states)))
    for term in description.terms:
        ending[max(term.spins)].append(term)
        for spin in term.spins:
            needed_until[spin] = max(needed_until[spin], *term.spins)
    frontier = []
    for spin, terms in enumerate(ending):
        frontier.append(spin)
        energy = np.zeros([1] * (len(frontier) - 1) + [len(description.states[spin])], dtype=np.longdouble)
        if spin in description.clamps:
            energy[..., np.arange(energy.size) != description.clamps[spin]] = 1e30
        for term in terms:
            shape = [len(description.states[each]) if each in term.spins else 1 for each in frontier]
            energy = energy + description.table(term).transpose(np.argsort(term.spins)).reshape(shape)
        yield energy, tuple(axis for axis, each in enumerate(frontier) if needed_until[each] == spin)
        frontier = [each for each in frontier if needed_until[each] > spin]


class Thermodynamics(NamedTuple):
    log_z: float
    energy: float
    heat_capacity: float


def transfer(description, beta):
    """The transfer-matrix method: add spins in index order, in extended precision. No entry may be forbidden."""
    log_weight = mean = variance = np.zeros((), dtype=np.longdouble)
    for energy, closing in tables_in_order(description):
        log_weight, mean = log_weight[..., None] - beta * energy, mean[..., None] + energy
        largest = log_weight.max(closing, keepdims=True)
        weight = np.exp(log_weight - largest)
        total = weight.sum(closing, keepdims=True)
        centre = (weight / total * mean).sum(closing, keepdims=True)
        variance = (weight / total * (variance[..., None] + (mean - centre) ** 2)).sum(closing)
        log_weight, mean = (largest + np.log(total)).squeeze(closing), centre.squeeze(closing)
    return Thermodynamics(float(log_weight), float(mean), float(beta**2 * variance))


def transfer_ground(description):
    """The lowest energy and, exactly when the couplings are whole numbers, how many states have it."""
    lowest, count = np.zeros(()), np.ones((), dtype=object)
    for energy, closing in tables_in_order(description):
        total = lowest[..., None] + energy
        best = total.min(closing, keepdims=True)
        count = np.asarray((count[..., None] * (total == best)).sum(closing), dtype=object)
        lowest = best.squeeze(closing)
    return float(lowest), count.item()


def energies_of(description, states):
    """H of each row of state indices."""
    return sum(description.table(term)[tuple(states[..., spin] for spin in term.spins)] for term in description.terms)


def kaufman_log_z(rows, columns, coupling):
    """ln Z of the ferromagnet on a torus, with `coupling` = beta J: Kaufman's sum of four products."""
    k = np.arange(2 * columns)
    gamma = np.arccosh(np.cosh(2 * coupling) / np.tanh(2 * coupling) - np.cos(np.pi * k / columns))
    gamma[0] = 2 * coupling + np.log(np.tanh(coupling))
    products = [np.prod(2 * f(rows * gamma[parity::2] / 2)) for parity in (0, 1) for f in (np.cosh, np.sinh)]
    return np.log(sum(products) / 2) + rows * columns / 2 * np.log(2 * np.sinh(2 * coupling))


def tree_edges(shape, n):
    """Each spin after the first joins an earlier one."""
    child = np.arange(1, n)
    parents = {
        "random": np.random.default_rng(0).integers(child),
        "chain": child - 1,
        "star": 0 * child,
        "caterpillar": (child - 1) // 2 * 2,
        "binary": (child - 1) // 2,
    }
    return np.column_stack([parents[shape], child])


TREE_SHAPES = ("random", "chain", "star", "caterpillar", "binary")
THIN_MODELS = {
    "chain": lambda **kind: glass(chain_edges(600), **kind),
    "ring": lambda **kind: glass([*chain_edges(300), (299, 0)], **kind),
    "ladder": lambda **kind: glass(grid_edges(150, 2), **kind),
    "strip": lambda **kind: glass(grid_edges(30, 7), **kind),
    "grid": lambda **kind: glass(grid_edges(12, 12), **kind),
    "three-body chain": lambda **kind: glass([(i, i + 1, i + 2) for i in range(0, 400, 2)], **kind),
    "three-body band": lambda **kind: glass([(i, i + 1, i + 4) for i in range(200)], **kind),
    "Potts chain": lambda **kind: glass(chain_edges(300), q=3, **kind),
    "Potts chain, q = 100": lambda **kind: glass(chain_edges(8), q=100, **kind),
    "Potts grid": lambda **kind: glass(grid_edges(9, 7), q=3, **kind),
}
