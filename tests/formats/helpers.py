import io

import pytest

import spinbp


def load(text, **options):
    return spinbp.load(io.BytesIO(text.encode() if isinstance(text, str) else text), **options)


def saved(model, format, **options):
    stream = io.BytesIO()
    spinbp.save(model, stream, format=format, **options)
    return stream.getvalue()


def terms(model):
    """The labels and the held value of every factor, in the model's order."""
    return [
        (*model.labels[scope].tolist(), value.tolist())
        for group in model.groups
        for scope, value in zip(group.scopes, group.values, strict=True)
    ]


def refusal(text, error=spinbp.InputError, **options):
    with pytest.raises(error) as caught:
        load(text, **options)
    return str(caught.value)
