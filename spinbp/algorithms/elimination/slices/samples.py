"""Exact samples: draw the slice of each, and then its other spins, solving each slice once for a whole batch."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from spinbp.algorithms.elimination.algebras.conditionals import state_type
from spinbp.algorithms.elimination.algorithm import Elimination
from spinbp.algorithms.elimination.slices.choice import Slices
from spinbp.arrays import Floats, Ints
from spinbp.model import Model

if TYPE_CHECKING:
    from numpy.random import Generator

_MOST_BATCH_BYTES = 2**26
_BYTES_TO_PLACE_A_SAMPLE = 48
_BYTES_TO_DRAW_A_SAMPLE = 1024
_MOST_DRAWS_AT_ONCE = 2**12


class SampleBatches:
    """How many samples are held, and drawn at once. Powers of two keep a seed's samples as free memory varies."""

    def __init__(self, model: Model, count: int, room: float) -> None:
        self.dtype = np.dtype(state_type(max(map(len, model.alphabets))))
        self.count, self.n_spins, per_state = count, model.n_spins, model.n_spins * self.dtype.itemsize
        per_sample, per_draw = per_state + _BYTES_TO_PLACE_A_SAMPLE, 3 * per_state + _BYTES_TO_DRAW_A_SAMPLE
        self.size = min(count, _power_of_two(min(room / 16, _MOST_BATCH_BYTES) / per_sample))
        self.at_once = min(self.size, _power_of_two(min(room / 32 / per_draw, _MOST_DRAWS_AT_ONCE)))
        self.held_bytes, self.drawing_bytes = 3 * self.size * per_sample, self.at_once * per_draw


class SliceSampler:
    """A `Draw`. `chances` (slice,) need not sum to 1."""

    def __init__(
        self, slices: Slices, beta: float, chances: Floats, batches: SampleBatches, scheduler: str | None
    ) -> None:
        self._slices, self._chances, self._batches, self._scheduler = slices, chances, batches, scheduler
        self._work = partial(_draw_in_slice, beta, batches)
        self._in_hand, self._n_left = np.empty((0, batches.n_spins), dtype=batches.dtype), batches.count

    def __call__(self, count: int, generator: Generator) -> Ints:
        states, filled = np.empty((count, self._batches.n_spins), dtype=self._batches.dtype), 0
        while filled < count:
            if not len(self._in_hand):
                self._in_hand = self._batch(min(max(self._n_left, count - filled), self._batches.size), generator)
                self._n_left -= len(self._in_hand)
            some, self._in_hand = np.split(self._in_hand, [count - filled])
            states[filled : (filled := filled + len(some))] = some
        return states.T

    def _batch(self, size: int, generator: Generator) -> Ints:
        """(sample, spin). Each sample's slice is drawn by itself, so the order is as random as the samples."""
        chosen = generator.choice(len(self._chances), size, p=self._chances / self._chances.sum())
        numbers, counts = np.unique(chosen, return_counts=True)
        seeds = generator.integers(2**63, size=len(numbers))
        tasks = ((int(number), (int(n), int(seed))) for number, n, seed in zip(numbers, counts, seeds, strict=True))
        places, start = np.argsort(chosen, kind="stable"), 0
        states = np.empty((size, self._batches.n_spins), dtype=self._batches.dtype)
        with self._slices.running(self._work, tasks, self._scheduler) as results:
            for drawn in results:
                states[places[start : (start := start + len(drawn))]] = drawn
        return states


def _draw_in_slice(beta: float, batches: SampleBatches, solver: Elimination, task: tuple[int, int]) -> Ints:
    count, generator = task[0], np.random.default_rng(task[1])
    draw = solver.sampler(beta, 0, count).solve().draw
    states = np.empty((count, batches.n_spins), dtype=batches.dtype)
    for start in range(0, count, batches.at_once):
        part = states[start : start + batches.at_once]
        part[:] = draw(len(part), generator)[: batches.n_spins].T
    return states


def _power_of_two(most: float) -> int:
    return 1 << max(int(most).bit_length() - 1, 0)
