"""Saving a model. Each format's writer is imported only when it is asked for."""

import os
from contextlib import ExitStack
from importlib import import_module
from itertools import chain
from typing import BinaryIO, cast

from spinbp.errors import InputError
from spinbp.formats.catalog import FORMATS, WRITTEN, check_format, format_of_name, separator_of_name
from spinbp.formats.compression import packing
from spinbp.formats.files import written_whole
from spinbp.formats.settings import FileSettings
from spinbp.formats.source import Source, name_of
from spinbp.model import Convention, Model, check_model

_DELIMITED = ("edges", "matrix")


def save(
    model: Model,
    target: Source,
    *,
    format: str | None = None,
    separator: str | None = None,
    to_convention: Convention | None = None,
    renumber: bool = False,
) -> None:
    """Write a model to a path, whole or not at all, or to a binary stream. Refuse if the format would lose anything.

    The extension decides what `format` and `separator` leave open, and else it is an edge list with spaces. A name
    that ends in .gz, .xz or .bz2 is compressed. `to_convention` rewrites the terms and keeps every state's energy.
    `renumber` labels the spins 0..n-1; for UAI, it also numbers the states and turns all terms into weights.
    """
    check_model(model)
    check_format(format, WRITTEN)
    if separator not in (None, " ", "\t", ",", ";"):
        raise InputError(f"the separator must be a space, a tab, a comma or a semicolon, not {separator!r}")
    is_path = isinstance(target, str | os.PathLike)
    name = name_of(target) if is_path else ""
    format = format or format_of_name(name)
    model = _rewritten(model, format, to_convention, renumber)
    module, _, function = str(FORMATS[format].writer).partition(":")
    write = getattr(import_module(f"{__package__}.{module}"), function)
    blocks = None
    if not FORMATS[format].magic:
        blocks = write(model, separator or separator_of_name(name)) if format in _DELIMITED else write(model)
        blocks = chain([next(blocks)], blocks)  # a refusal comes before anything is opened
    with ExitStack() as stack:
        stream = stack.enter_context(written_whole(name)) if is_path else cast(BinaryIO, target)
        stream = stack.enter_context(packing(stream, name))
        if blocks is None:
            write(model, stream)
        else:
            stream.writelines(blocks)


def _rewritten(model: Model, format: str, to_convention: Convention | None, renumber: bool) -> Model:
    if convention := FileSettings.asked(convention=to_convention).convention:
        from spinbp.model.conventions import in_convention

        model = in_convention(model, convention)
    if renumber:
        from spinbp.model.renumbering import as_weights, renumbered

        model = as_weights(model) if format == "uai" else renumbered(model)
    return model
