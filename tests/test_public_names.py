import inspect

import pytest

import spinbp
from spinbp.algorithms.compiled import Compiled

METHODS = {
    f"{owner.__name__}.{name}": method
    for owner in (spinbp.Model, Compiled, spinbp.DimodSampler)
    for name, method in vars(owner).items()
    if inspect.isfunction(method) and not name.startswith("_")
}
FUNCTIONS = {name: each for name in spinbp.__all__ if inspect.isfunction(each := getattr(spinbp, name))}


@pytest.mark.parametrize("name", FUNCTIONS | METHODS)
def test_a_public_signature_names_only_what_exists_at_run_time(name):
    """Notebooks and mocks call `inspect.signature`, which evaluates the annotations."""
    assert "return" in inspect.get_annotations((FUNCTIONS | METHODS)[name])
