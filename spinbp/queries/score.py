"""Another program's samples, judged against the exact answer."""

from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np

from spinbp.arrays import Floats, Ints
from spinbp.engine.semirings import TIE
from spinbp.factors import Table
from spinbp.formats.samples import read_samples
from spinbp.model import Model
from spinbp.queries.arguments import checked_beta
from spinbp.queries.ground_state import ground_state
from spinbp.queries.score_energy import EnergyCurve
from spinbp.queries.score_verdict import Trial
from spinbp.results import Answer, provenance

_TERMS_PER_PASS = 1 << 16


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Score(Answer):
    """The fields from `beta` on are None unless a beta was given."""

    count: int
    best_energy: float
    mean_energy: float
    ground_energy: float
    ground_fraction: float
    effective_beta: float | None
    """Where the exact mean energy is that of the samples. None if they are all ground states, or hotter than beta 0."""
    beta: float | None = None
    expected_energy: float | None = None
    energy_z_score: float | None = None
    effective_count: float | None = None
    passed: bool | None = None
    """None when there are too few effective samples to tell."""
    reason: str | None = None


def score(
    model: Model, samples: Any, beta: float | None = None, *, independent: bool = False, max_memory: float | None = None
) -> Score:
    """How low the samples' energies are and, given `beta`, whether they follow the Boltzmann distribution.

    `samples` is a path or a binary stream, an array (sample, spin), a result of `sample`, a data frame or a dimod
    sample set. Its rows are taken as successive states of one chain, unless they are declared `independent`.
    """
    beta = None if beta is None else checked_beta(beta)
    ground = _Ground(model, max_memory)
    curve = EnergyCurve(model, max_memory)
    trial = None if beta is None else Trial(model, beta, curve, max_memory)
    count, n_ground, total, least = 0, 0, 0.0, inf
    step = max(1, _TERMS_PER_PASS // max(model.n_spins, model.n_factors))
    for block in read_samples(samples, model):
        for start in range(0, len(block.states), step):
            states, occurrences = block.states[start : start + step], block.occurrences[start : start + step]
            excess = ground.excess(states)
            count += int(occurrences.sum())
            n_ground += int(occurrences[excess == 0].sum())
            total += float((occurrences * excess).sum())
            least = min(least, float(excess.min()))
            if trial:
                trial.add(states, excess, occurrences)
    mean = total / count
    return Score(
        **provenance(model),
        count=count,
        best_energy=ground.energy + least,
        mean_energy=ground.energy + mean,
        ground_energy=ground.energy,
        ground_fraction=n_ground / count,
        effective_beta=curve.beta_of(mean),
        **(trial.verdict(ground.energy, independent=independent) if trial else {}),
    )


class _Ground:
    def __init__(self, model: Model, max_memory: float | None) -> None:
        best = ground_state(model, max_memory=max_memory)
        (state,) = next(read_samples(best.state[None], model)).states
        self.model, self.energy = model, best.energy
        self.terms = [group.energies(state) for group in model.groups]
        self.sizes = [
            2 * np.abs(terms) + (isinstance(group, Table) and group.as_weights)
            for group, terms in zip(model.groups, self.terms, strict=True)
        ]

    def excess(self, states: Ints) -> Floats:
        """Each state's energy above the ground state's: 0 within the rounding of just those terms that differ."""
        excess, rounding = np.zeros((2, len(states)))
        for group, terms, sizes in zip(self.model.groups, self.terms, self.sizes, strict=True):
            changes = group.energies(states) - terms
            excess += changes.sum(axis=1)
            rounding += np.einsum("ij,ij->i", np.abs(changes) + sizes, changes != 0)
        return np.where(excess > TIE * rounding, excess, 0.0)
