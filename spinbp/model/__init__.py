"""The one model: spins, their states and their factors.

    H(s) = offset - sum J_ij s_i s_j - sum h_i s_i - sum J_ijk s_i s_j s_k - ... + sum tables

Values are always held with these signs. `convention` records how the source wrote them, for output.
"""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, InitVar, dataclass, replace
from functools import cached_property, reduce
from typing import Any, Literal

import numpy as np

from spinbp.arrays import ArrayLike, Bools, Floats, Ints, Names
from spinbp.errors import InputError
from spinbp.labels import Label, as_names, canonical
from spinbp.model.factors import FREE as FREE
from spinbp.model.factors import ISING, Group, Parity, Product
from spinbp.model.formula import formula
from spinbp.model.validity import check_parts, real_values

Convention = Literal["minus", "plus", "qubo"]
_FEW_LABELS = 16


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """An immutable spin model. Build one with `ising`, `potts`, `tables`, `parity_checks`, `load` or `generate`.

    labels       (spin,) the names of the spins, in output order
    alphabets    the distinct lists of state names
    groups       the factors; several may share a scope, and all count. Soft evidence is among them
    alphabet_of  (spin,) the index of each spin's alphabet; None when there is only one
    clamps       (spin,) the index of the observed state, or FREE; None without evidence
    check        False spares code that made or checked the parts itself a few passes over them
    """

    labels: Names
    alphabets: tuple[tuple[Label, ...], ...]
    groups: tuple[Group, ...]
    alphabet_of: Ints | None = None
    clamps: Ints | None = None
    offset: float = 0.0
    convention: Convention = "minus"
    name: str | None = None
    _: KW_ONLY
    check: InitVar[bool] = True

    def __post_init__(self, check: bool) -> None:
        if check:
            check_parts(self)

    def __repr__(self) -> str:
        return f"Model({self.n_spins} spins, {self.n_factors} factors, {self.hamiltonian})"

    @property
    def n_spins(self) -> int:
        return len(self.labels)

    @property
    def n_factors(self) -> int:
        return sum(len(group.scopes) for group in self.own_groups)

    @property
    def own_groups(self) -> tuple[Group, ...]:
        """The groups that are not evidence."""
        return tuple(group for group in self.groups if not group.is_evidence)

    @property
    def has_evidence(self) -> bool:
        is_clamped = self.clamps is not None and bool((self.clamps != FREE).any())
        return is_clamped or any(group.is_evidence for group in self.groups)

    @cached_property
    def n_states(self) -> Ints:
        """(spin,) the number of states of each spin."""
        return self.per_spin(np.array([len(alphabet) for alphabet in self.alphabets], dtype=np.int32))

    @property
    def is_ising(self) -> bool:
        return self.alphabets == (ISING,)

    @property
    def has_checks(self) -> bool:
        return any(isinstance(group, Parity) for group in self.groups)

    def ising_mask(self) -> Bools:
        """(spin,) whether its states are -1 and +1."""
        return self.per_spin(np.array([alphabet == ISING for alphabet in self.alphabets]))

    def alphabet_starts(self) -> Ints:
        """(alphabet,) where each starts when the states of all are listed end to end."""
        return np.cumsum([0, *map(len, self.alphabets[:-1])])

    @property
    def hamiltonian(self) -> str:
        """The formula in use, with the signs that the source gave it."""
        return formula(self.own_groups, "-" if self.convention == "minus" else "+", has_offset=bool(self.offset))

    def factor_order(self) -> tuple[Ints, Ints]:
        """The group and the row of each factor that is not evidence, in the order of the source.

        Groups without `positions` come last, each in the order of its rows.
        """
        counts = np.array([0 if group.is_evidence else len(group.scopes) for group in self.groups], dtype=np.int64)
        groups, starts = np.arange(len(counts)).repeat(counts), counts.cumsum() - counts
        positions = np.full(len(groups), np.iinfo(np.int64).max)
        for group, start, count in zip(self.groups, starts, counts, strict=True):
            if group.positions is not None:
                positions[start : start + count] = group.positions
        order = positions.argsort(kind="stable")
        return groups[order], order - starts[groups[order]]

    def per_spin(self, per_alphabet: Names) -> Names:
        """Spread one value per alphabet to one per spin."""
        if self.alphabet_of is None:
            return np.broadcast_to(per_alphabet[0], self.n_spins)
        return per_alphabet.take(self.alphabet_of)

    def states_of(self, spin: int) -> tuple[Label, ...]:
        return self.alphabets[0 if self.alphabet_of is None else self.alphabet_of[spin]]

    def state_names(self, states: Ints) -> Names:
        """Turn state indices (..., spin) into the states' names."""
        names = as_names([name for alphabet in self.alphabets for name in alphabet])
        if self.alphabet_of is not None:
            states = states + self.per_spin(self.alphabet_starts())
        return names.take(states)

    def indices_of(self, labels: Sequence[object]) -> Ints:
        """The index of each labelled spin."""
        wanted = [canonical(label) for label in labels]
        keys = wanted if self.labels.dtype.kind == "i" else [str(label) for label in wanted]
        near = np.arange(self.n_spins)
        if len(keys) <= _FEW_LABELS:
            near = np.flatnonzero(reduce(np.logical_or, (self.labels == key for key in keys), False))
        index = dict(zip(self.labels[near].tolist(), near.tolist(), strict=True))
        for key in keys:
            if key not in index:
                raise InputError(f"the model has no spin {key!r}; check the label")
        return np.array([index[key] for key in keys], dtype=np.int32)

    def state_indices(self, states: ArrayLike) -> Ints:
        """Turn the names of states (..., spin) into their indices."""
        try:
            names = np.asarray(states)
        except ValueError as error:
            raise InputError("the states must be a rectangular array") from error
        if names.shape[-1:] != (self.n_spins,):
            raise InputError(f"the states have shape {names.shape}; give one for each of the {self.n_spins} spins")
        distinct, codes = np.unique(names.astype(str) if names.dtype == object else names, return_inverse=True)
        wanted = [canonical(name) for name in distinct.tolist()]
        lookups = ({name: index for index, name in enumerate(alphabet)} for alphabet in self.alphabets)
        table = np.array([[lookup.get(name, -1) for name in wanted] for lookup in lookups], dtype=np.int32)
        indices: Ints = table[self.per_spin(np.arange(len(table))), codes.reshape(names.shape)]
        if (indices < 0).any():
            bad = int(indices.argmin())
            label, name = self.labels[bad % self.n_spins], wanted[codes.flat[bad]]
            raise InputError(f"spin {label} has no state {name!r}; give states by name, as `sample` returns them")
        return indices

    def energy(self, states: ArrayLike) -> Floats:
        """H of the states (..., spin), by name, as `sample` and `ground_state` return them."""
        return self.energy_of_indices(self.state_indices(states))

    def energy_of_indices(self, states: Ints) -> Floats:
        """H of the state indices (..., spin), summed pairwise."""
        total = np.full(states.shape[:-1], self.offset)
        for group in self.groups:
            total += np.ascontiguousarray(group.energies(states)).sum(axis=-1)
        return total

    def clamped(self, evidence: Mapping[Any, object]) -> Model:
        """This model with more evidence: for each label a state, a list of states, or {state: likelihood}."""
        from spinbp.model.evidence import with_evidence

        return with_evidence(self, evidence)

    def with_field(self, field: float) -> Model:
        """This model with `field` added to h of every Ising spin, in the sign of its Hamiltonian."""
        is_ising = self.ising_mask()
        if not is_ising.any():
            raise InputError("a uniform field needs Ising spins (states -1 and +1), and this model has none")
        fields = np.where(is_ising, real_values(field if self.convention == "minus" else -field, "the field", ()), 0.0)
        others = []
        for group in self.groups:
            if isinstance(group, Product) and group.shape == (2,) and group.levels == ISING:
                np.add.at(fields, group.scopes[:, 0], group.values)
            else:
                others.append(group)
        spins = np.flatnonzero(is_ising).astype(np.int32)
        return replace(self, groups=(*others, Product(spins[:, None], fields[spins])), check=False)


def check_model(model: object) -> None:
    if not isinstance(model, Model):
        raise InputError(f"expected a Model, not {type(model).__name__}; spinbp.load reads one from a file")
