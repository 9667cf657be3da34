"""Sum-product along a chain of small messages, as a product of transfer matrices in plain weights.

As many links as a message has spins make one matrix between two messages. These are multiplied in pairs, then pairs of
pairs, and a sweep back down that tree gives the messages in between: a prefix scan. It makes no guess, so it takes the
same time whether or not the chain forgets its start. Cost: the cube of a message's entries, for each matrix.

No factor is above 1 or below 0, so an entry far above the least float is right to rounding, and so is a 0 that no
allowed path reaches. Any other entry sends the chain to the general kernel.
"""

from collections.abc import Callable
from math import prod
from operator import matmul

import numpy as np

from spinbp.algorithms.elimination.algebras.conditionals import Probabilities
from spinbp.algorithms.elimination.algebras.sum_product import SumProduct
from spinbp.algorithms.elimination.chains.general import Fetch
from spinbp.algorithms.elimination.chains.layout import as_weights
from spinbp.algorithms.elimination.chains.trellis import UnfitError
from spinbp.algorithms.elimination.chains.weights import with_sum_one
from spinbp.algorithms.elimination.plan.steps import MOST_HELD_INPUTS, ChainStep
from spinbp.algorithms.elimination.run.inputs import Constants
from spinbp.arrays import Floats
from spinbp.parallel import stop_if_abandoned

MOST_STATES = 16
"""Of a message. With more, a product of two matrices takes longer than their links do in lockstep."""
_FAINTEST = 1e-290
_SHARE_OF_A_BLOCK = 0.97
"""Matrices are slow to transpose if their number is a power of two."""


class TransferChain:
    """A block of links at a time. With `keeps`, it stores the message into each link."""

    def __init__(self, step: ChainStep, algebra: SumProduct, fetch: Fetch) -> None:
        self.step, self.algebra, self._fetch = step, algebra, fetch
        size = max(1, int(step.block_size(algebra.lanes) * _SHARE_OF_A_BLOCK))
        self.blocks = [slice(start, min(start + size, step.n_buckets)) for start in range(0, step.n_buckets, size)]
        self._received: dict[int, Floats] = {}
        self._held: dict[int, Floats] = {}

    def eliminate(self) -> tuple[Floats, Constants]:
        """The weights of the last message, and the constants. Raises `UnfitError` if underflow may matter."""
        step, lanes, constants = self.step, self.algebra.lanes, Constants()
        message = np.ones((*step.message_shape, 1, lanes))
        for block in self.blocks:
            stop_if_abandoned()
            weights = self._weights(block, constants)
            scan = Scan(weights, is_checked=True)
            if self.algebra.keeps:
                self._received[block.start] = scan.messages(message)
                if step.n_buckets * prod(step.shape) <= MOST_HELD_INPUTS:
                    self._held[block.start] = weights
            message, log_scale = scan.last_message(message)
            constants.append((step.scope[0, :1], {"log_weight": log_scale[None]}))
        return message, constants

    def conditional(self, block: slice) -> Probabilities:
        weights = self._held[block.start] if self._held else self._weights(block, [])
        joint = _joint(self._received[block.start], weights)
        joint[0] += ~joint.any(axis=0)  # any distribution will do for a forbidden context
        joint /= joint.sum(axis=0)
        return Probabilities(joint)

    def _weights(self, block: slice, constants: Constants) -> Floats:
        spins, rank = self.step.scope[0, block], len(self.step.shape)
        table, shift = self.algebra.product(self._fetch(self.step, block, constants), rank)
        weights, log_scales = as_weights(self.algebra, self.algebra.one((1,) * rank + (len(spins), 1)) | table)
        constants += [(spins, shift), (spins, {"log_weight": log_scales})]
        return np.broadcast_to(weights, (*self.step.shape, *weights.shape[-2:]))


