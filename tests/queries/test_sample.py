from collections import Counter
from random import Random

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal

import spinbp
from tests.oracle import mp
from tests.queries.checks import energy_error, recomputed_energies
from tests.queries.references import THIN_MODELS, energies_of, transfer, transfer_ground, tree_edges
from tests.strategies import betas, enumerations, model_of, shuffled

FALSE_ALARM = 1e-7


def goodness_of_fit(observed, probabilities):
    """The p-value of a G-test. The rarest states are pooled until they expect 20 draws together."""
    order = np.argsort(probabilities)
    observed, expected = np.asarray(observed)[order], probabilities[order] * sum(observed)
    starts = [0, *range(np.searchsorted(expected, 20) + 1, len(expected))]
    observed, expected = np.add.reduceat(observed, starts), np.add.reduceat(expected, starts)
    statistic = 2 * observed @ np.log(np.maximum(observed, 1) / expected)
    return (
        1.0 if len(starts) == 1 else float(mp.gammainc((len(starts) - 1) / 2, max(statistic, 0) / 2, regularized=True))
    )


def tally(enumeration, samples):
    drawn = Counter(map(tuple, samples.tolist()))
    counts = Counter({enumeration.description.indices(state): count for state, count in drawn.items()})
    assert set(counts) <= set(enumeration.states)
    return [counts[state] for state in enumeration.states]


@given(enumerations(max_states=256), betas)
def test_samples_fit_the_distribution_over_all_states(enumeration, beta):
    description, probability = enumeration.description, enumeration.at(beta).probability
    drawn = spinbp.sample(model_of(description), beta, 10_000, seed=0)
    counts = tally(enumeration, drawn.samples)
    assert goodness_of_fit(counts, probability) > FALSE_ALARM
    assert probability[np.nonzero(counts)].min() > 1e-13
    assert drawn.spins.tolist() == description.spins
    recomputed = recomputed_energies(enumeration, drawn.samples[:50])
    assert_allclose(drawn.energies[:50], recomputed, rtol=0, atol=energy_error(description))


def test_the_fit_notices_a_wrong_temperature():
    drawn = spinbp.sample(spinbp.ising([], [], [0.5]), 1.3, 10_000, seed=0)
    counts = np.bincount(drawn.samples[:, 0] > 0)
    assert goodness_of_fit(counts, np.exp([-0.5, 0.5]) / (2 * np.cosh(0.5))) < FALSE_ALARM


@pytest.mark.parametrize("rare", [-1, 1])
@pytest.mark.parametrize("odds", [0.3 * 2**-16, 1.5 * 2**-16])
def test_states_rarer_than_sixteen_random_bits_can_tell(odds, rare):
    model = spinbp.ising([], [], np.full(1000, rare * np.log(odds / (1 - odds)) / 2))
    found = sum(np.count_nonzero(block.samples == rare) for block in spinbp.sample_blocks(model, 1.0, 30_000, seed=0))
    assert abs(found - 3e7 * odds) < 5 * np.sqrt(3e7 * odds)


@pytest.mark.parametrize("name", THIN_MODELS)
def test_energies_of_a_large_model_have_the_right_mean_and_spread(name):
    description, count = THIN_MODELS[name](), 4000
    truth, description = transfer(description, 1.0), shuffled(description, Random(0))
    drawn = spinbp.sample(model_of(description), 1.0, count, seed=0)
    indices = np.searchsorted(description.states[0], drawn.samples)
    assert_allclose(drawn.energies, energies_of(description, indices), rtol=1e-12)
    assert abs(drawn.energies.mean() - truth.energy) < 5 * np.sqrt(truth.heat_capacity / count)
    assert_allclose(drawn.energies.var(), truth.heat_capacity, rtol=6 * np.sqrt(2 / count))


@pytest.mark.parametrize("name", ["chain", "grid"])
def test_cold_samples_are_ground_states(name):
    description = THIN_MODELS[name](plus_minus=True)
    drawn = spinbp.sample(model_of(description), 1e8, 50, seed=0)
    assert set(drawn.energies) == {transfer_ground(description)[0]}
    assert len({state.tobytes() for state in drawn.samples}) > 1


def test_draws_are_independent_across_blocks_and_spins():
    count, n = 40_000, 300
    samples = spinbp.sample(spinbp.ising(tree_edges("random", n), 0.0), count=count, seed=0).samples.astype(float)
    assert len({row.tobytes() for row in samples}) == count
    assert abs(samples.T @ samples - count * np.eye(n)).max() < 6 * np.sqrt(count)
    assert abs((samples[1:] * samples[:-1]).sum(axis=0)).max() < 6 * np.sqrt(count)


def test_a_seed_fixes_the_samples_and_a_fresh_one_is_reported():
    model = model_of(THIN_MODELS["ladder"]())
    first, second = spinbp.sample(model, count=5), spinbp.sample(model, count=5)
    assert first.seed != second.seed
    assert (first.samples != second.samples).any()
    assert_array_equal(spinbp.sample(model, count=5, seed=first.seed).samples, first.samples)


def test_blocks_hold_the_same_rows():
    model = model_of(THIN_MODELS["chain"]())
    whole, blocks = spinbp.sample(model, count=2000, seed=3), list(spinbp.sample_blocks(model, count=2000, seed=3))
    assert len(blocks) > 1
    assert_array_equal(np.concatenate([block.samples for block in blocks]), whole.samples)
    assert_array_equal(np.concatenate([block.energies for block in blocks]), whole.energies)
