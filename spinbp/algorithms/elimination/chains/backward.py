"""Backward passes along a chain step. Here too each bucket waits for its neighbour, so they run in lockstep."""

from collections.abc import Callable, Iterator
from functools import partial
from math import prod

import numpy as np

from spinbp.algorithms.elimination.algebras.conditionals import Choices, Conditional, Gaps, Probabilities, draw_each
from spinbp.algorithms.elimination.algebras.elements import summed_onto
from spinbp.algorithms.elimination.chains import transfer, weights
from spinbp.algorithms.elimination.chains.general import GeneralChain, most_pieces
from spinbp.algorithms.elimination.chains.lockstep import mirrored, run_in_pieces
from spinbp.algorithms.elimination.chains.lowest import admit_along
from spinbp.algorithms.elimination.chains.tracing import backtrack_block, trace_spins
from spinbp.algorithms.elimination.chains.trellis import Trellis
from spinbp.algorithms.elimination.plan.steps import Axes, ChainStep
from spinbp.algorithms.elimination.run.backward import BucketMarginals
from spinbp.algorithms.elimination.run.kernel import ChainConditional
from spinbp.arrays import Floats, Ints

_DRAWS_AT_ONCE = 2**18
"""Their random numbers are held until all pieces agree."""
_SHORTEST_ROW = 12
"""With fewer states, NumPy is faster along the spins, which is worth a transposition."""

DrawInPart = Callable[[slice, Floats, int | slice, Ints], Ints]
"""A `Choose` on a part of the chain, which first takes that part and its uniform numbers (link, sample)."""


class GeneralConditional(ChainConditional):
    def __init__(self, chain: GeneralChain | transfer.TransferChain) -> None:
        self._chain, self._step = chain, chain.step

    def marginals(self, sent: Floats) -> Iterator[BucketMarginals]:
        for block, conditional in self._blocks():
            assert isinstance(conditional, Probabilities)
            scans = prod(self._step.message_shape) <= transfer.MOST_STATES
            joint = conditional.table * (_by_scan if scans else _in_lockstep)(conditional.table, sent)
            sent = joint[..., :1, :].sum(axis=-3)
            yield BucketMarginals(self._step, block, partial(summed_onto, joint))

    def backtrack(self, states: Ints) -> None:
        for block, choices in self._blocks():
            assert isinstance(choices, Choices)
            table = choices.states.reshape(-1, block.stop - block.start, choices.states.shape[-1])
            backtrack_block(self._step, block, states, table.swapaxes(0, 1))

    def draw(self, states: Ints, generator: np.random.Generator) -> None:
        for block, conditional in self._blocks():
            assert isinstance(conditional, Probabilities)
            _draw(self._step, block, states, generator, _by_thresholds(conditional.table, block))

    def admit_lowest(self, states: Ints, costs: Floats) -> None:
        for block, gaps in self._blocks():
            assert isinstance(gaps, Gaps)
            admit_along(self._step, block, gaps, states, costs)

    def _blocks(self) -> Iterator[tuple[slice, Conditional | None]]:
        """Last first."""
        for block in reversed(self._chain.blocks):
            with np.errstate(over="ignore", under="ignore", invalid="ignore"):
                conditional = self._chain.conditional(block)
            yield block, conditional


class WeightsConditional(ChainConditional):
    """The trellis's sites are the filtered weights of the forward pass."""

    def __init__(self, step: ChainStep, trellis: Trellis) -> None:
        self._step, self._trellis = step, trellis

    def marginals(self, sent: Floats) -> Iterator[BucketMarginals]:
        """The spins, and apart from them the pairs, whose q^2 entries are formed only on request."""
        of_spins = weights.sum_backward(self._trellis, sent[:, 0].T)

        def onto(block: slice, axes: Axes) -> Floats:
            if axes == (0,):
                return np.asarray(of_spins[:, block].T, order="C" if of_spins.shape[-1] < _SHORTEST_ROW else "K")
            joint = weights.conditionals(self._trellis, block) * of_spins[:, 1:][:, block, None]
            return joint.transpose(2 + axes[0], 2 + axes[1], 1, 0)

        for buckets in map(self._step.on_spins, (1, 2)):
            for block in buckets.blocks(len(of_spins)):
                yield BucketMarginals(buckets, block, partial(onto, block))

    def draw(self, states: Ints, generator: np.random.Generator) -> None:
        (filtered,), (tables,), kinds = self._trellis
        columns = np.ascontiguousarray(tables.mT)

        def draw(part: slice, uniform: Floats, links: int | slice, after: Ints) -> Ints:
            chances = filtered[part][links, None] * columns[kinds[part][links, None], after]
            with np.errstate(invalid="ignore"):  # a guess may be a forbidden state
                return draw_each(np.moveaxis(chances, -1, 0), uniform[links])

        _draw(self._step, slice(0, self._step.n_buckets), states, generator, draw)


