"""Slices under a real memory limit: the same answers as the whole model, within the limit, wherever they run."""

import json
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from itertools import combinations, cycle, product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import spinbp
from spinbp import progress
from spinbp.algorithms.elimination.slices import choice, search
from tests.allocations import peak_bytes
from tests.queries.references import chain_edges, glass, grid_edges
from tests.strategies import model_of

LIMIT = 1_500_000


def clique(n, first=0):
    return list(combinations(range(first, first + n), 2))


MODELS = {
    "torus without fields": lambda: spinbp.generate("torus", shape="8x8", couplings="pm", seed=0),
    "clique with trees and loops on it": lambda: model_of(
        glass([*clique(16), *((i % 19, i + 16) for i in range(20)), (3, 35), (7, 30), (1, 2, 36), (0, 36)])
    ).clamped({20: 1}),
    "Potts clique on a long chain": lambda: model_of(glass([*chain_edges(150), *clique(10, 149)], q=3)),
    "two cliques": lambda: model_of(glass(clique(16) + clique(9, 16), plus_minus=True)),
    "couplings of many spins": lambda: spinbp.generate("erdos-renyi", n=18, degree=6, body=6, seed=0),
}
QUESTIONS = {
    "log_z": lambda model, **options: spinbp.partition(model, 0.7, **options),
    "heat_capacity": lambda model, **options: spinbp.sweep(model, [0.3, 2.0], **options),
    "probabilities": lambda model, **options: spinbp.marginals(model, 0.7, **options),
    "log_degeneracy": lambda model, **options: spinbp.ground_state(model, lowest=3, **options),
}
OTHERS = ("log_degeneracy", "heat_capacity", "log_z")


@pytest.mark.parametrize(("kind", "field"), [*product(MODELS, ["probabilities"]), *zip(MODELS, cycle(OTHERS))])
def test_slices_give_the_answer_of_the_whole(kind, field):
    ask = partial(QUESTIONS[field], MODELS[kind](), workers=1)
    whole, sliced = ask(), ask(max_memory=LIMIT)
    assert whole.slices is None and sliced.slices > 1
    assert_allclose(getattr(sliced, field), getattr(whole, field), 1e-11, 1e-14)
    if field == "log_degeneracy":
        assert sliced.degeneracy == whole.degeneracy
        assert_allclose(sliced.lowest.energy, whole.lowest.energy, 1e-13)


def answers(model, **options):
    drawn = spinbp.sample(model, 0.5, 6, seed=0, **options)
    assert drawn.slices > 1
    found = [getattr(ask(model, **options), field) for field, ask in QUESTIONS.items()]
    return [drawn.samples, *found]


@pytest.fixture(scope="module")
def dense():
    model = model_of(glass(clique(17), plus_minus=True))
    return model, answers(model, max_memory=4e6, workers=1)


def test_threads_change_no_digit(dense):
    for found, expected in zip(answers(dense[0], max_memory=4e6, workers=2), dense[1], strict=True):
        assert_array_equal(found, expected)


def test_processes_change_no_digit(dense, monkeypatch):
    monkeypatch.setattr(choice, "_SECONDS_WORTH_PROCESSES", 0)
    monkeypatch.setattr(choice, "_BYTES_OF_A_PROCESS", 0)
    assert_array_equal(QUESTIONS["probabilities"](dense[0], max_memory=4e6, workers=2).probabilities, dense[1][3])


def test_a_cluster_changes_no_digit(dense):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None, "processes": False}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        options = {"max_memory": 4e6, "scheduler": cluster.scheduler_address}
        assert_array_equal(spinbp.sample(dense[0], 0.5, 6, seed=0, **options).samples, dense[1][0])
        assert_array_equal(QUESTIONS["log_z"](dense[0], **options).log_z, dense[1][1])


