"""What each stage of level `default` saves on each cube, and the encoder's speed without it."""

import pytest

import cubezip
from cubezip.arrays import compress_without


@pytest.mark.parametrize("stage", ["grnn", "repeats", "fill", "rails", "lattice"])
def test_without(cube, stage, measure, row):
    without = measure(lambda: compress_without(cube, {stage}, threads=1), cube.size)
    row["% saved"] = 100 * (1 - len(cubezip.compress(cube)) / len(without))
