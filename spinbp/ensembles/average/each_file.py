"""The file of `--each`, which a run continues wherever an earlier one stopped.

Lines are only ever appended. The one thing that is removed is an unfinished last instance, and only once every line
before it has proved to be ours.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from spinbp.ensembles.average.each_lines import LAST_NAMES, InstanceLines
from spinbp.ensembles.average.question import MAX_SAMPLES, EachFileError, Question, Solved
from spinbp.errors import InputError
from spinbp.seeds import checked_seed

_LONGEST_LINE = 2**16
_LONGEST_SEED = 4000
"""In digits. Python converts little more."""
_ANOTHER = "name another file"


class EachFile:
    """`read` its instances in order until it gives too few, and then `append`."""

    def __init__(self, path: Path, stream: BinaryIO, lines: InstanceLines, seed: int | None) -> None:
        self._path, self._stream, self._lines = path, stream, lines
        self._n_instances = self._end = 0
        """The whole instances so far, and the byte after them."""
        self.seed = self._checked_start(seed)

    @classmethod
    @contextmanager
    def opened(cls, name: str | os.PathLike[str], question: Question, seed: int | None) -> Iterator[EachFile]:
        """Locked for the block. The system frees the lock however the process ends."""
        path = Path(name)
        if path.suffix.lower() != ".csv":
            raise InputError("--each needs a file whose name ends in .csv")
        with _failure_explained(path):
            if path.exists() and not path.is_file():
                raise EachFileError(f"it is no regular file; {_ANOTHER}").at(path)
            stream = path.open("a+b")
        try:
            with _failure_explained(path):
                _lock(stream)
                file = cls(path, stream, InstanceLines(question), seed)
            yield file
        finally:
            with suppress(OSError):  # only what `append` has already failed to write is left to flush
                stream.close()

    def read(self, count: int) -> Solved:
        """The next `count` instances, or as many as are whole."""
        found: list[bytes] = []
        with _failure_explained(self._path):
            for _ in range(count):
                if not (lines := self._next_instance()):
                    break
                found += lines
                self._n_instances, self._end = self._n_instances + 1, self._stream.tell()
        return self._lines.solved(found)

    def append(self, solved: Solved) -> None:
        is_first = not self._n_instances
        text = self._lines.header * is_first + self._lines.text(solved, self._next_seed, is_first=is_first)
        with _failure_explained(self._path):
            self._stream.truncate(self._stream.seek(self._end))
            self._stream.write(text)
            self._stream.flush()
        self._n_instances, self._end = self._n_instances + len(solved.values), self._end + len(text)

    @property
    def _next_seed(self) -> int:
        return self.seed * MAX_SAMPLES + self._n_instances

    def _next_instance(self) -> list[bytes] | None:
        lines, seed, found = self._lines, self._next_seed, []
        for row in range(lines.per_instance):
            line, is_first = self._stream.readline(_LONGEST_LINE), self._n_instances == row == 0
            if lines.is_sound(line, seed, row, is_first=is_first):
                found.append(line)
            elif not line.endswith(b"\n") and lines.is_torn(line, seed, is_first=is_first) and not self._stream.read(1):
                return None
            else:
                raise self._changed(2 + self._n_instances * lines.per_instance + row)
        return found

    def _checked_start(self, given: int | None) -> int:
        """The seed of the run, if the header and the first line ask this question. Reading goes on after the header."""
        self._stream.seek(0)
        header, line = (self._stream.readline(_LONGEST_LINE) for _ in range(2))
        self._stream.seek(len(header))
        asked = line.partition(b',"')[2].removesuffix(b'"\n').decode(errors="replace")
        if header.endswith(LAST_NAMES) and line.endswith(b'"\n') and asked != self._lines.description:
            raise self._refusal(f"it holds the rows of another question, `{asked[:500]}`; ask that again")
        if not self._lines.header.startswith(header):
            if header.startswith(b"seed,") and header.endswith(LAST_NAMES):
                raise self._refusal("it holds the columns of another question; ask that again")
            raise self._changed(1)
        digits, comma, _ = line.partition(b",")
        if not (comma and digits.isdigit() and len(digits) <= _LONGEST_SEED):
            if digits.isdigit() and not comma:  # too little of the seed was written to tell it
                self._stream.seek(len(line), os.SEEK_CUR)
            return checked_seed(given)
        seed = int(digits) // MAX_SAMPLES
        if given not in (None, seed):
            if not self._lines.is_sound(line, int(digits), 0, is_first=True) and line.endswith(b"\n"):
                raise self._changed(2)
            raise self._refusal(f"it holds the rows of the seed {seed}; leave out --seed")
        return seed

    def _changed(self, line: int) -> EachFileError:
        return self._refusal(
            f"line {line} is not as `average` writes it, so this is another file, or was edited or saved by a "
            "spreadsheet; restore the original"
        )

    def _refusal(self, message: str) -> EachFileError:
        return EachFileError(f"{message}, or {_ANOTHER}").at(self._path)


def _lock(stream: BinaryIO) -> None:
    try:
        if sys.platform == "win32":
            import msvcrt

            stream.seek(0)
            msvcrt.locking(stream.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError, PermissionError:
        raise EachFileError(f"another run is writing it; wait for that one, or {_ANOTHER}").at(stream.name) from None


@contextmanager
def _failure_explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise EachFileError(f"cannot write it ({error.strerror or error}); choose another place").at(path) from error
