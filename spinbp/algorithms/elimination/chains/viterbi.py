"""Max-sum along a chain (Viterbi's algorithm), with the number of optima.

    arriving[t](x) = message[t](x) + site[t](x)        message[t + 1](y) = min_x arriving[t](x) + table[t](x, y)

The forward pass finds only these minima, at q^2 additions and comparisons a link. Choices and ties are found backwards,
and only for the states on a best path, which soon merge into one: about q operations a link.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spinbp.algorithms.elimination.chains.lockstep import Array, ArrayRecursion, cut, links_of, run_in_pieces
from spinbp.algorithms.elimination.chains.trellis import Trellis, UnfitError
from spinbp.arrays import Bools, Floats, Ints

_STATE_ENTRIES = 2**13
"""Of all pieces. More pieces would be shorter, and a larger share of them would be repaired."""
_SUMS_AT_ONCE = 2**16
"""They stay in cache between the addition and the comparison."""
_MOST_TIES = 2
"""Best choices for each state of each piece, on average. With more, dense counting is quicker."""


class Margins(NamedTuple):
    """An entry ties with the best, b, within `relative` x (b + `size`), and does not past `doubt` more."""

    relative: float
    size: float
    doubt: float


class Least(NamedTuple):
    message: Floats
    """(y,): sent by the last link, with least entry 0, or all infinite if no state is allowed."""
    shift: float
    """What was subtracted from it."""
    arriving: Floats
    """(link, x): each row with a shift of its own."""


def max_forward(trellis: Trellis, margins: Margins, *, persists: bool = True) -> Least:
    recursion = _Minimising(trellis, rounding=margins.relative / 2)
    message, shifts = run_in_pieces(recursion, trellis.n_links, trellis.most_pieces(_STATE_ENTRIES), persists=persists)
    shifts.append(_subtract_least(message.T))
    return Least(message[0], float(np.sum(shifts)), recursion.arriving)


def count_backward(
    trellis: Trellis, arriving: Floats, margins: Margins, counter: type[np.number]
) -> tuple[Array, Ints]:
    """The number of best paths to each last state, and the choices (link, y), of which those on such paths are set.

    Raises `UnfitError` if a tie is in doubt, or if ties abound.
    """
    n_links, n_states = arriving.shape
    choices = np.zeros(arriving.shape, dtype=np.min_scalar_type(-n_states))
    blocks = cut(n_links, min(n_links, max(int(n_links**0.5), 4 * n_states)))
    left_over = [slice(link, link + 1) for link in range(blocks[0].stop, n_links)]
    counts: Array = np.ones(n_states, dtype=counter)
    for part in filter(None, (blocks, left_over)):
        pieces, states, paths = _count_paths(trellis, arriving, margins, part, choices, counter)
        cuts = pieces.searchsorted(np.arange(len(links_of(part[0], n_links)) + 1)).tolist()
        for start, stop in pairwise(cuts):
            # A count that has overflowed must not meet a 0.
            terms = counts.take(states[start:stop])[:, None] * paths[start:stop]
            counts = terms.sum(axis=0, where=paths[start:stop] > 0)
    return counts, choices


def _count_paths(
    trellis: Trellis, arriving: Floats, margins: Margins, blocks: list[slice], choices: Ints, counter: type[np.number]
) -> tuple[Ints, Ints, Array]:
    """Follow all best paths back from every last state of every piece, and note their choices.

    Returns the piece and the state of each *node* where they start, and the paths (node, last state) from each.
    """
    n_states, columns = trellis.n_states, np.ascontiguousarray(trellis.tables.mT).reshape(-1, trellis.n_states)
    n_pieces, length = len(arriving[blocks[0]]), blocks[0].step or 1
    nodes: Ints = np.arange(n_pieces * n_states)
    pieces, states = nodes // n_states, nodes % n_states
    paths: Array = np.eye(n_states, dtype=counter).take(states, axis=0)
    for block in reversed(blocks):
        links = pieces * length + block.start
        energies = columns.take(trellis.kinds.take(links) * n_states + states, axis=0)
        energies += arriving.take(links, axis=0)
        best = energies.argmin(axis=1)
        # Every other state is sent to a best path too, so that back-tracking mends a wrong guess at once.
        choices[links] = best.astype(choices.dtype)[:, None]
        choices[links, states] = best
        rows, states = _ties(energies, best, margins)
        if len(states) > _MOST_TIES * n_pieces * n_states:
            raise UnfitError
        if rows is not None:
            pieces, paths = pieces.take(rows), paths.take(rows, axis=0)
        nodes = pieces * n_states + states
        if (nodes[1:] <= nodes[:-1]).any():
            nodes, paths = _merged(nodes, paths)
            pieces, states = np.divmod(nodes, n_states)
    return pieces, states, paths


def _ties(energies: Floats, best: Ints, margins: Margins) -> tuple[Ints | None, Ints]:
    """The row and the column of each finite entry that ties with its row's `best`. Rows are None if only those do."""
    least = energies.take(np.arange(0, energies.size, energies.shape[1]) + best)
    bound = least * (1 + margins.relative) + margins.relative * margins.size
    is_near = energies <= (bound + margins.doubt)[:, None]
    if np.count_nonzero(is_near) == len(best):
        return None, best
    near = np.flatnonzero(is_near)
    near = near[energies.take(near) < np.inf]
    rows, columns = np.divmod(near, energies.shape[1])
    if (energies.take(near) > bound.take(rows)).any():
        raise UnfitError
    return rows, columns


