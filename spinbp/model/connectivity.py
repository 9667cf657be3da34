"""Facts about a model's factor graph."""

from math import ceil, sqrt
from typing import Any

import numpy as np

from spinbp.model import Model


def count_components(model: Model) -> int:
    """Hook each root onto a smaller neighbouring root and shorten the paths, until no edge joins two roots."""
    spokes = [group.scopes[:, [0, column]].T for group in model.groups for column in range(1, len(group.shape))]
    edges = np.concatenate([np.empty((2, 0), dtype=np.int32), *spokes], axis=1)
    root = np.arange(model.n_spins, dtype=np.int32)
    while edges.size:
        np.minimum.at(root, edges.max(axis=0), edges.min(axis=0))
        while not np.array_equal(root, shorter := root.take(root)):
            root = shorter
        edges = root.take(edges)
        edges = edges.compress(edges[0] != edges[1], axis=1)
    return int(np.count_nonzero(root == np.arange(model.n_spins)))


def count_joins(model: Model) -> int:
    """The edges of a graph in which each factor links its spins in a chain."""
    return sum(group.scopes.size - len(group.scopes) for group in model.groups)


def is_forest(model: Model, components: int | None = None) -> bool:
    """Whether the factor graph has no loop. Two factors on the same two spins make one."""
    joins = count_joins(model)
    return joins < model.n_spins and joins == model.n_spins - (components or count_components(model))


def least_width(model: Model, above: int) -> int | None:
    """A lower bound on the width of any order, if a count of distinct pairs shows it to be `above` this.

    It spares planning a dense graph, which would take far more time and memory than reading it.
    """
    pairs = [group.scopes for group in model.groups if group.scopes.shape[1] == 2]
    if sum(map(len, pairs)) <= above * model.n_spins:
        return None
    keys = np.concatenate([np.minimum(*ends.T).astype(np.int64) << 32 | np.maximum(*ends.T) for ends in pairs])
    keys.sort()
    n_pairs, n = 1 + int(np.count_nonzero(keys[1:] != keys[:-1])), model.n_spins
    # A graph of width w has at most w n - w (w + 1) / 2 edges.
    width = ceil(n - 0.5 - sqrt((n - 0.5) ** 2 - 2 * n_pairs))
    return width if width > above else None


def have_one_graph(one: Model, other: Model) -> bool:
    """Whether two models differ in nothing but their labels and values, so that one plan serves both."""

    def kinds(model: Model) -> object:
        return model.n_spins, model.alphabets, [(type(g), g.shape, getattr(g, "levels", None)) for g in model.groups]

    def arrays(model: Model) -> list[Any]:
        return [model.alphabet_of, model.clamps, *(group.scopes for group in model.groups)]

    return kinds(one) == kinds(other) and all(map(np.array_equal, arrays(one), arrays(other), strict=True))
