"""ln Z in the cold, from the model that merging forced bonds leaves."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp

import spinbp
from spinbp.algorithms.compiled import Compiled
from spinbp.algorithms.elimination.merging import merged_in_cold
from spinbp.memory import MemoryLimit
from tests.enumeration import all_states
from tests.pairwise import KINDS, random_model


def is_merged(model, beta):
    return merged_in_cold(Compiled(model), MemoryLimit(), beta) is not None


@pytest.mark.parametrize("values", ["normal", "tenths"])
@pytest.mark.parametrize("kind", KINDS)
def test_it_agrees_with_enumeration(kind, values):
    rng, n_merged = np.random.default_rng(0), 0
    for _ in range(10):
        model = random_model(kind, rng, values, spins=(7, 11), bonds=(15, 20))
        n_merged += is_merged(model, 300.0)
        energies = model.energy_of_indices(all_states(model))
        for beta in (30.0, 300.0, 1e5):
            assert spinbp.partition(model, beta).log_z == pytest.approx(logsumexp(-beta * energies), rel=1e-12)
    assert n_merged > 2


@pytest.mark.parametrize("beta", [40.0, 200.0, 1e4])
def test_merging_changes_no_digit_that_matters(beta):
    """With the energy among its columns, a sweep merges nothing."""
    model = spinbp.generate("grid", shape=(9, 9), fields="normal", seed=1)
    assert is_merged(model, beta)
    expected = spinbp.sweep(model, [beta, 2 * beta]).log_z
    assert spinbp.sweep(model, [beta, 2 * beta], columns=["log_z"]).log_z == pytest.approx(expected, rel=1e-14)


def test_a_bond_that_the_ground_state_barely_holds_stays():
    """The field on the last spin outweighs its bond by 0.01, which leaves its other state a weight of e^-2."""
    core = spinbp.generate("grid", shape=(4, 4), seed=0).groups[0]
    edges, couplings = np.vstack([core.scopes, [0, 16]]), np.append(core.values, 1.0)
    model = spinbp.ising(edges, couplings, np.r_[-50.0, np.zeros(15), 1.01])
    assert is_merged(model, 100.0)
    expected = logsumexp(-100 * model.energy_of_indices(all_states(model)))
    assert spinbp.partition(model, 100.0).log_z == pytest.approx(expected, rel=1e-14)


def test_terms_that_cancel_leave_the_entropy_whole():
    """The two ground states have energy 0, as a sum of decimals that floats would round."""
    edges = spinbp.generate("grid", shape=(4, 4), seed=0).groups[0].scopes
    couplings = np.resize([0.1, 0.2, 7.7], len(edges))
    model = replace(spinbp.ising(edges, couplings), offset=64.0)
    assert is_merged(model, 1e15)
    assert spinbp.partition(model, 1e15).log_z == pytest.approx(np.log(2), rel=1e-14)


def test_a_cold_grid_past_the_memory_limit_is_answered():
    model = spinbp.generate("grid", shape=(36, 36), fields="normal", seed=0)
    found = spinbp.partition(model, 1e9, max_memory=2**28, max_time=1)
    assert found.free_energy == pytest.approx(spinbp.ground_state(model).energy, rel=1e-14)
