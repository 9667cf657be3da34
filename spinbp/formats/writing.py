"""Saving a model. Each format's writer is imported only when it is asked for."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from typing import BinaryIO, cast

from spinbp.errors import InputError
from spinbp.formats.files import written_whole
from spinbp.formats.names import check_format, format_of_name, separator_of_name
from spinbp.formats.source import Source, name_of
from spinbp.model import Model, check_model


def save(model: Model, target: Source, *, format: str | None = None, separator: str | None = None) -> None:
    """Write a model to a path, whole or not at all, or to a binary stream. Refuse if the format would lose anything.

    The extension decides what `format` and `separator` leave open, and else it is an edge list with spaces. A name
    that ends in .gz is compressed.
    """
    check_model(model)
    check_format(format)
    if separator not in (None, " ", "\t", ",", ";"):
        raise InputError(f"the separator must be a space, a tab, a comma or a semicolon, not {separator!r}")
    is_path = isinstance(target, str | os.PathLike)
    name = name_of(target) if is_path else ""
    format = format or format_of_name(name)
    blocks = _text_blocks(model, format, separator or separator_of_name(name)) if format != "npz" else iter([b""])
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


def _text_blocks(model: Model, format: str, separator: str) -> Iterator[bytes]:
    if format in ("yaml", "json"):
        from spinbp.formats.documents.writer import write_json, write_yaml

        return write_yaml(model) if format == "yaml" else write_json(model)
    if format == "uai":
        from spinbp.formats import uai

        return uai.write(model)
    if format == "matrix":
        from spinbp.formats import matrix

        return matrix.write(model, separator)
    from spinbp.formats import edges_writer

    return edges_writer.write(model, separator)
