"""Evidence files: UAI's pairs of variable and state, or a YAML or JSON mapping of spins to states."""

import re

import numpy as np

from spinbp.errors import InputError
from spinbp.formats.numbering import is_numbered
from spinbp.formats.source import Source, opened, text_of
from spinbp.formats.uai import Numbers
from spinbp.model import Model


def read_evidence(source: Source, model: Model) -> Model:
    """`model` with the spins that the file observes clamped."""
    with opened(source) as stream:
        text = text_of(stream)
        if re.search(rb"(?m)^[^#\n]*[:{]", text):
            from spinbp.formats import yaml
            from spinbp.formats.documents.keys import with_evidence

            def observed(tree: object) -> Model:
                if isinstance(tree, dict) and len(tree) == 1:
                    ((key, inner),) = tree.items()
                    if key.lower() == "evidence" and isinstance(inner, dict):
                        return with_evidence(model, inner, (key,))
                return with_evidence(model, tree, ())

            return yaml.interpreted(text, observed)
        return _with_uai_evidence(model, Numbers(text))


def _with_uai_evidence(model: Model, numbers: Numbers) -> Model:
    """A count and its pairs make an odd number of numbers, so an even number opens with the count of samples."""
    total = len(numbers.values)
    if not total:
        raise InputError("it is empty; write 0 for no evidence")
    start = 0 if total % 2 else 1
    count = numbers.count(start, "the number of observed variables")
    if total != start + 1 + 2 * count or (start and numbers.values[0] != 1):
        raise InputError(
            "line 1: UAI evidence is a count and then that many pairs of variable and state, for one sample; "
            "correct the count, or write a YAML mapping such as {3: 1}"
        )
    positions = start + 1 + 2 * np.arange(count)
    if count and not is_numbered(model):
        raise InputError("UAI evidence needs the spins 0..n-1; write a YAML mapping of labels to states")
    spins = numbers.whole(positions, "an observed variable", 0, model.n_spins - 1)
    states = numbers.whole(positions + 1, "the index of its state", 0, model.n_states[spins] - 1)
    evidence: dict[int, object] = {}
    for position, spin, state in zip(positions.tolist(), spins.tolist(), states.tolist(), strict=True):
        name = model.states_of(spin)[state]
        if evidence.setdefault(spin, name) != name:
            raise InputError(f"{numbers.place(position)}: no state has variable {spin} at two values; observe it once")
    return model.clamped(evidence)
