"""Jobs on threads, with results in order and a bound on the work in flight.

Threads last for one call, so a forked child inherits none. They are daemons, unlike those of `ThreadPoolExecutor`:
Ctrl-C does not wait for a slow tile, and a program's other threads can still call us once its main thread has ended.
"""

import operator
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

from cubezip.errors import UsageError

Result = TypeVar("Result")
Progress = Callable[[int], object]  # told how many more bytes of samples or opaque data are done

_SPARE_JOBS = 2  # queued beyond one a thread, so that no thread idles while the caller reads or writes


def positive(name: str, value: Any) -> int:
    """An argument that must be a whole number above zero."""
    if not hasattr(value, "__index__") or operator.index(value) < 1:
        raise UsageError(f"{name} must be a whole number of at least 1, not {value!r}")
    return operator.index(value)


def cpu_count() -> int:
    """The CPUs that the process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_count(threads: int | None) -> int:
    """`threads`, or by default the CPUs that the process may use, capped by `OMP_NUM_THREADS`."""
    if threads is not None:
        return positive("threads", threads)
    cpus = cpu_count()
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cpus, int(asked)) if asked.isdecimal() and int(asked) else cpus


def run_in_order(jobs: Iterable[Callable[[], Result]], threads: int, ahead: int = 0) -> Generator[Result, None, None]:
    """Each job's result in turn. Jobs are drawn on the calling thread: a few ahead of the results, or up to `ahead`."""
    if threads == 1:
        yield from map(operator.call, jobs)
        return
    queue: SimpleQueue[tuple[Future, Callable[[], Result]] | None] = SimpleQueue()
    pending: deque[Future[Result]] = deque()
    workers: list[threading.Thread] = []
    interrupted = False
    try:
        for job in jobs:
            pending.append(Future())
            queue.put((pending[-1], job))
            del job  # it holds a strip
            if len(workers) < threads:
                workers.append(threading.Thread(target=_work, args=(queue,), name="cubezip", daemon=True))
                workers[-1].start()
            while pending and (pending[0].done() or len(pending) >= max(threads + _SPARE_JOBS, ahead + 1)):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except (KeyboardInterrupt, SystemExit, GeneratorExit):
        interrupted = True
        raise
    finally:
        for future in pending:
            future.cancel()
        for _ in workers:
            queue.put(None)
        if not interrupted:
            for worker in filter(threading.Thread.is_alive, workers):
                worker.join()


def run_all(jobs: Iterable[Callable[[], object]], threads: int) -> None:
    for _ in run_in_order(jobs, threads):
        pass


def _work(queue: SimpleQueue) -> None:
    while task := queue.get():
        _settle(*task)
        del task  # it holds a strip


def _settle(future: Future, job: Callable[[], object]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(job())
        except BaseException as error:
            future.set_exception(error)
