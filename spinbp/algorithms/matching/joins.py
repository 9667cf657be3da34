"""The lightest join of a surface, with a proof for the weights that PyMatching has to round.

A join is a set of bonds that meets each frustrated face an odd number of times, and each other face an even number.
The bonds that a state breaks are a join, and its energy is twice their weight less the weight of all bonds.
"""

from collections.abc import Iterator
from math import ceil, log2, log10

import numpy as np

from spinbp.algorithms.matching.blossom import finest_unit, minimum_join, odd_nodes
from spinbp.algorithms.matching.surface import Surface
from spinbp.algorithms.signed_graphs import components
from spinbp.arrays import Bools, Floats

_TRIAL_UNITS, _TRIAL_WEIGHTS = 1024, 64
"""The best of these units rounds two distinct values a thousand times less than a power of two does."""
_HEADROOM = 16
"""Bonds this many times heavier than any broken one count as no heavier than that, which leaves bits for the rest."""
_PROOF_ROUNDS = 8
"""One round is the rule. A few more follow when some bonds are decades heavier than those that break."""


def cheapest_join(surface: Surface, costs: Floats, rng: np.random.Generator) -> Bools:
    """The join of least whole-number `costs`. A face is frustrated if an odd number of its couplings is negative."""
    is_frustrated = odd_nodes(surface.sides[surface.bonds.couplings < 0], surface.n_faces)
    return minimum_join(surface.sides, is_frustrated, costs, rng)


def lightest_joins(surface: Surface, rng: np.random.Generator, *, are_integers: bool) -> Iterator[tuple[Bools, float]]:
    """Ever better pairs of a join and a gap: no join is lighter by more than that.

    After the first solve, every rounding is turned against the join, up on it and down off it. A rival then gains at
    least as much with the rounded weights as with the true ones, so the best rival bounds the gap.
    """
    weights = surface.weights
    finest = finest_unit(surface.sides, weights)
    unit = _binary_unit(finest) if are_integers else _best_unit(weights, finest)
    costs = np.rint(weights / unit)
    join = cheapest_join(surface, costs, rng)
    excess = np.where(join, 1, -1) * (weights - unit * costs)
    gap = min(float(excess.clip(0).sum()), float(weights[join].sum()))
    yield join, gap
    headroom = _HEADROOM
    for _ in range(_PROOF_ROUNDS):
        cap = headroom * float(weights[join].max(initial=0))
        capped = np.minimum(weights, cap)
        unit = _binary_unit(finest_unit(surface.sides, capped))
        costs = np.where(join, np.ceil(capped / unit), np.floor(capped / unit))
        rival = cheapest_join(surface, costs, rng)
        gap = min(gap, unit * float(costs[join].sum() - costs[rival].sum()))
        join, gain = _crossed(surface, join, rival)
        gap = max(gap - gain, 0)
        yield join, gap
        if (weights[rival] > cap).any():
            headroom *= _HEADROOM
        elif not gain:
            return


def _crossed(surface: Surface, join: Bools, rival: Bools) -> tuple[Bools, float]:
    """Take each connected piece of the difference that makes the join lighter. Also gives the weight saved."""
    differ = np.flatnonzero(join != rival)
    sides = surface.sides[differ]
    pieces = components(surface.n_faces, *sides.T)[sides[:, 0]]
    gains = np.bincount(pieces, np.where(join[differ], 1, -1) * surface.weights[differ])
    lighter = join.copy()
    lighter[differ] ^= gains[pieces] > 0
    return lighter, float(gains.clip(0).sum())


def _binary_unit(finest: float) -> float:
    """A power of two, by which floats divide without rounding."""
    return 2.0 ** ceil(log2(finest))


def _best_unit(weights: Floats, finest: float) -> float:
    """Short decimals are whole in a power of ten, and a few distinct values nearly so in some other unit.

    That spares them the second solve, which cannot tell their many ties from gains.
    """
    heaviest = weights.max(initial=0)
    most = int(heaviest / finest)
    others = heaviest / np.arange(most, max(most - _TRIAL_UNITS, 0), -1)
    units = np.append([_binary_unit(finest), 10.0 ** ceil(log10(finest))], others)[:, None]
    sample = weights[:: len(weights) // _TRIAL_WEIGHTS + 1]
    return float(units[np.abs(sample - units * np.rint(sample / units)).sum(axis=1).argmin(), 0])
