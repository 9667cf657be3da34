"""Which heuristics to try on one connected graph, and when to stop.

Work is priced in nominal microseconds from the graph's size, its spins plus its edges.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from spinbp.algorithms.elimination.order.greedy import min_fill
from spinbp.algorithms.elimination.order.profile import Profile
from spinbp.algorithms.elimination.order.sweeps import breadth_first_sweep, flat_drawing, narrow_sweep, slabs, swept
from spinbp.arrays import Floats, Ints
from spinbp.graphs.adjacency import Graph, climb
from spinbp.limits import MAX_BITS

_MICROSECONDS_PER_ENTRY = 0.0001
"""A tenth of what running an order takes."""
_MAX_MICROSECONDS = 1.2e6
_ROUNDS = 40
_DIRECTIONS = 6
_FIRST_TRIALS = 4
"""One of each kind. Later ones gain a few bits at most."""
_SAMPLE_SPINS = 5000
"""A minor of this size shows in a fraction of a second that a much larger graph is too wide."""
_SLACK_BITS = 4
"""An order whose largest bucket is this much larger than the best one's may still be cheaper in all."""
_WIDE_GRID = 12
"""From this width on, min-fill is several times dearer than a sweep."""


class Trial(NamedTuple):
    """`run` takes the log2 of a bucket size past which it may give up."""

    name: str
    price: float
    run: Callable[[float], Profile | None]


def opening_price[Amount: (float, Floats)](size: Amount) -> Amount:
    return 400 + 1.5 * size


def _greedy_price[Amount: (float, Floats)](size: Amount) -> Amount:
    return 200 + 13 * size


def allowance[Amount: (float, Floats)](entries: Amount) -> Amount:
    """What a search may cost, when the best order so far has `entries` in all.

    That is a tenth of the time to run it, and a larger share of a short run, where one heuristic may save it all.
    """
    allowed: Amount = _MICROSECONDS_PER_ENTRY * entries + 3 * np.sqrt(entries)
    return allowed


def improved(graph: Graph, sweep: Profile, hopeless_bits: float, free: float) -> Profile:
    """The best of `sweep` and of the trials that its cost, and `free` microseconds, pay for."""
    is_large = len(graph) > 4 * _SAMPLE_SPINS and sweep.bits.max() > hopeless_bits
    if is_large and any(_is_too_wide(sample, hopeless_bits) for sample in _samples(graph, sweep)):
        return sweep
    best, spent, size = sweep, 0.0, len(graph) + len(graph.targets) / 2
    most = max(opening_price(size) + 2 * _greedy_price(size), _MAX_MICROSECONDS)
    for tried, trial in enumerate(trials(graph, sweep.spins, min(_ROUNDS, len(graph) // 4))):
        # A plain lattice shows itself by a first sweep that neither King's order nor min-fill beats by much.
        is_plain = tried >= 2 and sweep.total_bits - best.total_bits < 1
        budget = min(most, free + allowance(2 ** min(best.total_bits, 2 * MAX_BITS)) / (4 if is_plain else 1))
        spent += trial.price
        if spent > budget + 1 or (tried >= _FIRST_TRIALS and best.bits.max() > hopeless_bits):
            break
        if trial.name == "min-fill" and _is_wide_grid(graph, sweep, best):
            continue
        found = trial.run(min(best.bits.max(), hopeless_bits) + _SLACK_BITS)
        best = min(best, found or best, key=lambda order: order.demerit)
    return best


def _is_wide_grid(graph: Graph, sweep: Profile, narrow: Profile) -> bool:
    """Whether it has the rim of a rectangle of its width. Branches and holes, which suit min-fill, add rim."""
    n, width = len(graph), int(narrow.widths.max())
    if width < _WIDE_GRID or graph.degrees.max() != 4 or np.ptp(graph.bits) or sweep.widths.max() > width + 1:
        return False
    missing_edges = 4 * n - len(graph.targets)
    return 0 <= 2 * (width + n / width) - missing_edges <= 8  # each corner that was compressed takes two


def trials(graph: Graph, guide: Ints, rounds: int) -> Iterator[Trial]:
    """The heuristics, the most promising for its price first. `guide` is a breadth-first order."""
    n, size = len(graph), len(graph) + len(graph.targets) / 2
    rng = np.random.default_rng(0)
    sweeps: list[Profile] = []
    drawings: list[Floats] = []

    def narrow(guide: Ints, max_bits: float) -> Profile | None:
        found = narrow_sweep(graph, guide, (max_bits + _SLACK_BITS) / max(graph.bits.min(), 1))
        sweeps[:] = [found] if found else []
        return found

    def straight(max_bits: float) -> Profile | None:
        drawings[:] = drawings or [flat_drawing(graph)]
        orders = [np.argsort((drawings[0] * rng.normal(size=2)).sum(axis=1), kind="stable") for _ in range(_DIRECTIONS)]
        return narrow(min(orders, key=lambda order: swept(graph, order).demerit), max_bits)

    def greedy(stages: list[Ints], max_bits: float, weighted: bool = False) -> Profile | None:
        max_bits = min(max_bits, 1.5 * MAX_BITS)
        # A graph's width is at least its edges per spin.
        return min_fill(graph, stages, max_bits, weighted=weighted) if size / n - 1 <= max_bits else None

    def by_slabs(name: str) -> Iterator[Trial]:
        if sweeps and sweeps[0].bits.max() <= 1.5 * MAX_BITS:
            yield Trial(name, _greedy_price(size), partial(greedy, slabs(sweeps[0])))

    yield Trial("narrow sweep", opening_price(size), partial(narrow, guide))
    yield Trial("min-fill", _greedy_price(size), partial(greedy, [guide]))
    yield from by_slabs("narrow sweep, min-fill by slabs")
    for done in range(rounds):
        yield Trial("straight sweep", opening_price(size) * (2 if done else 6), straight)
        yield from by_slabs("straight sweep, min-fill by slabs")
        shuffled = partial(greedy, [rng.permutation(n)], weighted=done % 2 == 0)
        yield Trial("weighted min-fill", _greedy_price(size), shuffled)


def _samples(graph: Graph, sweep: Profile) -> Iterator[Graph]:
    """Two small minors of a large graph, which cannot be wider than it: a coarse copy, and a patch."""
    seeds = np.random.default_rng(0).choice(len(graph), _SAMPLE_SPINS, replace=False)
    cell_of = np.empty(len(graph), dtype=np.int32)
    cell_of[seeds] = np.arange(len(seeds))
    parents = graph.breadth_first([seeds.tolist()])[2]
    parents[seeds] = seeds
    cell_of = cell_of[climb(parents)[0]]
    left, right = np.repeat(cell_of, graph.degrees), cell_of[graph.targets]
    yield Graph.of(np.full(len(seeds), graph.bits.min()), left[left < right], right[left < right])
    centre = int(sweep.spins[sweep.bits.argmax()])
    yield graph.induced(np.sort(graph.breadth_first_order([[centre]], _SAMPLE_SPINS)[0][:_SAMPLE_SPINS]))


def _is_too_wide(sample: Graph, max_bits: float) -> bool:
    found = (trial.run(max_bits + _SLACK_BITS) for trial in trials(sample, breadth_first_sweep(sample)[0].spins, 1))
    return not any(order and order.bits.max() <= max_bits + _SLACK_BITS for order in found)
