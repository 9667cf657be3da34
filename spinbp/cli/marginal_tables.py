"""Marginals as tables. The answer may have rows, and then so have the values."""

from collections.abc import Iterator
from math import prod

import numpy as np

from spinbp.arrays import Floats, Ints, Names
from spinbp.cli.report import Lines, Sheet, all_states
from spinbp.model import Model
from spinbp.results.marginals import Factors, Joint, Marginals, Messages


def tables_of_one_case(model: Model, answer: Marginals) -> Iterator[Sheet]:
    yield from (lines.table() for lines in all_lines(model, answer))
    if answer.messages is not None:
        yield _messages(model, answer.messages)


def all_lines(model: Model, answer: Marginals) -> list[Lines]:
    found = [_line_per_spin(model, answer) if model.alphabet_of is None else _line_per_state(model, answer)]
    if answer.joint is not None:
        found.append(_joint(model, answer.joint))
    if answer.factors is not None:
        found.append(_factors(model, answer.factors, np.shape(answer.log_z)))
    if answer.pairs is not None:
        found.append(Lines(["spin_1", "spin_2", "correlation"], list(answer.pairs.spins.T), [answer.pairs.correlation]))
    return found


def _per_spin(answer: Marginals) -> dict[str, Floats]:
    columns = {"magnetization": answer.magnetization, "correlation": answer.correlation}
    return {name: column for name, column in columns.items() if column is not None}


def _headings(letter: str, model: Model) -> list[str]:
    """By the states' names if all spins share them, else by their places."""
    states = model.alphabets[0] if model.alphabet_of is None else [f"#{k + 1}" for k in range(model.n_states.max())]
    return [f"{letter}({state})" for state in states]


def _state_names(model: Model, spins: Ints, states: Ints) -> Names:
    firsts = model.per_spin(model.alphabet_starts())
    names: Names = all_states(model).take(firsts[spins] + states)
    return names


def _line_per_spin(model: Model, answer: Marginals) -> Lines:
    extras = _per_spin(answer)
    header: list[str | Names] = ["spin", np.array(_headings("p", model)), *extras]
    return Lines(header, [answer.spins], [np.asarray(answer.probabilities), *extras.values()])


def _line_per_state(model: Model, answer: Marginals) -> Lines:
    spins = np.arange(model.n_spins) if answer.spins is model.labels else model.indices_of(answer.spins.tolist())
    n_states, extras, probabilities = model.n_states[spins], _per_spin(answer), answer.probabilities
    owner = np.repeat(np.arange(len(spins)), n_states)
    states = np.arange(len(owner)) - (np.cumsum(n_states) - n_states).take(owner)
    if isinstance(probabilities, list):
        flat = np.concatenate(probabilities, axis=-1)
    else:
        flat = probabilities.reshape(*probabilities.shape[:-2], -1)
    return Lines(
        ["spin", "state", "probability", *extras],
        [answer.spins.take(owner), _state_names(model, spins.take(owner), states)],
        [flat, *(column.take(owner, axis=-1) for column in extras.values())],
    )


def _joint(model: Model, joint: Joint) -> Lines:
    """A line for each joint state, under the spins' labels."""
    spins = model.indices_of(joint.spins.tolist())
    states = np.indices(model.n_states[spins].tolist()).reshape(len(spins), -1)
    flat = joint.probabilities.reshape(*joint.probabilities.shape[: -len(spins)], -1)
    keys = list(_state_names(model, spins[:, None], states))
    return Lines([*map(str, joint.spins.tolist()), "probability"], keys, [flat])


def _factors(model: Model, runs: list[Factors], row_shape: tuple[int, ...]) -> Lines:
    """A line for each coupling or field, and for each entry of a table, in the order of the source.

    An entry's probability is the expectation of what its energy multiplies, so one column serves both.
    """
    arity = max((run.spins.shape[1] for run in runs), default=1)
    of_tables = [run.spins.shape[1] for run in runs if run.probabilities is not None]
    group_of, _ = model.factor_order()
    keys, values = [], [np.empty((*row_shape, 0))]
    for run in runs:
        measured = run.expectation if run.probabilities is None else run.probabilities
        assert measured is not None
        shape = measured.shape[len(row_shape) + 1 :]
        factor = np.arange(len(run.spins)).repeat(prod(shape))
        states: list[Names] = []
        if shape:
            scopes = model.groups[group_of[run.positions[0]]].scopes.take(factor, axis=0)
            entries = np.tile(np.indices(shape).reshape(len(shape), -1), len(run.spins))
            states = list(_state_names(model, scopes.T, entries))
        spins = _padded(list(run.spins.take(factor, axis=0).T), arity, len(factor))
        keys.append([run.positions.take(factor) + 1, *spins, *_padded(states, max(of_tables, default=0), len(factor))])
        values.append(measured.reshape(*row_shape, -1))
    columns = [_joined(parts) for parts in zip(*keys, strict=True)] or [np.empty(0, dtype=int)] * 2
    order = np.argsort(columns[0], kind="stable")
    header = [
        "factor",
        *(f"spin_{place + 1}" for place in range(arity)),
        *(f"state_{place + 1}" for place in range(max(of_tables, default=0))),
        "probability" if len(of_tables) == len(runs) else "expectation",
    ]
    return Lines(header, [column[order] for column in columns], [np.concatenate(values, axis=-1).take(order, axis=-1)])


def _padded(columns: list[Names], width: int, n_lines: int) -> list[Names]:
    return [*columns, *[np.broadcast_to("", n_lines)] * (width - len(columns))]


def _joined(parts: tuple[Names, ...]) -> Names:
    is_numeric = all(part.dtype.kind == "i" for part in parts)
    return np.concatenate(parts if is_numeric else [part.astype(np.dtypes.StringDType()) for part in parts])


def _messages(model: Model, runs: list[Messages]) -> Sheet:
    """Factors of fewer spins, and spins of fewer states, leave cells empty."""
    arity, headings = max((run.factor.shape[1] for run in runs), default=1), _headings("m", model)
    header = [*(f"factor_{place + 1}" for place in range(arity)), "spin", *headings]
    blocks = [
        [*_padded(list(factor.T), arity, len(spin)), spin, *_padded(list(message.T), len(headings), len(spin))]
        for factor, spin, message in runs
    ]
    return Sheet(header, blocks, sum(len(run.spin) for run in runs))
