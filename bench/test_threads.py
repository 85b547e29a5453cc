"""What a second thread gains, beside what a second process gains on the same machine."""

import multiprocessing
import timeit
from functools import partial

import numpy as np
import pytest

import cubezip
from bench.scenes import repeated
from corpus.scenes import Scene

ROUNDS = 9


def serve(job, start, end):
    for _ in range(ROUNDS):
        start.wait()
        job(threads=1)
        end.wait()


@pytest.fixture(scope="module")
def array():
    return repeated(Scene(200, 256, 1024), 4)


@pytest.mark.parametrize("direction", ["encode", "decode"])
@pytest.mark.parametrize("level", ["fast", "default"])
def test_two_threads(row, array, level, direction):
    encode = partial(cubezip.compress, array, level=level)
    job = encode if direction == "encode" else partial(cubezip.decompress, encode())
    job()
    fork = multiprocessing.get_context("fork")
    start, end = fork.Barrier(2), fork.Barrier(2)
    other = fork.Process(target=serve, args=(job, start, end))
    other.start()
    ways = partial(job, threads=1), partial(job, threads=2), lambda: (start.wait(), job(threads=1), end.wait())
    one, two, both = np.min([[timeit.timeit(way, number=1) for way in ways] for _ in range(ROUNDS)], axis=0)
    other.join()
    row.update({"Msamples/s": array.size / two / 1e6, "x one thread": one / two, "x for two processes": 2 * one / both})
