"""Each kernel against the transfer matrix, at the temperatures where one hands over to the next."""

from collections import Counter
from dataclasses import replace
from math import inf
from random import Random

import numpy as np
import pytest
from numpy.testing import assert_allclose

import spinbp
from spinbp.algorithms.elimination.run.forward import ForwardPass
from tests.oracle import Term
from tests.queries.references import glass, grid_edges, transfer
from tests.strategies import model_of


@pytest.fixture
def kernels(monkeypatch):
    """Counts the steps of the core that each kernel works."""
    counts, work = Counter(), ForwardPass._work

    def counted(run, step, *arguments):
        kernel, outcome = work(run, step, *arguments)
        counts[type(kernel).__name__] += bool(step.from_steps)
        return kernel, outcome

    monkeypatch.setattr(ForwardPass, "_work", counted)
    return counts


def wide_grid(forbids):
    description, rng = glass(grid_edges(14, 12)), Random(0)
    pairs = [term.spins for term in description.terms if len(term.spins) == 2 and rng.random() < forbids]
    return replace(description, terms=(*description.terms, *(Term("energies", it, (0, 0, 0, inf)) for it in pairs)))


@pytest.mark.parametrize(
    ("beta", "used"),
    [
        (1.0, {"MatrixKernel"}),
        (18.0, {"MatrixKernel", "ColdMatrixKernel", "TableKernel"}),
        (90.0, {"ColdMatrixKernel", "TableKernel"}),
        (1e4, {"TableKernel"}),
    ],
)
def test_kernels_take_over_step_by_step(monkeypatch, kernels, beta, used):
    monkeypatch.setattr("spinbp.algorithms.elimination.algorithm.merged_in_cold", lambda *_: None)  # it stays wide
    description = wide_grid(0)
    assert_allclose(spinbp.partition(model_of(description), beta).log_z, transfer(description, beta).log_z, rtol=1e-14)
    assert used <= set(+kernels) <= used | ({"MatrixKernel"} if beta < 1e4 else set())


@pytest.mark.parametrize("forbids", [0.0, 0.2])
@pytest.mark.parametrize("beta", [20.0, 45.0, 110.0])
def test_every_question_in_the_cold_agrees_with_the_table_kernel(monkeypatch, beta, forbids):
    model = model_of(wide_grid(forbids))
    found = spinbp.marginals(model, beta, pairs=True)
    log_z = spinbp.sweep(model, np.full(8, beta), columns=["log_z"]).log_z
    samples = spinbp.sample(model, beta, 500, seed=0)
    monkeypatch.setattr("spinbp.algorithms.elimination.run.engine.Engine.suits_matrices", lambda *_: False)
    truth = spinbp.marginals(model, beta, pairs=True)
    assert_allclose([found.log_z, *log_z], truth.log_z, rtol=1e-14)
    assert_allclose(found.probabilities, truth.probabilities, rtol=1e-10, atol=1e-280)
    assert_allclose(found.pairs.correlation, truth.pairs.correlation, rtol=0, atol=1e-11)
    assert np.isfinite(samples.energies).all()
    assert np.abs(samples.samples.mean(axis=0) - truth.magnetization).max() < 5 / np.sqrt(500)


def test_only_the_lanes_whose_variance_is_imprecise_run_again(kernels):
    description = glass(grid_edges(5, 5), plus_minus=True, fields=False)
    betas = [0.5, 1.0, 12.0, 0.3]
    found = spinbp.sweep(model_of(description), betas)
    assert_allclose(found.heat_capacity, [transfer(description, beta).heat_capacity for beta in betas], rtol=1e-10)
    assert kernels["MomentMatrixKernel"] and kernels["TableKernel"]
