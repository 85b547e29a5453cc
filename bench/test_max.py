"""What each stage of level `max` saves, and what it costs in time."""

from itertools import pairwise

import pytest

import cubezip
from cubezip.arrays import compress_without

# Each step adds one stage to the step before.
STEPS = {
    "default": ("default", []),
    "best_fit": ("max", ["network"]),
    "network": ("max", ["sample_grnn", "widths"]),
    "sample_grnn": ("max", ["widths"]),
    "widths": ("max", []),
}
BEFORE = {step: before for before, step in pairwise(STEPS)}


def encode(cube, step):
    level, without = STEPS[step]
    return compress_without(cube, without, level=level, threads=1)


@pytest.mark.parametrize("step", STEPS)
def test_encode(cube, step, measure, row):
    archive = measure(lambda: encode(cube, step), cube.size, rounds=1)
    if step in BEFORE:
        row["% saved"] = 100 * (1 - len(archive) / len(encode(cube, BEFORE[step])))


def test_decode(cube, measure):
    archive = cubezip.compress(cube, level="max")
    assert measure(lambda: cubezip.decompress(archive, threads=1), cube.size, rounds=1).tobytes() == cube.tobytes()