@pytest.mark.parametrize(
    ("query", "beta"), [(spinbp.sweep, [0.5]), (spinbp.marginals, 100.0), (partial(spinbp.sample, count=200), 1e5)]
)
def test_the_workers_together_keep_the_limit(query, beta):
    """At the middle beta, the matrix kernel falls back to one that needs more room."""
    model, limit = spinbp.generate("sk", n=18, fields="normal", seed=0), 6e6
    answers = []
    assert peak_bytes(lambda: answers.append(query(model, beta, max_memory=limit))) < limit
    assert answers[0].slices > 1


def test_a_run_that_outgrows_the_limit_goes_on_in_slices():
    model = spinbp.generate("sk", n=17, fields="normal", seed=0)
    assert spinbp.partition(model, 0.5, max_memory=6e6).slices is None
    cold = spinbp.partition(model, 100.0, max_memory=6e6)
    assert cold.slices > 1
    assert_allclose(cold.log_z, spinbp.partition(model, 100.0).log_z, 1e-14)


def test_a_narrower_order_is_not_bound_by_the_time_limit(monkeypatch):
    """The usual search is made to stop at its first sweep, as it does when little is at stake."""
    model = spinbp.generate("regular", n=56, degree=3, couplings="pm", seed=0)
    whole = spinbp.ground_state(model)
    monkeypatch.setattr("spinbp.algorithms.elimination.order.improved", lambda graph, sweep, *_: sweep)
    monkeypatch.setattr(search, "_MOST_SLICE_BITS", 0)
    found = spinbp.ground_state(model, max_memory=1e6, max_time=1e-9)
    assert (found.slices, found.energy, found.degeneracy) == (1, whole.energy, whole.degeneracy)


def test_samples_come_in_batches_whatever_their_number():
    model = model_of(glass(clique(17), seed=1))
    drawn, exact = spinbp.sample(model, 0.2, 3000, seed=0, max_memory=6e6), spinbp.marginals(model, 0.2)
    assert drawn.slices > 1
    for half in np.split(drawn.samples, 2):
        assert_allclose(half.mean(axis=0), exact.magnetization, 0, 4.5 / np.sqrt(len(half)))


def test_the_estimate_is_given_and_heeded(dense):
    seconds = spinbp.info(dense[0], max_memory=4e6, workers=1).seconds["partition"]
    assert spinbp.partition(dense[0], max_memory=4e6, workers=1, max_time=seconds * 1.01).slices > 1
    with pytest.raises(spinbp.TooLargeError, match=r"slices would take about 0\.\d+ s; .*max_time.*'bp'"):
        spinbp.partition(dense[0], max_memory=4e6, workers=1, max_time=seconds * 0.99)


@pytest.mark.parametrize(
    ("recipe", "time"),
    [
        ({"graph": "torus", "shape": "30x30"}, r"over \d+ years"),
        ({"graph": "regular", "n": 2000, "degree": 3}, "a billion years"),
    ],
)
def test_a_hopeless_model_is_refused_without_a_search(recipe, time, monkeypatch):
    monkeypatch.setattr(search.CutsetSearch, "__init__", None)
    with pytest.raises(spinbp.TooLargeError, match=time) as refusal:
        spinbp.partition(spinbp.generate(**recipe, seed=0))
    assert "max_time" not in str(refusal.value)


def test_a_ground_state_that_others_find_sooner_costs_no_search(monkeypatch):
    monkeypatch.setattr(search.CutsetSearch, "__init__", None)
    assert spinbp.ground_state(spinbp.generate("sk", n=30, seed=0), max_memory=1e8).algorithm == "search"


def test_progress_counts_the_slices(dense):
    heard = []

    @contextmanager
    def listen(description, total):
        heard.append((description, total))
        yield heard.append

    token = progress.listener.set(listen)
    try:
        slices = spinbp.partition(dense[0], max_memory=4e6).slices
    finally:
        progress.listener.reset(token)
    assert heard == [("Solving slices", slices)] + [1] * slices


def test_the_command_names_the_slices(tmp_path):
    spinbp.save(model_of(glass(grid_edges(8, 8, wraps=True))), path := tmp_path / "torus.txt")
    command = [sys.executable, "-m", "spinbp", "sample", path, "--max-memory", "1500K", "--json"]
    assert json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["slices"] > 1
