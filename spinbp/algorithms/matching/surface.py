"""A graph with its faces: any cycles, as long as no bond lies in more than two."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

from spinbp.algorithms.matching.short_faces import closed_sides, short_cycles
from spinbp.algorithms.signed_graphs import components, implied_links
from spinbp.arrays import Bools, Floats, Ints
from spinbp.memory import MemoryLimit
from spinbp.model.quadratic import Bonds, signs_of


@dataclass(frozen=True, eq=False)
class Surface:
    """Bonds between faces. A state breaks a bond if it makes J s s negative.

    bonds   with the nodes in breadth-first order, as PyMatching takes twice as long when neighbours lie far apart
    places  (node,) the new number of each original node
    sides   (bond, 2) the faces on either side of each bond; equal if it lies in none
    """

    bonds: Bonds
    places: Ints
    sides: Ints

    @classmethod
    def of(cls, bonds: Bonds, limit: MemoryLimit) -> Surface | None:
        """The faces of a planar graph or of tori, or else None."""
        if np.count_nonzero(bonds.couplings) > 3 * bonds.n_nodes:  # too many for a torus, by Euler's formula
            return None
        places = _breadth_first_places(bonds)
        bonds = bonds.relinked(2 * places, bonds.n_nodes)
        cycles, members = short_cycles(bonds)
        guess = cls(bonds, places, closed_sides(bonds, cycles, members))
        is_toroidal = guess.n_handle_loops <= 2 * guess.n_pieces
        if not guess.n_handle_loops or (is_toroidal and len(members) == guess.sides.size):
            return guess
        return cls._embedded(bonds, places, limit) or (guess if is_toroidal else None)

    @classmethod
    def _embedded(cls, bonds: Bonds, places: Ints, limit: MemoryLimit) -> Surface | None:
        """Zero couplings complete a lattice's squares, but here could only be in the way."""
        from spinbp.algorithms.matching.embedding import planar_sides

        bonds = bonds.taken(np.flatnonzero(bonds.couplings))
        sides = planar_sides(bonds, limit)
        return None if sides is None else cls(bonds, places, sides)

    @cached_property
    def weights(self) -> Floats:
        """Half of what it costs to break each bond."""
        return np.abs(self.bonds.couplings)

    @cached_property
    def n_faces(self) -> int:
        return int(self.sides.max(initial=0)) + 1

    @cached_property
    def n_pieces(self) -> int:
        """The connected components of the dual graph. In each, one face is the sum of the others."""
        return int(components(self.n_faces, *self.sides.T).max()) + 1

    @cached_property
    def n_handle_loops(self) -> int:
        """How many independent cycles are no sum of faces: 0 in the plane, and 2 on a torus."""
        n, left, right = self.bonds[:3]
        n_cycles = len(left) - n + int(components(n, left, right).max()) + 1
        return n_cycles - (self.n_faces - self.n_pieces)

    def signs_breaking(self, broken: Bools, among: Ints | slice = slice(None)) -> Ints | None:
        """(node,) signs that break just these bonds `among` the given ones, or None if there are none."""
        n, left, right, couplings, _ = self.bonds
        links = implied_links(n, left[among], right[among], (broken != (couplings < 0))[among])
        return None if links is None else signs_of(links).astype(np.int8)

    def completed(self, broken: Bools, forest: Ints) -> Bools:
        """The bonds broken by the state that agrees with `broken` on a spanning forest."""
        signs = self.signs_breaking(broken, forest)
        assert signs is not None
        is_broken: Bools = (signs[self.bonds.left] != signs[self.bonds.right]) != (self.bonds.couplings < 0)
        return is_broken


def _breadth_first_places(bonds: Bonds) -> Ints:
    ends = np.append(bonds.left, bonds.right), np.append(bonds.right, bonds.left)
    graph = csr_array((np.ones(len(ends[0]), dtype=bool), ends), shape=(bonds.n_nodes, bonds.n_nodes))
    places = np.empty(bonds.n_nodes, dtype=np.int64)
    places[reverse_cuthill_mckee(graph, symmetric_mode=True)[::-1]] = np.arange(bonds.n_nodes)
    return places
