"""Lower bounds from eigenvalues, for E(s) = -s J s / 2 - f s over signs s.

Since s_i^2 = 1, any diagonal U may be added to -J and taken off again. If U - J is positive definite, the minimum over
all real s is a bound: E >= -(tr U + f (U - J)^-1 f) / 2. The best U solves the semidefinite relaxation.
"""

from typing import NamedTuple

import numpy as np

from spinbp.algorithms.search.problem import Problem, Work
from spinbp.algorithms.signed_graphs import symmetric_matrix
from spinbp.arrays import Floats
from spinbp.model.quadratic import EPSILON

_SHIFTS = np.array([1e-5, 0.3, 0.6, 1.0, 1.6, 2.6])
"""Multiples of the least eigenvalue of U - J. Each set of fields takes the multiple that bounds it best. The first
is for models of low rank, such as a uniform antiferromagnet, where it makes the bound tight."""
_LEAST_EIGENVALUE = 1e-9
"""Of the largest, so that U - J is positive definite whatever the rounding."""
_MAX_NODES = 2500
"""Past this, one decomposition keeps the deadline waiting for seconds."""
_BYTES_PER_ENTRY = 32
_RANK = 16
_FITTING_STEPS, _ROOT_STEPS = 15, 200
"""Any U gives a valid bound, and more steps hardly give a better one."""
_INERTIA = 0.5
"""Of the most negative eigenvalue. All vectors turn at once, and without it they would swing along that mode."""


class Spectrum(NamedTuple):
    """The eigenvectors (node, mode) of U - J, and for each shift of U, 1 / 2 eigenvalue (shift, mode) and tr U / 2."""

    vectors: Floats
    weights: Floats
    offsets: Floats

    @classmethod
    def fitted(cls, couplings: Floats, fields: Floats) -> Spectrum:
        """With a U that suits these typical `fields` (node, sample)."""
        diagonal = _fitted_diagonal(couplings, fields)
        values, vectors = np.linalg.eigh(np.diag(diagonal) - couplings)
        magnitude = max(np.abs(values).max() + diagonal.max(), EPSILON**2)
        least = max(abs(values[0]), _LEAST_EIGENVALUE * magnitude) * _SHIFTS[:, None]
        shifts = least - values[0]
        error = _error(len(values))
        offsets = (diagonal.sum() + len(values) * shifts) / 2 + error * magnitude
        return cls(vectors, (1 + error) / (2 * (values - values[0] + least)), offsets)

    def bounds(self, fields: Floats) -> Floats:
        """(sample,) a bound for each of the `fields` (node, sample)."""
        modes = self.vectors.T @ fields
        drops = self.weights @ np.square(modes, out=modes)
        drops += self.offsets
        lower: Floats = -drops.min(axis=0)
        return lower


def spectral_bound(problem: Problem) -> Work:
    """Bound the whole problem: with the fields as bonds to the anchor, E >= -(tr U - n least eigenvalue) / 2."""
    bonds = problem.bonds
    if bonds.n_nodes > _MAX_NODES or _BYTES_PER_ENTRY * bonds.n_nodes**2 > problem.goal.room:
        return
    couplings = symmetric_matrix(bonds, bonds.couplings)
    vectors = _unit(np.random.default_rng(0).normal(size=(bonds.n_nodes, _RANK)))
    inertia = _inertia(couplings.toarray())
    for _ in range(_ROOT_STEPS):
        vectors, diagonal = _aligned(vectors, couplings @ vectors, inertia)
        yield
    values = np.linalg.eigvalsh(np.diag(diagonal) - couplings.toarray())
    error = _error(len(values)) * (np.abs(values).max() + diagonal.max())
    problem.prove(float((bonds.n_nodes * values[0] - diagonal.sum()) / 2 - error))
    yield


def _fitted_diagonal(couplings: Floats, fields: Floats) -> Floats:
    """The U that is best for the mean bound, which depends on the fields through their second moments alone."""
    strengths, directions = np.linalg.eigh(fields @ fields.T / fields.shape[1])
    pulls = directions * np.sqrt(np.abs(strengths))
    vectors, inertia = np.zeros_like(pulls), _inertia(couplings)
    for _ in range(_FITTING_STEPS):
        vectors, diagonal = _aligned(vectors, couplings @ vectors + pulls, inertia)
    return diagonal


def _aligned(vectors: Floats, local_fields: Floats, inertia: float) -> tuple[Floats, Floats]:
    """One step of the relaxation of Burer and Monteiro, in which each sign is a unit vector that turns to its field.

    At its fixed point, the fields' lengths are the best U. Returns the new vectors (node, rank) and those lengths.
    """
    return _unit(local_fields + inertia * vectors), _lengths(local_fields)


def _inertia(couplings: Floats) -> float:
    return float(-_INERTIA * np.linalg.eigvalsh(couplings)[0])


def _unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(_lengths(vectors), np.finfo(float).tiny)[:, None]


def _lengths(vectors: Floats) -> Floats:
    lengths: Floats = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return lengths


def _error(n_nodes: int) -> float:
    """Of the matrix's norm. LAPACK decomposes a matrix within a small multiple of n epsilon of ours, and |s|^2 is n."""
    return 8 * n_nodes**2 * EPSILON
