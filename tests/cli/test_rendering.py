"""Every format holds the library's answer, at the sizes on both sides of each fast path."""

import gzip
import json
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import spinbp
from tests.allocations import peak_bytes
from tests.cli.running import as_csv, as_json, as_table, run

AWKWARD = ["=1+1", "@x", 'a,"b"', "[bold]x[/]", "e\x1b[31m", "two\nlines", "左", "100%", "],["]


def saved(model):
    spinbp.save(model, "model.npz")
    return model


def chain_of(labels):
    couplings = [[first, second, 0.5] for first, second in pairwise(labels)]
    Path("model.json").write_text(json.dumps({"spins": labels, "couplings": couplings, "fields": 0.1}))
    return saved(spinbp.load("model.json"))


def numbers(lines):
    return np.array([line.split() for line in lines[1:]], dtype=float)


@pytest.mark.parametrize("n", [6, 40_000])
def test_marginals(n):
    answer = spinbp.marginals(saved(spinbp.generate("tree", n=n, fields="normal", seed=1)), pairs=True)
    spins = np.column_stack([answer.spins, answer.probabilities, answer.magnetization])
    pairs = np.column_stack(answer.pairs)
    document = as_json("marginals model.npz --pairs")
    assert document["probabilities"] == answer.probabilities.tolist()
    assert [[*pair["spins"], pair["correlation"]] for pair in document["pairs"]] == pairs.tolist()
    header, *rows = as_csv("marginals model.npz")
    assert header == ["spin", "p(-1)", "p(1)", "magnetization"]
    assert np.array_equal(np.array(rows, dtype=float), spins)
    assert np.array_equal(np.array(as_csv("marginals model.npz --pairs")[1:], dtype=float), pairs)
    _, spin_lines, pair_lines = as_table("marginals model.npz --pairs")
    np.testing.assert_allclose(numbers(spin_lines), spins, rtol=1e-9)
    np.testing.assert_allclose(numbers(pair_lines), pairs, rtol=1e-9)


@pytest.mark.parametrize(("n", "potts"), [(6, None), (3000, None), (3000, 12)])
def test_lowest_states(n, potts):
    levels = spinbp.ground_state(saved(spinbp.generate("tree", n=n, potts=potts, seed=1)), lowest=9).lowest
    line = "groundstate model.npz --lowest 9"
    assert [[level["energy"], *level["state"]] for level in as_json(line)["lowest"]] == np.column_stack(levels).tolist()
    assert np.array_equal(np.array(as_csv(line)[1:], dtype=float), np.column_stack(levels))
    *_, lines = as_table(line)
    np.testing.assert_allclose(numbers(lines), np.column_stack(levels), rtol=1e-9)
    assert len(set(map(len, lines))) == 1


@pytest.mark.parametrize(
    ("n", "potts", "count"), [(1, None, 1), (8, None, 5), (1001, None, 600), (9, 2, 3000), (17, 200, 2000)]
)
def test_samples(n, potts, count):
    answer = spinbp.sample(saved(spinbp.generate("tree", n=n, potts=potts, seed=1)), 0.7, count, seed=5)
    line = f"sample model.npz --beta 0.7 --count {count} --seed 5"
    document = as_json(line)
    assert (document["samples"], document["energies"]) == (answer.samples.tolist(), answer.energies.tolist())
    assert np.array_equal(np.array(as_csv(line), dtype=int), [answer.spins, *answer.samples])
    np.testing.assert_allclose(
        numbers(as_table(line)[1]), np.column_stack([answer.energies, answer.samples]), rtol=1e-9
    )
    run(f"{line} -o draws.npy")
    assert np.array_equal(np.load("draws.npy"), answer.samples)


@pytest.mark.parametrize("count", [3, 5000])
def test_samples_of_named_states(count):
    rows = spinbp.sample(spinbp.load("configs/hidden_markov.yaml"), count=count, seed=5).samples.tolist()
    line = f"sample configs/hidden_markov.yaml --count {count} --seed 5"
    run(f"{line} -o draws.npy")
    assert as_json(line)["samples"] == as_csv(line)[1:] == np.load("draws.npy").tolist() == rows
    assert [text.split()[1:] for text in as_table(line)[1][1:]] == rows


