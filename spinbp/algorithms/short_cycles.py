"""Triangles and squares, which are faces to matching and cuts to search."""

import numpy as np

from spinbp.algorithms.signed_graphs import bonds_between
from spinbp.arrays import Ints
from spinbp.model.quadratic import Bonds


def close_paths(bonds: Bonds, first: Ints, second: Ints, far: Ints, squares_per_path: int) -> tuple[Ints, Ints]:
    """The bonds (place, cycle) of the triangles and chordless squares that the paths near - middle - far make.

    A path runs along the bonds `first` and `second`, and near is its lowest node. A square is two paths with the same
    ends, and its places are their first bonds and then their second bonds.
    """
    near, middle = bonds.left[first], bonds.right[first]
    third = bonds_between(bonds, near, far)
    triangles = np.stack([first, second, third])[:, (third >= 0) & (far > middle)]
    ends = near * bonds.n_nodes + far
    paths = np.flatnonzero(third < 0)
    paths = paths[np.argsort(ends[paths], kind="stable")]
    pairs = np.hstack([[paths[:-step], paths[step:]] for step in range(1, squares_per_path + 1)])
    pairs = pairs[:, ends[pairs[0]] == ends[pairs[1]]]
    pairs = pairs[:, bonds_between(bonds, *middle[pairs]) < 0]
    return triangles, np.vstack([first[pairs], second[pairs]])
