"""Parallel work: threads, local processes and Dask behind one call, under one cap on cores."""

from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import closing, contextmanager
from functools import partial

from spinbp.checks import check_one_place, checked_workers
from spinbp.errors import command_options, spelled_for
from spinbp.parallel.threads import capped, cores, in_threads, stop_if_abandoned

__all__ = ["capped", "cores", "in_parallel", "in_threads", "stop_if_abandoned"]


@contextmanager
def in_parallel[Task, Result](
    work: Callable[[Task], Result],
    tasks: Iterable[Task],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    threads: bool = False,
) -> Iterator[Iterator[Result]]:
    """Yield `work(task)` for each task, in order. Few tasks run ahead of the reader, and none starts after the block.

    The tasks run on the Dask cluster at `scheduler`; else, with `threads`, on a thread for each core; else on `workers`
    local processes; else one by one. `workers` caps the cores of all local tasks together. For processes and Dask,
    `work`, the tasks and the results must pickle, and a task should last 10 ms or more.
    """
    check_one_place(workers, scheduler)
    processes = 1 if workers is None or threads else checked_workers(workers)
    if isinstance(tasks, Sized):
        processes = min(processes, len(tasks))
    with capped(workers):
        available = cores()

    def on_cores(share: int) -> Callable[[Task], Result]:
        return partial(_run_task, work, share, command_options.get())

    if scheduler is not None:
        from spinbp.parallel.cluster import on_cluster

        with on_cluster(on_cores(1), tasks, scheduler) as results:  # Dask runs a task on each core
            yield results
    elif processes > 1:
        from spinbp.parallel.processes import on_processes

        with on_processes(on_cores(max(1, available // processes)), tasks, processes) as results:
            yield results
    else:
        with closing(in_threads(on_cores(available), tasks, available if threads else 1)) as results:
            yield results


def _run_task[Task, Result](
    work: Callable[[Task], Result], workers: int, options: frozenset[str] | None, task: Task
) -> Result:
    """Context variables do not reach another process by themselves."""
    with capped(workers), spelled_for(options):
        return work(task)
