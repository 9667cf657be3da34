"""Uniformly random regular graphs. An edge is held as one integer, its key."""

from math import ceil, exp

import numpy as np
from numpy.random import Generator

from spinbp.arrays import Bools, Ints

_REDRAWN_DEGREE = 4
_REDRAWN_SPINS = 1000
"""Up to these, a pairing is drawn again until it is simple, which takes about exp(degree^2 / 4) tries."""
_REPAIR_ROUNDS = 200
"""A repair that takes longer is stuck, and starts again from a new pairing."""
_UNMIXED_SPINS_PER_DEGREE = 200
"""The bias of repairs falls as 1 / n. From here on it is lost in sampling error, so such graphs are not mixed."""
_SWITCHES_PER_EDGE = 4
"""Each one divides what is left of the repairs' bias by e or more."""


def regular(n: int, degree: int, rng: Generator) -> Ints:
    """A simple graph (edge, 2), from a random pairing of `degree` stubs per spin.

    Rejecting pairings with loops or repeats is exactly uniform. Where that would take too long they are switched away,
    which leaves too few triangles, and a Markov chain of further switches then removes the bias.
    """
    if 2 * degree >= n:
        absent = np.tri(n, dtype=bool)
        absent[*regular(n, n - 1 - degree, rng).T] = True
        return np.argwhere(~absent).astype(np.int32)
    keys = _simple_pairing(n, degree, rng)
    if degree > _REDRAWN_DEGREE and n < _UNMIXED_SPINS_PER_DEGREE * degree:
        density = degree / (n - 1)
        acceptance = (1 - density) ** 2 * exp(-4 * density)
        for _ in range(ceil(_SWITCHES_PER_EDGE / acceptance)):
            _mix(keys, n, rng)
        keys.sort()
    return np.stack(np.divmod(keys, n), axis=1).astype(np.int32)


def _simple_pairing(n: int, degree: int, rng: Generator) -> Ints:
    while True:
        stubs = rng.permutation(np.arange(n).repeat(degree))
        keys = _keys(stubs[::2], stubs[1::2], n)
        keys.sort()
        for _ in range(_REPAIR_ROUNDS):
            is_faulty = keys % (n + 1) == 0
            is_faulty[1:] |= keys[1:] == keys[:-1]
            if not is_faulty.any():
                return keys
            if degree <= _REDRAWN_DEGREE and n <= _REDRAWN_SPINS:
                break
            _repair(keys, is_faulty, n, rng)
            keys.sort(kind="stable")  # several times faster when few are out of place


def _mix(keys: Ints, n: int, rng: Generator) -> None:
    """Pair off all edges at random, and turn each pair ab, cd into ac, bd where that clashes with nothing.

    A pair switches only if its four edges occur once among all the old and proposed ones. The step leaves that
    collection as it is, so it is its own inverse, and keeps the uniform distribution.
    """
    rng.shuffle(keys)
    old = keys[: len(keys) // 2 * 2].reshape(2, -1)
    ends, other_ends = np.stack(np.divmod(old[0], n)), np.stack(np.divmod(old[1], n))
    other_ends = np.where(rng.random(old.shape[1]) < 0.5, other_ends, other_ends[::-1])
    proposed = _keys(ends, other_ends, n)
    _, index, counts = np.unique(np.append(proposed, keys), return_inverse=True, return_counts=True)
    is_alone = (counts[index[: 2 * old.size]] == 1).reshape(4, -1)
    np.copyto(old, proposed, where=is_alone.all(axis=0) & (ends != other_ends).all(axis=0))


def _repair(keys: Ints, is_faulty: Bools, n: int, rng: Generator) -> None:
    """Turn each faulty edge ab and a random sound edge cd into ac and bd, if both are new. `keys` come sorted."""
    faulty = np.flatnonzero(is_faulty)
    partners = rng.choice(len(keys), len(faulty), replace=False)
    ends = np.stack(np.divmod(keys[faulty], n))
    other_ends = rng.permuted(np.stack(np.divmod(keys[partners], n)), axis=0)
    proposed = _keys(ends, other_ends, n)
    is_taken = keys.take(keys.searchsorted(proposed), mode="clip") == proposed
    allowed = ~(is_taken | (ends == other_ends)).any(axis=0) & ~is_faulty[partners]
    keys[faulty[allowed]], keys[partners[allowed]] = proposed[:, allowed]


def _keys(left: Ints, right: Ints, n: int) -> Ints:
    """One number per unordered pair. The loops are the multiples of n + 1."""
    keys: Ints = np.minimum(left, right) * n + np.maximum(left, right)
    return keys
