"""Instances that share one run of the dispatch, and what can be asked of them."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spinbp.algorithms.choose import answer
from spinbp.algorithms.compiled import Compiled
from spinbp.algorithms.settings import Settings
from spinbp.arrays import Floats, Ints
from spinbp.model import Model
from spinbp.model.rows import RowBlock
from spinbp.queries.asking import unproved
from spinbp.queries.sample import sampling_bytes
from spinbp.queries.sweep import named_columns, solved_columns

REPLICAS = 32
"""Their 496 pairs leave little noise beside that of the disorder, and drawing them takes about as long as solving."""
_BYTES_PER_REPLICA_SPIN = 16
_BITS_WITH_LANES = 14
"""Up to this, a run on a graph with loops takes many lanes, and its last digits depend on which. More cores would cut
the lanes elsewhere, so it gets one."""


class Ground(NamedTuple):
    """Proved ground energies (model,), and their entropies if the ground states were counted."""

    algorithm: str
    energies: Floats
    entropies: Floats | None


class Together(NamedTuple):
    """`size` models as the `rows` of one plan, or side by side with each spin's owner, or else a single one.

    They have the same spins and kinds of factor, and no evidence or offset. Unless single, they need no gates.
    """

    compiled: Compiled
    size: int = 1
    rows: RowBlock | None = None
    owners: Ints | None = None

    @classmethod
    def as_rows(cls, graph: Compiled, models: Sequence[Model]) -> Together:
        alike = zip(*(model.groups for model in models), strict=True)
        values = {index: np.stack([group.values for group in groups]) for index, groups in enumerate(alike)}
        return cls(graph.with_model(models[0]), len(models), rows=RowBlock(len(models), [], values))

    @classmethod
    def side_by_side(cls, models: Sequence[Model]) -> Together:
        groups, n_spins, indices = [], models[0].n_spins, np.arange(len(models), dtype=np.int32)
        for alike in zip(*(model.groups for model in models), strict=True):
            shifts = np.repeat(indices * n_spins, [len(group.scopes) for group in alike])
            scopes = np.concatenate([group.scopes for group in alike]) + shifts[:, None]
            groups.append(replace(alike[0], scopes=scopes, values=np.concatenate([group.values for group in alike])))
        union = replace(models[0], labels=np.arange(len(models) * n_spins), groups=tuple(groups), check=False)
        return cls(Compiled(union), len(models), owners=indices.repeat(n_spins))

    def columns(self, betas: Floats, names: Collection[str], settings: Settings) -> dict[str, Floats]:
        """Each as (model, beta)."""
        return self._columns(betas, names, settings)[1]

    def ground_by_columns(self, settings: Settings, counts: bool) -> Ground:
        """For narrow models, where no state need be traced back."""
        name, found = self._columns(np.zeros(1), ["ground_energy", *["ground_entropy"] * counts], settings)
        return Ground(name, found["ground_energy"][:, 0], found["ground_entropy"][:, 0] if counts else None)

    def ground_by_state(self, settings: Settings) -> Ground:
        """For a single model. Asked for a state, the dispatch merges forced spins, and turns to other algorithms."""
        name, found = answer(self.compiled, settings, lambda algorithm: algorithm.ground_state())
        energies = self.compiled.model.energy_of_indices(found.states)
        if not found.remarks.get("exact", True):
            raise unproved(energies.item(), found.remarks["lower_bound"])
        return Ground(found.remarks.get("algorithm", name), energies, found.log_counts)

    def overlap_moments(self, betas: Floats, seed: int, settings: Settings) -> dict[str, Floats]:
        """<q^2> and <q^4> as (model, beta). As means over the pairs of distinct exact samples, they have no bias."""
        assert self.rows is None
        model, (first, second) = self.compiled.model, np.triu_indices(REPLICAS, 1)
        reserve = sampling_bytes(model, REPLICAS, settings.limit) + _BYTES_PER_REPLICA_SPIN * REPLICAS * model.n_spins
        generator = np.random.default_rng(seed).spawn(1)[0]  # the seed's own stream drew the couplings

        def at(beta: float) -> Floats:
            _, (draw, _) = answer(self.compiled, settings, lambda algorithm: algorithm.sampler(beta, reserve, REPLICAS))
            spins = 2.0 * draw(REPLICAS, generator).reshape(self.size, -1, REPLICAS) - 1
            squares = np.square((spins.mT @ spins)[:, first, second] / spins.shape[1], order="C")
            return np.stack([squares.mean(axis=1), np.square(squares).mean(axis=1)])

        q2, q4 = np.stack([at(beta) for beta in betas.tolist()], axis=-1)
        return {"q2": q2, "q4": q4}

    def _columns(self, betas: Floats, names: Collection[str], settings: Settings) -> tuple[str, dict[str, Floats]]:
        solved = solved_columns(names)
        if (
            betas.any()
            and may_eliminate(settings.algorithm)
            and 0 < self.compiled.ordering(settings.limit).bits <= _BITS_WITH_LANES
        ):
            settings = settings._replace(workers=1)
        name, found = answer(self.compiled, settings, lambda each: each.columns(betas, solved, self.rows, self.owners))
        return name, named_columns(found, betas, names)


def may_eliminate(algorithm: str | None) -> bool:
    return algorithm in (None, "elimination")
