import itertools
from dataclasses import replace

import numpy as np
import pytest

import spinbp
from spinbp.model.factors import Parity, Product, Table

HAMMING = np.array([[1, 1, 1, 0, 1, 0, 0], [1, 1, 0, 1, 0, 1, 0], [1, 0, 1, 1, 0, 0, 1]])


def test_a_hidden_markov_model_has_the_likelihood_of_the_forward_algorithm():
    rng = np.random.default_rng(0)
    transitions, emissions, sites = rng.random((3, 3)), rng.random((20, 3)), np.arange(20)
    steps = np.stack([sites[:-1], sites[1:]], axis=1)
    model = spinbp.tables(weights=[(steps, transitions), (sites, emissions)])
    forward = emissions[0]
    for emitted in emissions[1:]:
        forward = forward @ transitions * emitted
    transitions[:] = emissions[:] = 0
    assert model.groups[0].is_shared
    assert spinbp.partition(model).log_z == pytest.approx(np.log(forward.sum()))


def test_tables_of_both_kinds_and_of_unlike_spins_add_up():
    model = spinbp.tables(weights=[([[1, 0]], [[1, 2], [3, 4], [5, 6]])], energies=[([[0]], [[0, np.inf]])])
    assert model.n_states.tolist() == [2, 3]
    assert spinbp.partition(model).log_z == pytest.approx(np.log(9))


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ({}, "no spins"),
        ({"weights": (np.array([[0, 1]]), np.eye(2))}, "list of pairs"),
        ({"weights": [([0, 1], np.eye(2))]}, r"shape \(m, k\)"),
        ({"weights": [([[0, 2]], np.eye(2))]}, "spin 1 is in no table"),
        ({"weights": [([[0, 0]], np.eye(2))]}, "twice"),
        ({"weights": [([[0, -1]], np.eye(2))]}, "from 0"),
        ({"weights": [([[0, 1]], np.ones((2, 2, 2)))]}, "1 tables or one"),
        ({"weights": [([[0, 1], [1, 2]], np.ones((2, 3)))]}, "spin 1 . states"),
        ({"weights": [([[0]], [1, -1])]}, "not negative"),
        ({"weights": [([[0]], [1, np.nan])]}, "finite"),
        ({"energies": [([[0]], [-np.inf, 0])]}, "finite"),
        ({"energies": [([[0]], [1e200, np.inf])]}, "at most"),
    ],
)
def test_bad_tables_are_refused(arguments, says):
    with pytest.raises(spinbp.InputError, match=says):
        spinbp.tables(**arguments)


@pytest.mark.parametrize("seed", range(5))
def test_parity_checks_allow_just_the_words_of_the_code(seed):
    matrix = np.random.default_rng(seed).random((5, 9)) < np.linspace(0, 0.9, 5)[:, None]
    bits = np.array(list(itertools.product([0, 1], repeat=9)))
    is_word = ~(bits @ matrix.T % 2).any(axis=1)
    model = spinbp.parity_checks(matrix)
    assert model.energy(1 - 2 * bits).tolist() == np.where(is_word, 0, np.inf).tolist()
    assert spinbp.ground_state(model).degeneracy == is_word.sum()


def test_a_sparse_matrix_gives_the_checks_of_the_dense_one():
    sparse = pytest.importorskip("scipy.sparse")
    rows, columns = np.indices(HAMMING.shape).reshape(2, -1)
    with_stored_zeros = sparse.coo_array((HAMMING.ravel(), (rows, columns)))
    (checks,) = spinbp.parity_checks(with_stored_zeros).groups
    assert checks.scopes.tolist() == [
        [0, 1, 2, 4],
        [0, 1, 3, 5],
        [0, 2, 3, 6],
    ]
    with pytest.raises(spinbp.InputError, match=r"2 at \[0, 1\]"):
        spinbp.parity_checks(sparse.coo_array(([1, 1], ([0, 0], [1, 1]))))


def test_factors_are_listed_in_the_order_of_the_source_without_evidence():
    model = spinbp.parity_checks([[1, 1, 1], [0, 1, 1], [1, 1, 1]]).clamped({0: {1: 2, -1: 1}}).with_field(1)
    scopes = [model.groups[group].scopes[row].tolist() for group, row in zip(*model.factor_order(), strict=True)]
    assert scopes == [[0, 1, 2], [1, 2], [0, 1, 2], [0], [1], [2]]


@pytest.mark.parametrize("dtype", ["T", "U"])
def test_labels_may_differ_only_at_their_ends(dtype):
    labels = ["é" * 99 + end for end in "ab"]
    assert spinbp.Model(np.array(labels, dtype=dtype), ((-1, 1),), ()).labels.tolist() == labels


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({"labels": np.array([4, 4])}, "distinct"),
        ({"labels": np.array(["é", "é"], dtype="T")}, "distinct"),
        ({"labels": np.array(["a" * 40] * 2)}, "distinct"),
        ({"alphabets": ((0, 1),)}, r"the states \(-1, 1\)"),
        ({"alphabets": ((-1, 1), (0, 1))}, "alphabet_of"),
        ({"clamps": np.array([0, 2])}, "out of range"),
        ({"offset": np.nan}, "offset"),
        ({"groups": (Product(np.array([[0, 2]]), np.ones(1)),)}, "from 0 to 1"),
        ({"groups": (Product(np.array([[0, 1]]), np.ones(2)),)}, "a row for each scope"),
        ({"groups": (Product(np.array([[0, 1]]), np.array([np.inf])),)}, "finite"),
        ({"groups": (Parity(np.array([[0, 1]]), np.zeros(1)),)}, "or -1"),
        ({"groups": (Table(np.array([[0]]), np.ones((1, 3))),)}, "3 states"),
    ],
)
def test_a_model_checks_its_parts(changes, says):
    with pytest.raises(spinbp.InputError, match=says):
        replace(spinbp.ising([[0, 1]], 1), **changes)


def test_energy_takes_states_by_name():
    model = spinbp.ising([[0, 1], [1, 2]], [1, -0.5], [0.25, 0, 0])
    drawn = spinbp.sample(model, count=20, seed=0)
    assert model.energy(drawn.samples).tolist() == drawn.energies.tolist()
    assert model.energy([-1.0, 1.0, 1.0]) == 1.75
    with pytest.raises(spinbp.InputError, match="spin 1 has no state 0"):
        model.energy([1, 0, 1])
    table = Table(np.array([[0, 1]]), np.array([[[1.0, 2], [3, 4]]]))
    named = spinbp.Model(np.arange(2), (("lo", "hi"), (1, 0)), (table,), np.arange(2))
    assert named.energy([["hi", 1], ["lo", 0]]).tolist() == [3, 2]
    assert named.energy(spinbp.ground_state(named).state) == 1
