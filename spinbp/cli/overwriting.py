"""No command writes over what it reads, whichever names, links and redirections lead to the file."""

import os
import stat
import sys
from collections.abc import Iterator
from itertools import combinations, product
from typing import IO, NamedTuple

import click

OUTPUT_PATH = click.Path(readable=False, allow_dash=True)
"""The type of an option that names a file to write. Any other `click.Path` is taken as read."""


class _NamedFile(NamedTuple):
    parameter: str | None
    description: str
    identity: object


def protect_inputs(*, replaceable: str | None = None) -> None:
    """Refuse an output that is an input or another output. The input of the parameter `replaceable` may be replaced."""
    context = click.get_current_context()
    inputs, outputs = [], []
    for parameter in context.command.params:
        for path in _paths(parameter, context):
            if parameter.type is OUTPUT_PATH:
                outputs.append(_NamedFile(parameter.name, parameter.opts[0], _identity(path)))
            else:
                inputs.append(_NamedFile(parameter.name, path, _identity(path)))
    is_piped = replaceable is not None and context.params.get(replaceable) in (None, "-")
    inputs.append(_NamedFile(replaceable if is_piped else None, "on standard input", _identity(sys.stdin)))
    if context.params.get("output") in (None, "-"):
        outputs.append(_NamedFile(None, "standard output", _identity(sys.stdout)))
    for written, read in product(outputs, inputs):
        is_meant = replaceable is not None and (written.parameter, read.parameter) == ("output", replaceable)
        if written.identity is not None and written.identity == read.identity and not is_meant:
            raise click.UsageError(
                f"{written.description} would replace the input {read.description}; name another file"
            )
    for first, second in combinations(outputs, 2):
        if first.identity is not None and first.identity == second.identity:
            raise click.UsageError(f"{first.description} and {second.description} are one file; name another")


def _paths(parameter: click.Parameter, context: click.Context) -> Iterator[str]:
    if isinstance(parameter.type, click.Path):
        value = context.params.get(parameter.name or "")
        yield from (path for path in (value if isinstance(value, tuple) else [value]) if path not in (None, "-"))


def _identity(file: str | IO[str]) -> object:
    """What two names of one regular file share, also if it is yet to be made. None for a pipe or a device."""
    try:
        status = os.stat(file if isinstance(file, str) else file.fileno())  # noqa: PTH116 - it also takes descriptors
    except OSError, ValueError:
        return os.path.realpath(file) if isinstance(file, str) else None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
