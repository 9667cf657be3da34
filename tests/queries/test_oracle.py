"""The references agree with formulas and with each other, so that they can judge the engine."""

from math import cosh, exp, log, tanh

import pytest
from hypothesis import given, settings
from numpy.testing import assert_allclose

from tests.oracle import ISING, Description, Enumeration, Term
from tests.queries.references import grid_edges, kaufman_log_z, transfer, transfer_ground
from tests.strategies import enumerations


def test_two_spins_by_formula():
    pair = Enumeration(Description((ISING, ISING), (Term("product", (0, 1), 0.5),)))
    warm = pair.at(2.0)
    assert (pair.ground_states, pair.energies[0]) == ([(0, 0), (1, 1)], -0.5)
    assert_allclose([warm.log_z, warm.energy], [log(4 * cosh(1)), -tanh(1) / 2], rtol=1e-15)
    assert_allclose([warm.heat_capacity, warm.correlation(0, 1)], [1 / cosh(1) ** 2, tanh(1)], rtol=1e-15)


def test_a_tiny_entropy_keeps_its_digits():
    cold = Enumeration(Description((ISING,), (Term("product", (0,), 1.0),))).at(100.0)
    assert_allclose(cold.entropy, 201 * exp(-200), rtol=1e-14)


@pytest.mark.parametrize(
    "terms",
    [
        [("energies", (0.1, 0.3)), ("energies", (0.2, 0.0))],
        [("weights", (2.0, 6.0)), ("weights", (3.0, 1.0))],
    ],
)
def test_rounding_does_not_break_a_tie(terms):
    description = Description((ISING,), tuple(Term(kind, (0,), values) for kind, values in terms))
    assert Enumeration(description).degeneracy == 2


@settings(max_examples=25)
@given(enumerations(kinds=["ising", "potts", "qubo"], max_states=256))
def test_the_transfer_matrix_matches_enumeration(enumeration):
    description, truth = enumeration.description, enumeration.at(0.7)
    found, offset = transfer(description, 0.7), description.offset
    expected = [truth.log_z + 0.7 * offset, truth.energy - offset, truth.heat_capacity]
    assert_allclose(found, expected, rtol=1e-11, atol=1e-11)
    assert_allclose(transfer_ground(description)[0] + offset, enumeration.energies[0], atol=1e-11)


@pytest.mark.parametrize("beta", [0.2, 0.7])
def test_kaufman_matches_enumeration(beta):
    torus = Description((ISING,) * 12, tuple(Term("product", edge, 1.0) for edge in grid_edges(3, 4, wraps=True)))
    assert_allclose(kaufman_log_z(3, 4, beta), Enumeration(torus).at(beta).log_z, rtol=1e-14)
