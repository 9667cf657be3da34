"""The Ising form of a model of two-state spins and finite one- and two-spin factors: H = constant - sum J s s.

Node j + 1 is spin j, at +1 in its second state. Node 0 is the anchor, which is +1, so a field is a bond to it.
A link is twice the node that a node follows, plus one if it takes the opposite sign.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spinbp.arrays import Floats, Ints
from spinbp.model import FREE, Model
from spinbp.model.factors import ISING, Group, Parity, Product, Table

ANCHOR = 0
_DWARFING = 1e3
"""Times the median term."""
EPSILON = float(np.finfo(float).eps)
_SUM_ERROR = 32 * EPSILON
"""Of the sum of sizes: NumPy's pairwise sum of 10^9 terms, and the split of a table, round at most 64 times."""
_EXACT_SIZE = 2.0**50
"""Below this sum of sizes, floats add up integer terms, and the quarters that they split into, without rounding."""
_DECIMALS = 6
"""A finer grid of energies would hardly shorten a proof."""
_OFF_GRID = 1e-13
"""Of the sum of sizes: far above the rounding of decimals, far below what a proof may leave open."""


class Bonds(NamedTuple):
    """Energy -sum J s_left s_right over `n_nodes` signs. `sizes` sum the magnitudes that went into each coupling."""

    n_nodes: int
    left: Ints
    right: Ints
    couplings: Floats
    sizes: Floats

    @classmethod
    def joined(cls, n_nodes: int, parts: Iterable[Bonds]) -> Bonds:
        return cls(n_nodes, *map(np.concatenate, zip(_NO_BONDS[1:], *(part[1:] for part in parts), strict=True)))

    def energy(self, signs: Ints) -> float:
        return -float((self.couplings * (signs[self.left] * signs[self.right])).sum())

    def taken(self, rows: Ints) -> Bonds:
        return Bonds(self.n_nodes, self.left[rows], self.right[rows], self.couplings[rows], self.sizes[rows])

    def relinked(self, links: Ints, n_nodes: int) -> Bonds:
        """The bonds between the nodes that these follow: one for each pair, sorted, with left < right."""
        left, right = links[self.left], links[self.right]
        apart = np.flatnonzero(left >> 1 != right >> 1)
        left, right = left[apart], right[apart]
        keys = (np.minimum(left, right) >> 1).astype(np.int64) << 32 | np.maximum(left, right) >> 1
        order = np.argsort(keys)
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        pairs, terms = keys[order[starts]], (self.couplings[apart] * signs_of(left ^ right), self.sizes[apart])
        # Unlike `bincount`, this sums pairwise, so a long sum is rounded no worse than a short one.
        sums = (np.add.reduceat(term[order], starts) for term in terms)
        return Bonds(n_nodes, pairs >> 32, pairs & 0xFFFFFFFF, *sums)


_NO_BONDS = Bonds(0, np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0), np.empty(0))


