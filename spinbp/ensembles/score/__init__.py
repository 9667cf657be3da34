"""Another program's samples, judged against the exact answer."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from typing import Any, Unpack

from spinbp.algorithms.compiled import Compiled
from spinbp.algorithms.settings import Resources, Settings
from spinbp.checks import checked_beta, checked_number, checked_seconds
from spinbp.ensembles.score.energy import require_curve
from spinbp.ensembles.score.reference import SolvedReference, StatedReference
from spinbp.ensembles.score.successes import Successes
from spinbp.ensembles.score.verdict import BoltzmannTest
from spinbp.errors import TooLargeError
from spinbp.formats.samples import read_samples
from spinbp.formats.samples.decoding import Block
from spinbp.model import Model
from spinbp.parallel import capped
from spinbp.results import Answer, provenance

_TERMS_PER_PASS = 1 << 16


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Score(Answer):
    """The fields from `beta` on are None unless a beta was given. A `_reason` says why its field is None or False."""

    count: int
    best_energy: float
    mean_energy: float
    ground_energy: float | None = None
    """None if it was not proved. `exact` is then False, and it lies from `lower_bound` to `best_known_energy`."""
    lower_bound: float | None = None
    best_known_energy: float | None = None
    ground_fraction: float | None = None
    ground_fraction_error: float | None = None
    time_to_solution: float | None = None
    """Infinite if no sample is a ground state."""
    ground_states_found: int | None = None
    fair: bool | None = None
    """Whether all ground states are drawn equally often."""
    fair_reason: str | None = None
    effective_beta: float | None = None
    """Where the exact mean energy is that of the samples."""
    effective_beta_reason: str | None = None
    beta: float | None = None
    expected_energy: float | None = None
    energy_z_score: float | None = None
    effective_count: float | None = None
    passed: bool | None = None
    """None when there are too few effective samples to tell."""
    reason: str | None = None


def score(
    model: Model | Compiled,
    samples: Any,
    beta: float | None = None,
    *,
    independent: bool = False,
    ground_energy: float | None = None,
    time_per_sample: float | None = None,
    **resources: Unpack[Resources],
) -> Score:
    """How low the samples' energies are and, given `beta`, whether they follow the Boltzmann distribution.

    `samples` is a path or a binary stream, an array (sample, spin), a result of `sample`, a data frame or a dimod
    sample set. The test at `beta` takes its rows as successive states of one chain, unless they are `independent`.
    With a known `ground_energy` and no `beta`, the model is not solved. `time_per_sample` is in seconds.
    """
    compiled, settings = Compiled.of(model), Settings.of(resources, takes_bp=False)
    beta = None if beta is None else checked_beta(beta)
    ground_energy = None if ground_energy is None else checked_number(ground_energy, "--ground-energy")
    time_per_sample = None if time_per_sample is None else checked_seconds(time_per_sample, "--time-per-sample")
    with capped(settings.workers), closing(_in_passes(samples, compiled.model)) as passes:
        first = next(passes)  # a wrong file should not wait for a long solution
        reference, trial = _judges(compiled, beta, ground_energy, resources)
        successes = Successes(compiled.model.n_spins, time_per_sample, settings.limit)
        for states, occurrences in chain([first], passes):
            excess = reference.excess(states)
            successes.add(states, excess, occurrences)
            if trial:
                trial.add(states, excess, occurrences)
        fields: dict[str, Any] = {**provenance(compiled.model), **reference.fields(successes)}
        return Score(
            **fields,
            count=successes.count,
            best_energy=reference.ground.energy + successes.least_excess,
            mean_energy=reference.ground.energy + successes.mean_excess,
            **(trial.verdict(independent=independent) if trial else {}),
        )


def _judges(
    compiled: Compiled, beta: float | None, stated: float | None, resources: Resources
) -> tuple[StatedReference | SolvedReference, BoltzmannTest | None]:
    if beta is None:
        return SolvedReference(compiled, resources) if stated is None else StatedReference(compiled.model, stated), None
    try:
        require_curve(compiled, Settings.of(resources))
    except TooLargeError as refusal:
        raise TooLargeError(f"{refusal.args[0]}, or leave out --beta") from None
    # What gives ln Z gives the ground energy too, with its degeneracy and without the risk of a search.
    reference = SolvedReference(compiled, resources | {"algorithm": "elimination"})
    if stated is not None:
        reference.check(stated)
    return reference, BoltzmannTest(compiled, beta, reference.curve, resources)


def _in_passes(samples: Any, model: Model) -> Generator[Block]:
    """Blocks whose terms stay in the cache."""
    step = max(1, _TERMS_PER_PASS // max(model.n_spins, model.n_factors))
    for block in read_samples(samples, model):
        for start in range(0, len(block.states), step):
            yield Block(block.states[start : start + step], block.occurrences[start : start + step])
