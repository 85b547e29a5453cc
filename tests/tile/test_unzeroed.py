"""Working arrays are handed out as they were left, so nothing that they hold may reach an archive or a sample."""

from contextlib import contextmanager, nullcontext
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cubezip
from cubezip.kernels import scratch
from cubezip.segment import LEVELS
from tests.network.scenes import calibrated, materials, preferring_network
from tests.tile.cubes import DTYPES, KINDS, curved, noise, patchy, rectified, same, smooth, spiked
from tests.tile.fuzz import short_segments

POISONS = {
    "NaN": np.float32(np.nan).tobytes(),
    "infinity": np.float32(np.inf).tobytes(),
    "double infinity": np.float64(-np.inf).tobytes(),
    "ones": b"\xff",
    "random": np.random.default_rng(0).bytes(100_003),
}


@contextmanager
def poisoned(pattern):
    """Fill every fresh array and every recycled buffer. No kernel can be compiled meanwhile."""

    def filling(allocate):
        def filled(*arguments, **options):
            array = allocate(*arguments, **options)
            if not array.dtype.hasobject:
                repeated = pattern * (array.nbytes // len(pattern) + 1)
                array.ravel("K").view(np.uint8)[:] = np.frombuffer(repeated, np.uint8, array.nbytes)
            return array

        return filled

    with (
        mock.patch.multiple(np, empty=filling(np.empty), empty_like=filling(np.empty_like)),
        mock.patch.object(scratch, "_take", filling(scratch._take)),
    ):
        yield


def check(cube, level):
    """Level "network" is `max`, held to the network even where the tables would win."""
    options = {"level": "max" if level == "network" else level, "threads": 1}
    with short_segments, preferring_network if level == "network" else nullcontext():
        archive = cubezip.compress(cube, **options)
        assert same(cubezip.decompress(archive), cube)
        for name, pattern in POISONS.items():
            with poisoned(pattern):
                assert cubezip.compress(cube, **options) == archive, name
                assert same(cubezip.decompress(archive, threads=1), cube), name
    return archive


def with_stored_segment():
    cube = rectified((40, 33, 45), "u1")
    cube[16:32] = noise((16, 33, 45), "u1")
    return cube


CUBES = {
    "whole blocks": smooth((20, 16, 64), "u2"),
    "one column over": smooth((20, 21, 65), "u2"),
    "one column short": spiked((20, 21, 63), "i2"),
    "turned": rectified((20, 150, 5), "u2"),
    "one line": smooth((36, 1, 333), "u2"),
    "one column": smooth((36, 333, 1), "i4"),
    "one band": smooth((1, 50, 70), "u2"),
    "few pixels": smooth((300, 3, 5), "u2") >> 7,
    "fitted on some rows": rectified((6, 140, 150), "u2"),
    "merged planes": smooth((150, 9, 35), "u2"),
    "masks": spiked((20, 30, 45), "f4"),
    "constant bands": patchy((40, 20, 37), "u2"),
    "repeats and fill": rectified((36, 40, 50), "u2"),
    "stored segment": with_stored_segment(),
    "complex": rectified((18, 20, 41), "c8"),
    "complex and turned": spiked((6, 70, 3), "c16"),
    "lattice": rectified((20, 24, 41), "u2").astype("f4") / 10000,
    "clean doubles": smooth((1, 24, 41), "f8") * np.linspace(1, 2, 20)[:, None, None],
    "curved": curved((8, 48, 70)),
    "comb": calibrated((6, 40, 70)),
    "materials": materials((36, 16, 35)),
    "flags": smooth((20, 40, 45), "?"),
}


@pytest.mark.parametrize("size", [10, scratch.SMALLEST_KEPT])
def test_the_poison_reaches_fresh_and_recycled_arrays(size):
    scratch.aligned(size, np.float32)
    with poisoned(POISONS["NaN"]):
        assert np.isnan(scratch.aligned(size, np.float32, zeroed=False)).all()
        assert not scratch.aligned(size, np.float32).any()


@pytest.mark.parametrize("level", [*LEVELS, "network"])
@pytest.mark.parametrize("name", CUBES)
def test_poison_changes_nothing(name, level):
    assert len(check(CUBES[name], level)) < CUBES[name].nbytes  # else it was merely stored


@pytest.mark.parametrize("level", ["fast", "default", "network"])
@given(
    st.tuples(st.integers(1, 36), st.integers(1, 40), st.integers(1, 70)),
    st.sampled_from(KINDS),
    st.sampled_from(DTYPES),
    st.integers(0, 999),
)
def test_poison_changes_nothing_in_any_cube(level, shape, kind, dtype, seed):
    check(kind(shape, dtype, seed), level)
