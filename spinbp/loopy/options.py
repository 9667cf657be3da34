"""The options of loopy belief propagation."""

from typing import TypedDict

DAMPING = 0.5
TOLERANCE = 1e-10
MAX_ITERATIONS = 1000


class Options(TypedDict, total=False):
    """damping         the share of the old message that an update keeps, in [0, 1)
    tolerance       the largest change of a message that counts as converged
    max_iterations  the most updates of each message
    seed            fixes the random start
    """

    damping: float
    tolerance: float
    max_iterations: int
    seed: int | None
