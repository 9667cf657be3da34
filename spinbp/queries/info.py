"""The size and shape of a model, and what solving it would take."""

from dataclasses import dataclass
from math import inf

import numpy as np

from spinbp.engine.semirings import CountedMaxSum, Moments, SumProduct
from spinbp.engine.solver import Solver
from spinbp.errors import NoStateError
from spinbp.model import Model
from spinbp.planning.cost import width
from spinbp.planning.graph import count_components, is_forest
from spinbp.planning.memory import TooWideError
from spinbp.queries.ground_state import BYTES_PER_STATE
from spinbp.queries.marginals import BYTES_PER_PROBABILITY
from spinbp.queries.sample import sampling_bytes

_COMMANDS = ("partition", "groundstate", "sweep-beta", "marginals", "sample")
_BYTES_OF_PYTHON = 48 * 2**20
_BETAS_IN_A_SWEEP = 100


@dataclass(frozen=True, kw_only=True)
class Info:
    n_spins: int
    n_factors: int
    hamiltonian: str
    components: int
    is_forest: bool
    width: int
    """The most neighbours that a spin has when it is eliminated, once evidence is put in."""
    memory_bytes: dict[str, int | float]
    """The peak of a whole process, for each command with its defaults; a float when it outgrows 2^53."""


def info(model: Model, *, max_memory: float | None = None) -> Info:
    """Plan without solving. For a model too wide to plan, width and memory are estimates."""
    try:
        solver = Solver.of(model, max_memory)
        plan_width, needs = width(solver.model, solver.plan), _needs(model, solver)
    except TooWideError as error:
        plan_width, needs = error.width, [error.needed] * len(_COMMANDS)
    except NoStateError:
        plan_width, needs = 0, [0] * len(_COMMANDS)
    held = model.labels.nbytes + sum(group.scopes.nbytes + group.values.nbytes for group in model.groups)
    peaks = [_BYTES_OF_PYTHON + 2 * held + need for need in needs]
    components = count_components(model)
    return Info(
        n_spins=model.n_spins,
        n_factors=model.n_factors,
        hamiltonian=model.hamiltonian,
        components=components,
        is_forest=is_forest(model, components),
        width=plan_width,
        memory_bytes={name: int(peak) if peak < 2**53 else peak for name, peak in zip(_COMMANDS, peaks, strict=True)},
    )


def _needs(model: Model, solver: Solver) -> list[float]:
    forward, both_ways = (SumProduct(solver.model, keeps=keeps).at(np.ones(1)) for keeps in (False, True))
    state_bytes = BYTES_PER_STATE * model.n_spins
    return [
        solver.memory(forward),
        max(solver.memory(CountedMaxSum(solver.model), state_bytes), solver.memory(forward)),
        solver.schedule(Moments(solver.model), _BETAS_IN_A_SWEEP, None)[-1],
        solver.memory(both_ways, BYTES_PER_PROBABILITY * int(model.n_states.sum())),
        solver.memory(both_ways, sampling_bytes(model, inf)),
    ]
