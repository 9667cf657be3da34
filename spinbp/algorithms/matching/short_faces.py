"""The faces of a lattice, guessed from its triangles and squares with no Python loop over spins.

Faces are given as `sides` (bond, 2): the faces on either side of each bond, equal for a bond that lies in none.
"""

import numpy as np

from spinbp.algorithms.short_cycles import close_paths
from spinbp.algorithms.signed_graphs import components
from spinbp.arrays import Bools, Ints
from spinbp.model.quadratic import Bonds

_PATHS_PER_BOND = 12
"""A triangular lattice has 6 paths of two steps for each bond. Many more mean hubs, whose paths would fill memory."""
_CONTESTED_CYCLES = 100
"""The integer program is for small tori, where cycles round the torus are as short as faces. It is quick up to here."""


def short_cycles(bonds: Bonds) -> tuple[Ints, Ints]:
    """Triangles and chordless squares, with no bond in more than two, as pairs (cycle, bond)."""
    triangles, squares = _triangles_and_squares(bonds)
    lengths = np.repeat([3, 4], [len(triangles), len(squares)])
    cycles, members = np.arange(len(lengths)).repeat(lengths), np.append(triangles, squares)
    is_face = _uncrowded(cycles, members, lengths)
    return (is_face.cumsum() - 1)[cycles[is_face[cycles]]], members[is_face[cycles]]


def closed_sides(bonds: Bonds, cycles: Ints, members: Ints) -> Ints:
    """Add the rims of holes as faces, so that each bond lies in two or in none.

    The bonds that lie in one cycle are the sum of all cycles, modulo 2, so each connected piece of them is closed.
    """
    counts = np.bincount(members, minlength=len(bonds.left))
    rim = np.flatnonzero(counts == 1)
    pieces = components(bonds.n_nodes, bonds.left[rim], bonds.right[rim])[bonds.left[rim]]
    sides = np.zeros((2, len(counts)), dtype=np.int32)
    np.maximum.at(sides[0], members, cycles.astype(np.int32))
    sides[1] = np.bincount(members, cycles, len(counts)) - sides[0]
    sides[1, rim] = cycles.max(initial=0) + 1 + np.unique(pieces, return_inverse=True)[1]
    return sides.T


def _triangles_and_squares(bonds: Bonds) -> tuple[Ints, Ints]:
    """The bonds of each, (triangle, 3) and (square, 4), from the paths of two bonds that start at their lowest node."""
    n, left, right = bonds.n_nodes, bonds.left, bonds.right
    ends = np.append(right, left)
    degrees = np.bincount(ends, minlength=n)
    if not 0 < degrees[right].sum() <= _PATHS_PER_BOND * len(left):
        return np.empty((0, 3), dtype=int), np.empty((0, 4), dtype=int)
    first = np.arange(len(left)).repeat(degrees[right])
    places = np.arange(len(first)) + (degrees.cumsum()[right] - degrees[right].cumsum())[first]
    second = ends.argsort(kind="stable")[places] % len(left)
    far = left[second] + right[second] - right[first]
    is_rising = far > left[first]
    first, second, far = first[is_rising], second[is_rising], far[is_rising]
    triangles, squares = close_paths(bonds, first, second, far, squares_per_path=1)
    return triangles.T, squares[[0, 2, 3, 1]].T  # in order round the square


def _uncrowded(cycles: Ints, members: Ints, lengths: Ints) -> Bools:
    """Which cycles to keep so that no bond is in more than two."""
    is_crowded = np.bincount(members)[members] > 2
    if not is_crowded.any():
        return np.ones(len(lengths), dtype=bool)
    if len(lengths) <= _CONTESTED_CYCLES:
        return _largest_cover(cycles, members, lengths)
    # A cycle that is no face has a face on both sides of each of its bonds, so all of them are crowded.
    is_kept: Bools = np.bincount(cycles, is_crowded) < lengths
    is_still_crowded = np.bincount(members, is_kept[cycles])[members] > 2
    is_kept[cycles[is_still_crowded]] = False
    return is_kept


def _largest_cover(cycles: Ints, members: Ints, lengths: Ints) -> Bools:
    from scipy.optimize import milp

    holds = np.zeros((members.max() + 1, len(lengths)))
    holds[members, cycles] = 1
    is_kept: Bools = milp(-lengths, integrality=1, bounds=(0, 1), constraints=(holds, 0, 2)).x > 0.5
    return is_kept
