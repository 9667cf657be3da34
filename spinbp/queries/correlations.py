"""Correlations between pairs of spins, from marginals."""

from collections.abc import Iterator, Mapping

import numpy as np

from spinbp.algorithms.choose import answer
from spinbp.algorithms.compiled import Compiled
from spinbp.algorithms.settings import Settings
from spinbp.arrays import Floats, Ints
from spinbp.errors import command_options
from spinbp.model import Model
from spinbp.model.factors import BINARY, ISING, Table
from spinbp.model.rows import RowBlock
from spinbp.results.marginals import Pairs

_PROBABILITIES_AT_ONCE = 2**22


def pair_correlations(model: Model, factors: Mapping[int, Floats], row_shape: tuple[int, ...]) -> Pairs:
    """From the marginals or expectations (*row_shape, factor, ...) of the groups that `correlated_rows` lists."""
    scopes: list[Ints] = [np.empty((0, 2), dtype=np.int32)]
    correlations = [np.empty((*row_shape, 0))]
    for index, rows in correlated_rows(model):
        if len(rows):
            scopes.append(model.groups[index].scopes[rows])
            values = factors[index].take(rows, axis=len(row_shape))
            if isinstance(model.groups[index], Table):
                values = np.einsum("abm,...mab->...m", correlation_weights(model, scopes[-1][:, 0]), values)
            correlations.append(values)
    return Pairs(model.labels.take(np.concatenate(scopes)), np.concatenate(correlations, axis=-1))


def correlations_with(compiled: Compiled, settings: Settings, beta: float, spin: int, probabilities: Floats) -> Floats:
    """(spin,) from the marginals given each possible state of `spin` but the rarest, whose share is what remains."""
    model, states = compiled.model, compiled.model.states_of(spin)
    starts = np.cumsum(model.n_states) - model.n_states
    chances = probabilities[starts[spin] :][: len(states)]
    rarest, *others = sorted(np.flatnonzero(chances).tolist(), key=chances.__getitem__)
    # Each state of each spin, as the state of that name of the chosen spin, or one past the last.
    alike = {name: index for index, name in enumerate(states)}
    codes = np.array([alike.get(name, len(states)) for alphabet in model.alphabets for name in alphabet])
    firsts = model.per_spin(model.alphabet_starts())
    namesakes = codes.take(np.arange(len(probabilities)) + np.repeat(firsts - starts, model.n_states))
    weights = np.pad(correlation_weights(model, np.array([spin]))[..., 0], ((0, 0), (0, 1)))
    terms = weights[rarest].take(namesakes) * probabilities
    size = max(1, _PROBABILITIES_AT_ONCE // len(probabilities))
    for start in range(0, len(others), size):
        given = others[start : start + size]
        for state, conditional in zip(given, _given(compiled, settings, beta, spin, given), strict=True):
            terms += (weights[state] - weights[rarest]).take(namesakes) * conditional * chances[state]
    correlations: Floats = np.clip(np.add.reduceat(terms, starts), weights.min(), 1.0)
    return correlations


def _given(compiled: Compiled, settings: Settings, beta: float, spin: int, states: list[int]) -> Floats:
    """All probabilities (row, state), with the spin observed in each of these states in turn."""
    rows = RowBlock.observing(spin, states, int(compiled.model.n_states[spin]))
    return answer(compiled, settings, lambda algorithm: algorithm.marginals(beta, rows))[1].probabilities


def correlated_rows(model: Model) -> Iterator[tuple[int, Ints]]:
    """The groups and rows that `Pairs` lists: couplings of two spins, then tables on two spins of like states."""
    for index, group in sorted(enumerate(model.groups), key=lambda entry: isinstance(entry[1], Table)):
        if len(group.shape) == 2 and group.shape[0] == group.shape[1]:
            first, second = model.per_spin(np.arange(len(model.alphabets)))[group.scopes.T]
            yield index, np.flatnonzero(first == second)


def correlation_note(model: Model, *, pairs: bool, spin: int | None) -> str | None:
    """For `pairs` and for the correlations with `spin`: what a reader could not tell from the numbers."""
    products = _multiplied_alphabets(model)
    is_product = model.per_spin(np.array([states in products for states in model.alphabets]))
    is_chance, n_unlike = spin is not None and not is_product[spin], 0
    if pairs:
        listed = [model.groups[index].scopes[rows, 0] for index, rows in correlated_rows(model)]
        is_chance = is_chance or any(not is_product[spins].all() for spins in listed)
        n_unlike = sum(len(group.scopes) for group in model.groups if len(group.shape) == 2) - sum(map(len, listed))
    notes = []
    if is_chance:
        unless = " (for two spins of states -1 and +1, the mean of their product)" if is_product.any() else ""
        notes.append(f"correlation is the chance of equal states{unless}")
    if n_unlike:
        tables = (
            "1 table on two spins of unlike states is"
            if n_unlike == 1
            else f"{n_unlike:,} tables on two spins of unlike states are"
        )
        notes.append(f"{tables} left out; use --factors")
    elif spin is not None and model.alphabet_of is not None:
        notes.append("for spins of unlike states, use --factors or --joint")
    if not notes:
        return None
    from spinbp.remedies import reworded

    return reworded("; ".join(notes), command_options.get())


def _multiplied_alphabets(model: Model) -> set[tuple[int, int]]:
    return {ISING, BINARY} if model.convention == "qubo" else {ISING}


def correlation_weights(model: Model, spins: Ints) -> Floats:
    """(q, q, spin or 1): what is averaged over a pair of spins like these: s s', x x' in a QUBO, or else [s = s']."""
    products = _multiplied_alphabets(model)
    q = int(model.n_states[spins[0]]) if len(spins) else 1
    tables = [np.outer(states, states) if q == 2 and states in products else np.eye(q) for states in model.alphabets]
    if model.alphabet_of is None or q != 2:
        return tables[0][..., None].astype(float)
    return np.stack(tables, axis=-1, dtype=float).take(model.alphabet_of.take(spins), axis=-1)
