"""Loading a model: recognise the format, and hand over to its module, which is imported only then."""

import re
from importlib import import_module

from spinbp.errors import InputError
from spinbp.formats.names import check_format, format_by_suffix
from spinbp.formats.settings import Repeats, Settings
from spinbp.formats.source import Source, name_of, opened, starts_with, text_of
from spinbp.model import Convention, Model

_SNIFFED = 4096
_MODEL_KEY = rb"""(?im)^[ {"']*(?:spins|couplings|fields|factors|random)["' ]*:\s*(?:[\[{]|- )"""
_TABLE_ROW = rb"(?m)^(?:[^\s#:\[\]{}%-]|[ \t]+[0-9])[^\n#:\[\]{} \t,;]*[ \t,;][^\n#:\[\]]*\n"
_BY_CONTENT = {
    "edges": rb"\s*(?:[0-9]|#[ \t]*spinbp[ \t]+edges\b)",
    "matrix": rb"\s*#[ \t]*spinbp[ \t]+matrix\b",
    "uai": rb"(?:\s|#[^\n]*|c [^\n]*)*+(?i:MARKOV|BAYES)(?:[ \t]*(?:#[^\n]*)?(?:\n|\Z)|(?:\s+[0-9]+){4})",
    "json": rb'\s*(?:\{\s*["}]|\[\s*[\[{])',
    "yaml": rb"""(?:\s|#[^\n]*)*+(?:\{|%YAML|---\s|["']?\w+["']?[ \t]*:(?:\s|\Z))""",
}


def load(
    source: Source,
    *,
    format: str | None = None,
    convention: Convention | None = None,
    potts: int | None = None,
    many_body: bool = False,
    repeats: Repeats | None = None,
) -> Model:
    """Read a model from a path or a binary stream, gzipped or not.

    The format is recognised from the extension or the content, except for a bare matrix. The other options say what
    the file leaves open; one that contradicts the file is an error.
    """
    check_format(format)
    settings = Settings.asked(convention=convention, potts=potts, repeats=repeats)._replace(many_body=many_body)
    with opened(source) as stream:
        format = format or ("npz" if starts_with(stream, b"PK\x03\x04") else format_by_suffix(name_of(source)))
        if format == "npz":
            from spinbp.formats import npz

            model = npz.read(stream)
        else:
            text = text_of(stream)
            model = import_module(f"{__package__}.{format or _recognised(text)}").read(text, settings)
        if settings.convention not in (None, model.convention):
            raise InputError(f"the file fixes its own signs, {model.hamiltonian}; drop --convention")
        if settings.potts and settings.potts not in map(len, model.alphabets):
            raise InputError("the file fixes its own states; drop --potts")
        return model


def _recognised(text: bytes) -> str:
    format = next((format for format, opening in _BY_CONTENT.items() if re.match(opening, text)), "edges")
    # A title such as "Run: 3" opens like YAML, but rows follow it and no list under a model's key.
    if format == "yaml" and re.search(_TABLE_ROW, text[:_SNIFFED]) and not re.search(_MODEL_KEY, text[:_SNIFFED]):
        return "edges"
    return format
