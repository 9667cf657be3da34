"""The numbers of a file whose counts, and not its lines, say what each is."""

import numpy as np

from spinbp.arrays import Floats, Ints
from spinbp.errors import InputError
from spinbp.formats.source import line_at, shown
from spinbp.formats.text.tokenizer import Dialect, row_blocks


class NumberStream:
    """Its errors name the line. Logarithms may be -inf."""

    def __init__(self, text: bytes, start: int = 0, *, are_logarithms: bool = False) -> None:
        parts, widths = [np.empty(0)], [np.zeros(1, int)]
        lines: list[Ints] = [np.array([line_at(text, start)])]
        for rows in row_blocks(text, Dialect(), start):
            parts.append(rows.cells.numbers())
            for bad in np.flatnonzero(~np.isfinite(parts[-1])).tolist():
                if are_logarithms and rows.cells.at(bad).lower() in ("-inf", "-infinity"):
                    parts[-1][bad] = -np.inf
                    continue
                line = rows.lines.repeat(rows.widths)[bad]
                raise InputError(f"line {line}: {shown(rows.cells.at(bad))} is not a finite number; correct it")
            widths.append(rows.widths)
            lines.append(rows.lines)
        self.values: Floats = np.concatenate(parts)
        self._row_ends, self._lines = np.concatenate(widths).cumsum(), np.concatenate(lines)

    def place(self, position: int | np.integer) -> str:
        row = min(int(self._row_ends.searchsorted(position, side="right")), len(self._lines) - 1)
        return f"line {self._lines[row]}"

    def require(self, end: int, what: str) -> None:
        if end > len(self.values):
            raise InputError(f"{self.place(end)}: the file ends before {what}; copy it again if it was cut short")

    def whole(self, positions: Ints, what: str, low: int, high: int | Ints) -> Ints:
        """The numbers at `positions`, each a whole one from `low` to `high`."""
        self.require(int(positions.max(initial=-1)) + 1, what)
        values = self.values[positions]
        if not (is_valid := (values >= low) & (values <= high) & (values == np.floor(values))).all():
            bad = int(is_valid.argmin())
            raise InputError(
                f"{self.place(positions.flat[bad])}: {what} must be a whole number from {low} to "
                f"{np.broadcast_to(high, values.shape).flat[bad]}, not {values.flat[bad]:g}; correct it"
            )
        return values.astype(np.int64)

    def count(self, position: int, what: str, low: int = 0, high: int = 2**53) -> int:
        return int(self.whole(np.array([position]), what, low, high)[0])
