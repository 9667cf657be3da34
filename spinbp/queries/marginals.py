"""Marginal probabilities of spins and factors, and correlations."""

from collections.abc import Iterator, Sequence
from typing import Any, Unpack

import numpy as np

from spinbp.algorithms.choose import APPROXIMATE, answer
from spinbp.algorithms.compiled import Compiled
from spinbp.algorithms.settings import Settings, SolverOptions
from spinbp.checks import checked_beta
from spinbp.errors import InputError
from spinbp.model import Model
from spinbp.model.connectivity import is_forest
from spinbp.model.rows import RowBlock
from spinbp.queries.asking import about, chosen_spins
from spinbp.queries.correlations import correlated_rows, correlation_note, correlations_with, pair_correlations
from spinbp.queries.factors import count_values, listed_factors, own_group_indices, with_joint_table
from spinbp.queries.focus import Focus
from spinbp.results.marginals import Joint, Marginals, beliefs


def marginals(
    model: Model | Compiled,
    beta: float = 1.0,
    *,
    spins: Sequence[object] | None = None,
    joint: Sequence[object] | None = None,
    factors: bool = False,
    pairs: bool = False,
    correlate: object = None,
    messages: bool = False,
    observations: Any = None,
    field_rows: Any = None,
    **options: Unpack[SolverOptions],
) -> Marginals:
    """The probability of each state of each spin, or of the labelled `spins` only.

    On request also the `joint` distribution of some spins, the marginals of all `factors`, the correlation across each
    two-spin coupling (`pairs`), that between the spin labelled `correlate` and every spin, and the sum-product
    `messages`. With `observations` or `field_rows`, arrays gain a first axis for their rows.
    """
    settings = Settings.of(options)
    question = _Question(model, beta, settings, spins, joint, factors, pairs, correlate, messages)
    if observations is None and field_rows is None:
        return question.solve(None, settings)
    from spinbp.queries.rows import joined

    return joined(question.blocks(observations, field_rows, settings), settings.limit, "marginals_blocks")


def marginals_blocks(
    model: Model | Compiled,
    beta: float = 1.0,
    *,
    spins: Sequence[object] | None = None,
    joint: Sequence[object] | None = None,
    factors: bool = False,
    pairs: bool = False,
    observations: Any = None,
    field_rows: Any = None,
    **options: Unpack[SolverOptions],
) -> Iterator[Marginals]:
    """The rows of `marginals`, a block at a time, in memory that does not grow with their number."""
    settings = Settings.of(options)
    return _Question(model, beta, settings, spins, joint, factors, pairs).blocks(observations, field_rows, settings)


class _Question:
    """The checked arguments, which serve every block of rows."""

    def __init__(
        self,
        model: Model | Compiled,
        beta: float,
        settings: Settings,
        spins: Sequence[object] | None,
        joint: Sequence[object] | None,
        factors: bool,
        pairs: bool,
        correlate: object = None,
        messages: bool = False,
    ) -> None:
        self.beta, self.compiled = checked_beta(beta), Compiled.of(model)
        self.model = model = self.compiled.model
        self.factors, self.pairs, self.messages = factors, pairs, messages
        self.spins = None if spins is None else chosen_spins(model, spins, "--spins")
        self.joint = None if joint is None else chosen_spins(model, joint, "--joint")
        self.correlate = None if correlate is None else int(model.indices_of([correlate])[0])
        self.needs_exact = "--joint" if joint is not None else "--correlate" if correlate is not None else None
        if self.needs_exact and settings.method == "bp" and (settings.bp.get("until_valid") or not is_forest(model)):
            raise InputError(f"belief propagation gives no {self.needs_exact} for this model; use --method exact")
        if self.joint is not None:
            if messages:
                raise InputError("--joint changes the graph that --messages travel on; ask for them one at a time")
            self.compiled = Compiled(with_joint_table(model, self.joint, settings.limit))
        of_pairs = [index for index, rows in correlated_rows(model) if len(rows)] if pairs else []
        self.groups = own_group_indices(model) if factors else of_pairs
        self.note = (
            correlation_note(model, pairs=pairs, spin=self.correlate) if pairs or correlate is not None else None
        )
        self.focus = None
        if self.spins is not None and not (factors or pairs or messages):
            wanted = self.spins if self.correlate is None else np.append(self.spins, [self.correlate])
            self.focus = Focus(
                self.compiled, wanted if self.joint is None else np.append(wanted, self.joint), self.beta
            )

    def blocks(self, observations: Any, field_rows: Any, settings: Settings) -> Iterator[Marginals]:
        from spinbp.queries.rows import solved_blocks

        if self.correlate is not None:
            raise InputError("--correlate is for one case, not for rows; use --pairs or --joint")
        if self.messages:
            raise InputError("--messages is for one case, not for rows; give that case as evidence")
        groups = self.compiled.model.groups
        values = int(self.model.n_states.sum()) + sum(count_values(groups[index]) for index in self.groups)
        values += 0 if self.joint is None else count_values(groups[-1])
        return solved_blocks(self.model, observations, field_rows, settings, values, self.solve)

    def solve(self, rows: RowBlock | None, settings: Settings) -> Marginals:
        model, beta = self.model, self.beta
        compiled = self.compiled
        # Under belief propagation, what one block needs might be a forest, with other fields than the next block's.
        if self.focus is not None and (rows is None or settings.method == "exact"):
            compiled = self.focus.needed_for(rows)
        last = len(compiled.model.groups) - 1
        groups = self.groups if self.joint is None else [*self.groups, last]
        # Belief propagation got this far only on a forest, where it is elimination; the joint table may close a loop.
        solving = settings if self.joint is None else settings._replace(method="exact", bp={})
        name, found = answer(
            compiled,
            solving,
            lambda algorithm: algorithm.marginals(beta, rows, groups, self.messages),
            "give fewer spins to --joint" if self.joint is not None else None if self.needs_exact else APPROXIMATE,
        )
        of_rows = 0 if rows is None else slice(None)
        probabilities = found.probabilities[of_rows]
        factors = {index: values[of_rows] for index, values in found.factors.items()}
        correlation = joint = None
        if self.correlate is not None:
            correlation = correlations_with(compiled, solving, beta, self.correlate, probabilities)
            correlation = correlation if self.spins is None else correlation[self.spins]
        if self.joint is not None:
            joint = Joint(model.labels[self.joint], found.factors[last][of_rows, 0])
        return Marginals(
            **about(model, settings, name, found.remarks, by_row=rows is not None),
            **beliefs(model, probabilities, self.spins),
            beta=beta,
            log_z=float(found.log_z[0]) if rows is None else found.log_z,
            joint=joint,
            factors=listed_factors(model, factors) if self.factors else None,
            pairs=pair_correlations(model, factors, probabilities.shape[:-1]) if self.pairs else None,
            correlation=correlation,
            messages=found.messages,
            note=self.note,
        )
