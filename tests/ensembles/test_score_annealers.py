"""The figures of `score` on ground states: a stated energy, the time to solution, and fair sampling."""

from collections import Counter
from dataclasses import replace
from itertools import combinations, product
from math import factorial, inf, log, prod

import dimod
import numpy as np
import pytest

import spinbp
from spinbp import InputError, generate, ising, sample, score
from spinbp.ensembles.score.fairness import StateCounts, fairness
from spinbp.memory import MemoryLimit
from tests.allocations import peak_bytes

RING = generate("ring", n=5, couplings=-1)
RING_STATES = np.array(list(product([-1, 1], repeat=5)))
RING_GROUND = RING_STATES[(RING_STATES * np.roll(RING_STATES, 1, axis=1)).sum(axis=1) == -3]
EXCITED = np.ones((1, 5), dtype=int)


def counts_of(draws):
    return np.unique(draws, return_counts=True)[1].astype(float)


def verdicts(n_states, draws, runs, *, among=None, is_known=True):
    rng, log_states = np.random.default_rng(0), log(n_states) if is_known else None
    return Counter(
        fairness(counts_of(rng.integers(among or n_states, size=draws)), log_states).fair for _ in range(runs)
    )


def test_figures_of_a_known_mixture():
    found = score(RING, np.r_[RING_GROUND.repeat(10, axis=0), EXCITED.repeat(300, axis=0)], time_per_sample=2.0)
    assert (found.ground_fraction, found.ground_states_found, found.fair) == (0.25, 10, True)
    assert found.ground_fraction_error == pytest.approx((0.25 * 0.75 / 400) ** 0.5)
    assert 0.75 ** (found.time_to_solution / 2.0) == pytest.approx(0.01)


@pytest.mark.parametrize(("rows", "time"), [(RING_GROUND, 3.0), (EXCITED, inf)])
def test_the_time_to_solution_at_the_ends(rows, time):
    assert score(RING, rows, time_per_sample=3).time_to_solution == time
    assert score(RING, rows).time_to_solution is None


@pytest.mark.parametrize("options", [{"time_per_sample": 0}, {"ground_energy": np.nan}, {"workers": 0}])
def test_bad_options_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        score(RING, EXCITED, **options)


@pytest.mark.parametrize("is_known", [True, False])
@pytest.mark.parametrize(("n_states", "draws"), [(2, 100), (10, 40), (100, 800), (5514, 2000), (10**6, 300)])
def test_fair_draws_fail_less_than_once_in_100_runs(n_states, draws, is_known):
    assert verdicts(n_states, draws, 1000, is_known=is_known)[False] <= 10


@pytest.mark.parametrize(("n_states", "draws"), [(2, 8), (2, 15), (3, 5), (3, 8), (5, 4), (5, 6), (8, 5)])
def test_the_exact_rate_of_false_alarms_for_a_few_draws(n_states, draws):
    splits = (counts for counts in product(range(draws + 1), repeat=n_states - 1) if sum(counts) <= draws)
    splits = [[*counts, draws - sum(counts)] for counts in splits]
    failing = [counts for counts in splits if fairness(np.array([*filter(None, counts)]), log(n_states)).fair is False]
    assert sum(factorial(draws) / prod(map(factorial, counts)) for counts in failing) / n_states**draws < 0.01