def _merged(nodes: Ints, paths: Array) -> tuple[Ints, Array]:
    """The distinct nodes, ascending, each with the sum of its paths."""
    order = nodes.argsort(kind="stable")
    nodes = nodes.take(order)
    starts = np.flatnonzero(np.diff(nodes, prepend=-1))
    paths = paths.take(order, axis=0)
    return nodes.take(starts), paths if len(starts) == len(nodes) else np.add.reduceat(paths, starts)


class _Minimising(ArrayRecursion[float]):
    """A state is (piece, y). Within a stretch it is transposed, so that every loop runs along the pieces."""

    def __init__(self, trellis: Trellis, rounding: float) -> None:
        self.trellis, self.rounding, self.first = trellis, rounding, np.zeros((1, trellis.n_states))
        self.arriving = np.empty((trellis.n_links, trellis.n_states))
        # A sum of a column and a row is the product [a, 1] [1, b]', which BLAS forms faster than broadcasting does.
        self._columns = np.stack([trellis.common, np.ones_like(trellis.common)], axis=-1)

    def guess(self, n_pieces: int) -> Floats:
        return np.zeros((n_pieces, self.trellis.n_states))

    def agree(self, state: Floats, other: Floats) -> Bools:
        with np.errstate(invalid="ignore"):
            is_close = (state == other) | (np.abs(state - other) <= self.rounding * np.minimum(state, other))
        return np.asarray(is_close.all(axis=1))

    def advance(self, message: Floats, blocks: list[slice]) -> tuple[Floats, float]:
        message, total = message.T, 0.0
        rows = np.ones((len(message), 2, message.shape[1]))
        arriving, sums = rows[:, 1], np.empty((min(len(rows), max(1, _SUMS_AT_ONCE // message.size)), *message.shape))
        for block in blocks:
            np.add(message, self.trellis.sites[block].T, out=arriving)
            total += _subtract_least(arriving)
            self.arriving[block] = arriving.T
            message = self._least_sums(rows, sums)
            for places, tables in self.trellis.exceptions(block):
                message[:, places] = (arriving.T[places, :, None] + tables).min(axis=1).T
        return message.T, total

    def _least_sums(self, rows: Floats, sums: Floats) -> Floats:
        """(y, piece). The `sums` (x, y, piece) of a few x at a time share one buffer: fresh pages cost more."""
        least, size = np.full(sums.shape[1:], np.inf), len(sums)
        with np.errstate(invalid="ignore"):  # BLAS pads with zeros, which meet the infinities
            for start in range(0, len(rows), size):
                some = slice(start, start + size)
                np.matmul(self._columns[some], rows[some], out=sums[: len(rows) - start])
                np.minimum(least, np.minimum.reduce(sums[: len(rows) - start]), out=least)
        return least


def _subtract_least(energies: Floats) -> float:
    """From each column that allows a state. Returns the sum of the least entries."""
    least = energies.min(axis=0)
    energies -= np.where(least < np.inf, least, 0.0)
    return float(least.sum())
