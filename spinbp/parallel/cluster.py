"""Tasks on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from spinbp.errors import InputError, SpinBPError, needing
from spinbp.parallel.threads import in_order

_SECONDS_TO_CONNECT = 4
_TASKS_UNDER_WAY = 1024


@contextmanager
def on_cluster[Task, Result](
    work: Callable[[Task], Result], tasks: Iterable[Task], address: str
) -> Iterator[Iterator[Result]]:
    """Yield the results in the order of the tasks. Dask runs a lost worker's tasks again on the others."""
    distributed = _dask()
    client = _connected(distributed, address)
    try:
        yield in_order((client.submit(work, task, pure=False).result for task in tasks), _TASKS_UNDER_WAY)
    except distributed.KilledWorker as error:
        raise SpinBPError(
            f"the workers at {address} keep dying; check that they have spinbp and enough memory"
        ) from error
    except (CancelledError, OSError, RuntimeError, ImportError) as error:
        raise SpinBPError(
            f"the cluster at {address} gave up the work ({' '.join(str(error).split())}); "
            "check that it is running, with spinbp installed on the scheduler and on every worker"
        ) from error
    finally:
        client.close()


def cluster_cores(address: str) -> int:
    """The tasks that the cluster runs at once. One that has no worker yet counts as one."""
    with _connected(_dask(), address) as client:
        return max(1, int(sum(client.nthreads().values())))


def _dask() -> Any:
    with needing("--scheduler", "spinbp[cluster]"):
        import distributed
    return distributed


def _connected(distributed: Any, address: str) -> Any:
    """A client's own timeout does not cover a port that accepts and stays silent, so the scheduler is greeted first."""
    import asyncio

    async def greet() -> None:
        connecting = distributed.comm.connect(address, **distributed.Security().get_connection_args("client"))
        await (await asyncio.wait_for(connecting, _SECONDS_TO_CONNECT)).close()

    try:
        host, _ = distributed.comm.get_address_host_port(address)
    except TypeError, ValueError:
        host = None
    if not host:
        raise InputError(f"{address!r} is no scheduler address; give one such as tcp://HOST:8786")
    try:
        with ThreadPoolExecutor(1) as thread:  # a notebook's event loop is already running in this one
            thread.submit(asyncio.run, greet()).result()
        return distributed.Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except Exception as error:  # another kind of server makes the handshake fail in any way
        raise SpinBPError(
            f"cannot reach a Dask scheduler at {address}; check the address, or start one with `dask scheduler`"
        ) from error