@pytest.mark.parametrize("name", ["draws.csv", "draws.json", "draws.table", "draws.npy"])
def test_samples_are_not_held_in_memory(name, monkeypatch):
    monkeypatch.setattr("spinbp.queries.sample._VALUES_PER_PASS", 2**16)
    saved(spinbp.generate("tree", n=128, seed=1))
    peaks = [peak_bytes(partial(run, f"sample model.npz --count {count} -o {name}")) for count in (1, 2_000, 20_000)]
    assert peaks[2] - peaks[1] < 18_000 * 128 / 2


def test_spins_with_different_states():
    answer = spinbp.marginals(spinbp.load("configs/hidden_markov.yaml"), messages=True)
    line = "marginals configs/hidden_markov.yaml"
    document = as_json(f"{line} --messages")
    assert document["states"] == [states.tolist() for states in answer.states]
    assert document["probabilities"] == [row.tolist() for row in answer.probabilities]
    spins = zip(answer.spins, answer.states, document["probabilities"], strict=True)
    expected = [[spin, state, p] for spin, states, row in spins for state, p in zip(states, row, strict=True)]
    assert [[spin, state, float(p)] for spin, state, p in as_csv(line)[1:]] == expected
    runs = (zip(*(column.tolist() for column in run), strict=True) for run in answer.messages)
    messages = [list(message) for run in runs for message in run]
    assert [list(message.values()) for message in document["messages"]] == messages
    rows = as_csv(f"{line} --messages")[1:]
    assert [[[s for s in row[:2] if s], row[2], [float(m) for m in row[3:] if m]] for row in rows] == messages


def test_lists_may_be_empty():
    saved(spinbp.generate("tree", n=1, seed=1))
    assert as_json("marginals model.npz --pairs")["pairs"] == []
    assert as_csv("marginals model.npz --pairs") == [["spin_1", "spin_2", "correlation"]]
    assert as_table("marginals model.npz --pairs")[-1] == ["spin_1  spin_2  correlation"]


@pytest.mark.parametrize("steps", [2, 6000])
def test_what_is_undefined_is_null(steps):
    rows = as_json(f"sweep-beta configs/tree.yaml --from 0 --steps {steps}")["rows"]
    assert [row["free_energy"] is None for row in rows] == [True] + [False] * (steps - 1)
    assert as_json("generate chain --n 60 --couplings 0 | groundstate")["degeneracy"] is None


@pytest.mark.parametrize("n_plain", [0, 8000])
def test_labels_stay_text(n_plain):
    labels = AWKWARD + [f"s{index}" for index in range(n_plain)]
    chain_of(labels)
    document = as_json("marginals model.npz --pairs")
    assert document["spins"] == labels
    assert [pair["spins"][1] for pair in document["pairs"]] == labels[1:]
    defused = ["'=1+1", "'@x", *labels[2:]]
    assert [row[0] for row in as_csv("marginals model.npz")[1:]] == as_csv("sample model.npz")[0] == defused
    spelt_out = [*labels[:4], r"e\x1b[31m", r"two\nlines", *labels[6:]]
    assert [line.split()[0] for line in as_table("marginals model.npz")[1][1:]] == spelt_out
    assert as_table("sample model.npz --count 3")[1][0].split()[1:] == spelt_out


@pytest.mark.parametrize("n_plain", [1, 11_000])
def test_wide_letters_keep_columns_straight(n_plain):
    chain_of(["左左左", *(f"s{index}" for index in range(n_plain))])
    _, lines = as_table("groundstate model.npz")
    assert len({len(line.replace("左", "..")) for line in lines}) == 1


def test_the_name_of_the_output_picks_its_form():
    line = "marginals configs/tree.yaml"
    for name in ("a.JSON", "a.csv.gz", "a.txt"):
        assert run(f"{line} -o {name}").stdout == ""
    assert json.loads(Path("a.JSON").read_text()) == as_json(line)
    assert gzip.decompress(Path("a.csv.gz").read_bytes()).decode() == run(f"{line} --format csv").stdout
    assert Path("a.txt").read_text() == run(line).stdout == run(f"{line} -o -").stdout
