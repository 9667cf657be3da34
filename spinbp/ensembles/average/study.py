"""One run of `average`: batches are read or solved, and tallied in order."""

from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from spinbp import progress
from spinbp.algorithms.settings import Resources, Settings
from spinbp.ensembles.average.ensemble import Ensemble
from spinbp.ensembles.average.question import MAX_SAMPLES, Question, Solved
from spinbp.ensembles.average.record import KEPT_INSTANCES, Average, record
from spinbp.ensembles.average.tally import Tally
from spinbp.parallel import capped, cores, in_parallel

if TYPE_CHECKING:
    from spinbp.ensembles.average.each_file import EachFile


class Study:
    def __init__(self, question: Question, seed: int, samples: int, resources: Resources, settings: Settings) -> None:
        self._question, self._seed, self._samples, self._settings = question, seed, samples, settings
        seeds = range(seed * MAX_SAMPLES, seed * MAX_SAMPLES + samples)
        self._ensemble = Ensemble(question, seeds, resources | {"workers": None, "scheduler": None})
        with capped(settings.workers):
            self._ensemble.prepare()
        self._n_batches = self._ensemble.batches.index_of(samples - 1) + 1

    def run(self, file: EachFile | None = None) -> Average:
        first_values = [np.empty((0, self._question.n_values))]
        total = None
        with closing(self._results(file)) as results, progress.task("Averaging", self._samples) as advance:
            for result in results:
                if isinstance(result, Solved) and self._question.is_ground:
                    room = KEPT_INSTANCES - (total.size if total else 0)
                    first_values += [result.values[:room]] if room > 0 else []
                tally = result if isinstance(result, Tally) else Tally.of(self._question, result)
                total = total.merged(tally) if total else tally
                advance(tally.size)
        assert total
        return record(self._question, self._seed, total, np.concatenate(first_values))

    def _results(self, file: EachFile | None) -> Generator[Solved | Tally]:
        """A batch is tallied where it is solved, unless its values are needed here."""
        if file:
            return self._continued(file)
        return self._in_parallel(Ensemble.solve if self._question.is_ground else Ensemble.tally, 0)

    def _continued(self, file: EachFile) -> Generator[Solved]:
        """The file's instances, and then new ones, which are added to it."""
        for batch in range(self._n_batches):
            instances = self._ensemble.batches.instances(batch)
            size = min(instances.stop, self._samples) - instances.start
            if len((known := file.read(size)).values) < size:
                break
            yield known
        else:
            return
        with closing(self._in_parallel(Ensemble.solve, batch)) as results:
            for solved in results:
                fresh = solved.taken(slice(len(known.values), None))
                file.append(fresh)
                yield known.followed_by(fresh)
                known = known.taken(slice(0))

    def _in_parallel[Result](self, work: Callable[[Ensemble, int], Result], first: int) -> Generator[Result]:
        batches, workers, scheduler = range(first, self._n_batches), self._settings.workers, self._settings.scheduler
        threads = not workers and scheduler is None and self._ensemble.suits_threads
        if at_once := cores() if threads else workers:
            self._ensemble.resources["max_memory"] = self._settings.limit.bytes / min(at_once, len(batches))
        solve = partial(work, self._ensemble)
        with in_parallel(solve, batches, workers=workers, scheduler=scheduler, threads=threads) as results:
            yield from results
