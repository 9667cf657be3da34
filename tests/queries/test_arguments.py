"""Bad arguments get an error that names them; arrays as users hold them are taken."""

from dataclasses import FrozenInstanceError
from math import cosh, inf, log, nan

import numpy as np
import pytest

import spinbp

PAIR = spinbp.ising([[0, 1]], [0.5], [0.1, 0.2])
TRIANGLE = spinbp.ising([[0, 1], [1, 2], [2, 0]], 1.0)


@pytest.mark.parametrize("beta", [-1, -1e-300, nan, inf, pytest.param(10**400, id="huge"), "hot", None, 1j])
@pytest.mark.parametrize("query", ["partition", "sweep", "marginals", "sample"])
def test_a_bad_beta(query, beta):
    with pytest.raises(spinbp.InputError, match="beta"):
        getattr(spinbp, query)(PAIR, beta)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: spinbp.sweep(PAIR, []), "betas"),
        (lambda: spinbp.sweep(PAIR, [[1, 2]]), "betas"),
        (lambda: spinbp.sweep(PAIR, [1, nan]), "beta"),
        (lambda: spinbp.sweep(PAIR, [1], columns=["heat"]), "heat_capacity"),
        (lambda: spinbp.sweep(spinbp.potts([[0, 1]], 1, 3), [1], columns=["overlap"]), "Ising"),
        (lambda: spinbp.partition(PAIR, method="guess"), "method"),
        (lambda: spinbp.partition(PAIR, damping=0.5), "damping"),
        (lambda: spinbp.partition(PAIR, method="bp", damping=7), "damping"),
        (lambda: spinbp.partition(PAIR, max_memory=0), "max_memory"),
        (lambda: spinbp.partition(PAIR, max_memory=nan), "max_memory"),
        (lambda: spinbp.ground_state(PAIR, lowest=0), "lowest"),
        (lambda: spinbp.ground_state(PAIR, lowest=1.5), "lowest"),
        (lambda: spinbp.ground_state(TRIANGLE, lowest=2, method="bp"), "exact"),
        (lambda: spinbp.marginals(PAIR, correlate=7), "no spin 7"),
        (lambda: spinbp.marginals(TRIANGLE, correlate=0, method="bp"), "exact"),
        (lambda: spinbp.marginals(TRIANGLE, messages=True), "bp"),
        (lambda: spinbp.sample(PAIR, count=0), "count"),
        (lambda: spinbp.sample(PAIR, count=2.5), "count"),
        (lambda: spinbp.sample(PAIR, seed=-1), "seed"),
        (lambda: PAIR.clamped({0: 0}), "no state 0"),
        (lambda: PAIR.clamped({"a": 1}), "no spin 'a'"),
    ],
)
def test_a_bad_option(call, message):
    with pytest.raises(spinbp.InputError, match=message):
        call()


def test_a_misspelt_option_is_not_ignored():
    with pytest.raises(TypeError, match="temperature"):
        spinbp.partition(PAIR, temperature=2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 1], 1), "shape"),
        (([[0, 1], [2]], 1), "rectangular"),
        (([["a", "b"]], 1), "edges"),
        (([[0, 1.5]], 1), "whole"),
        (([[0, nan]], 1), "whole"),
        (([[0, 1], [2, 2]], 1), r"edges\[1\]"),
        (([[0, 1]], [1, 2]), "couplings"),
        (([[0, 1]], [nan]), "finite"),
        (([[0, 1]], [1j]), "real"),
        (([[0, 1]], 1, [0, inf]), "finite"),
        (([[0, 2]], 1, [0, 0]), "0..1"),
        (([[0, -1]], 1, [0, 0]), "0..1"),
        (([[0, 1]], 1, [[0], [0]]), "fields"),
        (([], []), "no spins"),
    ],
)
def test_bad_ising_arrays(arguments, message):
    with pytest.raises(spinbp.InputError, match=message):
        spinbp.ising(*arguments)


@pytest.mark.parametrize(("q", "fields"), [(1, None), (2.5, None), ("3", None), (3, [0, 0]), (3, np.zeros((2, 2)))])
def test_bad_potts_arrays(q, fields):
    with pytest.raises(spinbp.InputError, match="q must" if fields is None else "fields"):
        spinbp.potts([[0, 1]], 1, q, fields)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.uint64, np.float32, np.float64])
def test_labels_are_names_in_any_number_type(dtype):
    model = spinbp.ising(np.array([[200, 7]], dtype=dtype), np.array([2], dtype=dtype))
    assert spinbp.ground_state(model).spins.tolist() == [7, 200]
    assert spinbp.partition(model).log_z == pytest.approx(log(4 * cosh(2)), rel=1e-14)


def test_potts_fields_favour_their_state():
    ground = spinbp.ground_state(spinbp.potts([[0, 1]], 0.25, 3, [[0, 0, 1], [0, 2, 0]]))
    assert (ground.state.tolist(), ground.energy) == ([2, 1], -3)


def test_a_model_does_not_change_with_the_arrays_it_came_from():
    edges, couplings, fields = np.array([[0, 1]], dtype=np.int32), np.array([0.5]), np.array([0.1, 0.2])
    model = spinbp.ising(edges, couplings, fields)
    edges[:], couplings[:], fields[:] = 0, 9, 9
    assert spinbp.partition(model).log_z == spinbp.partition(PAIR).log_z


def test_results_are_frozen():
    with pytest.raises(FrozenInstanceError):
        spinbp.partition(PAIR).log_z = 0


@pytest.mark.parametrize("name", ["partition", "ground_state", "marginals", "sample", "sample_blocks", "info"])
def test_a_path_in_place_of_a_model(name):
    with pytest.raises(spinbp.InputError, match=r"spinbp\.load"):
        getattr(spinbp, name)("model.txt")
