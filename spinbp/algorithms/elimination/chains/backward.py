"""Backward passes along a chain step. Here too each bucket waits for its neighbour, so they run in lockstep."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from spinbp.algorithms.elimination.algebras.conditionals import Choices, Conditional, Gaps, Probabilities, draw_each
from spinbp.algorithms.elimination.algebras.elements import summed_onto
from spinbp.algorithms.elimination.chains import weights
from spinbp.algorithms.elimination.chains.general import GeneralChain
from spinbp.algorithms.elimination.chains.lockstep import mirrored, run_or_transfer
from spinbp.algorithms.elimination.chains.lowest import admit_along
from spinbp.algorithms.elimination.chains.tracing import backtrack_block, trace_spins
from spinbp.algorithms.elimination.chains.trellis import Trellis
from spinbp.algorithms.elimination.plan.steps import Axes, Buckets, ChainStep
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
    def __init__(self, chain: GeneralChain) -> None:
        self._chain, self._step = chain, chain.step

    def marginals(self, sent: Floats) -> Iterator[BucketMarginals]:
        for block, conditional in self._blocks():
            assert isinstance(conditional, Probabilities)
            recursion, n_links = _Marginals(conditional.table, sent), block.stop - block.start
            pieces, n_states = self._chain.most_pieces(n_links), recursion.first.shape[-1]
            first = run_or_transfer(recursion, n_links, pieces, n_states, recursion.true_starts)
            after = recursion.after.T.reshape(*self._step.message_shape, -1, sent.shape[-1])
            sent = first.T.reshape(sent.shape)
            yield BucketMarginals(self._step, block, partial(summed_onto, conditional.table * after))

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
        """Those that a batch of the same size would have, last first."""
        for block in reversed(Buckets.blocks(self._step, self._chain.algebra.lanes)):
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


class _Marginals(weights.Sums[None]):
    """p(x, y but its last spin) = sum over that spin of p(x | y) p(y). A state is (lane, piece, flat y)."""

    def __init__(self, conditionals: Floats, sent: Floats) -> None:
        q, n_links, lanes = len(conditionals), conditionals.shape[-2], sent.shape[-1]
        self.first = np.ascontiguousarray(sent.reshape(-1, 1, lanes).T)
        self.after = np.empty((lanes, n_links, self.first.shape[-1]))
        self._tables = np.ascontiguousarray(conditionals.reshape(q, -1, n_links, lanes).transpose(3, 2, 0, 1))
        self._ones = np.ones(q)

    def advance(self, state: Floats, blocks: list[slice]) -> tuple[Floats, None]:
        for block in blocks:
            links = mirrored(block, self.after.shape[1])
            self.after[:, links] = state
            state = self._before(state, links)
        return weights.with_sum_one(state, []), None

    def true_starts(self, blocks: list[slice]) -> Floats:
        """Send every single state through each piece, and mix the results as the piece before it says."""
        starts = self.guess(blocks[0].stop // len(blocks))
        ends = np.eye(starts.shape[-1])[:, None, None] * starts
        for block in blocks:
            ends = self._before(ends, mirrored(block, self.after.shape[1]))
        starts[:, :1] = self.first
        for piece in range(1, starts.shape[1]):
            starts[:, piece] = np.vecmat(starts[:, piece - 1], ends[:, :, piece - 1].swapaxes(0, 1))
        return starts

    def _before(self, state: Floats, links: slice) -> Floats:
        joint = self._tables[:, links] * state[..., None, :]
        sums: Floats = (joint.reshape(-1, len(self._ones)) @ self._ones).reshape(state.shape)
        return sums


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
