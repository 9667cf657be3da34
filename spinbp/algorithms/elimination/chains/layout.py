"""Lay a path's inputs out as a trellis. Weights that the model holds are taken as they are, without logarithms."""

from collections.abc import Callable
from math import prod

import numpy as np

from spinbp.algorithms.elimination.algebras.elements import Element, least
from spinbp.algorithms.elimination.algebras.max_sum import MaxSum
from spinbp.algorithms.elimination.algebras.sum_product import SumProduct
from spinbp.algorithms.elimination.algebras.ties import WatchedTies
from spinbp.algorithms.elimination.chains.general import Fetch
from spinbp.algorithms.elimination.chains.trellis import Trellis, UnfitError
from spinbp.algorithms.elimination.chains.weights import LARGEST_WEIGHT
from spinbp.algorithms.elimination.plan.sources import FromFactors
from spinbp.algorithms.elimination.plan.steps import BLOCK_ENTRIES, ChainStep
from spinbp.algorithms.elimination.run.inputs import Constants
from spinbp.algorithms.elimination.run.lanes import LaneEnergies
from spinbp.arrays import Bools, Floats, Ints
from spinbp.model.factors import Group, Table

_MOST_TABLE_ENTRIES = 2**17
"""Of all distinct tables, or as many as the sites have. Making more would take most of the general kernel's time."""
_LEAST_WEIGHT = 5e-324
"""Stands for a weight that has underflowed, so that only a forbidden entry is 0."""


