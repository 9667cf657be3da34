"""JSON: the keys of a YAML model, or a serialised dimod model."""

import json
from collections import Counter
from typing import Any

from spinbp.errors import InputError, TooLargeError
from spinbp.formats.documents.commas import check_commas
from spinbp.formats.documents.keys import model_of
from spinbp.formats.documents.tree import TOO_DEEP
from spinbp.formats.settings import FileSettings
from spinbp.formats.source import shown
from spinbp.model import Model


def read(text: bytes, settings: FileSettings) -> Model:
    tree = tree_of(text)
    if isinstance(tree, dict) and "type" in tree:
        from spinbp.formats.dimod import from_serialized

        return from_serialized(tree)
    check_commas(text)
    return model_of(tree, settings)


def tree_of(text: bytes) -> Any:
    """The standard parser is the one that can report a repeated key."""
    try:
        return json.loads(text, object_pairs_hook=_mapping) if text and not text.isspace() else None
    except json.JSONDecodeError as error:
        is_cut = not error.doc[error.pos :].strip() or error.msg.startswith("Unterminated")
        remedy = "the file ends early, so copy it again" if is_cut else "check the commas, quotes and brackets"
        where = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"{where}: this is not valid JSON ({error.msg}); {remedy}") from None
    except RecursionError:
        raise TooLargeError(TOO_DEEP) from None
    except InputError:
        raise
    except ValueError:
        raise TooLargeError("a number has thousands of digits; shorten it") from None


def _mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"the key {shown(key)} is repeated in one object; keep one")
    return mapping
