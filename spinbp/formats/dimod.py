"""dimod's binary quadratic models, as objects or as the JSON of `to_serializable()`. dimod itself is not needed."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from spinbp.arrays import Floats, Ints
from spinbp.errors import InputError
from spinbp.formats.documents.tree import fault, first_misfit, numbers
from spinbp.formats.objects import labels_of, real_numbers
from spinbp.formats.settings import VARTYPES, Settings
from spinbp.formats.source import shown
from spinbp.formats.terms import coupling_groups
from spinbp.model import Model

_LISTS = ("variable_labels", "linear_biases", "quadratic_head", "quadratic_tail", "quadratic_biases")


def from_dimod(bqm: Any) -> Model:
    """The model of a `dimod.BinaryQuadraticModel`, with dimod's signs and its offset."""
    if not hasattr(bqm, "to_numpy_vectors") or not hasattr(bqm, "vartype"):
        raise InputError(f"expected a dimod BinaryQuadraticModel, not {type(bqm).__name__}")
    variables = list(bqm.variables)
    linear, (heads, tails, quadratic), offset = bqm.to_numpy_vectors(variable_order=variables)
    biases = real_numbers(np.concatenate([quadratic, linear]), lambda _: "a bias")
    return _model(variables, np.stack([heads, tails], axis=1), biases, bqm.vartype.name, float(offset))


def from_serialized(tree: dict[str, Any]) -> Model:
    if tree["type"] != "BinaryQuadraticModel":
        raise fault(("type",), f"only dimod's BinaryQuadraticModel is read, not {shown(tree['type'])}")
    for key in _LISTS:
        if not isinstance(tree.get(key), list):
            raise fault((key,), "expected a list; write the file with json.dump(bqm.to_serializable(), file)")
    variables, linear, heads, tails, quadratic = (tree[key] for key in _LISTS)
    if len(linear) != len(variables) or not len(heads) == len(tails) == len(quadratic):
        raise InputError("the lists of labels, indices and biases differ in length; write the file again")
    for key, indices in (("quadratic_head", heads), ("quadratic_tail", tails)):
        if first_misfit(indices, int) is not None or (indices and not 0 <= min(indices) <= max(indices) < len(linear)):
            raise fault((key,), f"expected indices below {len(linear)}; write the file again")
    biases = [
        numbers(quadratic, lambda at: ("quadratic_biases", at)),
        numbers(linear, lambda at: ("linear_biases", at)),
    ]
    pairs = np.array([heads, tails], dtype=np.int32).T
    return _model(variables, pairs, np.concatenate(biases), tree.get("variable_type"), tree.get("offset", 0))


def _model(variables: Sequence[Any], pairs: Ints, biases: Floats, vartype: object, offset: object) -> Model:
    """`biases` holds the pairs' and then the variables'."""
    if not isinstance(vartype, str) or vartype not in VARTYPES:
        raise InputError(f"the variable type must be SPIN or BINARY, not {shown(vartype)}")
    if (pairs[:, 0] == pairs[:, 1]).any():
        raise InputError("an interaction joins a variable to itself; make it a linear bias")
    settings = Settings(repeats="sum").stating("convention", VARTYPES[vartype]).stating("offset", offset)
    labels, indices = labels_of(variables)
    spins = np.concatenate([indices.take(pairs.ravel()), indices.repeat(2)])
    groups = coupling_groups(labels, spins, np.full(len(biases), 2), biases, lambda _: "a bias", settings)
    return settings.model(labels, groups)
