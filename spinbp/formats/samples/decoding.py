"""From the names in the columns of samples to states, and what the other columns say."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spinbp.arrays import Floats, Ints, Names
from spinbp.errors import InputError
from spinbp.formats.columnar.header import INDEX_NAME, FullTable, first_few, plain_name
from spinbp.formats.numbering import Place
from spinbp.formats.source import shown
from spinbp.graphs.sorting import number_spins
from spinbp.model import FREE, Model
from spinbp.model.factors import ISING, Group, Parity, Table

OCCURRENCES = "num_occurrences"
_KNOWN = re.compile(
    r"(?i)energy|chain_break_fraction|is_feasible|is_satisfied|num_steps|num_restarts|num_sweeps"
    r"|sample|step|sweep|iteration|seed|time|beta"
)
_WEIGHT = re.compile(r"(?i)count|weight|freq|occur|multiplicity|prob|^n$")
_MAX_OCCURRENCES = 10**12
_ENERGY_TOLERANCE = 1e-6
"""As a fraction of the sum of the terms' sizes. dimod may work in 32-bit floats."""
_UNKNOWN = -1


class Block(NamedTuple):
    """State indices (sample, spin), and how often each row occurred."""

    states: Ints
    occurrences: Floats


class Decoder(FullTable):
    """Serves one source: it remembers whether that writes a down Ising spin as -1 or as 0."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._indices = [{str(name): index for index, name in enumerate(alphabet)} for alphabet in model.alphabets]
        self._all_states = ({"0"} if ISING in model.alphabets else set()).union(*self._indices)
        super().__init__(model.labels, list(self._all_states))
        # In a code the bit 0 is the spin +1, so reading 0 as down would complement every word.
        self._is_code = model.has_checks
        self._down = "-1" if self._is_code else None
        self._forbidding = list(filter(_forbids, model.groups))
        self._has_seen_rows = False

    def is_value(self, cell: str) -> bool:
        return cell in self._all_states or plain_name(cell) in self._all_states

    def is_surely_header(self, cells: Sequence[str], text: bytes) -> bool:
        return self.model.is_ising and "0" in cells and b"-1" in text

    def may_stand_beside(self, name: str, example: Sequence[str]) -> bool:
        if name.lower() == OCCURRENCES or _is_known(name):
            return True
        if _WEIGHT.search(name):
            raise _may_be_counts(name)
        return not all(map(self.is_value, example))

    def wanted(self, others: Mapping[int, str]) -> dict[int, str]:
        """Those of the other columns that `block` must see."""
        return {
            column: name
            for column, name in others.items()
            if name.lower() == OCCURRENCES or not (self._has_seen_rows or _is_known(name))
        }

    def block(self, names: Names, indices: Ints, others: Sequence[tuple[str, Floats]], place: Place) -> Block:
        """The samples `names[indices]`, as (sample, spin). `others` are the `wanted` columns, NaN where not numbers."""
        states = self._states(names, indices, place)
        self._check_allowed(states, place)
        self._has_seen_rows = True
        occurrences = None
        for name, values in others:
            if name.lower() != OCCURRENCES:
                _check_not_counts(name, values)
            elif occurrences is not None:
                raise InputError(f"the column {OCCURRENCES} comes twice; keep one")
            else:
                occurrences = values
        if occurrences is None:
            return Block(states, np.ones(len(states)))
        is_count = (occurrences >= 0) & (occurrences <= _MAX_OCCURRENCES) & (occurrences == np.floor(occurrences))
        if not is_count.all():
            where = place(int(is_count.argmin()))
            raise InputError(f"{where}: {OCCURRENCES} must be a whole number from 0 to {_MAX_OCCURRENCES:.0e}")
        return Block(states[occurrences > 0], occurrences[occurrences > 0])

    def check_energies(self, names: Names, indices: Ints, energies: Floats, place: Place) -> None:
        """A record of dimod's has no labels, so only its energies can show that its columns are in another order."""
        model = replace(self.model, groups=self.model.own_groups, check=False)
        states = self._states(names, indices, place)
        own = model.energy_of_indices(states)
        size = abs(model.offset) + sum(np.abs(group.energies(states[0])).sum() for group in model.groups)
        if (differs := np.abs(own - energies) > _ENERGY_TOLERANCE * (size + np.abs(own))).any():
            row = int(differs.argmax())
            raise InputError(
                f"{place(row)}: the record has energy {energies[row]:g} and the model gives {own[row]:g}, so its signs "
                "differ or dimod has sorted the columns; check --convention, or save the sample set with its labels "
                "by json.dump(sampleset.to_serializable(), file)"
            )

    def _states(self, names: Names, indices: Ints, place: Place) -> Ints:
        """Each distinct pair of an alphabet and a name is looked up once."""
        model, codes = self.model, indices
        pairs: Ints = np.arange(len(names))
        if model.alphabet_of is not None:
            pairs, codes = number_spins(model.alphabet_of.astype(np.int64) * len(names) + indices)
        found = np.empty(len(pairs), dtype=np.int32)
        downs: dict[str, list[int]] = {}
        for code, pair in enumerate(pairs.tolist()):
            alphabet, name = pair // len(names), str(names[pair % len(names)])
            name = name if name in self._indices[alphabet] else plain_name(name)
            found[code] = self._indices[alphabet].get(name, _UNKNOWN)
            if model.alphabets[alphabet] == ISING and name in ("-1", "0"):
                found[code] = 0
                downs.setdefault(name, []).append(code)
        if len(downs) > 1 and self._down is None:
            self._down = min(downs, key=lambda name: np.isin(codes, downs[name]).argmax())
        self._down = self._down or next(iter(downs), None)
        for name in downs.keys() - {self._down}:
            found[downs[name]] = _UNKNOWN
        states = found.take(codes)
        if (found == _UNKNOWN).any():
            row, spin = np.argwhere(states == _UNKNOWN)[0].tolist()
            raise InputError(
                f"{place(row)}: spin {model.labels[spin]} has no state {shown(names[indices[row, spin]])}; "
                f"its states are {self._listed(spin)}"
            )
        return states

    def _check_allowed(self, states: Ints, place: Place) -> None:
        model = self.model
        if model.clamps is not None and (differs := (states != model.clamps) & (model.clamps != FREE)).any():
            row, spin = np.argwhere(differs)[0].tolist()
            raise InputError(
                f"{place(row)}: this state is impossible, as the evidence fixes spin {model.labels[spin]} at "
                f"{model.states_of(spin)[model.clamps[spin]]}; sample and score with the same evidence"
            )
        for group in self._forbidding:
            if (is_forbidden := group.energies(states) == np.inf).any():
                row, factor = np.argwhere(is_forbidden)[0].tolist()
                spins = ", ".join(map(str, model.labels[group.scopes[factor]]))
                cause = f"the evidence on {spins}" if group.is_evidence else f"the factor over {spins}"
                raise InputError(f"{place(row)}: this state is impossible, as {cause} forbids it; remove the row")

    def _listed(self, spin: int) -> str:
        if (states := self.model.states_of(spin)) == ISING:
            if self._is_code:
                return "-1 and 1; under parity checks, write the bit 0 as 1 and the bit 1 as -1"
            return f"{self._down} and 1 in these samples" if self._down else "-1 and 1, or 0 and 1"
        return first_few(states)


def _forbids(group: Group) -> bool:
    if not isinstance(group, Table) or not len(group.scopes):
        return isinstance(group, Parity)
    return group.extremes[0] == 0 if group.as_weights else group.extremes[1] == np.inf


def _is_known(name: str) -> bool:
    return bool(_KNOWN.fullmatch(name) or INDEX_NAME.fullmatch(name))


def _check_not_counts(name: str, values: Floats) -> None:
    """An index rises by one, or by another fixed step over at least three rows."""
    steps = np.diff(values)
    is_index = len(steps) and (steps == steps[0]).all() and (steps[0] == 1 or (steps[0] > 0 and len(steps) > 1))
    if not is_index and ((values > 0) & (values == np.floor(values))).all():
        raise _may_be_counts(name)


def _may_be_counts(name: str) -> InputError:
    return InputError(f"the column {shown(name)} may hold counts or weights; rename it {OCCURRENCES}, or remove it")
