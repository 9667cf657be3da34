"""A chain step in any algebra: the buckets of the table kernel, with a link of every piece at a time."""

from collections.abc import Callable, Iterator
from math import isqrt, prod
from typing import NamedTuple

import numpy as np

from spinbp.algorithms.elimination.algebras import Algebra
from spinbp.algorithms.elimination.algebras.conditionals import Conditional
from spinbp.algorithms.elimination.algebras.elements import Element, Inputs, multiplied
from spinbp.algorithms.elimination.algebras.max_sum import MaxSum
from spinbp.algorithms.elimination.chains import lockstep
from spinbp.algorithms.elimination.chains.messages import are_alike, canonical, of_buckets, side_by_side
from spinbp.algorithms.elimination.plan.steps import MOST_HELD_INPUTS, Buckets, ChainStep
from spinbp.algorithms.elimination.run.inputs import Constants
from spinbp.arrays import Bools
from spinbp.parallel import stop_if_abandoned

Fetch = Callable[[Buckets, slice, Constants], Inputs]
"""The inputs of a block of buckets, but for the chain's own messages. What it takes out of them joins the constants."""

_TURNS_PER_BLOCK = 4
"""A turn works on this share of the entries of a block, and the inputs of twice as many turns are fetched at once."""
_ROWS_TO_FORGET = 48
_ENOUGH_PIECES = 32
"""A piece has about the rows in which a band forgets its start, unless that makes fewer pieces than this."""
_ENTRIES_WORTH_A_TURN = 2**13
"""Over all lanes. They take as long as the NumPy calls of one turn."""
_QUICK_TRANSFERS = 2**21
"""Entries in all. They take less time than the turns in which a strip forgets its start."""


class Front(NamedTuple):
    """The canonical message of each piece, and the constant that was last taken out of it."""

    message: Element
    constant: Element


