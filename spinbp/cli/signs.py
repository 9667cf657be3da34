"""States of Ising spins as rows of + and -, of which a terminal shows far more than of a list."""

import numpy as np

from spinbp.arrays import Floats, Names
from spinbp.cli.report import Fact, Sheet

_SIGNS_PER_LINE = 50
_MOST_LINES = 20
_ENERGY_WIDTH = 14


def state_in_signs(spins: Names, state: Names, width: int) -> Sheet | None:
    """None if the list is better: it is whole and tells which spin is which."""
    is_numbered = spins.dtype.kind == "i" and bool((np.diff(spins) == 1).all())
    if len(spins) < 2 or (len(spins) <= _SIGNS_PER_LINE and not is_numbered):
        return None
    fits_one_row = len(f"{spins[0]} to {spins[-1]}  ") + len(spins) <= width
    step = len(spins) if fits_one_row else _SIGNS_PER_LINE
    starts = range(0, len(spins), step)
    lines = [slice(start, start + step) for start in starts[:_MOST_LINES]]
    ranges: list[Fact] = [f"{spins[line][0]} to {spins[line][-1]}" for line in lines]
    sheet = Sheet.of_cells({"spins": ranges, "state": [_signs(state[line]) for line in lines]})
    return sheet._replace(n_rows=len(starts), most_rows=_MOST_LINES)


def levels_in_signs(energies: Floats, states: Names, width: int) -> Sheet | None:
    if _ENERGY_WIDTH + states.shape[1] > width or len(states) > _SIGNS_PER_LINE:
        return None
    return Sheet.of_cells({"energy": energies.tolist(), "state": list(map(_signs, states))})


def _signs(state: Names) -> str:
    return "".join(np.where(state > 0, "+", "-"))
