"""Tasks on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager

from spinbp.ensembles.pool import Result, Task, in_order
from spinbp.errors import InputError, SpinBPError

_SECONDS_TO_CONNECT = 4
_TASKS_UNDER_WAY = 1024


@contextmanager
def on_cluster(work: Callable[[Task], Result], tasks: Iterable[Task], address: str) -> Iterator[Iterator[Result]]:
    """Yield the results in the order of the tasks. Dask runs a lost worker's tasks again on the others."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise SpinBPError("--scheduler needs Dask; install it with: pip install 'spinbp[cluster]'") from None
    if not str(address).strip():
        raise InputError("the scheduler's address is empty; give one such as tcp://HOST:8786")
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)  # type: ignore[no-untyped-call]
    except (TypeError, ValueError) as error:
        raise InputError(f"{address!r} is no scheduler address ({error}); give one such as tcp://HOST:8786") from None
    except (OSError, RuntimeError) as error:
        raise SpinBPError(
            f"cannot reach a Dask scheduler at {address}; check the address, or start one with `dask scheduler`"
        ) from error
    try:
        yield in_order((client.submit(work, task, pure=False).result for task in tasks), _TASKS_UNDER_WAY)
    except KilledWorker as error:
        raise SpinBPError(
            f"the workers at {address} keep dying; check that they have spinbp and enough memory"
        ) from error
    except (CancelledError, OSError, RuntimeError, ImportError) as error:
        raise SpinBPError(
            f"the cluster at {address} gave up the work ({' '.join(str(error).split())}); "
            "check that it is running, with spinbp installed on the scheduler and on every worker"
        ) from error
    finally:
        client.close()  # type: ignore[no-untyped-call]
