"""The inputs of a block of buckets, fetched from the model and from the pools."""

from math import prod

import numpy as np

from spinbp.algorithms.elimination.algebras import Algebra
from spinbp.algorithms.elimination.algebras.elements import Element, Inputs
from spinbp.algorithms.elimination.plan.sources import FromFactors
from spinbp.algorithms.elimination.plan.steps import BLOCK_ENTRIES, Buckets, Shape
from spinbp.algorithms.elimination.run.lanes import LaneEnergies
from spinbp.algorithms.elimination.run.pools import Pool
from spinbp.arrays import Floats, Ints
from spinbp.model.factors import Table

Constants = list[tuple[Ints, Element]]
"""What normalising took out of tables, each with the spins of its buckets."""


def pooled_inputs(pools: dict[Shape, Element], buckets: Buckets, block: slice) -> Inputs:
    inputs = []
    for source in buckets.from_pools:
        # Another thread may add a part to the pool meanwhile, for slots other than these.
        slots, parts = source.slots(block), pools[source.pool].copy()
        inputs.append((source.axes, {part: table[..., slots, :] for part, table in parts.items()}))
    return inputs


class ModelInputs:
    """Factors and one-spin terms as normalised elements. Each method adds what it takes out to `constants`."""

    def __init__(self, algebra: Algebra, energies: LaneEnergies) -> None:
        self._algebra, self._energies = algebra, energies
        self._has_spin_terms = energies.has_spin_terms or bool(algebra.spin_terms(np.zeros(1, dtype=np.int32)))

    def of(self, buckets: Buckets, block: slice, constants: Constants) -> Inputs:
        inputs = self.of_factors(buckets, block, constants)
        for axis in range(buckets.n_eliminated if self._has_spin_terms else 0):
            spins = buckets.scope[axis, block]
            inputs += [((axis,), self._lifted(terms, spins, constants)) for terms in self._energies.of_spins(spins)]
            inputs.append(((axis,), self._algebra.spin_terms(spins)))
        return [(axes, element) for axes, element in inputs if element]

    def of_factors(self, buckets: Buckets, block: slice, constants: Constants) -> Inputs:
        return [(source.axes, self._factors(buckets, source, block, constants)) for source in buckets.from_factors]

    def _factors(self, buckets: Buckets, source: FromFactors, block: slice, constants: Constants) -> Element:
        """The product of each bucket's factors from one source."""
        group, (factors, owners) = self._energies.model.groups[source.group], source.within(block)
        spins, from_weights = buckets.scope[0, block][owners], isinstance(group, Table) and group.as_weights

        def lifted(some: slice) -> Element:
            return self._lifted(
                self._energies.of_factors(source.group, factors[some]), spins[some], constants, from_weights
            )

        if isinstance(owners, slice):
            return lifted(slice(None))
        product = Pool(self._algebra.operations, block.stop - block.start)
        size = max(block.stop - block.start, BLOCK_ENTRIES // (prod(buckets.shape) * self._algebra.lanes))
        for start in range(0, len(factors), size):
            product.multiply(owners[start : start + size], lifted(slice(start, start + size)))
        return product.settled()

    def _lifted(self, energies: Floats, spins: Ints, constants: Constants, from_weights: bool = False) -> Element:
        element, constant = self._algebra.normalised(self._algebra.lift(energies, from_weights))
        constants.append((spins, constant))
        return element
