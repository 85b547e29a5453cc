"""Jobs on a dask.distributed cluster. Only names and reports travel: workers read and write storage themselves."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from cubezip.errors import UsageError
from cubezip.extras import require

Result = TypeVar("Result")


def run_on_cluster(jobs: Sequence[Callable[[], Result]], address: str) -> Iterator[tuple[int, Result | Exception]]:
    """Each job's number and result, as they finish. The scheduler runs a lost worker's jobs again on the others."""
    distributed = require("distributed", "dask")
    with _connect(distributed, address) as client:
        run = uuid.uuid4().hex
        futures = [client.submit(job, key=f"cubezip-{run}-{number}") for number, job in enumerate(jobs)]
        numbers = {future.key: number for number, future in enumerate(futures)}
        for future in distributed.as_completed(futures, loop=client.loop):
            try:
                yield numbers[future.key], future.result()
            except distributed.KilledWorker:
                yield numbers[future.key], ChildProcessError("every worker that took this file died")
            except Exception as error:
                yield numbers[future.key], OSError(f"the cluster could not run this job: {error!r}")
            future.release()


def _connect(distributed: Any, address: str) -> Any:
    # Without an address, or with one in the process, Dask would start a cluster or look for a public interface.
    if not address or address.partition("://")[0] not in (address, "tcp", "tls"):
        raise UsageError(f"a scheduler's address is tcp://HOST:PORT or tls://HOST:PORT, not {address!r}")
    try:
        return distributed.Client(address, set_as_default=False)
    except (ValueError, TypeError) as error:
        raise UsageError(f"cannot use the scheduler {address}: {error}") from error
