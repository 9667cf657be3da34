"""Cut, guess, repair: run a long recursion, state[t + 1] = f(t, state[t]), on many pieces at once.

The chain is cut into pieces that start from a guess and advance in lockstep, so that one NumPy call serves them all.
Each piece is then run again from the end of the piece before it, until its state agrees to rounding with that of the
run before, whose remainder therefore stands. Most chains forget their start within tens of links. One that does not is
repaired again, then cut into fewer pieces, and at last walked link by link, so no answer rests on a guess.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from math import isqrt
from typing import Any

import numpy as np

from spinbp.arrays import Bools
from spinbp.parallel import stop_if_abandoned

STRETCH = 8
"""Links between two comparisons, which cost about as much as a link."""
MOST_REPAIRS = 7
"""Each lets the truth travel one piece further."""
_SHORTEST_PIECE = 64
"""Links. A chain that mixes well forgets its start in 30 to 100."""
_LENGTHENING = 16
"""From one cut to the next."""
_PIECES_PER_REPAIR = 4
"""So that a cut that fails has made a quarter of the NumPy calls of a walk, at most."""
_MOST_TRANSFERRED_STATES = 16
"""From more, running every piece takes longer than walking."""

Array = np.ndarray[tuple[Any, ...], np.dtype[Any]]


class UnmixedError(ArithmeticError):
    """The chain remembers its start over several pieces."""


class Recursion[State, Record](ABC):
    """A state holds one entry for each piece. `first` is the true state before the first link, as one piece."""

    first: State

    @abstractmethod
    def guess(self, n_pieces: int) -> State:
        """A state that rules nothing out."""

    @abstractmethod
    def advance(self, state: State, blocks: list[slice]) -> tuple[State, Record]:
        """Go through the blocks, each with one link of every piece. Returns the state, normalised, and a record.

        It may be called again for the same links, and what it then stores must replace what it stored before.
        """

    @abstractmethod
    def agree(self, state: State, other: State) -> Bools:
        """(piece,): whether the two are equal to rounding."""

    @abstractmethod
    def pieces(self, state: State, which: slice) -> State:
        """Some of the pieces."""

    @abstractmethod
    def joined(self, states: list[State]) -> State:
        """The pieces of all these states, in order."""


class ArrayRecursion[Record](Recursion[Array, Record]):
    """A state is an array with the pieces on its last axis but one."""

    def pieces(self, state: Array, which: slice) -> Array:
        return state[..., which, :]

    def joined(self, states: list[Array]) -> Array:
        return np.concatenate(states, axis=-2)


def run_in_pieces[State, Record](
    recursion: Recursion[State, Record],
    n_links: int,
    most_pieces: int,
    *,
    most_repairs: int = MOST_REPAIRS,
    persists: bool = True,
) -> tuple[State, list[Record]]:
    """The state after the last link, and records that cover each link once.

    Unless it `persists`, a first cut that fails raises `UnmixedError`, for callers with a better way than walking.
    """
    length = max(_SHORTEST_PIECE, n_links // max(most_pieces, 1))
    while (repairs := min(most_repairs, n_links // length // _PIECES_PER_REPAIR - 1)) > 0:
        blocks = cut(n_links, length)
        if found := _guess_and_repair(recursion, blocks, repairs):
            state, records = walk(
                recursion, recursion.pieces(found[0], slice(-1, None)), range(blocks[0].stop, n_links)
            )
            return state, found[1] + records
        if not persists:
            raise UnmixedError
        length *= _LENGTHENING
    return walk(recursion, recursion.first, range(n_links))


def run_or_transfer[State](
    recursion: Recursion[State, None],
    n_links: int,
    most_pieces: int,
    n_states: int,
    true_starts: Callable[[list[slice]], State],
) -> State:
    """The last state of a recursion that can find its `true_starts`, by running each piece from all `n_states`."""
    is_narrow = n_states <= _MOST_TRANSFERRED_STATES
    try:
        repairs = min(n_states // 2 + 1, MOST_REPAIRS)
        return run_in_pieces(recursion, n_links, most_pieces, most_repairs=repairs, persists=not is_narrow)[0]
    except UnmixedError:
        blocks = cut(n_links, isqrt(n_links))
        ends = run_from(recursion, true_starts(blocks), blocks)[0][-1]
        return walk(recursion, recursion.pieces(ends, slice(-1, None)), range(blocks[0].stop, n_links))[0]


def walk[State, Record](recursion: Recursion[State, Record], state: State, links: range) -> tuple[State, list[Record]]:
    """Go through these links one by one."""
    records = []
    for start in range(0, len(links), STRETCH):
        stop_if_abandoned()
        state, record = recursion.advance(state, [slice(link, link + 1) for link in links[start : start + STRETCH]])
        records.append(record)
    return state, records


def cut(n_links: int, length: int) -> list[slice]:
    """Equal pieces of about this length, as a block for each turn. The few links past their `stop` are left over."""
    length = min(range(length, length + length // 4 + 1), key=lambda each: each + n_links % each)
    return [slice(turn, n_links - n_links % length, length) for turn in range(length)]


def mirrored(block: slice, n_links: int) -> slice:
    """The links of a block that is counted from the far end, for a recursion that runs backwards."""
    stop = n_links - 1 - block.stop
    return slice(n_links - 1 - block.start, stop if stop >= 0 else None, -(block.step or 1))


def links_of(block: slice, n_links: int) -> Array:
    return np.arange(*block.indices(n_links))


def _stretches(blocks: list[slice]) -> list[list[slice]]:
    return [blocks[start : start + STRETCH] for start in range(0, len(blocks), STRETCH)]


def run_from[State, Record](
    recursion: Recursion[State, Record], state: State, blocks: list[slice]
) -> tuple[list[State], list[Record]]:
    """The state and the record after each stretch."""
    states, records = [], []
    for stretch in _stretches(blocks):
        state, record = recursion.advance(state, stretch)
        states.append(state)
        records.append(record)
    return states, records


def _guess_and_repair[State, Record](
    recursion: Recursion[State, Record], blocks: list[slice], repairs: int
) -> tuple[State, list[Record]] | None:
    """The true end of each piece, and the records; None if some piece still changes in the last repair."""
    n_pieces = blocks[0].stop // len(blocks)
    states, records = run_from(recursion, recursion.guess(n_pieces), blocks)
    for _ in range(repairs):
        state = recursion.joined([recursion.first, recursion.pieces(states[-1], slice(-1))])
        is_repaired = np.zeros(n_pieces, dtype=bool)
        for index, stretch in enumerate(_stretches(blocks)):
            state, records[index] = recursion.advance(state, stretch)
            is_repaired |= recursion.agree(state, states[index])
            if is_repaired.all():
                return states[-1], records
            states[index] = state
    return None
