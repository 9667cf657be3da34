"""Reading UAI models."""

import math
import re
from contextlib import suppress

import numpy as np

from spinbp.arrays import Ints
from spinbp.errors import InputError, NoStateError, TooLargeError
from spinbp.formats.equal_rows import alike_rows, members
from spinbp.formats.number_stream import NumberStream
from spinbp.formats.numbering import check_spin_count
from spinbp.formats.settings import FileSettings
from spinbp.formats.terms import bad_value, first_bad_value
from spinbp.formats.uai.dialects import refuse_pgmpy, refuse_pyagrum
from spinbp.limits import MAX_STATES, MAX_TABLE_AXES, MAX_TABLE_ENTRIES
from spinbp.model import Model
from spinbp.model.builders import numbered_model
from spinbp.model.factors import Table
from spinbp.model.validity import first_hopeless, first_repeating

_OPENING = rb"(?i)(?:\s|#[^\n]*)*+(MARKOV|BAYES)\b"
_COMMENT_LINE = rb"(?m)^[ \t]*c\b.*"


def read(text: bytes, settings: FileSettings) -> Model:
    return model_in(text, are_logarithms=False)


def model_in(text: bytes, *, are_logarithms: bool) -> Model:
    text = re.sub(_COMMENT_LINE, b"", text) if b"c" in text else text
    if not (opening := re.match(_OPENING, text)):
        raise InputError("line 1: a UAI model opens with MARKOV or BAYES; add that line, or check --input-format")
    is_bayes = opening[1].upper() == b"BAYES"
    numbers = NumberStream(text, opening.end(), are_logarithms=are_logarithms)
    n_spins = numbers.count(0, "the number of variables", 1)
    check_spin_count(n_spins)
    numbers.require(1 + n_spins, "the last variable's number of states")
    n_states = numbers.whole(np.arange(1, 1 + n_spins), "a variable's number of states", 1, MAX_STATES)
    heads, end = _scope_heads(numbers, n_spins + 2, numbers.count(n_spins + 1, "the number of factors"))
    refuse_pyagrum(text, opening.end(), len(heads), is_bayes=is_bayes)
    kinds, sizes = _scopes(numbers, heads, n_states)
    starts = _table_starts(numbers, end, sizes)
    _check_entries(numbers, are_logarithms=are_logarithms)

    groups, offset = [], 0.0
    for factors, scopes in kinds:
        entries = numbers.values.take(starts[factors, None] + np.arange(sizes[factors[0]]))
        if (row := first_hopeless(entries, -np.inf if are_logarithms else 0)) is not None:
            where = f"{numbers.place(starts[factors[row]])}: table {factors[row] + 1}"
            raise NoStateError(f"{where} gives weight 0 to every state; correct it")
        if scopes.shape[1]:
            tables = (0.0 - entries if are_logarithms else entries).reshape(-1, *n_states[scopes[0]])
            groups.append(Table(scopes, tables, as_weights=not are_logarithms, positions=factors))
        else:
            offset -= float((entries if are_logarithms else np.log(entries)).sum())
    if is_bayes and not are_logarithms:
        refuse_pgmpy(groups)
    return numbered_model(n_states, groups, offset)


def _scopes(numbers: NumberStream, heads: Ints, n_states: Ints) -> tuple[list[tuple[Ints, Ints]], Ints]:
    """The factors and the scopes of each shape of table, and the size of every table."""
    arities = numbers.values[heads].astype(np.int16)
    kinds: list[tuple[Ints, Ints]] = []
    sizes = np.ones(len(heads), np.int64)
    for factors in members(arities):
        positions = heads[factors, None] + 1 + np.arange(arities[factors[0]])
        scopes = numbers.whole(positions, "a factor's variable", 0, len(n_states) - 1).astype(np.int32)
        if (twice := first_repeating(scopes)) is not None:
            raise InputError(f"{numbers.place(heads[factors[twice]])}: a variable stands twice; name it once")
        for alike in alike_rows(n_states[scopes]):
            if (size := math.prod(n_states[scopes[alike[0]]].tolist())) > MAX_TABLE_ENTRIES:
                where = numbers.place(heads[factors[alike[0]]])
                raise TooLargeError(f"{where}: the table is past the limit of {MAX_TABLE_ENTRIES} entries; split it")
            sizes[factors[alike]] = size
            kinds.append((factors[alike], scopes[alike]))
    return kinds, sizes


def _scope_heads(numbers: NumberStream, position: int, n_factors: int) -> tuple[Ints, int]:
    """Where each scope's length stands, and where the scopes end. Each length says where the next one is."""
    numbers.require(position + 3 * n_factors, f"its {n_factors} factors do")
    # A length that is out of range is cut to fit here, and refused below.
    lengths = numbers.values[position : position + (1 + MAX_TABLE_AXES) * n_factors].clip(0, MAX_TABLE_AXES)
    steps, offset, offsets = (lengths.astype(np.uint8) + 1).tobytes(), 0, []
    with suppress(IndexError):
        for _ in range(n_factors):
            offsets.append(offset)
            offset += steps[offset]
    heads = position + np.array(offsets, dtype=np.int64)
    for some in heads[:-1], heads[-1:]:  # the last may be past the end because of an earlier one
        numbers.whole(some, "a factor's number of variables", 0, MAX_TABLE_AXES)
    return heads, position + offset


def _table_starts(numbers: NumberStream, position: int, sizes: Ints) -> Ints:
    """Where each table's entries start, after a check of the tables' stated sizes."""
    starts: Ints = position + (sizes + 1).cumsum() - sizes
    present = starts <= len(numbers.values)
    if (is_wrong := numbers.values[starts[present] - 1] != sizes[present]).any():
        bad = int(is_wrong.argmax())
        raise InputError(
            f"{numbers.place(starts[bad] - 1)}: expected the size of table {bad + 1}, {sizes[bad]}, but found "
            f"{numbers.values[starts[bad] - 1]:g}; check its variables and the table before it"
        )
    end = position + int(sizes.sum()) + len(sizes)
    numbers.require(end, "the last table does")
    if end < len(numbers.values):
        raise InputError(f"{numbers.place(end)}: numbers follow the last table; check the number of factors")
    return starts


def _check_entries(numbers: NumberStream, *, are_logarithms: bool) -> None:
    values = numbers.values
    if are_logarithms and (bad := first_bad_value(np.where(values == -np.inf, 0, values))) is not None:
        raise bad_value(numbers.place(bad), values[bad], values[bad])
    if not are_logarithms and values.min() < 0:
        raise InputError(
            f"{numbers.place((values < 0).argmax())}: a weight is negative; correct it, or read natural logarithms "
            "with --input-format lg"
        )
