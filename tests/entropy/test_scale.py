"""The size model's vector arithmetic against whole numbers, for every size that it can meet."""

import numba
import numpy as np
import pytest

from cubezip.entropy import scale
from cubezip.entropy.coder import TABLE_SHIFT
from cubezip.kernels.lanes import WIDTH, load, store

POSITIVE = np.arange(1, 1 << 15)


def quarter_octaves(sizes):
    octaves = np.searchsorted(1 << np.arange(16), sizes, "right") - 1
    return 4 * octaves + (4 * sizes.astype(int) >> octaves) - 4


def in_blocks(values, dtype):
    return np.resize(values, -(-len(values) // WIDTH) * WIDTH).astype(dtype)


@numba.njit
def find_quarters(sizes, out):
    for at in range(0, len(sizes), WIDTH):
        store(out, at, scale._quarter_octaves(load(sizes, at)))


@numba.njit
def find_contexts(expected, octave, out):
    for at in range(0, len(expected), WIDTH):
        store(out, at, scale.context_of(load(expected, at), octave))


@numba.njit
def find_sizes(residuals, mean, out):
    for at in range(0, len(residuals), WIDTH):
        store(out, at, scale.relative_size(load(residuals, at), scale.gain_for(mean)))


@pytest.mark.parametrize("lane", [0, 1])
@pytest.mark.parametrize("neighbour", [1, 0x4000, 0x7FC0, 0x7FFF, np.random.default_rng(0).permutation(POSITIVE)])
def test_quarter_octaves_of_every_size_whatever_shares_its_32_bits(lane, neighbour):
    pairs = np.empty((len(POSITIVE), 2), int)
    pairs[:, lane], pairs[:, 1 - lane] = POSITIVE, neighbour
    sizes = in_blocks(pairs.ravel(), np.int16)
    found = np.zeros_like(sizes)
    find_quarters(sizes, found)
    # An upper lane of 1 has no two bits of its own after the first. No expected size is that small.
    exact = (sizes > 1) | (np.arange(len(sizes)) % 2 == 0)
    assert scale.LEAST_EXPECTED > 1
    np.testing.assert_array_equal(found[exact] - scale.FIRST_QUARTER, quarter_octaves(sizes[exact]))


def test_the_table_and_shift_of_every_expected_size_in_every_octave():
    expected = in_blocks(POSITIVE[POSITIVE >= scale.LEAST_EXPECTED], np.int16)
    found = np.zeros(len(expected), np.uint16)
    for octave in range(scale.MIN_MEAN // 8, scale.MAX_MEAN // 8 + 1):
        find_contexts(expected, octave, found)
        level = np.clip(quarter_octaves(expected) + 4 * (octave - 2), 1, 111)
        np.testing.assert_array_equal(found >> TABLE_SHIFT, np.where(level < 32, level, 32 + level % 4))
        np.testing.assert_array_equal(found % (1 << TABLE_SHIFT), np.maximum(level - 28, 0) >> 2)


def test_relative_sizes_saturate_under_every_mean():
    near_powers = np.add.outer(1 << np.arange(32), [-1, 0, 1]).ravel()
    residuals = in_blocks(np.concatenate([np.arange(-2000, 2000), near_powers, -near_powers]), np.int32)
    found = np.zeros(len(residuals), np.int16)
    for mean in range(scale.MIN_MEAN, scale.MAX_MEAN + 1):
        find_sizes(residuals, mean, found)
        octave, drop = mean // 8, max(mean // 8 - 5, 0)
        factor = min(2 ** (14 + drop - octave) // (8 + mean % 8), 32767)
        np.testing.assert_array_equal(found, np.minimum(abs(residuals.astype(int) >> drop), 32767 // factor) * factor)
