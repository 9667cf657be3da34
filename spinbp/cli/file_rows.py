"""Several files in one command: each gives a row, and a bad one does not stop the others."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from spinbp import progress
from spinbp.algorithms.compiled import Compiled
from spinbp.algorithms.elimination.merging import NARROW_BITS
from spinbp.cli.bundles import given
from spinbp.cli.output import Output
from spinbp.cli.report import BAD_INPUT, Fact, Failure, Report, Sheet, names_in
from spinbp.cli.source import Source
from spinbp.cli.text import printable
from spinbp.errors import SpinBPError, TooLargeError
from spinbp.memory import MemoryLimit
from spinbp.model import Model
from spinbp.model.connectivity import have_one_graph
from spinbp.parallel import in_parallel

if TYPE_CHECKING:
    from spinbp.cli.files import Question

_FOR_ONE_FILE = ("plot", "lowest", "over", "observations", "field_rows")
_SHOWN_ONCE_IF_SHARED = ("n_spins", "hamiltonian", "exact", "method", "algorithm", "beta")
_MOST_FILES_PER_TASK = 16
"""A small file is solved in less time than it takes to hand out a task."""
_FEWEST_TASKS = 64
"""So that workers finish together though files differ."""


class _FileRow(NamedTuple):
    facts: dict[str, Any]
    failure: Failure | None


def answer_each(
    question: Question,
    source: Source,
    more: Sequence[str],
    output: Output,
    *,
    workers: int | None,
    scheduler: str | None,
) -> None:
    files = [source.file, *more]
    if flags := given(*_FOR_ONE_FILE):
        raise click.UsageError(f"{flags[0]} is for one file; give one, or leave it out")
    if source.evidence is not None and (_is_stream(source.evidence) or Path(source.evidence).is_fifo()):
        raise click.UsageError("--evidence is read again for each file; name a regular file")
    if streams := list(filter(_is_stream, files)):
        if scheduler is not None:
            raise click.UsageError(f"the cluster cannot read {streams[0]}; name regular files, or use --workers")
        workers = None  # only this process can read them
    paths = files
    if scheduler is not None:  # its workers have folders of their own
        paths = list(map(_absolute, files))
        source = source._replace(evidence=source.evidence and _absolute(source.evidence))
    elif workers is not None:
        source = source._replace(max_memory=MemoryLimit(source.max_memory).bytes / min(workers, len(files)))
    size = max(1, min(_MOST_FILES_PER_TASK, len(files) // _FEWEST_TASKS))
    tasks = [paths[start : start + size] for start in range(0, len(paths), size)]
    rows: list[_FileRow] = []
    with output.opened() as show:
        solving = in_parallel(partial(_rows, question, source), tasks, workers=workers, scheduler=scheduler)
        with solving as results, progress.task("Solving files", len(files)) as advance:
            for solved in results:
                rows += solved
                advance(len(solved))
        show(_report(files, rows, output.format))


def _absolute(path: str) -> str:
    return str(Path(path).absolute())


def _is_stream(path: str) -> bool:
    """Standard input or a shell's `<(...)`, which only this process can read, and only once."""
    return path == "-" or path.startswith(("/dev/stdin", "/dev/fd/", "/proc/self/"))


def _rows(question: Question, source: Source, paths: list[str]) -> list[_FileRow]:
    last: Compiled | None = None

    def compiled(model: Model) -> Compiled:
        """The instances of a study often have one graph, and then share a plan."""
        nonlocal last
        if last is None or not have_one_graph(last.model, model):
            return (last := Compiled(model))
        with suppress(TooLargeError):  # a ground state uses the shared order only if it is there, and narrow
            last.ordering(MemoryLimit(source.max_memory), NARROW_BITS)
        return last.with_model(model)

    return [_row(question, source._replace(file=path), compiled) for path in paths]


def _row(question: Question, source: Source, compiled: Callable[[Model], Compiled]) -> _FileRow:
    try:
        with source.opened() as model:
            report = question(compiled(model), {"max_memory": source.max_memory})
    except SpinBPError as error:
        reason = str(error)
    except MemoryError:
        reason = f"{source.file}: out of memory; free some, or set a lower --max-memory"
    else:
        failure = report.failure and Failure(report.failure.status, f"{source.file}: {report.failure.reason}")
        mappings = {name: value for name, value in report.lists if isinstance(value, dict)}
        return _FileRow(report.facts | mappings, failure)
    return _FileRow({"error": _encodable(reason)}, Failure(BAD_INPUT, reason))


def _encodable(text: str) -> str:
    """A file's name need not be UTF-8, but the output is."""
    return text.encode(errors="backslashreplace").decode()


def _report(files: list[str], rows: list[_FileRow], form: str) -> Report:
    records = [{"file": _encodable(file), **row.facts} for file, row in zip(files, rows, strict=True)]
    failure = None
    if failures := [row.failure for row in rows if row.failure]:
        status, reason = min(failures, key=lambda failure: failure.status)
        others = f" ({len(failures) - 1:,} more of the {len(rows):,} files failed)" if failures[1:] else ""
        failure = Failure(status, printable(reason) + others)
    if form == "table":
        return _for_the_eye(records)._replace(failure=failure)
    return Report({}, records=records, failure=failure)


def _for_the_eye(records: list[dict[str, Fact]]) -> Report:
    """What all answers share stands once above the table, and the errors, which are long, stand below it."""
    answers = [record for record in records if "error" not in record]
    shared: dict[str, Fact] = {"files": len(records)}
    for name in _SHOWN_ONCE_IF_SHARED:
        if len(values := {answer.get(name) for answer in answers}) == 1 and None not in values:
            shared[name] = values.pop()
    names = [name for name in names_in(records) if name not in shared and name != "error"]
    names.sort(key=lambda name: name == "hamiltonian")  # the widest goes last
    columns = {name: [record.get(name, "") for record in records] for name in names}
    tables = [columns]
    if errors := [record["error"] for record in records if "error" in record]:
        tables.append({"error": errors})
    return Report(shared, tables=[Sheet.of_cells(table) for table in tables])
