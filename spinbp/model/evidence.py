"""Evidence on a spin: one state, which clamps it, or several states or likelihoods, which become a table of weights."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from spinbp.arrays import Floats
from spinbp.errors import InputError, NoStateError
from spinbp.labels import Label, canonical
from spinbp.model.factors import FREE, Table
from spinbp.model.validity import LARGEST_FLOAT

if TYPE_CHECKING:
    from spinbp.model import Model

_STATES_SHOWN = 10


class StateIndex:
    """Finds the states of one alphabet by name. Its errors go on from "spin X"."""

    def __init__(self, states: tuple[Label, ...]) -> None:
        self._states = states
        self._index = {name: index for index, name in enumerate(states)}

    def of(self, name: object) -> int:
        if (index := self._index.get(canonical(name))) is None:
            listed = ", ".join(map(str, self._states[:_STATES_SHOWN])) + ", ..." * (len(self._states) > _STATES_SHOWN)
            raise InputError(f"has no state {canonical(name)!r}; its states are {listed}")
        return index

    def allowed(self, seen: object) -> list[int]:
        """The indices of one state, of a list of states, or of the text `x|y` unless that is a state's name."""
        if isinstance(seen, str) and "|" in seen and seen not in self._index:
            seen = [name if name in self._index else name.strip() for name in seen.split("|")]
        if isinstance(seen, str | bytes) or not isinstance(seen, Iterable) or getattr(seen, "ndim", 1) == 0:
            return [self.of(seen)]
        if not (indices := sorted({self.of(name) for name in seen})):
            raise InputError("is given an empty list of states; list those that it may have")
        return indices

    def likelihoods(self, seen: Mapping[Any, object]) -> Floats:
        """A state that is left out has likelihood 0."""
        weights = np.zeros(len(self._states))
        indices = [self.of(name) for name in seen]
        if len({*indices}) < len(indices):
            raise InputError("is given two likelihoods for one state; keep one")
        for index, weight in zip(indices, seen.values(), strict=True):
            weight = weight.item() if isinstance(weight, np.generic) else weight
            if not isinstance(weight, int | float) or not 0 <= weight <= LARGEST_FLOAT:
                raise InputError(f"is given the likelihood {weight!r}; it must be a finite number, not negative")
            weights[index] = weight
        if not weights.any():
            raise InputError("is given no positive likelihood; give one to each state that it may have")
        return weights


def with_evidence(model: Model, evidence: Mapping[Any, object]) -> Model:
    if not hasattr(evidence, "items"):
        raise InputError(f"evidence must map spins to states, as in {{0: -1}}, and not be a {type(evidence).__name__}")
    evidence = dict(evidence.items())
    spins = model.indices_of(list(evidence))
    indices = [StateIndex(states) for states in model.alphabets]
    alphabets = model.per_spin(np.arange(len(indices)))[spins]
    clamps: list[tuple[int, int]] = []
    weights_by_size: dict[int, list[tuple[int, Floats]]] = defaultdict(list)
    for spin, alphabet, seen in zip(spins.tolist(), alphabets.tolist(), evidence.values(), strict=True):
        size = len(model.alphabets[alphabet])
        try:
            if isinstance(seen, Mapping):
                weights_by_size[size].append((spin, indices[alphabet].likelihoods(seen)))
            elif len(allowed := indices[alphabet].allowed(seen)) > 1:
                weights_by_size[size].append((spin, np.bincount(allowed, minlength=size).astype(float)))
            else:
                clamps.append((spin, allowed[0]))
        except InputError as error:
            raise InputError(f"spin {model.labels[spin]} {error}") from None
    groups = (*model.groups, *map(_table, weights_by_size.values()))
    return replace(_clamped(model, clamps), groups=groups, check=False)


def likelihoods_of(model: Model) -> dict[int, Floats]:
    """For each spin that has a set of states or likelihoods, the product of all its evidence, a clamp included."""
    found: dict[int, Floats] = {}
    with np.errstate(over="ignore", invalid="ignore"):
        for group in model.groups:
            for spin, weights in (
                zip(group.scopes[:, 0].tolist(), group.values, strict=True) if group.is_evidence else ()
            ):
                found[spin] = found[spin] * weights if spin in found else weights
    for spin, weights in found.items():
        if model.clamps is not None and model.clamps[spin] != FREE:
            found[spin] = np.where(np.arange(len(weights)) == model.clamps[spin], weights, 0.0)
        if not 0 < found[spin].max() < np.inf:
            raise InputError(f"the evidence on spin {model.labels[spin]} multiplies to 0 or overflows; give it once")
    return found


def _table(rows: list[tuple[int, Floats]]) -> Table:
    spins, weights = zip(*rows, strict=True)
    return Table(np.array(spins, dtype=np.int32)[:, None], np.array(weights), as_weights=True, is_evidence=True)


def _clamped(model: Model, pairs: list[tuple[int, int]]) -> Model:
    if not pairs:
        return model
    clamps = np.full(model.n_spins, FREE, dtype=np.int32) if model.clamps is None else model.clamps.copy()
    for spin, state in pairs:
        if (before := clamps.item(spin)) not in (FREE, state):
            names = model.states_of(spin)
            raise NoStateError(
                f"no state has spin {model.labels[spin]} at both {names[before]} and {names[state]}; clamp it once"
            )
        clamps[spin] = state
    return replace(model, clamps=clamps, check=False)
