"""Changes of description that leave the physics alone."""

from dataclasses import replace
from math import prod
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import spinbp
from tests.queries.references import THIN_MODELS, glass, tree_edges
from tests.strategies import enumerations, model_of, shuffled

LARGE = {**THIN_MODELS, "tree": lambda: glass(tree_edges("random", 3000).tolist())}


def answers(description):
    """Numbers that describe the whole model, and each label's probabilities."""
    model = model_of(description)
    sweep, ground = spinbp.sweep(model, [0.8]), spinbp.ground_state(model)
    totals = [*sweep.log_z, *sweep.entropy, *sweep.heat_capacity, ground.energy, ground.log_degeneracy]
    return totals, dict(zip(description.spins, spinbp.marginals(model, 0.8).probabilities, strict=True))


def assert_same_answers(description, changed, flipped=()):
    (totals, probabilities), (new_totals, new_probabilities) = answers(description), answers(changed)
    assert_allclose(new_totals, totals, rtol=1e-11, atol=1e-11)
    expected = [row[::-1] if label in flipped else row for label, row in probabilities.items()]
    found = [new_probabilities[label] for label in probabilities]
    assert_allclose(np.concatenate(found), np.concatenate(expected), rtol=0, atol=1e-11)


@settings(max_examples=30)
@given(enumerations(), st.integers(0, 99))
def test_reordering_a_small_model(enumeration, seed):
    assert_same_answers(enumeration.description, shuffled(enumeration.description, Random(seed)))


@pytest.mark.parametrize("name", LARGE)
def test_reordering_a_large_model(name):
    description = LARGE[name]()
    assert_same_answers(description, shuffled(description, Random(0)))


@pytest.mark.parametrize("name", [name for name in LARGE if "Potts" not in name])
def test_a_gauge_transformation(name):
    description = LARGE[name]()
    flipped = set(Random(0).sample(description.spins, len(description.states) // 2))
    terms = [
        replace(term, value=term.value * prod(-1 if spin in flipped else 1 for spin in term.spins))
        for term in description.terms
    ]
    assert_same_answers(description, replace(description, terms=tuple(terms)), flipped)


@pytest.mark.parametrize("scale", [2.0**-200, 2.0**200])
@pytest.mark.parametrize("name", ["chain", "grid"])
def test_the_unit_of_energy(name, scale):
    description = THIN_MODELS[name](plus_minus=True)
    scaled = replace(description, terms=tuple(replace(term, value=term.value * scale) for term in description.terms))
    model, rescaled = model_of(description), model_of(scaled)
    assert spinbp.ground_state(rescaled).log_degeneracy == spinbp.ground_state(model).log_degeneracy
    assert_allclose(spinbp.partition(rescaled, 1 / scale).log_z, spinbp.partition(model).log_z, rtol=1e-13)
    assert_allclose(spinbp.sweep(rescaled, 1 / scale).heat_capacity, spinbp.sweep(model, 1).heat_capacity, rtol=1e-13)