class ViterbiConditional(ChainConditional):
    def __init__(self, step: ChainStep, choices: Ints) -> None:
        self._step, self._choices = step, choices

    def backtrack(self, states: Ints) -> None:
        backtrack_block(self._step, slice(0, self._step.n_buckets), states, self._choices[..., None])


def _by_scan(conditionals: Floats, last: Floats) -> Floats:
    """(y..., link, lane): the marginal of each link's message. Read backwards, conditionals are a chain's weights."""

    def reversed_(tables: Floats) -> Floats:
        return tables.transpose(*reversed(range(tables.ndim - 2)), -2, -1)[..., ::-1, :]

    with np.errstate(under="ignore"):
        marginals = reversed_(transfer.Scan(reversed_(conditionals), is_checked=False).messages(reversed_(last)))
    return np.ascontiguousarray(marginals)


def _in_lockstep(conditionals: Floats, last: Floats) -> Floats:
    """As `_by_scan`, for a path."""
    recursion, n_links = _Marginals(conditionals, last), conditionals.shape[-2]
    run_in_pieces(recursion, n_links, most_pieces(n_links, width=1))
    return recursion.after.T


class _Marginals(weights.Sums[None]):
    """p(x) = sum_y p(x | y) p(y). A state is (lane, piece, y)."""

    def __init__(self, conditionals: Floats, last: Floats) -> None:
        self.first = np.ascontiguousarray(last.T)
        self.after: Floats = np.empty(conditionals.shape[:0:-1])
        self._tables = np.ascontiguousarray(conditionals.transpose(3, 2, 0, 1))

    def advance(self, state: Floats, blocks: list[slice]) -> tuple[Floats, None]:
        for block in blocks:
            links = mirrored(block, self.after.shape[1])
            self.after[:, links] = state
            state = np.matvec(self._tables[:, links], state)
        return weights.with_sum_one(state, []), None


def _by_thresholds(conditionals: Floats, block: slice) -> DrawInPart:
    """x is the number of its cumulative probabilities, (x, y..., link, 1), that the uniform number reaches."""
    n_links = block.stop - block.start
    cumulative = conditionals.reshape(len(conditionals), -1, n_links).mT.cumsum(axis=0)
    thresholds = (cumulative[:-1] / cumulative[-1]).reshape(len(cumulative) - 1, -1)
    offsets = np.arange(n_links)[:, None] * cumulative.shape[-1]

    def draw(part: slice, uniform: Floats, links: int | slice, after: Ints) -> Ints:
        columns = offsets[part.start - block.start :][: len(uniform)][links] + after
        if len(thresholds) == 1:
            return np.asarray(uniform[links] >= thresholds.take(columns)).view(np.int8)
        drawn: Ints = np.add.reduce(uniform[links] >= thresholds.take(columns, axis=1), dtype=np.int32)
        return drawn

    return draw


def _draw(step: ChainStep, block: slice, states: Ints, generator: np.random.Generator, draw: DrawInPart) -> None:
    """The random numbers are drawn first, so that the samples do not depend on where the chain is cut."""
    size = max(1, _DRAWS_AT_ONCE // states.shape[1])
    for start in reversed(range(block.start, block.stop, size)):
        part = slice(start, min(start + size, block.stop))
        uniform = generator.random((part.stop - start, states.shape[1]))
        trace_spins(step, part, states, partial(draw, part, uniform), work=step.shape[0])
