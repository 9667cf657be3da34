"""Graphs on the spins 0..n-1, each as an int32 array (coupling, spins of the coupling)."""

from math import comb, prod

import numpy as np
from numpy.random import Generator

from spinbp.arrays import Ints
from spinbp.graphs.sorting import distinct_columns

CHIMERA_CELL = 8


def tree(n: int, body: int, rng: Generator) -> Ints:
    """Each coupling joins `body` - 1 new spins to a uniformly chosen earlier one."""
    new = np.arange(1, n, dtype=np.int32).reshape(-1, body - 1)
    scopes = np.empty((len(new), body), dtype=np.int32)
    scopes[:, 0] = rng.random(len(new)) * new[:, 0]
    scopes[:, 1:] = new
    return scopes


def uniform_tree(n: int, rng: Generator) -> Ints:
    """Aldous's construction: join spin i to min(i - 1, U), with U uniform on 0..n-1, then shuffle the labels."""
    edges = chain(n)
    np.minimum(edges[:, 0], rng.integers(n, size=n - 1, dtype=np.int32), out=edges[:, 0])
    return rng.permutation(n).astype(np.int32).take(edges)


def chain(n: int) -> Ints:
    return _with_parents(np.arange(n - 1, dtype=np.int32))


def star(n: int) -> Ints:
    return _with_parents(np.zeros(n - 1, dtype=np.int32))


def cayley(n: int, degree: int) -> Ints:
    """Spin 0 has `degree` children and each later spin one fewer, breadth first."""
    return _with_parents(np.maximum(np.arange(-1, n - 2, dtype=np.int32) // (degree - 1), 0))


def lattice(shape: tuple[int, ...], *, n_periodic: int) -> Ints:
    """Nearest neighbours, with the spins numbered row by row. The last `n_periodic` sides wrap round."""
    spins = np.arange(prod(shape), dtype=np.int32).reshape(shape)
    bonds = []
    for axis in reversed(range(len(shape))):
        pairs = np.stack([spins, np.roll(spins, -1, axis)], axis=-1)
        bonds.append((pairs if axis >= len(shape) - n_periodic else np.delete(pairs, -1, axis)).reshape(-1, 2))
    return np.concatenate(bonds)


def triangular(rows: int, columns: int) -> Ints:
    """A torus in which (i, j) also joins (i + 1, j + 1)."""
    spins = np.arange(rows * columns, dtype=np.int32).reshape(rows, columns)
    diagonals = np.stack([spins, np.roll(spins, (-1, -1), (0, 1))], axis=-1).reshape(-1, 2)
    return np.concatenate([lattice((rows, columns), n_periodic=2), diagonals])


def chimera(rows: int, columns: int) -> Ints:
    """Cells of K(4,4), row by row. A cell's first four spins join the cell below, its last four the next in the row."""
    spins = np.arange(rows * columns * CHIMERA_CELL, dtype=np.int32).reshape(rows, columns, 2, -1)
    first, last = spins[:, :, 0], spins[:, :, 1]
    ends = [
        np.broadcast_arrays(first[..., :, None], last[..., None, :]),
        (last[:, :-1], last[:, 1:]),
        (first[:-1], first[1:]),
    ]
    return np.concatenate([np.stack(pair, axis=-1).reshape(-1, 2) for pair in ends])


def complete(n: int) -> Ints:
    return np.stack(np.triu_indices(n, 1), axis=1, dtype=np.int32)


def erdos_renyi(n: int, count: int, body: int, rng: Generator) -> Ints:
    """The first `count` distinct ones in a stream of uniformly drawn sets of `body` spins."""
    possible = comb(n, body)
    scopes: Ints = np.empty((0, body), dtype=np.int32)
    while len(scopes) < count:
        draws = (count - len(scopes)) * possible // (possible - len(scopes))
        scopes = distinct(np.concatenate([scopes, _subsets(n, draws, body, rng)]))[:count]
    return scopes


def distinct(scopes: Ints) -> Ints:
    """Each set of spins once, ascending, in the order of their first appearance."""
    scopes = np.sort(scopes, axis=1)
    if not len(scopes):
        return scopes
    _, firsts = np.unique(distinct_columns(scopes.T)[1], return_index=True)
    return scopes[np.sort(firsts)]


def _subsets(n: int, count: int, size: int, rng: Generator) -> Ints:
    """Floyd's algorithm, which needs no second try however near `size` is to `n`."""
    chosen = np.empty((size, count), dtype=np.int32)
    for place, highest in enumerate(range(n - size, n)):
        drawn = rng.integers(highest + 1, size=count, dtype=np.int32)
        chosen[place] = np.where((chosen[:place] == drawn).any(axis=0), highest, drawn)
    return chosen.T


def _with_parents(parents: Ints) -> Ints:
    return np.stack([parents, np.arange(1, len(parents) + 1, dtype=np.int32)], axis=1)
