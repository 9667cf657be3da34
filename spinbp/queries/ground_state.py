"""The ground state, its degeneracy, and the states just above it."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, Unpack, overload

import numpy as np

from spinbp.algorithms.choose import APPROXIMATE, answer
from spinbp.algorithms.compiled import Compiled
from spinbp.algorithms.interface import Algorithm, Offer, Optima, SearchInterrupted
from spinbp.algorithms.settings import Settings, SolverOptions
from spinbp.arrays import Ints
from spinbp.checks import whole_number
from spinbp.errors import InputError
from spinbp.model import Model
from spinbp.model.rows import RowBlock
from spinbp.queries.asking import about
from spinbp.results.ground_state import GroundState, Levels, LikeliestState


class GroundStateInterrupt(KeyboardInterrupt):
    """Ctrl-C during a search. `best` holds the state and the bound so far. Uncaught, it ends a loop over models."""

    def __init__(self, best: GroundState) -> None:
        super().__init__(best)
        self.best = best

    def __str__(self) -> str:
        return f"the best energy so far is {self.best.energy}, and none is below {self.best.lower_bound}"


@overload
def ground_state(
    model: Model | Compiled,
    *,
    lowest: int | None = None,
    observations: Any = None,
    field_rows: Any = None,
    **options: Unpack[SolverOptions],
) -> GroundState: ...


@overload
def ground_state(
    model: Model | Compiled,
    *,
    over: Sequence[object],
    beta: float | None = None,
    observations: Any = None,
    field_rows: Any = None,
    **options: Unpack[SolverOptions],
) -> LikeliestState: ...


def ground_state(
    model: Model | Compiled,
    *,
    lowest: int | None = None,
    over: Sequence[object] | None = None,
    beta: float | None = None,
    observations: Any = None,
    field_rows: Any = None,
    **options: Unpack[SolverOptions],
) -> GroundState | LikeliestState:
    """A state of least energy and the number of such states. With `lowest`, also that many lowest states.

    With `over`, the likeliest joint state of those spins at `beta` (by default 1), with the others summed out.
    With `observations` or `field_rows`, there is an answer for each of their rows.
    """
    compiled, settings = Compiled.of(model), Settings.of(options)
    if lowest is not None and over is not None:
        raise InputError("--lowest lists states of all spins, and --over sums some out; give one of them")
    if observations is not None or field_rows is not None:
        from spinbp.queries.rows import joined

        if lowest is not None:
            raise InputError("--lowest is for one case, not for rows; give that case as evidence")
        blocks = ground_state_blocks(
            compiled, over=over, beta=beta, observations=observations, field_rows=field_rows, **options
        )
        return joined(blocks, settings.limit, "ground_state_blocks")
    beta = _beta_for(over, beta)
    if over is not None:
        from spinbp.queries.likeliest import likeliest_state

        return likeliest_state(compiled, over, beta, settings)
    count = None if lowest is None else whole_number(lowest, "lowest", least=1)
    remedy = APPROXIMATE if count is None else "ask for fewer states with --lowest" if count > 1 else None

    def ask(algorithm: Algorithm) -> Offer[Optima]:
        is_single = count is None or (count == 1 and settings.method == "exact")
        return algorithm.ground_state() if is_single else algorithm.lowest(count or 1)

    try:
        name, found = answer(compiled, settings, ask, remedy)
    except SearchInterrupted as interrupt:
        raise GroundStateInterrupt(_record(compiled.model, settings, "search", interrupt.found, count)) from None
    return _record(compiled.model, settings, name, found, count)


def _beta_for(over: object, beta: float | None) -> float:
    if over is None and beta is not None:
        raise InputError("a ground state has no temperature; leave out --beta, or add --over")
    return 1.0 if beta is None else beta


def _record(model: Model, settings: Settings, name: str, found: Optima, count: int | None) -> GroundState:
    energies = model.energy_of_indices(found.states)
    order = np.argsort(energies, kind="stable")
    levels = Levels(energies[order], model.state_names(found.states[order]))
    return GroundState(
        **about(model, settings, name, found.remarks),
        energy=float(levels.energy[0]),
        cut=_cut(model, found.states[order[0]]),
        spins=model.labels,
        state=levels.state[0],
        degeneracy=None if found.counts is None else found.counts[0],
        log_degeneracy=None if found.log_counts is None else float(found.log_counts[0]),
        lowest=None if count is None else levels,
    )


def ground_state_blocks(
    model: Model | Compiled,
    *,
    over: Sequence[object] | None = None,
    beta: float | None = None,
    observations: Any = None,
    field_rows: Any = None,
    **options: Unpack[SolverOptions],
) -> Iterator[GroundState | LikeliestState]:
    """The rows of `ground_state`, a block at a time, in memory that does not grow with their number."""
    from spinbp.queries.rows import solved_blocks

    compiled, settings, beta = Compiled.of(model), Settings.of(options), _beta_for(over, beta)
    if over is not None:
        from spinbp.queries.likeliest import likeliest_blocks

        return likeliest_blocks(compiled, over, beta, observations, field_rows, settings)
    values = compiled.model.n_spins + compiled.model.n_factors
    return solved_blocks(compiled.model, observations, field_rows, settings, values, partial(_of_rows, compiled))


def _of_rows(compiled: Compiled, rows: RowBlock, settings: Settings) -> GroundState:
    name, found = answer(compiled, settings, lambda algorithm: algorithm.ground_state(rows), APPROXIMATE)
    model, states = compiled.model, np.ascontiguousarray(found.states)
    energies = model.energy_of_indices(states)
    for spins, added in rows.terms:
        energies += np.take_along_axis(added, states.T[None, spins], axis=0)[0].sum(axis=0)
    names, remarks = model.state_names(states), dict(found.remarks)
    # An approximation may give a forbidden state to a row that has allowed ones, so it says which rows have none.
    if (is_impossible := ~remarks.pop("possible", energies < np.inf)).any():
        names = names.astype(object)
        names[is_impossible], energies[is_impossible] = None, np.inf
    return GroundState(
        **about(model, settings, name, remarks, by_row=True),
        energy=energies,
        spins=model.labels,
        state=names,
        degeneracy=None if found.counts is None else np.array(found.counts),
        log_degeneracy=found.log_counts,
    )


def _cut(model: Model, state: Ints) -> float | None:
    if model.convention != "plus":
        return None
    from spinbp.model.conventions import cut

    return cut(model, state)
