"""Run the jobs of a folder. One failure never stops the rest."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from cubezip.container.pipeline import thread_count
from cubezip.folders.cluster import run_on_cluster
from cubezip.folders.jobs import FileResult

LARGE_BYTES = 64 << 20  # a file with tiles enough for all threads


class Task(NamedTuple):
    input: str
    size: int
    job: Callable[..., FileResult]  # takes `threads`


def run(tasks: Sequence[Task], scheduler: str | None, threads: int | None) -> Iterator[FileResult]:
    """Results as they come. A worker of a cluster runs as many jobs as it has threads, so each gets one by default."""
    if scheduler is None:
        yield from _run_here(tasks, thread_count(threads))
        return
    tasks = sorted(tasks, key=lambda task: -task.size)
    jobs = [partial(_attempt, task, thread_count(1 if threads is None else threads)) for task in tasks]
    for number, result in run_on_cluster(jobs, scheduler):
        yield FileResult(tasks[number].input, "failed", error=result) if isinstance(result, Exception) else result


def _run_here(tasks: Sequence[Task], threads: int) -> Iterator[FileResult]:
    """Small files go side by side. Large ones take turns, so that memory stays that of one."""
    pool = ThreadPoolExecutor(threads)
    try:
        futures = [pool.submit(_attempt, task, 1) for task in tasks if task.size < LARGE_BYTES]
        yield from (future.result() for future in as_completed(futures))
    finally:
        pool.shutdown(cancel_futures=True)
    yield from (_attempt(task, threads) for task in tasks if task.size >= LARGE_BYTES)


def _attempt(task: Task, threads: int) -> FileResult:
    try:
        return replace(task.job(threads=threads), input=task.input)
    except Exception as error:
        return FileResult(task.input, "failed", error=error.with_traceback(None))
