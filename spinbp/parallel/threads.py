"""The cap on cores, and tasks on threads within it."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import TYPE_CHECKING

from spinbp import progress
from spinbp.checks import checked_workers

if TYPE_CHECKING:
    from threading import Event


_cap: ContextVar[int | None] = ContextVar("cap", default=None)
_abandoned: ContextVar[tuple[Event, ...]] = ContextVar("abandoned", default=())
"""One for each `in_threads` around the running task, set once its reader has left."""


def cores() -> int:
    """How many cores the calling code may keep busy."""
    if cap := _cap.get():
        return cap
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def capped(workers: int | None) -> Iterator[None]:
    """Use at most `workers` cores in this block. A cap only ever lowers the one around it, and None leaves it.

    A generator must not yield inside the block, or its reader is capped too.
    """
    token = _cap.set(_cap.get() if workers is None else min(checked_workers(workers), cores()))
    try:
        yield
    finally:
        _cap.reset(token)


def in_threads[Task, Result](work: Callable[[Task], Result], tasks: Iterable[Task], threads: int) -> Generator[Result]:
    """The results, in the order of the tasks. The threads share `cores()`, so nested calls do not multiply them."""
    threads = min(threads, cores()) if threads > 1 else 1
    if threads == 1:
        yield from map(work, tasks)
        return
    from concurrent.futures import ThreadPoolExecutor
    from threading import Event

    context = copy_context()
    context.run(_cap.set, cores() // threads)
    context.run(progress.listener.set, None)  # one bar cannot follow several tasks at once
    context.run(_abandoned.set, (*_abandoned.get(), abandoned := Event()))
    pool = ThreadPoolExecutor(threads)
    try:
        yield from in_order((pool.submit(context.copy().run, work, task).result for task in tasks), 2 * threads)
    finally:
        abandoned.set()
        pool.shutdown(wait=False, cancel_futures=True)


def stop_if_abandoned() -> None:
    """For long loops. Ctrl-C reaches only the main thread, and Python would wait for the others to finish."""
    for abandoned in _abandoned.get():
        if abandoned.is_set():
            raise KeyboardInterrupt


def in_order[Result](submissions: Iterable[Callable[[], Result]], ahead: int) -> Iterator[Result]:
    """Wait for each submission in turn, with at most `ahead` of them under way, so that memory stays flat."""
    waiting: deque[Callable[[], Result]] = deque()
    for submission in submissions:
        waiting.append(submission)
        if len(waiting) >= ahead:
            yield waiting.popleft()()
    while waiting:
        yield waiting.popleft()()
