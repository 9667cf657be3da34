"""The graph of a random instance: its options, their checks, and its couplings' spins."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from math import comb, prod

import numpy as np

from spinbp.arrays import Bools, Ints, Names
from spinbp.checks import real_number, whole_number
from spinbp.ensembles.instances import GRAPHS, LATTICES, graphs
from spinbp.ensembles.instances.regular import regular
from spinbp.errors import InputError, TooLargeError
from spinbp.limits import MAX_ARITY, MAX_SPINS
from spinbp.model import Model

MAX_DRAWS = 3 * MAX_SPINS
_MAX_AXES = 26
_WITH_DEGREE = ("cayley", "regular", "erdos-renyi")
_WITH_BODY = ("tree", "erdos-renyi")

Options = dict[str, str | int | float]


@dataclass(frozen=True)
class NamedTopology:
    """One of GRAPHS. `shape` is (n,) unless it is one of LATTICES."""

    graph: str
    shape: tuple[int, ...]
    degree: float
    body: int

    @classmethod
    def parse(cls, graph: str, *, n: object, shape: object, degree: object, body: object) -> NamedTopology:
        if (name := str(graph).lower()) not in GRAPHS:
            raise InputError(f"there is no graph {graph!r}; choose from {', '.join(GRAPHS)}")
        for option, value, is_needed, example in (
            ("shape", shape, name in LATTICES, "16x16"),
            ("n", n, name not in LATTICES, "100"),
            ("degree", degree, name in _WITH_DEGREE, "3"),
        ):
            if is_needed and value is None:
                raise InputError(f"the graph {name} needs {option}, as in --{option} {example}")
            if not is_needed and value is not None:
                remedy = "give --n" if option == "shape" else "leave it out"
                raise InputError(f"--{option} does not apply to the graph {name}; {remedy}")
        if body is not None and body != 2 and name not in _WITH_BODY:
            raise InputError(f"--body applies only to the graphs {' and '.join(_WITH_BODY)}, not to {name}")
        topology = cls(
            name,
            _sides(shape) if name in LATTICES else (whole_number(n, "n", least=1, most=MAX_SPINS),),
            0 if degree is None else _degree(degree, name),
            2 if body is None else whole_number(body, "body", least=2, most=MAX_ARITY),
        )
        topology._check_size()
        topology._check_existence()
        return topology

    @property
    def n_spins(self) -> int:
        return prod(self.shape) * (graphs.CHIMERA_CELL if self.graph == "chimera" else 1)

    @cached_property
    def labels(self) -> Names:
        return np.arange(self.n_spins)

    @property
    def options(self) -> Options:
        options: Options = {"graph": self.graph}
        options |= {"shape": "x".join(map(str, self.shape))} if self.graph in LATTICES else {"n": self.n_spins}
        return options | ({"degree": self.degree} if self.graph in _WITH_DEGREE else {})

    @property
    def is_fixed(self) -> bool:
        """Whether all instances have one graph, until they are diluted."""
        return self.graph not in ("tree", "uniform-tree", "regular", "erdos-renyi")

    @property
    def rough_width(self) -> int:
        """A guess at the elimination width, which needs no instance."""
        across = prod(self.shape) // max(self.shape)
        expander = int(self.n_spins * max(0, self.degree * (self.body - 1) - 2)) // 6
        widths = {"grid": across, "chimera": 4 * across, "regular": expander, "erdos-renyi": max(1, expander)}
        widths |= dict.fromkeys(("cylinder", "torus", "triangular"), 2 * across) | {"sk": self.n_spins}
        return widths.get(self.graph, 1)

    def scopes(self, rng: np.random.Generator) -> list[Ints]:
        """The spins of each coupling, as one array (coupling, spin) for each number of spins."""
        match self.graph:
            case "tree":
                return [graphs.tree(self.n_spins, self.body, rng)]
            case "uniform-tree":
                return [graphs.uniform_tree(self.n_spins, rng)]
            case "regular":
                return [regular(self.n_spins, int(self.degree), rng)]
            case "erdos-renyi":
                return [graphs.erdos_renyi(self.n_spins, self._n_random_couplings, self.body, rng)]
        return [self._fixed_scopes]

    @property
    def wraps_last_side(self) -> bool:
        return self.graph in ("cylinder", "torus", "triangular")

    def crosses_last_side(self, scopes: Ints) -> Bools:
        """Which couplings of an instance join the ends of the last side: negating them makes it antiperiodic."""
        side = self.shape[-1]
        crosses: Bools = np.abs(scopes[:, 0] % side - scopes[:, 1] % side) == side - 1
        return crosses

    @cached_property
    def _fixed_scopes(self) -> Ints:
        match self.graph:
            case "chain":
                return graphs.chain(self.n_spins)
            case "star":
                return graphs.star(self.n_spins)
            case "cayley":
                return graphs.cayley(self.n_spins, int(self.degree))
            case "sk":
                return graphs.complete(self.n_spins)
            case "triangular":
                return graphs.triangular(*self.shape)
            case "chimera":
                return graphs.chimera(*self.shape)
        return graphs.lattice(self.shape, n_periodic={"grid": 0, "cylinder": 1}.get(self.graph, len(self.shape)))

    @property
    def _n_random_couplings(self) -> int:
        return round(self.n_spins * self.degree / self.body)

    def _check_size(self) -> None:
        n = self.n_spins
        if n > MAX_SPINS:
            raise TooLargeError(f"the shape holds more spins than the limit of {MAX_SPINS}; ask for fewer")
        # A coupling of K spins takes the room of K / 2 pairs.
        pairs_per_spin = {"regular": self.degree / 2, "erdos-renyi": self.degree / 2, "sk": (n - 1) / 2}
        if n * pairs_per_spin.get(self.graph, len(self.shape)) > MAX_DRAWS:
            raise TooLargeError(f"the couplings are past the limit of {MAX_DRAWS}; ask for a smaller model")

    def _check_existence(self) -> None:
        n, graph = self.n_spins, self.graph
        if graph in ("triangular", "chimera") and len(self.shape) != 2:
            raise InputError(f"the graph {graph} has two sides, as in --shape 8x8")
        if graph == "ring" and n < 3:
            raise InputError("a ring needs at least 3 spins, or it would repeat a bond; use a chain")
        if graph in ("torus", "triangular") and min(self.shape) < 3:
            raise InputError("each side of a torus needs at least 3 spins, or it would repeat a bond; use a grid")
        if graph == "cylinder" and self.shape[-1] < 3:
            raise InputError("the last side of a cylinder needs at least 3 spins, or it would repeat a bond")
        if graph == "regular" and (self.degree >= n or n * self.degree % 2):
            raise InputError(f"no graph of {n} spins has degree {self.degree}: n must be larger, and n x degree even")
        if graph == "erdos-renyi" and self._n_random_couplings > (possible := comb(n, self.body)):
            raise InputError(
                f"degree {self.degree} needs {self._n_random_couplings} couplings of {self.body} spins, and {n} spins "
                f"have only {possible}; lower --degree or raise --n"
            )
        if graph == "tree" and (spare := (n - 1) % (self.body - 1)):
            raise InputError(
                f"a tree of {self.body}-spin couplings has 1 + {self.body - 1}k spins, not {n}; "
                f"use --n {n - spare} or --n {n - spare + self.body - 1}"
            )


@dataclass(frozen=True, eq=False)
class CopiedTopology:
    """The spins of a model, and each set of two or more that one of its factors joins."""

    name: str
    labels: Names
    fixed_scopes: list[Ints]

    @classmethod
    def of(cls, model: Model) -> CopiedTopology:
        joining = [group.scopes for group in model.groups if group.scopes.shape[1] > 1]
        arities = sorted({scopes.shape[1] for scopes in joining}) or [2]
        alike = (
            [np.empty((0, arity), dtype=np.int32), *(scopes for scopes in joining if scopes.shape[1] == arity)]
            for arity in arities
        )
        return cls(model.name or "MODEL", model.labels, [graphs.distinct(np.concatenate(each)) for each in alike])

    @property
    def n_spins(self) -> int:
        return len(self.labels)

    @property
    def options(self) -> Options:
        return {"on": self.name}

    @property
    def is_fixed(self) -> bool:
        return True

    @property
    def rough_width(self) -> int:
        """No more than the number of independent cycles, if the graph is connected."""
        return max(1, sum(scopes[:, 1:].size for scopes in self.fixed_scopes) - self.n_spins + 1)

    def scopes(self, rng: np.random.Generator) -> list[Ints]:
        return self.fixed_scopes


def _degree(degree: object, graph: str) -> float:
    if graph == "erdos-renyi":
        mean = real_number(degree, "degree", f"a number from 0 to {MAX_SPINS}", lambda x: 0 <= x <= MAX_SPINS)
        return int(mean) if mean.is_integer() else mean
    return whole_number(degree, "degree", least=2 * (graph == "cayley"), most=MAX_SPINS)


def _sides(shape: object) -> tuple[int, ...]:
    if isinstance(shape, str) or not isinstance(shape, Iterable):
        shape = re.split(r"\s*[xX\u00d7,]\s*", str(shape).strip())
    sides = tuple(whole_number(side, "each side of a shape such as 16x16", least=1, most=MAX_SPINS) for side in shape)
    if len(sides) == 1:
        raise InputError(
            f"a shape has two or more sides, as in --shape {sides[0]}x{sides[0]}; "
            "for one dimension, use the graph chain or ring"
        )
    if not 2 <= len(sides) <= _MAX_AXES:
        raise InputError(f"shape must have from 2 to {_MAX_AXES} sides, as in 16x16")
    return sides
