"""Exact steps to a smaller problem with the same ground energy, up to a constant."""

from typing import NamedTuple

import numpy as np

from spinbp.algorithms.search.problem import Work, without_zeros
from spinbp.algorithms.signed_graphs import Descent, implied_links
from spinbp.arrays import Floats, Ints
from spinbp.model.forced import forced_links
from spinbp.model.quadratic import ANCHOR, Bonds, signs_of

_MIN_YIELD = 0.02
"""The share of the nodes that a round of reductions must remove to be worth another."""
_STAR_DEGREE = 3
"""Minimising over a node of higher degree leaves a term of four spins."""
_GOLDEN_HASH = 0x9E3779B1
"""Scatters the nodes' priorities, so that a chain in order loses a third of its nodes in a step."""


class Merge(NamedTuple):
    """Each node follows one of the smaller problem's, as `links` (node,) say."""

    bonds: Bonds
    links: Ints

    @classmethod
    def along(cls, bonds: Bonds, links: Ints) -> Merge:
        return cls(without_zeros(bonds.relinked(links, int(links.max()) // 2 + 1)), links)

    def expand(self, signs: Ints) -> Ints:
        return signs.take(self.links >> 1) * signs_of(self.links)

    def restrict(self, signs: Ints) -> Ints:
        votes = np.bincount(self.links >> 1, signs * signs_of(self.links))
        return np.where(votes < 0, -1, 1)


class Stars(NamedTuple):
    """The star-triangle transformation: a node with three bonds or fewer is minimised over, and joins its neighbours.

    -|a s1 + b s2 + c s3| is even in the signs, so it is a constant and three couplings. `neighbours` and `couplings`
    are (3, centre), padded with zero bonds, and `kept` are the nodes that remain.
    """

    bonds: Bonds
    kept: Ints
    centres: Ints
    neighbours: Ints
    couplings: Floats

    @classmethod
    def of(cls, bonds: Bonds) -> Stars:
        n_nodes, left, right = bonds[:3]
        is_centre = np.bincount(np.concatenate([left, right]), minlength=n_nodes) <= _STAR_DEGREE
        is_centre[ANCHOR] = False
        clashes = np.flatnonzero(is_centre[left] & is_centre[right])
        first, second = left[clashes], right[clashes]
        is_centre[np.where(first * _GOLDEN_HASH % 2**32 < second * _GOLDEN_HASH % 2**32, first, second)] = False
        centres, kept = np.flatnonzero(is_centre), np.flatnonzero(~is_centre)
        is_ray = is_centre[left] | is_centre[right]
        rays = bonds.taken(np.flatnonzero(is_ray))
        hubs = np.where(is_centre[rays.left], rays.left, rays.right)
        order = np.argsort(hubs, kind="stable")
        rays, hubs = rays.taken(order), hubs[order]
        places = np.arange(len(hubs)) - np.searchsorted(hubs, hubs), np.searchsorted(centres, hubs)
        neighbours, couplings = np.zeros((_STAR_DEGREE, len(centres)), int), np.zeros((_STAR_DEGREE, len(centres)))
        neighbours[places], couplings[places] = rays.left + rays.right - hubs, rays.couplings
        parts = [bonds.taken(np.flatnonzero(~is_ray)), _triangles(n_nodes, neighbours, couplings)]
        smaller = Bonds.joined(n_nodes, parts).relinked(2 * np.cumsum(~is_centre) - 2, len(kept))
        return cls(without_zeros(smaller), kept, centres, neighbours, couplings)

    def expand(self, signs: Ints) -> Ints:
        expanded = np.empty(len(self.kept) + len(self.centres), signs.dtype)
        expanded[self.kept] = signs
        expanded[self.centres] = np.where((self.couplings * expanded[self.neighbours]).sum(axis=0) < 0, -1, 1)
        return expanded

    def restrict(self, signs: Ints) -> Ints:
        return signs[self.kept]


class Reduction:
    """Steps in a row. `bonds` are those after the last."""

    def __init__(self, bonds: Bonds, links: Ints | None = None) -> None:
        self.bonds = bonds
        self._steps: list[Merge | Stars] = []
        if links is not None:
            self._take(Merge.along(bonds, links))

    def shrink(self) -> Work:
        """Merge forced bonds and remove stars in turns, as each makes room for the other."""
        n_before = np.inf
        while 1 < self.bonds.n_nodes < (1 - _MIN_YIELD) * n_before:
            n_before = self.bonds.n_nodes
            self._take(Merge.along(self.bonds, forced_links(self.bonds)[0]))
            self._take(Stars.of(self.bonds))
            yield

    def expand(self, signs: Ints) -> Ints:
        for step in reversed(self._steps):
            signs = step.expand(signs)
        return signs

    def restrict(self, signs: Ints) -> Ints:
        for step in self._steps:
            signs = step.restrict(signs)
        return signs

    def _take(self, step: Merge | Stars) -> None:
        self._steps.append(step)
        self.bonds = step.bonds


def recombined(bonds: Bonds, states: Ints) -> Ints:
    """A state no higher than the first of `states` (state, node), made of the best regions of each.

    Merging the bonds on which all agree leaves a small problem, which the reductions nearly solve. This is the
    renormalisation of Houdayer and Martin.
    """
    differ = states[:, bonds.left] != states[:, bonds.right]
    agreed = np.flatnonzero((differ == differ[0]).all(axis=0))
    links = implied_links(bonds.n_nodes, bonds.left[agreed], bonds.right[agreed], differ[0, agreed])
    reduction = Reduction(bonds, links)
    for _ in reduction.shrink():
        pass
    candidates = reduction.expand(Descent(reduction.bonds)(reduction.restrict(states[0]))), states[0]
    return min(candidates, key=bonds.energy)


def _triangles(n_nodes: int, neighbours: Ints, couplings: Floats) -> Bonds:
    """The coupling of the first two neighbours is sign(ab) (max(|a| + |b|, |c|) - max(||a| - |b||, |c|)) / 2."""
    a, b, c = (np.roll(np.abs(couplings), shift, axis=0).ravel() for shift in range(3))
    strengths = np.clip((a + b - c) / 2, 0, np.minimum(a, b))
    signs = (np.sign(couplings) * np.roll(np.sign(couplings), 1, axis=0)).ravel()
    ends = neighbours.ravel(), np.roll(neighbours, 1, axis=0).ravel()
    return without_zeros(Bonds(n_nodes, *ends, signs * strengths, strengths))
