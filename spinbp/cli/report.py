"""What a command has to say, in terms that every output format understands."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from spinbp.arrays import Bools, Names
from spinbp.labels import as_names

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from spinbp.model import Model

Fact = str | int | float | bool | None
Block = Sequence[Names]
"""Some rows, as columns of shape (row,) or (row, cell)."""

BAD_INPUT = 1
NOT_CONVERGED = 3
NOT_PROVED = 3
CHECK_FAILED = 4
INTERRUPTED = 130


class Sheet(NamedTuple):
    """header     a name for each column, or for each cell of a column that has several
    blocks     can be read more than once, unless `states` is given or the format is CSV
    most_rows  a terminal shows a longer table cut short
    states     for blocks that can be read only once: all that the last column may hold. The others hold floats
    is_mixed   its cells are Python objects of any kind, and text stands to the left
    compact    gives what a terminal of some width shows in its place, or None
    """

    header: Sequence[str | Names]
    blocks: Iterable[Block]
    n_rows: int
    most_rows: int = 50
    states: Names | None = None
    is_mixed: bool = False
    compact: Callable[[int], Sheet | None] | None = None

    @staticmethod
    def of(columns: dict[str, Names], most_rows: int = 50) -> Sheet:
        block = list(columns.values())
        return Sheet(list(columns), [block], len(block[0]), most_rows)

    @staticmethod
    def of_cells(columns: dict[str, list[Fact]]) -> Sheet:
        arrays = {name: np.array(cells, dtype=object) for name, cells in columns.items()}
        return Sheet.of(arrays, most_rows=1000)._replace(is_mixed=True)


class Lines(NamedTuple):
    """A table that each row has: its `keys` (line,) are alike in all, and its `values` are (row, line[, cell])."""

    header: Sequence[str | Names]
    keys: Sequence[Names]
    values: Sequence[Names]

    def table(self) -> Sheet:
        """Of an answer without rows, whose values lack that axis."""
        return Sheet(self.header, [[*self.keys, *self.values]], len(self.keys[0]))


class Objects(NamedTuple):
    """A JSON list with one object per row."""

    keys: Sequence[str]
    blocks: Iterable[Block]


class Records(NamedTuple):
    """A JSON list of objects that arrive one by one, and may hold anything."""

    objects: Iterable[dict[str, object]]


class Stream(NamedTuple):
    """A JSON list that arrives as arrays of its items."""

    blocks: Iterable[Names]


class Failure(NamedTuple):
    """Why the command exits with `status` though it has printed an answer."""

    status: int
    reason: str


class Report(NamedTuple):
    """JSON is `facts` and `lists`; a table is `facts` and `tables`. Given as generators, only one of the two is built.

    CSV is the last of the tables, with the values in `carried` repeated on each row; without a table, it is the facts.
    """

    facts: dict[str, Fact]
    lists: Iterable[tuple[str, object]] = ()
    tables: Iterable[Sheet] = ()
    carried: dict[str, Fact] | None = None
    figure: Callable[[], Figure] | None = None
    failure: Failure | None = None
    is_streamed: bool = False
    """Whether the work is done while the report is written."""
    records: Sequence[dict[str, Fact]] = ()
    """Rows whose keys may differ: the `rows` of JSON, and all of CSV."""


def names_in(records: Iterable[dict[str, Fact]]) -> list[str]:
    """Every key of any record, with `error` last."""
    return sorted(dict.fromkeys(name for record in records for name in record), key=lambda name: name == "error")


def facts_of(record: object, *even_if_none: str) -> dict[str, Fact]:
    """The single values in a result record."""
    fields = {name: value.item() if isinstance(value, np.generic) else value for name, value in vars(record).items()}
    return {
        name: value for name, value in fields.items() if isinstance(value, str | int | float) or name in even_if_none
    }


def columns_of(record: object) -> dict[str, Names]:
    """The arrays in a record that holds one row per beta: beta first, and what tells of convergence last."""
    arrays = {name: value for name, value in vars(record).items() if isinstance(value, np.ndarray)}
    names = list(arrays)
    start = names.index("beta")
    return {name: arrays[name] for name in names[start:] + names[:start]}


def rows_report(record: object, figure: Callable[[], Figure]) -> Report:
    """The report of a record that holds one row per beta."""
    columns = columns_of(record)
    table = Sheet.of(columns, most_rows=1000)
    return Report(facts_of(record), [("rows", Objects(list(columns), table.blocks))], [table], figure=figure)


def with_convergence(report: Report, converged: bool | Bools | None) -> Report:
    """Mark, in every format, an answer that belief propagation gave on a graph with loops."""
    if converged is None:
        return report
    marks: dict[str, Fact] = {"exact": False} if np.ndim(converged) else {"exact": False, "converged": bool(converged)}
    settled = bool(np.all(converged))
    reason = "belief propagation did not converge; raise --max-iterations or --damping"
    return report._replace(
        facts=report.facts | {"converged": settled},
        carried=(report.carried or {}) | marks,
        failure=None if settled else Failure(NOT_CONVERGED, reason),
    )


def all_states(model: Model) -> Names:
    """The names of the states, alphabet after alphabet."""
    return as_names([name for alphabet in model.alphabets for name in alphabet])


def slices(block: Block, n_cells: int = 1 << 16) -> Iterator[Block]:
    """Cut a block into runs of rows that stay in the cache."""
    n_rows = len(block[0])
    step = max(1, n_cells * n_rows // max(1, sum(column.size for column in block)))
    for start in range(0, n_rows, step):
        yield [column[start : start + step] for column in block]
