"""States of a torus whose lightest join is no state.

A join is a state only if it also has the right parity on the loops round the torus. The lightest join is the best of
all four boundary conditions, so it bounds the energy from below, and a state differs from it by a domain wall.
"""

from collections.abc import Iterator

import numpy as np

from spinbp.algorithms.matching.blossom import finest_unit, minimum_join, odd_nodes
from spinbp.algorithms.matching.joins import cheapest_join
from spinbp.algorithms.matching.loops import handle_loops
from spinbp.algorithms.matching.surface import Surface
from spinbp.arrays import Bools, Floats, Ints

_MAX_STEPS = 255
"""Weights that are larger multiples of a common step seldom tie."""
_PROOF_SCALE = 64
"""A step of weight outweighs the reward for this many bonds of a loop, more than a domain wall usually crosses."""
_WEEDING_SCALE = 2**16
"""Likewise for rewards on all rigid bonds, which a large cluster gathers by the thousand."""
_REWARD = 4
"""For differing on a rigid bond. Noise below this breaks the remaining ties."""
_TIE_ROUNDS = 32
"""On ±J tori of thousands of spins, about six solves settle whether a lightest join is a state."""
_WALL_ROUNDS = 48
"""On the same tori, about one solve in ten ends at the cheapest domain wall."""
_WALL_ROUNDS_WITHOUT_TIES = 6
"""No state then meets the bound, and these only give the search its start."""


def torus_states(
    surface: Surface, join: Bools, gap: float, grid: tuple[float, float], rng: np.random.Generator
) -> Iterator[tuple[Bools, float]]:
    """The broken bonds of states, each with its gap in weight. `gap` is that of `join`, and `grid` the energies'."""
    weights, (spacing, blur) = surface.weights, grid

    def with_gap(state: Bools) -> tuple[Bools, float]:
        return state, float(weights[state & ~join].sum() - weights[join & ~state].sum()) + gap

    yield with_gap(_state_near(surface, join, rng))
    steps = _steps(surface, spacing)
    if steps is None:
        costs, rounds = weights, _WALL_ROUNDS_WITHOUT_TIES
    else:
        costs, rounds = steps, _WALL_ROUNDS
        for tie, is_proof in _ties(surface, join, costs, rng):
            if is_proof:
                gap = blur - spacing / 4
                yield with_gap(_state_near(surface, join, rng))
                break
            yield with_gap(_state_near(surface, tie, rng))
    for state in _moved_walls(surface, join, costs, rounds, rng):
        yield with_gap(state)


def _steps(surface: Surface, spacing: float) -> Floats | None:
    """The weights as small multiples of a quarter of the energies' spacing, if there is room for `_ties`."""
    if 4 * surface.weights.max() > _MAX_STEPS * spacing:
        return None
    steps: Floats = np.rint(4 * surface.weights / spacing)
    return steps if finest_unit(surface.sides, _PROOF_SCALE * steps + 1) <= 1 else None


def _ties(surface: Surface, join: Bools, steps: Floats, rng: np.random.Generator) -> Iterator[tuple[Bools, bool]]:
    """Other joins as light as `join`, each with whether it proves that every state is at least one step heavier.

    Every state differs from `join` somewhere on a loop where the parity of `join` is wrong. So if a reward for
    differing there makes no join cheaper, no state ties. Such a loop must keep to the rigid bonds, on which no tie has
    differed so far. Every other solve rewards all of these, to weed them quickly.
    """
    is_rigid, ends_differ = steps > 0, join != (surface.bonds.couplings < 0)
    against = np.where(join, 1, -1)
    for attempt in range(_TIE_ROUNDS):
        if surface.signs_breaking(join, np.flatnonzero(is_rigid)) is not None:
            return
        loops = handle_loops(surface, np.where(is_rigid, 1.0, len(join)), rng)[1] if attempt % 2 else []
        if wrong := [loop for loop in loops if ends_differ[loop].sum() % 2 and is_rigid[loop].all()]:
            costs, loop = _PROOF_SCALE * steps, min(wrong, key=len)
            costs[loop] += against[loop]
        else:
            tilts = _REWARD * against * is_rigid + rng.integers(_REWARD, size=len(join))
            costs = _whole(surface.sides, _WEEDING_SCALE * steps + tilts)
        tie = cheapest_join(surface, costs, rng)
        yield tie, bool(wrong) and costs[tie].sum() == costs[join].sum()
        is_rigid &= tie == join


def _moved_walls(
    surface: Surface, join: Bools, costs: Floats, rounds: int, rng: np.random.Generator
) -> Iterator[Bools]:
    """Freeze a state on loops round the torus, such as a row and a column, and solve the plane between them.

    A domain wall is pinned where it crosses the loops. New loops let it move on, until it stops gaining and a new wall
    starts elsewhere.
    """
    state, is_stuck = join, True
    for _ in range(rounds):
        forest, loops = handle_loops(surface, np.ones(len(join)), rng)
        start = surface.completed(join, forest) if is_stuck else state
        free = np.delete(np.arange(len(join)), np.concatenate(loops))
        sides, state = surface.sides[free], start.copy()
        is_odd = odd_nodes(sides[start[free]], surface.n_faces)
        state[free] = minimum_join(sides, is_odd, _whole(sides, costs[free]), rng)
        is_stuck = bool(costs[state].sum() >= costs[start].sum())
        yield state


def _whole(sides: Ints, weights: Floats) -> Floats:
    """Costs for a solve on which no proof rests."""
    unit = finest_unit(sides, weights)
    return weights if unit <= 1 and (weights == np.rint(weights)).all() else np.rint(weights / unit)


def _state_near(surface: Surface, join: Bools, rng: np.random.Generator) -> Bools:
    """`join` itself if it is a state, and else `join` with a straight domain wall."""
    return surface.completed(join, handle_loops(surface, np.ones(len(join)), rng)[0])
