"""What is asked of each instance, and how its values are laid out."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spinbp.algorithms.settings import EXACT_ALGORITHMS
from spinbp.arrays import ArrayLike, Floats
from spinbp.checks import checked_betas
from spinbp.ensembles.instances.recipe import Recipe
from spinbp.ensembles.instances.topology import NamedTopology
from spinbp.errors import InputError
from spinbp.queries.arguments import checked_columns

MOMENTS = ("q2", "q4")
OVERLAP_COLUMNS = (*MOMENTS, "binder")
MAX_SAMPLES = 2**32
"""Instance k of the seed S has the seed S * MAX_SAMPLES + k."""


class EachFileError(InputError):
    """The file of `--each` cannot be continued."""


class Solved(NamedTuple):
    """Consecutive instances: their `values` (instance, value), and the algorithm that gave each ground energy."""

    values: Floats
    algorithms: list[str]

    def taken(self, which: slice) -> Solved:
        return Solved(self.values[which], self.algorithms[which])

    def followed_by(self, other: Solved) -> Solved:
        return Solved(np.concatenate([self.values, other.values]), self.algorithms + other.algorithms)


@dataclass(frozen=True, eq=False)
class Question:
    """An instance's values are its `scalars`, and then each of its `curves` beta by beta. `--ground` has no betas."""

    recipe: Recipe
    betas: Floats
    columns: tuple[str, ...]
    domain_wall: bool

    @classmethod
    def parse(
        cls, recipe: Recipe, betas: ArrayLike | None, columns: Iterable[str] | None, ground: bool, domain_wall: bool
    ) -> Question:
        if domain_wall:
            _check_domain_wall(recipe, ground)
        if ground and (betas is not None or columns is not None):
            raise InputError("--ground has no temperatures and no columns; leave out --betas and --columns")
        if ground:
            return cls(recipe, np.empty(0), (), bool(domain_wall))
        if betas is None:
            raise InputError("there is nothing to average; give --betas, or --ground")
        return cls(recipe, checked_betas(betas), checked_columns(columns, recipe.potts is None, OVERLAP_COLUMNS), False)

    @property
    def is_ground(self) -> bool:
        return not len(self.betas)

    @property
    def scalars(self) -> tuple[str, ...]:
        return ("ground_energy", *["ground_entropy"] * self.is_ground, *["domain_wall"] * self.domain_wall)

    @property
    def sweep_columns(self) -> tuple[str, ...]:
        return tuple(name for name in self.columns if name not in OVERLAP_COLUMNS)

    @property
    def needs_replicas(self) -> bool:
        return len(self.sweep_columns) < len(self.columns)

    @property
    def curves(self) -> tuple[str, ...]:
        """The Binder ratio is made of means, so an instance has none."""
        return self.sweep_columns + MOMENTS * self.needs_replicas

    @property
    def n_values(self) -> int:
        return len(self.scalars) + len(self.curves) * len(self.betas)

    def named(self, values: Floats) -> dict[str, Floats]:
        """Views of the values (..., value): a scalar as (...), and a curve as (..., beta)."""
        n_scalars, n_betas = len(self.scalars), len(self.betas)
        named = {name: values[..., place] for place, name in enumerate(self.scalars)}
        for place, name in enumerate(self.curves):
            named[name] = values[..., n_scalars + place * n_betas :][..., :n_betas]
        return named


def in_order_asked(algorithms: Iterable[str]) -> list[str]:
    return sorted(set(algorithms), key=EXACT_ALGORITHMS.index)


def _check_domain_wall(recipe: Recipe, ground: bool) -> None:
    if not ground:
        raise InputError("--domain-wall compares ground energies; add --ground")
    if not (isinstance(recipe.topology, NamedTopology) and recipe.topology.wraps_last_side):
        raise InputError("--domain-wall needs a periodic side; use the graph cylinder, torus or triangular")
    if recipe.potts:
        raise InputError("--domain-wall needs Ising spins, which an antiperiodic side flips; leave out --potts")