class TrellisLayout:
    """The trellis holds weights for sum-product, and else energies. What is taken out of them joins `constants`."""

    def __init__(self, step: ChainStep, algebra: MaxSum, energies: LaneEnergies, fetch: Fetch) -> None:
        self._step, self._algebra, self._energies, self._fetch = step, algebra, energies, fetch
        self._in_weights = isinstance(algebra, SumProduct)
        self.constants: Constants = []

    def trellis(self) -> Trellis:
        """Raises `UnfitError` if there are many distinct tables, or if side branches bring counts."""
        tables, kinds = self._tables()
        trellis = Trellis(self._sites(), tables, kinds)
        return trellis if self._in_weights else Trellis(trellis.sites[0], tables[0], kinds)

    def _tables(self) -> tuple[Floats, Ints]:
        """Links are of one kind if the same shared table is all they have, or if they have nothing."""
        step, (sources, n_inputs) = self._step, self._sources(arity=2)
        shared = [source for source in sources if self._is_plain(source, lambda group: group.is_shared)]
        classes = [n_inputs == 0, *(self._alone(source, n_inputs) for source in shared)]
        alike = sorted(filter(np.any, classes), key=np.count_nonzero, reverse=True)
        others = np.flatnonzero(~np.logical_or.reduce(classes))
        room = max(_MOST_TABLE_ENTRIES, step.n_buckets * step.shape[0])
        if len(others) * prod(step.shape) * self._algebra.lanes > room:
            raise UnfitError
        kinds = np.zeros(step.n_buckets, dtype=np.int32)
        kinds[others] = len(alike) + np.arange(len(others))
        tables = np.empty((self._algebra.lanes, len(alike) + len(others), *step.shape))
        self.constants += self._fill(tables, kinds[others], others)
        for kind, is_alike in enumerate(alike):
            np.copyto(kinds, kind, where=is_alike)
            copies, example = np.count_nonzero(is_alike), np.array([is_alike.argmax()])
            for spins, constant in self._fill(tables, np.array([kind]), example):
                self.constants.append((spins, {part: copies * each for part, each in constant.items()}))
        return tables, kinds

    def _sites(self) -> Floats:
        step, lanes = self._step, self._algebra.lanes
        sources, n_inputs = self._sources(arity=1)
        plain = [each for each in sources if self._is_plain(each, self._has_ready_weights)]
        if not plain or self._energies.has_spin_terms:
            sites, others = np.empty((lanes, step.n_buckets, step.shape[0])), np.arange(step.n_buckets)
        else:
            source = max(plain, key=lambda each: len(each.factors))
            others = np.flatnonzero(~self._alone(source, n_inputs))
            sites = self._ready_weights(source, is_writable=len(others) > 0)[None]
            if not self._in_weights:
                with np.errstate(divide="ignore"):
                    sites = np.log(sites)
                np.negative(sites, out=sites)
        self.constants += self._fill(sites, others, others)
        return sites

    def _ready_weights(self, source: FromFactors, is_writable: bool) -> Floats:
        """(link, x), with any row on the links that the source leaves out."""
        values, factors = self._energies.model.groups[source.group].values, source.factors
        if source.buckets is not None:
            factors = np.zeros(self._step.n_buckets, dtype=np.intp)
            factors[source.buckets] = source.factors
        if not is_writable and values.flags.c_contiguous and (np.diff(factors) == 1).all():
            return values[factors[0] : factors[-1] + 1]
        return values.take(factors, axis=0) if values.flags.c_contiguous else np.ascontiguousarray(values[factors])

    def _fill(self, target: Floats, places: Ints, links: Ints) -> Constants:
        """Put the product of each link's inputs of the target's arity at its place, and return the constants."""
        arity, size = target.ndim - 2, max(1, BLOCK_ENTRIES // target[:, 0].size)
        constants: Constants = []
        for start in range(0, len(links), size):
            some = links[start : start + size]
            buckets = self._step.on_spins(arity).taken(some)
            inputs = self._fetch(buckets, slice(0, len(some)), constants)
            element, shift = self._algebra.product(inputs, arity)
            element, taken = self._algebra.normalised(self._algebra.one((*target.shape[2:], len(some), 1)) | element)
            target[:, places[start : start + size]] = np.moveaxis(self._as_array(element, taken), (-1, -2), (0, 1))
            constants += [(buckets.scope[0], shift), (buckets.scope[0], taken)]
        return constants

    def _as_array(self, element: Element, constant: Element) -> Floats:
        """Energies, or weights of at most 1, whose scale then joins `constant`."""
        algebra = self._algebra
        if not isinstance(algebra, SumProduct):
            if "count" in element and (element["count"][element["energy"] < np.inf] != 1).any():
                raise UnfitError
            return element["energy"]
        weights, log_scales = as_weights(algebra, element)
        constant["log_weight"] = constant.get("log_weight", 0.0) + log_scales
        return weights

    def _sources(self, arity: int) -> tuple[list[FromFactors], Ints]:
        """The sources of factors on so many spins, and how many such inputs each link has."""
        buckets = self._step.on_spins(arity)
        sources, n_inputs = buckets.from_factors, np.full(buckets.n_buckets, len(buckets.from_pools), np.int32)
        for source in sources:
            n_inputs += 1 if source.buckets is None else np.bincount(source.buckets, minlength=len(n_inputs))
        return sources, n_inputs

    def _alone(self, source: FromFactors, n_inputs: Ints) -> Bools:
        """The links on which a factor from this source is the only input."""
        is_covered = np.zeros(self._step.n_buckets, dtype=bool)
        is_covered[slice(None) if source.buckets is None else source.buckets] = True
        is_covered &= n_inputs == 1
        return is_covered

    def _is_plain(self, source: FromFactors, test: Callable[[Group], bool]) -> bool:
        """Whether the source's group is the same in every lane, and passes the test."""
        return not self._energies.varies(source.group) and test(self._energies.model.groups[source.group])

    def _has_ready_weights(self, group: Group) -> bool:
        algebra = self._algebra
        is_as_given = algebra.betas[0] == 1 if self._in_weights else isinstance(algebra.ties, WatchedTies)
        is_fit = isinstance(group, Table) and group.as_weights and group.extremes[1] <= LARGEST_WEIGHT
        return algebra.lanes == 1 and is_as_given and is_fit


def as_weights(algebra: SumProduct, element: Element) -> tuple[Floats, Floats]:
    """Tables of weights of at most 1, and the logarithms (bucket, lane) of what they were divided by."""
    costs = element["energy"] * (algebra.positive_betas / algebra.ties.scale)
    if "log_weight" in element:
        costs = costs - element["log_weight"]
    cheapest = least(costs)
    cheapest[cheapest == np.inf] = 0.0
    np.subtract(cheapest, costs, out=costs)
    weights: Floats = np.exp(costs, out=costs)
    if not weights.min():
        weights[(weights == 0) & (element["energy"] < np.inf)] = _LEAST_WEIGHT
    return weights, -cheapest
