"""The options of `generate`, checked once and then drawn from any number of times."""

import shlex
from dataclasses import dataclass, replace
from functools import cached_property
from math import sqrt

import numpy as np

from spinbp.arrays import Ints
from spinbp.checks import real_number, whole_number
from spinbp.ensembles.instances import GRAPHS
from spinbp.ensembles.instances.distributions import Distribution
from spinbp.ensembles.instances.topology import MAX_DRAWS, CopiedTopology, NamedTopology, Options
from spinbp.errors import InputError, TooLargeError
from spinbp.limits import MAX_STATES
from spinbp.model import Model, check_model
from spinbp.model.factors import ISING, Equal, Group, Product, Table


@dataclass(frozen=True)
class Recipe:
    """The checked options of `generate`, ready to draw many instances."""

    topology: NamedTopology | CopiedTopology
    couplings: Distribution
    fields: Distribution
    potts: int | None
    dilute: float

    @classmethod
    def parse(
        cls,
        graph: str | None = None,
        *,
        on: Model | None = None,
        n: object = None,
        shape: object = None,
        degree: object = None,
        couplings: object = "normal",
        fields: object = 0,
        potts: object = None,
        body: object = None,
        dilute: object = 0,
    ) -> Recipe:
        recipe = cls(
            _topology(graph, on, n=n, shape=shape, degree=degree, body=body),
            Distribution.parse(couplings, "couplings"),
            Distribution.parse(fields, "fields"),
            None if potts is None else whole_number(potts, "potts", least=2, most=MAX_STATES),
            real_number(dilute, "dilute", "a probability, from 0 to 1", lambda x: 0 <= x <= 1),
        )
        recipe._check_fields()
        return recipe

    @property
    def n_spins(self) -> int:
        return self.topology.n_spins

    def draw(self, seed: int, *, keeps_graph: bool = False) -> Model:
        """The graph is drawn first, then the couplings, then the fields, and last which couplings are left out.

        With `keeps_graph`, those stay as couplings of zero.
        """
        rng = np.random.default_rng(seed)
        couplings = [self._couplings(scopes, rng) for scopes in self.topology.scopes(rng)]
        fields = [] if self.fields.is_zero else [self._fields(rng)]
        if self.dilute:
            couplings = [self._diluted(group, rng, keeps_graph) for group in couplings]
        name = f"{self.description} --seed {seed}"
        return Model(self.topology.labels, self._alphabets, (*couplings, *fields), name=name, check=False)

    @cached_property
    def options(self) -> Options:
        """The keywords of `generate` as plain values, leaving out those that change nothing."""
        body = self.topology.body if isinstance(self.topology, NamedTopology) else 2
        disorder = {
            "couplings": str(self.couplings),
            "fields": None if self.fields.is_zero else str(self.fields),
            "potts": self.potts,
            "body": body if body > 2 else None,
            "dilute": self.dilute or None,
        }
        return self.topology.options | {name: value for name, value in disorder.items() if value is not None}

    @cached_property
    def description(self) -> str:
        """The arguments of `spinbp generate`."""
        words = (str(word) for name, value in self.options.items() for word in (f"--{name}", value))
        return shlex.join(words).removeprefix("--graph ")

    def _couplings(self, scopes: Ints, rng: np.random.Generator) -> Group:
        values = self.couplings.draw(rng, len(scopes))
        if self.options.get("graph") == "sk":
            values /= sqrt(self.n_spins)
        return Equal(scopes, values, self.potts) if self.potts else Product(scopes, values)

    def _fields(self, rng: np.random.Generator) -> Group:
        if self.potts:
            return Table(self._each_spin, -self.fields.draw(rng, (self.n_spins, self.potts)))
        return Product(self._each_spin, self.fields.draw(rng, self.n_spins))

    def _diluted(self, group: Group, rng: np.random.Generator, keeps_graph: bool) -> Group:
        stays = rng.random(len(group.scopes)) >= self.dilute
        if keeps_graph:
            return replace(group, values=np.where(stays, group.values, 0.0))
        return replace(group, scopes=group.scopes[stays], values=group.values[stays])

    @cached_property
    def _each_spin(self) -> Ints:
        return np.arange(self.n_spins, dtype=np.int32)[:, None]

    @cached_property
    def _alphabets(self) -> tuple[tuple[int, ...]]:
        return (tuple(range(self.potts)) if self.potts else ISING,)

    def _check_fields(self) -> None:
        if self.fields.is_zero:
            return
        if self.potts and self.fields.kind == "constant":
            raise InputError(
                "one number as the field of every Potts state favours none of them; give a distribution such as normal"
            )
        if self.n_spins * (self.potts or 1) > MAX_DRAWS:
            raise TooLargeError(f"the fields are past the limit of {MAX_DRAWS}; ask for a smaller model")


def _topology(graph: str | None, on: Model | None, **sizes: object) -> NamedTopology | CopiedTopology:
    if on is None:
        if graph is None:
            raise InputError(f"give a graph, which is one of {', '.join(GRAPHS)}; or take a model's with --on")
        return NamedTopology.parse(graph, **sizes)
    if graph is not None:
        raise InputError(f"--on takes the place of the graph {graph}; give one of them")
    for option, value in sizes.items():
        if value is not None:
            raise InputError(f"--{option} does not apply with --on, whose model sets the graph; leave it out")
    check_model(on)
    return CopiedTopology.of(on)
