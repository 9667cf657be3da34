"""Narrow bands: their orders, and their sums against a transfer matrix in extended precision."""

import numpy as np
import pytest

import spinbp
from spinbp.algorithms.elimination.chains import finding, transfer
from spinbp.algorithms.elimination.chains.bands import banded_order
from spinbp.algorithms.elimination.chains.kernel import ChainKernel
from spinbp.graphs.adjacency import Graph
from tests.algorithms.elimination.chains.models import path, strip

BANDS = {
    "ladder": (strip(700, 2), 2),
    "strip of three": (strip(400, 3), 3),
    "strip of four": (strip(300, 4), 4),
    "shorter than a trial": (strip(20, 4), 4),
    "two ladders": (np.concatenate([strip(400, 2), strip(300, 2) + 800]), 2),
    "least degree in the middle": (np.concatenate([strip(700, 2), [[700, 1400]]]), 3),
    "strip of five": (strip(300, 5), None),
    "a ladder that ends in a grid": (np.concatenate([[[0, 1400]], strip(700, 2) + 1, strip(20, 20) + 1400]), None),
}


@pytest.mark.parametrize("name", BANDS)
@pytest.mark.parametrize("seed", range(4))
def test_orders_are_as_narrow_as_they_claim(name, seed):
    edges, width = BANDS[name]
    n = edges.max() + 1
    edges = np.random.default_rng(seed).permutation(n)[edges]
    found = banded_order(Graph.of(np.ones(n), *edges.T), widest=4)
    if width is None:
        assert found is None
        return
    assert sorted(found[0]) == list(range(n))
    assert np.ptp(np.argsort(found[0])[edges], axis=1).max() == found[1] <= width


def exact(energies, beta):
    """ln Z and the marginals of a band, from the energies (link, x, y...) of each spin with the next few."""
    weights = np.exp(-beta * energies.astype(np.longdouble))
    messages, log_z = [np.ones(weights.shape[2:], dtype=np.longdouble)], 0
    for table in weights:
        message = (messages[-1][..., None] * table).sum(axis=0)
        log_z += np.log(message.sum())
        messages.append(message / message.sum())
    after, marginals = messages[0], []
    for message, table in zip(messages[-2::-1], weights[::-1], strict=True):
        after = (table * after).sum(axis=-1)
        after /= after.sum()
        marginal = (message * after).reshape(len(table), -1).sum(axis=1)
        marginals.append(marginal / marginal.sum())
    return float(log_z), np.array(marginals[::-1], dtype=float)


def band(rng, q, width, n_links, kind):
    """A model with shuffled labels, the labels in the order of the band, and its energies."""
    n, reach = n_links + width, [distance for distance in range(1, width + 1) if (distance, width) != (2, 3)]
    pairs = rng.normal(size=(len(reach), n_links, q, q))
    if kind == "ferromagnet":
        pairs = 0.01 * pairs - 4 * np.eye(q)
    if kind == "forbidden":
        pairs[..., -1, -1][rng.random(pairs.shape[:2]) < 0.3] = np.inf
        pairs[0, 50::97, 1] = np.inf
    labels, energies, groups = rng.permutation(n), np.zeros((n_links, *[q] * (width + 1))), []
    for distance, tables in zip(reach, pairs, strict=True):
        groups.append((np.column_stack([labels[:n_links], labels[distance:][:n_links]]), tables))
        energies += np.expand_dims(tables, [1 + axis for axis in range(1, width + 1) if axis != distance])
        if distance < width:  # joins the last spins too, so that neither end is frayed
            groups.append(
                (np.column_stack([labels[n_links:-distance], labels[n_links + distance :]]), np.zeros((q, q)))
            )
    return spinbp.tables(energies=groups), labels[:n_links], energies


@pytest.fixture
def general_runs(monkeypatch):
    """Chains that went to the general kernel. Blocks are cut short, so that a chain has several."""
    runs, in_general = [], ChainKernel._in_general
    monkeypatch.setattr(ChainKernel, "_in_general", lambda *given: runs.append(given) or in_general(*given))
    monkeypatch.setattr(finding, "_FEWEST_ENTRIES", 0)
    monkeypatch.setattr(transfer, "_SHARE_OF_A_BLOCK", 0.333)
    return runs


def check(model, labels, energies, beta):
    compiled = spinbp.compile(model)
    assert "chain " in str(compiled)
    log_z, marginals = exact(energies, beta)
    found = spinbp.marginals(compiled, beta)
    assert found.log_z == pytest.approx(log_z, rel=1e-13)
    assert spinbp.partition(compiled, beta).log_z == pytest.approx(log_z, rel=1e-13)
    np.testing.assert_allclose(found.probabilities[labels], marginals, rtol=1e-10, atol=1e-250)


@pytest.mark.parametrize(
    ("q", "width", "n_links"), [(2, 2, 1101), (2, 3, 1102), (2, 4, 1103), (3, 2, 1100), (16, 1, 1100)]
)
@pytest.mark.parametrize("kind", ["glass", "ferromagnet", "forbidden"])
@pytest.mark.parametrize("most_held", [0, 2**20])
def test_sums_in_plain_weights(q, width, n_links, kind, most_held, general_runs, monkeypatch):
    monkeypatch.setattr(transfer, "MOST_HELD_INPUTS", most_held)
    check(*band(np.random.default_rng(0), q, width, n_links, kind), beta=1.5)
    assert not general_runs


@pytest.mark.skipif(np.finfo(np.longdouble).maxexp < 2000, reason="no long double")
def test_a_band_too_cold_for_plain_weights(general_runs):
    check(*band(np.random.default_rng(0), 2, 3, 1100, "glass"), beta=100)
    assert general_runs


def test_a_weight_that_underflows_and_then_prevails(general_runs):
    """All spins must agree. The first half favours one state by more than a float holds, and the second undoes it."""
    n = 1200
    edges = np.concatenate([path(np.arange(n)), path(np.arange(0, n, 2)), path(np.arange(1, n, 2))])
    sites = np.zeros((n, 2))
    sites[: n // 2, 0] = sites[n // 2 :, 1] = 2.0
    model = spinbp.tables(weights=[(edges, np.eye(2))], energies=[(np.arange(n)[:, None], sites)])
    assert spinbp.partition(model).log_z == pytest.approx(np.log(2) - n, rel=1e-14)
    assert general_runs
