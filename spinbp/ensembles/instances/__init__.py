"""Random instances: a graph, and couplings and fields drawn on it."""

from collections.abc import Sequence

from spinbp.model import Model
from spinbp.seeds import checked_seed

LATTICES = ("grid", "cylinder", "torus", "triangular", "chimera")
GRAPHS = ("tree", "uniform-tree", "chain", "star", "cayley", "ring", "regular", "erdos-renyi", "sk", *LATTICES)


def generate(
    graph: str | None = None,
    *,
    on: Model | None = None,
    n: int | None = None,
    shape: str | Sequence[int] | None = None,
    degree: float | None = None,
    couplings: float | str = "normal",
    fields: float | str = 0,
    potts: int | None = None,
    body: int | None = None,
    dilute: float = 0,
    seed: int | None = None,
) -> Model:
    """A random model on the spins 0..n-1, or on the graph of the model `on`. Its `name` records options and seed.

    `graph` is one of GRAPHS: the LATTICES take a `shape` such as "16x16" and the others `n`; `cayley`, `regular` and
    `erdos-renyi` also take a `degree`. `couplings` and `fields` are a number, "normal[:MEAN,SD]", "uniform[:LOW,HIGH]"
    or "pm[:P[,A]]". `potts` is the number of Potts states, `body` the number of spins in each coupling of `tree` or
    `erdos-renyi`, and `dilute` the probability that a coupling is left out.
    """
    from spinbp.ensembles.instances.recipe import Recipe

    laws = {"couplings": couplings, "fields": fields, "potts": potts, "dilute": dilute}
    return Recipe.parse(graph, on=on, n=n, shape=shape, degree=degree, body=body, **laws).draw(checked_seed(seed))
