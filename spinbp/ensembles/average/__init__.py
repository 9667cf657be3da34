"""Quenched averages over random instances, each solved exactly."""

import os
from collections.abc import Iterable, Sequence
from typing import Unpack

from spinbp.algorithms.settings import Resources, Settings
from spinbp.arrays import ArrayLike
from spinbp.checks import whole_number
from spinbp.ensembles.average.question import MAX_SAMPLES, Question
from spinbp.ensembles.average.record import Average
from spinbp.ensembles.average.study import Study
from spinbp.ensembles.instances.recipe import Recipe
from spinbp.model import Model
from spinbp.seeds import checked_seed


def average(
    graph: str | None = None,
    betas: ArrayLike | None = None,
    *,
    samples: int = 100,
    columns: Iterable[str] | None = None,
    ground: bool = False,
    domain_wall: bool = False,
    each: str | os.PathLike[str] | None = None,
    on: Model | None = None,
    n: int | None = None,
    shape: str | Sequence[int] | None = None,
    degree: float | None = None,
    couplings: float | str = "normal",
    fields: float | str = 0,
    potts: int | None = None,
    body: int | None = None,
    dilute: float = 0,
    seed: int | None = None,
    **resources: Unpack[Resources],
) -> Average:
    """The ground energy and the `columns` at each beta, per spin, averaged over `samples` instances of `generate`.

    The columns are those of `sweep`, and "q2", "q4" and "binder". With `ground` there are no betas, and `domain_wall`
    adds the cost of an antiperiodic side. `each` names a CSV file for every instance's values, which the same call
    continues.

    Instance k is that of the seed `seed` * 2^32 + k. The work runs here, on `workers` local processes, which share
    `max_memory`, or on the Dask cluster at the address `scheduler`, and the numbers are the same, unless a
    worker's share of the memory is so tight that it must solve in slices.
    """
    laws = {"couplings": couplings, "fields": fields, "potts": potts, "dilute": dilute}
    recipe = Recipe.parse(graph, on=on, n=n, shape=shape, degree=degree, body=body, **laws)
    question = Question.parse(recipe, betas, columns, ground, domain_wall)
    samples = whole_number(samples, "samples", least=1, most=MAX_SAMPLES)
    settings, seed = Settings.of(resources, takes_bp=False), None if seed is None else checked_seed(seed)
    if each is None:
        return Study(question, checked_seed(seed), samples, resources, settings).run()
    from spinbp.ensembles.average.each_file import EachFile

    with EachFile.opened(each, question, seed) as file:
        return Study(question, file.seed, samples, resources, settings).run(file)
