from dataclasses import replace
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import spinbp
from tests.queries.checks import TINY, relative_error
from tests.queries.references import THIN_MODELS, TREE_SHAPES, glass, grid_edges, transfer, tree_edges
from tests.strategies import FORESTS, LOOPY, betas, enumerations, grouped_terms, model_of, shuffled


@pytest.mark.parametrize("graphs", [FORESTS, LOOPY], ids=["forests", "loopy"])
@given(data=st.data(), beta=betas)
def test_even_tiny_probabilities_match_enumeration(graphs, data, beta):
    enumeration = data.draw(enumerations(graphs=graphs))
    description, truth = enumeration.description, enumeration.at(beta)
    found, error = spinbp.marginals(model_of(description), beta), relative_error(description, beta)
    assert found.spins.tolist() == description.spins
    for ours, expected in zip(found.probabilities, truth.marginals, strict=True):
        assert_allclose(ours, expected, rtol=error, atol=TINY)
        assert ours.max() <= 1
    states = found.states if len(set(description.states)) > 1 else [found.states] * found.n_spins
    assert [list(map(str, each)) for each in states] == [list(map(str, each)) for each in description.states]
    if description.is_ising:
        assert_allclose(found.magnetization, truth.spin_means, rtol=0, atol=error)
    else:
        assert found.magnetization is None


@given(enumerations(), betas)
def test_pairs_match_enumeration(enumeration, beta):
    description, truth = enumeration.description, enumeration.at(beta)
    terms = [term for group in grouped_terms(description) for term in group if len(term.spins) == 2]
    terms.sort(key=lambda term: term.kind in ("energies", "weights"))
    scopes = [term.spins for term in terms if len({description.states[spin] for spin in term.spins}) == 1]
    spins, correlation = spinbp.marginals(model_of(description), beta, pairs=True).pairs
    assert spins.tolist() == [[description.spins[spin] for spin in scope] for scope in scopes]
    expected = [truth.correlation(*scope) for scope in scopes]
    assert_allclose(correlation, expected, rtol=0, atol=relative_error(description, beta))


@given(enumerations(), betas, st.integers(0, 11))
def test_correlations_with_one_spin_match_enumeration(enumeration, beta, spin):
    description, truth = enumeration.description, enumeration.at(beta)
    spin %= len(description.states)
    found = spinbp.marginals(model_of(description), beta, correlate=description.spins[spin])
    expected = [truth.correlation(spin, other) for other in range(found.n_spins)]
    assert_allclose(found.correlation, expected, rtol=0, atol=relative_error(description, beta))


@pytest.mark.parametrize("beta", [0.1, 3.0, 40.0, 1e4])
@pytest.mark.parametrize("name", ["chain", "strip", "grid", "three-body band", "Potts chain, q = 100", "Potts grid"])
def test_a_probability_is_a_ratio_of_partition_functions(name, beta):
    description = THIN_MODELS[name]()
    found = spinbp.marginals(model_of(reordered := shuffled(description, Random(0))), beta)
    spin, log_z = len(description.states) // 2 + 3, transfer(description, beta).log_z
    probabilities = found.probabilities[reordered.spins.index(spin)]
    rarest = int(probabilities.argmin())
    expected = np.exp(transfer(replace(description, clamps={spin: rarest}), beta).log_z - log_z)
    assert_allclose(probabilities[rarest], expected, rtol=1e-14 * log_z + 1e-12, atol=TINY)
    assert_allclose(found.probabilities.sum(axis=1), 1, rtol=1e-13)


@pytest.mark.parametrize("shape", TREE_SHAPES)
def test_correlations_multiply_along_the_paths_of_a_large_tree(shape):
    n = 50_000
    edges, couplings, fields = tree_edges(shape, n), np.random.default_rng(0).normal(6, 2, n - 1), np.zeros(n)
    fields[0], along_path = 0.4, [1.0]
    for parent, bond in zip(edges[:, 0].tolist(), np.tanh(couplings).tolist(), strict=True):
        along_path.append(along_path[parent] * bond)
    found = spinbp.marginals(spinbp.ising(edges, couplings, fields), pairs=True, correlate=0)
    assert_allclose(found.pairs.correlation, np.tanh(couplings), rtol=0, atol=1e-13)
    assert_allclose(found.correlation, along_path, rtol=0, atol=1e-12)
    assert_allclose(found.magnetization, np.tanh(0.4) * np.array(along_path), rtol=0, atol=1e-12)


@pytest.mark.parametrize("beta", [0.5, 1e4])
def test_pairs_and_magnetizations_of_a_grid_add_up_to_its_energy(beta):
    description = THIN_MODELS["grid"]()
    found = spinbp.marginals(model_of(description), beta, pairs=True)
    means = np.concatenate([found.pairs.correlation, found.magnetization])
    assert_allclose(-means @ [term.value for term in description.terms], transfer(description, beta).energy, rtol=1e-12)


@pytest.mark.parametrize("edges", [[[0, 1]], tree_edges("chain", 200), grid_edges(9, 9)], ids=["pair", "chain", "grid"])
def test_huge_couplings_do_not_wipe_out_small_fields(edges):
    fields = np.random.default_rng(0).normal(0, 0.1, np.max(edges) + 1)
    found = spinbp.marginals(spinbp.ising(edges, 1e12, fields))
    assert_allclose(found.magnetization, np.tanh(fields.sum()), rtol=1e-12)


def test_evidence_cuts_a_model_too_wide_to_solve():
    description = glass(grid_edges(60, 60))
    model = model_of(description).clamped({spin: 1 for spin in range(3600) if (spin // 60 + spin % 60) % 2})
    local = np.zeros(3600)
    for term in description.terms:
        local[list(term.spins)] += term.value
    expected = np.where(model.clamps == 1, 1.0, np.tanh(local))
    assert_allclose(spinbp.marginals(model, max_memory=2**26).magnetization, expected, rtol=0, atol=1e-14)
