from math import log
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import spinbp
from spinbp.results import DEFAULT_COLUMNS, MAGNETIC_COLUMNS
from tests.queries.checks import assert_column
from tests.queries.references import THIN_MODELS, TREE_SHAPES, transfer, transfer_ground, tree_edges
from tests.strategies import BETAS, betas, enumerations, model_of, shuffled

COLUMNS = DEFAULT_COLUMNS + MAGNETIC_COLUMNS


def assert_sweep(found, enumeration, columns, scale=1):
    assert {name for name in COLUMNS if getattr(found, name) is not None} == set(columns)
    for row, beta in enumerate(found.beta):
        truth = enumeration.at(beta)
        for name in columns:
            assert_column(name, getattr(found, name)[row] * scale, truth)


@given(enumerations(max_states=256))
def test_every_beta_at_once_matches_enumeration(enumeration):
    found = spinbp.sweep(model_of(enumeration.description), BETAS)
    assert tuple(found.beta) == BETAS
    assert_sweep(found, enumeration, DEFAULT_COLUMNS)


@given(enumerations(), betas)
def test_one_beta_matches_enumeration(enumeration, beta):
    assert_sweep(spinbp.sweep(model_of(enumeration.description), [beta]), enumeration, DEFAULT_COLUMNS)


@given(enumerations(kinds=["ising"]), st.lists(betas, min_size=1, max_size=3), st.sets(st.sampled_from(COLUMNS)))
def test_any_choice_of_columns_matches_enumeration(enumeration, grid, columns):
    found = spinbp.sweep(model_of(enumeration.description), grid, columns=sorted(columns))
    assert_sweep(found, enumeration, columns)


@settings(max_examples=20)
@given(enumerations(kinds=["ising"]), betas)
def test_per_spin_divides_by_all_spins_clamped_or_not(enumeration, beta):
    found = spinbp.sweep(model_of(enumeration.description), [beta], columns=COLUMNS, per_spin=True)
    assert_sweep(found, enumeration, COLUMNS, scale=len(enumeration.description.states))


@pytest.mark.parametrize("name", THIN_MODELS)
def test_matches_the_transfer_matrix(name):
    description, grid = THIN_MODELS[name](), [0.1, 1.5, 30.0]
    found = spinbp.sweep(model_of(shuffled(description, Random(0))), grid)
    log_z, energy, heat_capacity = np.transpose([transfer(description, beta) for beta in grid])
    assert_allclose([found.log_z, found.energy], [log_z, energy], rtol=1e-12)
    assert_allclose(found.heat_capacity, heat_capacity, rtol=1e-9)
    assert (abs(found.entropy - (log_z + grid * energy)) < 1e-12 * log_z).all()


@pytest.mark.parametrize("name", ["chain", "ladder", "strip", "Potts grid"])
def test_the_cold_entropy_counts_the_ground_states(name):
    description = THIN_MODELS[name](plus_minus=True)
    energy, count = transfer_ground(description)
    found = spinbp.sweep(model_of(description), [1e4, 1e8])
    assert_allclose(found.entropy, log(count), rtol=1e-13)
    assert found.energy.tolist() == [energy, energy]
    assert found.heat_capacity.tolist() == [0, 0]


@pytest.mark.parametrize("shape", TREE_SHAPES)
def test_a_large_tree_without_fields(shape):
    couplings, grid = np.random.default_rng(0).normal(size=19_999), np.geomspace(1e-3, 1e5, 17)
    found = spinbp.sweep(spinbp.ising(tree_edges(shape, 20_000), couplings), grid)
    gap = 2 * np.outer(grid, abs(couplings))
    odds = np.exp(-gap)
    assert_allclose(found.energy, -np.tanh(gap / 2) @ abs(couplings), rtol=1e-12)
    assert_allclose(found.entropy, log(2) + (np.log1p(odds) + gap * odds / (1 + odds)).sum(axis=1), rtol=1e-11)
    assert_allclose(found.heat_capacity, (gap**2 * odds / (1 + odds) ** 2).sum(axis=1), rtol=1e-10)


def test_a_tiny_entropy_of_many_spins_keeps_its_digits():
    found = spinbp.sweep(spinbp.ising(tree_edges("chain", 5000), 1.0, 0.5), [60.0])
    # The two ends flip at a cost of 3; every other excitation costs at least 4.
    assert_allclose(found.entropy, 2 * 181 * np.exp(-180), rtol=1e-12)
    assert_allclose(found.heat_capacity, 2 * 180**2 * np.exp(-180), rtol=1e-12)


def test_the_susceptibility_of_a_long_chain():
    n, grid = 10_000, np.array([0.2, 1.0, 3.0])
    found = spinbp.sweep(spinbp.ising(tree_edges("chain", n), 1.0), grid, columns=MAGNETIC_COLUMNS)
    distance = np.arange(1, n)
    assert_allclose(found.susceptibility, grid * (n + 2 * np.tanh(grid)[:, None] ** distance @ (n - distance)), 1e-11)
    assert_allclose([found.magnetization, found.overlap], 0, atol=1e-9)


@pytest.mark.parametrize(("name", "count"), [("chain", 3001), ("strip", 101)])
def test_a_row_does_not_depend_on_the_other_betas(name, count):
    model, grid = model_of(THIN_MODELS[name]()), np.random.default_rng(0).uniform(0, 5, count)
    whole = spinbp.sweep(model, grid, columns=COLUMNS)
    for row in (0, count // 2, count - 1):
        alone = spinbp.sweep(model, grid[row], columns=COLUMNS)
        for name in COLUMNS:
            assert_allclose(getattr(whole, name)[row], getattr(alone, name), rtol=1e-11, err_msg=name)
