"""Reading and writing models. Each format's module loads only when a file needs it."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack
from importlib import import_module
from itertools import chain
from pathlib import PurePath
from typing import BinaryIO, cast

from spinbp.errors import InputError
from spinbp.formats.files import written_whole
from spinbp.formats.settings import Repeats, Settings
from spinbp.formats.source import Source, name_of, opened, starts_with, text_of
from spinbp.model import Convention, Model

FORMATS = ("edges", "matrix", "yaml", "json", "uai", "npz")

_BY_SUFFIX = {".yaml": "yaml", ".yml": "yaml", ".json": "json", ".uai": "uai", ".npz": "npz"}
_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_NOT_WRITTEN = (".npy", ".xlsx", ".xls", ".ods", ".zip", ".bz2", ".xz", ".zst", ".png", ".svg", ".pdf")
_KEY = rb"(?i:spins|couplings|fields|factors|evidence|random|name|convention|potts|repeats|offset)"
_FIRST_ROW = rb"(?:\s|#[^\n]*)*+"
_BY_CONTENT = {
    "matrix": rb"\s*#[ \t]*spinbp[ \t]+matrix\b",
    "uai": rb"(?:\s|#[^\n]*|c [^\n]*)*+(?i:MARKOV|BAYES)(?:[ \t]*(?:#[^\n]*)?(?:\n|\Z)|(?:\s+[0-9]+){4})",
    "json": rb'\s*(?:\{\s*["}]|\[\s*[\[{])',
    "yaml": _FIRST_ROW + rb"""(?:\{|%YAML|---\s|["']?\w+["']?[ \t]*:(?:\s|\Z))""",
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
    _check_format(format)
    settings = Settings.asked(convention=convention, potts=potts, repeats=repeats)._replace(many_body=many_body)
    with opened(source) as stream:
        format = format or ("npz" if starts_with(stream, b"PK\x03\x04") else _BY_SUFFIX.get(_suffix(name_of(source))))
        if format == "npz":
            from spinbp.formats import npz

            model = npz.read(stream)
        else:
            text = text_of(stream)
            model = import_module(f"{__name__}.{format or _recognised(text)}").read(text, settings)
        if settings.convention not in (None, model.convention):
            raise InputError(f"the file fixes its own signs, {model.hamiltonian}; drop --convention")
        if settings.potts and settings.potts not in map(len, model.alphabets):
            raise InputError("the file fixes its own states; drop --potts")
        return model


def save(model: Model, target: Source, *, format: str | None = None) -> None:
    """Write a model to a path, whole or not at all, or to a binary stream. Refuse if the format would lose anything.

    Without `format` the extension decides, and else it is an edge list. A name that ends in .gz is compressed.
    """
    _check_format(format)
    is_path = isinstance(target, str | os.PathLike)
    name = name_of(target) if is_path else ""
    format = format or format_of_name(name)
    blocks = _text_blocks(model, format, _SEPARATORS.get(_suffix(name), " ")) if format != "npz" else iter([b""])
    blocks = chain([next(blocks)], blocks)  # a refusal comes before anything is opened
    with ExitStack() as stack:
        stream = stack.enter_context(written_whole(name)) if is_path else cast(BinaryIO, target)
        if name.lower().endswith(".gz"):
            import gzip

            stream = cast(BinaryIO, stack.enter_context(gzip.GzipFile("", "wb", 1, stream, mtime=0)))
        if format == "npz":
            from spinbp.formats import npz

            npz.write(model, stream)
        else:
            stream.writelines(blocks)


def format_of_name(path: str | os.PathLike[str]) -> str:
    """The format that `save` picks for a file of this name."""
    if (suffix := _suffix(os.fspath(path))) in _NOT_WRITTEN:
        raise InputError(f"{path}: a model cannot be written as {suffix}; use .txt, .csv, {', '.join(_BY_SUFFIX)}")
    return _BY_SUFFIX.get(suffix, "edges")


def _check_format(format: str | None) -> None:
    if format is not None and format not in FORMATS:
        raise InputError(f"the format {format!r} is unknown; use {', '.join(FORMATS)}")


def _suffix(name: str) -> str:
    return PurePath(name.lower().removesuffix(".gz")).suffix


def _recognised(text: bytes) -> str:
    if re.match(rb"\s*[0-9]", text):
        return "edges"
    format = next((format for format, opening in _BY_CONTENT.items() if re.match(opening, text)), "edges")
    # A title such as "Run: 3" above an edge list opens like YAML.
    if format == "yaml" and re.search(rb"""(?m)^[ \t"]*-?[0-9]+"?[ \t,;]+"?-?[0-9]""", text[:4096]):
        return "yaml" if re.search(rb"(?m)^" + _KEY + rb"[ \t]*:\s*[-\[{]", text) else "edges"
    return format


def _text_blocks(model: Model, format: str, separator: str) -> Iterator[bytes]:
    if format in ("yaml", "json"):
        from spinbp.formats.document_writer import write_json, write_yaml

        return write_yaml(model) if format == "yaml" else write_json(model)
    if format == "uai":
        from spinbp.formats import uai

        return uai.write(model)
    if format == "matrix":
        from spinbp.formats import matrix

        return matrix.write(model, separator)
    from spinbp.formats import edges_writer

    return edges_writer.write(model, separator)