class Scan:
    """The products of a block's weights (x, y..., link, lane). Unless it `is_checked`, underflow is let pass."""

    def __init__(self, weights: Floats, *, is_checked: bool) -> None:
        self._weights, self._is_checked = weights, is_checked
        self._shape, self._width = weights.shape[1:-2], weights.ndim - 3
        self._n_grouped = weights.shape[-2] - weights.shape[-2] % self._width
        self._scales: list[Floats] = []
        matrices = self._product(_as_matrices, weights[..., : self._n_grouped, :])
        self._levels: list[Floats] = []
        """Each (lane, matrix, message before, message after), with the products of the pairs of the level before."""
        while n_matrices := matrices.shape[1]:
            self._levels.append(matrices)
            pairs = self._product(matmul, matrices[:, : n_matrices - 1 : 2], matrices[:, 1::2])
            matrices = _rescaled(pairs, self._scales)

    def last_message(self, first: Floats) -> tuple[Floats, Floats]:
        """From the message into the first link: that of the last, and the logarithm (lane,) of its divisor."""
        scales, row = self._scales.copy(), _as_rows(first)
        for matrices in reversed(self._levels):
            if matrices.shape[1] % 2:
                row = _rescaled(self._product(matmul, row, matrices[:, -1:]), scales)
        for link in range(self._n_grouped, self._weights.shape[-2]):
            row = _rescaled(_as_rows(self._sent(self._as_tables(row), slice(link, link + 1))), scales)
        divisors = np.concatenate(scales, axis=1)[..., 0]
        return self._as_tables(row), np.log(np.where(divisors > 0, divisors, 1.0)).sum(axis=1)

    def messages(self, first: Floats) -> Floats:
        """(y..., link, lane): the message into each link. Before every few links, it has sum 1."""
        rows = _as_rows(first)
        for matrices in reversed(self._levels):
            evens, firsts = rows, matrices[:, ::2]
            rows = np.empty((len(evens), matrices.shape[1] + 1, *evens.shape[2:]))
            rows[:, ::2] = evens
            rows[:, 1::2] = _rescaled(self._product(matmul, evens[:, : firsts.shape[1]], firsts), [])
        messages: Floats = np.empty(self._weights.shape[1:])
        sent = self._as_tables(rows)
        for turn in range(min(self._width, messages.shape[-2])):
            links = slice(turn, None, self._width)
            messages[..., links, :] = sent = sent[..., : messages[..., links, :].shape[-2], :]
            sent = self._sent(sent, links)
        return messages

    def _sent(self, messages: Floats, links: slice) -> Floats:
        sent: Floats = self._product(_joint, messages, self._weights[..., links, :]).sum(axis=0)
        return sent

    def _as_tables(self, rows: Floats) -> Floats:
        return np.ascontiguousarray(rows.T).reshape(*self._shape, -1, len(rows))

    def _product(self, multiply: Callable[..., Floats], *factors: Floats) -> Floats:
        product = multiply(*factors)
        if self._is_checked and product.min(initial=1.0) < _FAINTEST:
            is_allowed = multiply(*(np.sign(factor) for factor in factors)) > 0
            if (is_allowed & (product < _FAINTEST)).any():
                raise UnfitError
        return product


def _joint(messages: Floats, weights: Floats) -> Floats:
    return np.multiply(messages[..., None, :, :], weights, order="C")


def _as_matrices(weights: Floats) -> Floats:
    """The two messages share no spin, so an entry is one weight of each link between them."""
    width, n_states = weights.ndim - 3, prod(weights.shape[1:-2])
    product = np.ascontiguousarray(weights[..., ::width, :])
    for turn in range(1, width):
        product = _joint(product, np.ascontiguousarray(weights[..., turn::width, :]))
    return np.ascontiguousarray(product.reshape(n_states, n_states, *product.shape[-2:]).transpose(3, 2, 0, 1))


def _as_rows(message: Floats) -> Floats:
    """One message (y..., 1, lane) as a matrix of one row."""
    return message.reshape(-1, 1, 1, message.shape[-1]).T


def _rescaled(matrices: Floats, scales: list[Floats]) -> Floats:
    return with_sum_one(matrices.reshape(*matrices.shape[:2], prod(matrices.shape[2:])), scales).reshape(matrices.shape)
