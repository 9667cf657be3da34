"""The formats' names, and what a file's name says about its format."""

import os
from pathlib import PurePath

from spinbp.errors import InputError

FORMATS = ("edges", "matrix", "yaml", "json", "uai", "npz")

_BY_SUFFIX = {".yaml": "yaml", ".yml": "yaml", ".json": "json", ".uai": "uai", ".npz": "npz"}
_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_NOT_WRITTEN = (".npy", ".xlsx", ".xls", ".ods", ".zip", ".bz2", ".xz", ".zst", ".png", ".svg", ".pdf")


def format_by_suffix(name: str) -> str | None:
    return _BY_SUFFIX.get(_suffix(name))


def format_of_name(path: str | os.PathLike[str]) -> str:
    """The format that `save` picks for a file of this name."""
    if (suffix := _suffix(os.fspath(path))) in _NOT_WRITTEN:
        raise InputError(f"{path}: a model cannot be written as {suffix}; use .txt, .csv, {', '.join(_BY_SUFFIX)}")
    return _BY_SUFFIX.get(suffix, "edges")


def separator_of_name(path: str | os.PathLike[str]) -> str:
    """What `save` puts between the cells of an edge list or a matrix in a file of this name."""
    return _SEPARATORS.get(_suffix(os.fspath(path)), " ")


def check_format(format: str | None) -> None:
    if format is not None and format not in FORMATS:
        raise InputError(f"the format {format!r} is unknown; use {', '.join(FORMATS)}")


def _suffix(name: str) -> str:
    return PurePath(name.lower().removesuffix(".gz")).suffix
