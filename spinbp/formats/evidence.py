"""Evidence files: one sample of UAI evidence, or a YAML or JSON mapping of spins to what is known of them."""

import re

import numpy as np

from spinbp.errors import InputError
from spinbp.formats.source import Source, opened, text_of
from spinbp.formats.uai.evidence import uai_samples
from spinbp.model import FREE, Model


def read_evidence(source: Source, model: Model) -> Model:
    """`model` with the file's evidence added."""
    with opened(source) as stream:
        text = text_of(stream)
        if re.search(rb"(?m)^(?!c [^:\s])[^#\n]*[:{]", text):
            from spinbp.formats import yaml

            return yaml.interpreted(text, lambda tree: _with_mapping(model, tree))
        if re.search(rb"(?m)^(?![ \t]*c\b)[^#\n]*,", text):
            raise InputError("it has commas, as a table does; write lines `spin: state`, or give it as --observations")
        for samples in uai_samples([text], model, per_block=2):
            if len(samples) > 1:
                raise InputError("it holds several samples of evidence; keep one, or give it as --observations")
            spins = np.flatnonzero(samples[0] != FREE).tolist()
            model = model.clamped({spin: model.states_of(spin)[samples.item(spin)] for spin in spins})
        return model


def _with_mapping(model: Model, tree: object) -> Model:
    """The mapping may stand under the key `evidence`, as in a model's file, unless that is a spin."""
    from spinbp.formats.documents.evidence import observed

    if isinstance(tree, dict) and len(tree) == 1:
        ((key, inner),) = tree.items()
        if key.lower() == "evidence" and isinstance(inner, dict) and not _is_likelihoods(model, key, inner):
            return observed(model, inner, (key,))
    return observed(model, tree, ())


def _is_likelihoods(model: Model, key: str, inner: dict[str, object]) -> bool:
    labels = {*map(str, model.labels.tolist())} if model.labels.dtype.kind != "i" else set()
    return key in labels and not inner.keys() <= labels
