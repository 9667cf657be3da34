"""Tasks on local processes.

loky's workers are fresh interpreters. Those of `multiprocessing` either fork a process that has threads or run the
user's script again, which breaks any script without a `__main__` guard.
"""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from multiprocessing import resource_tracker
from threading import Thread

import loky  # type: ignore[import-untyped]

from spinbp.errors import SpinBPError
from spinbp.heap import keep_heap
from spinbp.parallel.threads import in_order

_ONE_BLAS_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
_TASKS_AHEAD_PER_WORKER = 4
"""Enough that one slow task leaves no worker idle."""
_SECONDS_BETWEEN_LOOKS_AT_PARENT = 0.2


@contextmanager
def on_processes[Task, Result](
    work: Callable[[Task], Result], tasks: Iterable[Task], workers: int
) -> Iterator[Iterator[Result]]:
    """Yield the results in the order of the tasks. No worker outlives the block, however it ends."""
    with _failure_to_start_explained(), _terminal_signals_blocked():
        pool = loky.ProcessPoolExecutor(workers, initializer=_prepare, initargs=(os.getpid(),), env=_ONE_BLAS_THREAD)

    def submit(task: Task) -> Callable[[], Result]:
        with _failure_to_start_explained(), _terminal_signals_blocked():
            wait: Callable[[], Result] = pool.submit(work, task).result
        return wait

    try:
        yield in_order(map(submit, tasks), _TASKS_AHEAD_PER_WORKER * workers)
    except loky.BrokenProcessPool as error:
        raise SpinBPError("a worker process died, perhaps for lack of memory; use fewer --workers") from error
    finally:
        pool.shutdown(kill_workers=True)


@contextmanager
def _failure_to_start_explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SpinBPError(f"cannot start a worker process ({error.strerror}); use fewer --workers") from error


@contextmanager
def _terminal_signals_blocked() -> Iterator[None]:
    """Processes started here inherit the block, so Ctrl-C and a hang-up reach only the parent, which then ends them."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    try:
        resource_tracker.ensure_running()  # starting it unblocks SIGINT, so it must not be left to the first worker
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _prepare(parent: int) -> None:
    keep_heap()
    Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: int) -> None:
    """A parent that is killed cannot end its workers, and loky's would wait for tasks for ever."""
    while os.getppid() == parent:
        time.sleep(_SECONDS_BETWEEN_LOOKS_AT_PARENT)
    os._exit(1)