@dataclass(frozen=True, eq=False)
class Quadratic:
    """A model's Ising form, without its constant: proofs need only differences of energies.

    bonds       as `Bonds.relinked` leaves them; zero fields are left out, and a clamped spin has no bond
    size        the sum of the sizes of the model's terms
    usual_size  the same, with the few terms that dwarf the rest cut down, as penalties and pinning fields do
    is_whole    whether all terms are integers
    is_integer  whether they are also small enough for the Ising form to be added exactly
    rounding    at most this far, in any state, lies `bonds.energy` from the true H - constant; 0 for integers
    """

    model: Model
    bonds: Bonds
    size: float
    usual_size: float
    is_whole: bool
    is_integer: bool
    rounding: float

    @classmethod
    def of(cls, model: Model) -> Quadratic:
        """The form of a model that `is_quadratic`."""
        groups = [group for group in model.groups if len(group.scopes)]
        terms = Bonds.joined(model.n_spins + 1, map(bonds_of, groups))
        bonds = terms.relinked(clamp_links(model), terms.n_nodes)
        values = [_terms(group) for group in groups]
        sizes = np.concatenate([np.empty(0), *(np.abs(value).max(axis=0) for value in values)])
        size, median = float(sizes.sum()), float(np.median(sizes[sizes > 0])) if sizes.any() else 0.0
        usual_size = float(np.minimum(sizes, _DWARFING * median).sum())
        is_whole = all((value == np.rint(value)).all() for value in values)
        is_integer = is_whole and size < _EXACT_SIZE
        error = 0.0 if is_integer else _SUM_ERROR
        is_kept = (bonds.left != ANCHOR) | (np.abs(bonds.couplings) > error * bonds.sizes)
        rounding = 2 * error * float(bonds.sizes.sum())
        return cls(model, bonds.taken(np.flatnonzero(is_kept)), size, usual_size, is_whole, is_integer, rounding)

    @property
    def has_fields(self) -> bool:
        return bool(len(self.bonds.left) and self.bonds.left[0] == ANCHOR)

    @cached_property
    def grid(self) -> tuple[float, float]:
        """(spacing, blur): two energies of `bonds` differ by a multiple of the spacing, give or take the blur.

        Flipping a set of nodes from all +1 costs 2 sum J over each node's bonds, less 4 J for each bond inside the
        set, so the spacing is the greatest common divisor of these. It is 0 if the couplings lie on no grid.
        """
        bonds = self.bonds
        magnitudes = np.abs(bonds.couplings)
        if not magnitudes.any():
            return 0.0, 0.0
        units = [0.25] if self.is_integer else [magnitudes[magnitudes > 0].min(), 0.25 / 10**_DECIMALS]
        for unit in units:
            if magnitudes.sum() > 8 * _EXACT_SIZE * unit:
                continue
            counts = np.rint(bonds.couplings / unit)
            off_grid = float(np.abs(bonds.couplings - counts * unit).sum())
            if off_grid <= _OFF_GRID * self.size:
                at_nodes = sum(np.bincount(ends, counts, bonds.n_nodes) for ends in (bonds.left, bonds.right))
                divisor = np.gcd.reduce(np.append(2 * counts, at_nodes).astype(np.int64))
                return float(2 * unit * divisor), 2 * (off_grid + self.rounding)
        return 0.0, 0.0

    def states(self, signs: Ints) -> Ints:
        """The model's state indices (spin,) for the signs (node,), whichever sign the anchor has."""
        states = (signs[1:] == signs[ANCHOR]).astype(np.int32)
        clamps = self.model.clamps
        return states if clamps is None else np.where(clamps == FREE, states, clamps)

    def signs(self, states: Ints) -> Ints:
        """The signs (node,) of the state indices (spin,)."""
        return np.insert(2 * states.astype(np.int8) - 1, ANCHOR, 1)


def is_pairwise(model: Model) -> bool:
    """Whether all spins have two states, and no factor joins more than two."""
    return all(len(states) == 2 for states in model.alphabets) and all(
        len(group.shape) <= 2 for group in model.groups if len(group.scopes)
    )


def is_quadratic(model: Model) -> bool:
    """Whether the model is pairwise and forbids no entry."""
    return is_pairwise(model) and all(
        np.isfinite(group.tables(slice(None))).all() for group in model.groups if isinstance(group, Table | Parity)
    )


def clamp_links(model: Model) -> Ints:
    """(node,) clamped spins follow the anchor, and the others themselves."""
    links = 2 * np.arange(model.n_spins + 1)
    if model.clamps is not None:
        links[1:] = np.where(model.clamps == FREE, links[1:], 1 - model.clamps)
    return links


def signs_of(links: Ints) -> Ints:
    return 1 - 2 * (links & 1)


def bonds_of(group: Group) -> Bonds:
    """One bond for each Ising coupling or field, and up to three for any other factor."""
    nodes = list(group.scopes.T + 1)
    n_nodes, anchor = int(group.scopes.max()) + 2, np.full_like(nodes[0], ANCHOR)
    if isinstance(group, Product) and group.levels == ISING:
        return Bonds(n_nodes, [anchor, *nodes][-2], nodes[-1], group.values, np.abs(group.values))
    tables, spin = group.tables(slice(None)), np.array(ISING) / 2
    sizes = np.abs(tables).reshape(-1, len(anchor)).sum(axis=0)
    if len(nodes) == 1:
        return Bonds(n_nodes, anchor, nodes[0], -spin @ tables, sizes)
    parts = [
        (anchor, nodes[0], -spin @ tables.mean(axis=1)),
        (anchor, nodes[1], -spin @ tables.mean(axis=0)),
        (nodes[0], nodes[1], -spin @ (spin @ tables)),
    ]
    return Bonds.joined(n_nodes, (Bonds(n_nodes, *part, sizes) for part in parts))


def _terms(group: Group) -> Floats:
    """(entry, factor) the numbers that the model gives for each factor."""
    if isinstance(group, Table):
        return group.tables(slice(None)).reshape(-1, len(group.scopes))
    return group.values[None]