class GeneralChain(lockstep.Recursion[Front, Constants]):
    """With `keeps`, it stores the message into each bucket, from which conditionals are formed again when needed."""

    def __init__(self, step: ChainStep, algebra: Algebra, fetch: Fetch, *, keeps: bool) -> None:
        self.step, self.algebra, self._fetch, self._keeps = step, algebra, fetch, keeps
        self._width, self._block_size = len(step.message_shape), step.block_size(algebra.lanes)
        self._received: Element = {}
        self._held: Inputs = []
        self.first, self.blocks = self.guess(1), Buckets.blocks(step, algebra.lanes)

    def eliminate(self, *, may_transfer: bool) -> tuple[Element, Constants]:
        """The last message, and the constants. Cost: a few passes over the buckets, if the chain mixes."""
        constants = self._hold_inputs() if self.step.n_buckets * prod(self.step.shape) <= MOST_HELD_INPUTS else []
        message, taken = self._eliminate(may_transfer)
        return message, constants + taken

    def _eliminate(self, may_transfer: bool) -> tuple[Element, Constants]:
        n_links, n_states = self.step.n_buckets, prod(self.step.message_shape)
        entries = prod(self.step.shape) * self.algebra.lanes
        may_transfer &= n_states * entries <= _ENTRIES_WORTH_A_TURN
        pieces = min(self._block_size // _TURNS_PER_BLOCK, most_pieces(n_links, self._width))
        # Passes that fail should take less time than the other way, which is to transfer or to walk.
        repairs = min(lockstep.MOST_REPAIRS, n_states if may_transfer else _ENTRIES_WORTH_A_TURN // (2 * entries) - 1)
        if not isinstance(self.algebra, MaxSum):  # its messages cannot be compared
            repairs = 0
        if may_transfer and (not repairs or n_links * n_states * entries <= _QUICK_TRANSFERS):
            return self._by_transfer_tables()
        try:
            front, records = lockstep.run_in_pieces(
                self, n_links, pieces, most_repairs=repairs, persists=not may_transfer
            )
        except lockstep.UnmixedError:
            return self._by_transfer_tables()
        return front.message, [constant for record in records for constant in record]

    def conditional(self, block: slice) -> Conditional | None:
        """Of a block of consecutive buckets, which their stored messages make independent."""
        _, inputs = next(self._turns([block], []))
        return self.algebra.sum(self._table(of_buckets(self._received, block), inputs)[0])[1]

    def guess(self, n_pieces: int) -> Front:
        return Front(self.algebra.one((*self.step.message_shape, n_pieces, 1)), {})

    def advance(self, state: Front, blocks: list[slice]) -> tuple[Front, Constants]:
        constants: Constants = []
        message, taken = state
        for block, inputs in self._turns(blocks, constants):
            if self._keeps:
                self._store(block, message)
            table, shift = self._table(message, inputs)
            message, taken = canonical(self.algebra, self.algebra.sum(table)[0])
            constants += [(self.step.scope[0, block], shift), (self.step.scope[0, block], taken)]
        return Front(message, taken), constants

    def agree(self, state: Front, other: Front) -> Bools:
        assert isinstance(self.algebra, MaxSum)
        return are_alike(self.algebra, state.message, other.message, state.constant)

    def pieces(self, state: Front, which: slice) -> Front:
        return Front(of_buckets(state.message, which), {})

    def joined(self, states: list[Front]) -> Front:
        return Front(side_by_side(self.algebra.operations, [state.message for state in states]), {})

    def _by_transfer_tables(self) -> tuple[Element, Constants]:
        """Without a guess: sum out the inside of each piece, which leaves a table between its ends, and chain those.

        That takes as many times the entries as a message has. A second pass from the true starts stores the messages.
        """
        n_links, shape = self.step.n_buckets, self.step.message_shape
        pieces = max(1, self._block_size // prod(shape))
        blocks = lockstep.cut(n_links, max(isqrt(n_links), n_links // pieces, self._width))
        constants: Constants = []
        transfers = self._transfers(blocks, constants)
        messages = [self.first.message]
        for piece, spin in enumerate(self.step.scope[0, blocks[0]]):
            sent = {part: table.reshape(prod(shape), 1, -1) for part, table in messages[-1].items()}
            inputs = [((0,), sent), (tuple(range(1 + self._width)), of_buckets(transfers, slice(piece, piece + 1)))]
            table, shift = self.algebra.product(inputs, 1 + self._width)
            message, taken = canonical(self.algebra, self.algebra.sum(table)[0])
            messages.append(message)
            constants += [(spin[None], shift), (spin[None], taken)]
        if self._keeps:
            lockstep.run_from(self, Front(side_by_side(self.algebra.operations, messages[:-1]), {}), blocks)
        front, records = lockstep.walk(self, Front(messages[-1], {}), range(blocks[0].stop, n_links))
        return front.message, constants + [constant for record in records for constant in record]

    def _transfers(self, blocks: list[slice], constants: Constants) -> Element:
        """(first states as one axis, last states..., piece, lane). A piece's first spins move to the back, unsummed."""
        width, shape = self._width, self.step.message_shape
        transfer = self.guess(blocks[0].stop // len(blocks)).message
        taken: Element = {}
        for turn, (block, inputs) in enumerate(self._turns(blocks, constants)):
            rank = width + 1 + min(turn, width)
            table, shift = self.algebra.product([((*range(width), *range(width + 1, rank)), transfer), *inputs], rank)
            if turn < width:
                transfer = {part: np.moveaxis(each, 0, -3) for part, each in table.items()}
            else:
                transfer, taken = self.algebra.normalised(self.algebra.sum(table)[0])
            constants += [(self.step.scope[0, block], shift), (self.step.scope[0, block], taken)]
        whole = {part: np.broadcast_to(each, (*shape, *shape, *each.shape[-2:])) for part, each in transfer.items()}
        return {part: np.moveaxis(each.reshape(*shape, -1, *each.shape[-2:]), -3, 0) for part, each in whole.items()}

    def _turns(self, blocks: list[slice], constants: Constants) -> Iterator[tuple[slice, Inputs]]:
        """Each block with its inputs."""
        stop_if_abandoned()
        if self._held:
            yield from ((block, _of_links(self._held, block)) for block in blocks)
            return
        n_pieces = len(lockstep.links_of(blocks[0], self.step.n_buckets))
        at_once = max(1, 2 * self._block_size // n_pieces)
        for start in range(0, len(blocks), at_once):
            stop_if_abandoned()
            some = blocks[start : start + at_once]
            links = np.concatenate([lockstep.links_of(block, self.step.n_buckets) for block in some])
            inputs = self._inputs_of(self.step.taken(links), constants)
            for turn, block in enumerate(some):
                yield block, _of_links(inputs, slice(turn * n_pieces, (turn + 1) * n_pieces))

    def _hold_inputs(self) -> Constants:
        constants: Constants = []
        self._held = self._inputs_of(self.step, constants)
        return constants

    def _inputs_of(self, buckets: Buckets, constants: Constants) -> Inputs:
        """The inputs of these links multiplied together, but for those that must first meet a message on one spin."""
        rank, operations = self._width + 1, self.algebra.operations
        inputs, whole = self._fetch(buckets, slice(0, buckets.n_buckets), constants), tuple(range(rank))
        own = multiplied(operations, [entry for entry in inputs if entry[0] == (0,)], 1) if rank == 2 else {}
        table, shift = self.algebra.product([entry for entry in inputs if rank > 2 or entry[0] != (0,)], rank)
        constants.append((buckets.scope[0], shift))
        table = self.algebra.one((1,) * rank + (buckets.n_buckets, 1)) | table
        table = {part: np.broadcast_to(each, (*self.step.shape, *each.shape[-2:])) for part, each in table.items()}
        return [((0,), own), (whole, table)]

    def _table(self, message: Element, inputs: Inputs) -> tuple[Element, Element]:
        return self.algebra.product([(tuple(range(self._width)), message), *inputs], self._width + 1)

    def _store(self, block: slice, message: Element) -> None:
        """Conditionals do not depend on counts."""
        for part in message.keys() - {"count"} | self._received.keys():
            table = message.get(part, np.zeros((1, 1)))
            if part not in self._received:
                self._received[part] = np.zeros((*self.step.message_shape, self.step.n_buckets, table.shape[-1]))
            if self._received[part].shape[-1] < table.shape[-1]:
                self._received[part] = self._received[part].repeat(table.shape[-1], axis=-1)
            self._received[part][..., block, :] = table


def most_pieces(n_links: int, width: int) -> int:
    return max(_ENOUGH_PIECES, n_links // (_ROWS_TO_FORGET * width))


def _of_links(inputs: Inputs, links: slice) -> Inputs:
    return [(axes, of_buckets(element, links)) for axes, element in inputs]