@pytest.mark.parametrize(
    ("n_states", "draws", "least"), [(5514, 2000, 200), (5514, 666, 194), (10, 30, 194), (2, 14, 200)]
)
def test_draws_from_half_of_the_states_fail(n_states, draws, least):
    """All but the first have just enough draws for a verdict."""
    assert verdicts(n_states, draws, 200, among=n_states // 2)[False] >= least
    assert verdicts(n_states, draws, 200)[True] >= 196


def test_one_suppressed_state_in_100_is_noticed():
    assert verdicts(100, 1500, 50, among=99) == {False: 50}


def test_half_of_a_models_ground_states_fail():
    model = generate("torus", shape="6x6", couplings="pm", seed=19)
    assert spinbp.ground_state(model).degeneracy == 1270
    rows = sample(model, 50.0, 4000, seed=0).samples
    is_even = np.unique(rows * rows[:, :1], axis=0, return_inverse=True)[1] % 2 == 0
    assert score(model, rows[:2000]).fair is True
    assert score(model, rows[is_even]).fair is False


def test_what_cannot_be_told():
    assert score(RING, EXCITED).fair is None
    assert "too few" in score(RING, RING_GROUND).fair_reason
    assert score(ising([(0, 1)], 1.0, 0.5), [[1, 1]]).fair is True
    even, uneven = RING_GROUND.repeat(50, axis=0), RING_GROUND.repeat([200] + [50] * 9, axis=0)
    assert [score(RING, rows, ground_energy=-3).fair for rows in (even, uneven)] == [None, False]


def test_one_repeat_among_countless_states_is_unfair():
    model = ising(np.c_[:1999, 1:2000], 0.0)
    rows = np.random.default_rng(0).choice([-1, 1], (50, 2000))
    assert (score(model, rows).fair, score(model, rows[[0, *range(50)]]).fair) == (None, False)


@pytest.mark.parametrize(("n_bits", "is_kept"), [(10, True), (40, False)])
def test_the_tally_stays_within_the_memory_limit(n_bits, is_kept):
    rng, tally = np.random.default_rng(0), StateCounts(n_bits, MemoryLimit(2**22))

    def count():
        for _ in range(400):
            tally.add(rng.integers(2, size=(1000, n_bits), dtype=np.int8), np.ones(1000))
        tally.counts()

    assert peak_bytes(count) < 2**22
    counts = tally.counts()
    assert (len(counts), counts.sum()) == (1024, 400_000) if is_kept else counts is None


def test_a_stated_ground_energy_needs_no_solution():
    model, rows = generate("regular", n=400, degree=12, couplings=1, seed=0), np.ones((4, 400))
    rows[0, 0] = -1
    found = score(model, rows, ground_energy=-2400, max_memory=2**21)
    assert (found.ground_fraction, found.mean_energy, found.best_energy) == (0.75, -2394, -2400)
    assert found.effective_beta is None
    assert "stated" in found.effective_beta_reason
    assert score(model, rows, ground_energy=-2401).ground_fraction == 0
    with pytest.raises(InputError, match=r"-2400, below .* -2399"):
        score(model, rows, ground_energy=-2399)


@pytest.mark.parametrize("seed", range(5))
def test_a_stated_energy_may_come_from_a_table_or_a_plain_sum(seed):
    model = generate("tree", n=20_000, seed=seed)
    best = spinbp.ground_state(model)
    for energy in (best.energy, float(f"{best.energy:.10g}"), -np.abs(model.groups[0].values).cumsum()[-1]):
        assert score(model, best.state[None], ground_energy=energy).ground_fraction == 1


@pytest.mark.parametrize(("large", "small"), [(1e12, 1.0), (1e9, 0.001)])
def test_a_stated_energy_makes_no_false_ties(large, small):
    model = ising(np.c_[:301, 1:302], np.r_[small, np.full(300, large)])
    rows = [np.ones(302), np.r_[-1, np.ones(301)]]
    assert score(model, rows, ground_energy=-300 * large - small).ground_fraction == 0.5


def test_a_stated_energy_is_checked_when_the_model_is_solved_anyway():
    assert score(RING, RING_GROUND.repeat(10, axis=0), 9.0, ground_energy=-3, independent=True).fair is True
    for energy in (-4, -1):
        with pytest.raises(InputError, match="is -3, not the stated"):
            score(RING, EXCITED, 1.0, ground_energy=energy)


def one_hot(costs, penalty):
    """Each row of `costs` is a group of bits, of which exactly one should be set."""
    bits = np.arange(costs.size).reshape(costs.shape).tolist()
    terms = {(u, v): 2 * penalty for group in bits for u, v in combinations(group, 2)}
    terms |= {(u, u): cost - penalty for u, cost in enumerate(costs.ravel())}
    return spinbp.from_dimod(dimod.BinaryQuadraticModel.from_qubo(terms))


@pytest.mark.parametrize(("penalty", "step"), [(1e12, 1), (1e9, 0.001), (1e9, 2**-10), (1e3, np.pi), (1e12, np.pi)])
def test_the_ground_states_are_those_that_groundstate_counts(penalty, step):
    costs = step * np.array([[1, 1, 2], [3, 2, 2], [1, 2, 3], [4, 4, 4]])
    model, rows = one_hot(costs, penalty), list(product([0, 1], repeat=12))
    assert score(model, rows).ground_states_found == spinbp.ground_state(model).degeneracy == 12


def test_many_large_penalties_make_no_false_ties():
    """From any ground state to the other, every group moves. One step in cost must still show beside them."""
    model = one_hot(np.r_[np.tile([1, 1, 2], (199, 1)), [[1, 2, 2]]], 1e12)
    first, other = np.tile([1, 0, 0], 200), np.r_[np.tile([0, 1, 0], 199), 1, 0, 0]
    rows = [first, other, np.tile([0, 1, 0], 200), np.r_[first[:-3], 0, 1, 0]]
    found = score(model, rows)
    assert (found.ground_fraction, found.mean_energy - found.ground_energy) == (0.5, 0.5)
    weight = np.exp(-found.effective_beta)
    assert 199 * weight / (2 + weight) + 2 * weight / (1 + 2 * weight) == pytest.approx(0.5, rel=1e-9)


def test_a_compiled_model_gives_the_same_score():
    rows = sample(RING, 1.0, 300, seed=0)
    assert repr(score(spinbp.compile(RING), rows, 1.0)) == repr(score(RING, rows, 1.0))


def test_a_model_whose_ground_state_alone_is_in_reach():
    """Strong fields force nearly every spin, which spares the ground state a width that ln Z cannot escape."""
    model = generate("regular", n=200, degree=8, fields="normal:0,30", seed=0)
    best = spinbp.ground_state(model)
    rows = [best.state, np.r_[-best.state[0], best.state[1:]]]
    found = score(model, rows)
    assert (found.exact, found.ground_energy, found.ground_fraction, found.fair) == (True, best.energy, 0.5, True)
    assert found.effective_beta is None
    assert "out of reach" in found.effective_beta_reason
    with pytest.raises(spinbp.TooLargeError, match="leave out beta"):
        score(model, rows, 1.0)


def test_a_searched_ground_state_has_no_degeneracy():
    model = generate("sk", n=34, seed=0)
    best = spinbp.ground_state(model, max_memory=2**26)
    rows = np.array([best.state, -best.state, np.ones(34)]).repeat(50, axis=0)
    found = score(model, rows, max_memory=2**26, max_time=20)
    assert (found.algorithm, found.exact, found.ground_energy) == ("search", True, best.energy)
    assert (found.ground_fraction, found.ground_states_found, found.fair) == (2 / 3, 2, None)


def test_an_unproved_ground_energy_is_not_used():
    model = generate("sk", n=150, seed=0)
    rows = np.random.default_rng(0).choice([-1, 1], (5, 150))
    found = score(model, rows, time_per_sample=1, max_time=0.05)
    assert not found.exact
    assert {found.ground_energy, found.ground_fraction, found.time_to_solution, found.effective_beta} == {None}
    assert found.lower_bound < found.best_known_energy <= found.best_energy
    energies = model.energy(rows)
    assert (found.best_energy, found.mean_energy) == pytest.approx((energies.min(), energies.mean()))


def test_a_sample_below_an_unproved_state_keeps_its_energy(monkeypatch):
    poor = replace(spinbp.ground_state(RING), state=EXCITED[0], energy=5.0, exact=False, log_degeneracy=None)
    monkeypatch.setattr("spinbp.ensembles.score.reference.ground_state", lambda _: poor)
    found = score(RING, RING_GROUND)
    assert (found.best_energy, found.best_known_energy, found.ground_energy) == (-3, -3, None)


def test_the_bits_of_a_code_are_not_taken_for_spins():
    code = spinbp.parity_checks([[1, 1, 1, 1]]).with_field(1.0)
    bits = np.array([[0, 0, 0, 0], [0, 0, 1, 1]])
    with pytest.raises(spinbp.InputError, match="write the bit 0 as 1"):
        spinbp.score(code, bits)
    assert spinbp.score(code, 1 - 2 * bits).ground_fraction == 0.5
