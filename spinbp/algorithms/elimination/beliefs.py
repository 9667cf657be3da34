"""The marginals of a model's spins and factors, gathered from those of the reduced model's buckets."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

import numpy as np

from spinbp.algorithms.elimination.run.backward import BucketMarginals, bucket_marginals, normalised
from spinbp.algorithms.elimination.run.forward import ForwardPass
from spinbp.arrays import Floats, Ints
from spinbp.model import FREE, Model
from spinbp.model.clamping import rows_of
from spinbp.model.factors import Equal, Group, Parity, Product, Table
from spinbp.model.reduction import Reduced, reduced_model


class BeliefReader:
    """Reads the marginals of all spins, and of the factors in `groups`, off any run that kept its conditionals."""

    def __init__(self, model: Model, reduced: Reduced, groups: Collection[int]) -> None:
        self._model, self._reduced, self._groups = model, reduced, groups
        self._fixed = np.broadcast_to(FREE, model.n_spins) if reduced.fixed is None else reduced.fixed

    def read(self, run: ForwardPass, zeros: Floats | None = None) -> tuple[Floats, dict[int, Floats]]:
        """The probabilities (state, lane) of all spins' states end to end, and each group's (..., factor, lane).

        The probabilities go into `zeros`, if given, so that many runs can fill one array.
        """
        lanes = run.algebra.lanes
        probabilities = np.zeros((self._model.n_states.sum(), lanes)) if zeros is None else zeros
        if self._reduced.fixed is not None:
            probabilities[(self._starts + self._fixed)[self._fixed != FREE]] = 1.0
        factors = {index: self._of_fixed_factors(self._model.groups[index], lanes) for index in self._groups}
        for marginals in bucket_marginals(run, of_factors=bool(factors)):
            for spins, of_spins in marginals.of_spins():
                self._put_spins(probabilities, spins, of_spins)
            if factors:
                self._put_factors(factors, marginals)
        return probabilities, factors

    @cached_property
    def _starts(self) -> Ints:
        """Where each spin's states start among all."""
        starts: Ints = np.cumsum(self._model.n_states) - self._model.n_states
        return starts

    @cached_property
    def _free_starts(self) -> Ints:
        return self._starts[self._reduced.free_spins()]

    @cached_property
    def _unit_groups(self) -> tuple[Group, ...]:
        """The reduced model's groups if every coupling and field were 1: minus what each of them multiplies."""
        return reduced_model(
            replace(self._model, groups=tuple(map(_unit, self._model.groups)), check=False)
        ).model.groups

    def _put_spins(self, probabilities: Floats, spins: Ints, of_spins: Floats) -> None:
        reduced, q = self._reduced, len(of_spins)
        if reduced.model.n_spins > reduced.n_free:
            spins, of_spins = spins[spins < reduced.n_free], of_spins[:, spins < reduced.n_free]
        is_uniform = reduced.fixed is None and self._model.alphabet_of is None
        if is_uniform and of_spins.strides[0] < of_spins.strides[1]:  # as from a chain, each spin's states lie together
            probabilities.reshape(-1, *of_spins.shape[::2])[spins] = of_spins.swapaxes(0, 1)
            return
        starts = spins * np.intp(q) if is_uniform else self._free_starts.take(spins)
        if probabilities.shape[1] == 1 and q < len(spins):  # flat indexing is several times faster
            for state, row in enumerate(of_spins):
                probabilities[state:, 0][starts] = row[:, 0]
        else:
            probabilities[starts + np.arange(q)[:, None]] = of_spins

    def _of_fixed_factors(self, group: Group, lanes: int) -> Floats:
        """A group's answer, right so far for the factors that no bucket will see."""
        if isinstance(group, Parity):
            return group.values[:, None].repeat(lanes, axis=1)
        found = np.zeros((*(group.shape if isinstance(group, Table) else ()), len(group.scopes), lanes))
        if self._reduced.fixed is not None:
            states = self._fixed.take(group.scopes)
            rows = np.flatnonzero((states != FREE).all(axis=1))
            if isinstance(group, Table):
                found[*states[rows].T, rows] = 1.0
            else:
                found[rows] = -rows_of(_unit(group), rows).energies(self._fixed)[:, None]
        return found

    def _put_factors(self, found: dict[int, Floats], marginals: BucketMarginals) -> None:
        for source in marginals.buckets.from_factors:
            index, all_rows = self._reduced.origins[source.group]
            factors, buckets = source.within(marginals.block)
            if index not in found or not len(factors) or isinstance(group := self._model.groups[index], Parity):
                continue
            rows = factors if isinstance(all_rows, slice) else all_rows.take(factors)
            table = marginals.onto(source.axes)[..., buckets, :]
            states = tuple(range(table.ndim - 2))
            if isinstance(group, Table):
                found[index][self._entries(group, rows, table.shape[:-2])] = normalised(table, table.sum(axis=states))
            else:
                unit = self._unit_groups[source.group].tables(factors)[..., None]
                found[index][rows] = normalised(0.0 - (unit * table).sum(axis=states), table.sum(axis=states))

    def _entries(self, group: Table, rows: Ints, free_shape: tuple[int, ...]) -> tuple[Ints | slice, ...]:
        """The index of these factors' entries that agree with the fixed spins, which lie alike in all of them."""
        if free_shape == group.shape:
            return (*map(slice, free_shape), rows)
        free = iter(np.indices(free_shape, sparse=True))
        states = self._fixed.take(group.scopes[rows].T)
        return (*(next(free)[..., None] if axis[0] == FREE else axis for axis in states), rows)


def _unit(group: Group) -> Group:
    is_coupling = isinstance(group, Product | Equal)
    return replace(group, values=np.broadcast_to(1.0, len(group.scopes))) if is_coupling else group
