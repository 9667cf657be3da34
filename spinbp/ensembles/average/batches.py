"""Where the instances are cut into batches."""

from typing import NamedTuple

_MOST_DOUBLINGS = 2


class BatchCuts(NamedTuple):
    """Two batches of a quarter of `largest`, one of half, and then full ones. `largest` is a power of two.

    An instance's last digits depend on its batch, so the cuts must not depend on the number of samples. Small first
    batches keep a short run short, although its last batch is solved whole.
    """

    largest: int

    @classmethod
    def up_to(cls, size: int) -> BatchCuts:
        return cls(1 << (max(1, size).bit_length() - 1))

    def instances(self, index: int) -> range:
        return range(self._start(index), self._start(index + 1))

    def index_of(self, instance: int) -> int:
        if instance < self.largest:
            return (instance // self._first_size).bit_length()
        return self._n_doublings + instance // self.largest

    def _start(self, index: int) -> int:
        if index > self._n_doublings:
            return (index - self._n_doublings) * self.largest
        return self._first_size << (index - 1) if index else 0

    @property
    def _first_size(self) -> int:
        return self.largest >> self._n_doublings

    @property
    def _n_doublings(self) -> int:
        return min(_MOST_DOUBLINGS, self.largest.bit_length() - 1)
