"""The `evidence` of a YAML or JSON file: for each spin a state, a list of states, or a mapping to likelihoods."""

from typing import Any

from spinbp.errors import InputError
from spinbp.formats.documents.tree import Path, fault, raw_numbers
from spinbp.formats.source import shown
from spinbp.labels import canonical
from spinbp.limits import MAX_CELL_BYTES
from spinbp.model import Model


def observed(model: Model, node: Any, path: Path) -> Model:
    if not isinstance(node, dict):
        raise fault(path, f"expected a mapping of spins to states, such as {{a: 1}}, but found {shown(node)}")
    seen = [_seen(label, seen, path) for label, seen in node.items()]
    if len(evidence := dict(zip(map(canonical, node), seen, strict=True))) < len(node):
        raise fault(path, "a spin is given twice; keep one")
    try:
        return model.clamped(evidence)
    except InputError as error:
        raise fault(path, str(error)) from None


def _seen(label: str, seen: Any, path: Path) -> Any:
    for name in (label, *seen) if isinstance(seen, (list, dict)) else (label, seen):
        if type(name) not in (str, int, float) or len(str(name)) > MAX_CELL_BYTES:
            wanted = "a state, a list of states or {state: likelihood}"
            raise fault((*path, label), f"expected {wanted}, but found {shown(name)}")
    if not isinstance(seen, dict):
        return seen
    numbers = raw_numbers(list(seen.values())).tolist()
    return {state: number if number == number else seen[state] for state, number in zip(seen, numbers, strict=True)}
