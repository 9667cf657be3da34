"""The command line: thin click commands over the library."""

import atexit
import gc
import os
import signal
import sys
from contextlib import suppress
from types import TracebackType

_ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGXCPU") if hasattr(signal, name)]


def main() -> None:
    """Run as a process of its own."""
    statuses: list[object] = []
    atexit.register(_skip_teardown, statuses)  # registered first, so it runs after the handlers of libraries
    sys.excepthook = _hide_interrupts
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # closed by the caller
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: PTH123, SIM115
    for number in _ENDING_SIGNALS:
        if signal.getsignal(number) is signal.SIG_DFL:  # nohup ignores SIGHUP, and must be obeyed
            signal.signal(number, _unwind)
    # Imports make many objects and no garbage, so searching them is wasted time.
    gc.set_threshold(200_000)
    # No product here gains from BLAS threads, which spin on the cores that a pipeline's other stages need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Helper processes must not import a random.py or signal.py that lies in the current folder.
    os.environ["PYTHONSAFEPATH"] = "1"
    # Pictures go to files. Jupyter names a backend here, which matplotlib refuses outside its environment.
    os.environ.pop("MPLBACKEND", None)
    from spinbp.cli.app import Interrupted, app
    from spinbp.heap import keep_heap

    keep_heap()
    try:
        app(prog_name="spinbp")
    except Interrupted:
        raise KeyboardInterrupt from None  # Python then dies of the signal, so a shell's loop stops too
    except SystemExit as end:
        statuses.append(end.code)
        raise


def _skip_teardown(statuses: list[object]) -> None:
    """Python would now take every module apart, which is a twentieth of a short run."""
    if statuses and isinstance(statuses[0], int):
        with suppress(OSError):  # Python then tries again, and reports it
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(statuses[0])


def _unwind(number: int, _: object) -> None:
    """Unwinding removes a half-written file. A closing terminal signals twice, which must not cut that short."""
    for other in _ENDING_SIGNALS:
        signal.signal(other, lambda *_: None)
    sys.exit(128 + number)


def _hide_interrupts(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
    if kind is not KeyboardInterrupt:
        sys.__excepthook__(kind, error, traceback)
