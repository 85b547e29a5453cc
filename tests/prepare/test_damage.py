"""Any side bytes give samples or a DamageError. With NUMBA_BOUNDSCHECK=1 this also finds indices out of bounds."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cubezip.errors import DamageError
from cubezip.prepare import Joiner
from cubezip.prepare.head import FIELDS, FORM, PATTERN, SHIFT, TABLED, TOP, Heads
from cubezip.prepare.side import SideWriter
from tests.prepare.support import any_codes, oddities, radiance, round_trip, scatter

CELLS, BANDS = 512, 4
DTYPES = ["u1", "i2", "i8", "f2", "f4", "f8"]


def segment(dtype):
    """Bands that use a table, masks, loose samples, and raw bits or a lattice, as far as the type has them."""
    values = radiance(BANDS, CELLS) - 1500
    values[0], values[1] = np.rint(np.rint(values[0] / 40) * 2.37) + 100, np.rint(values[1]) * 0.0123 + 0.37
    values[3] *= 1e9 if dtype == "i8" else 1
    samples = values.astype(dtype) if dtype[0] == "f" else values.astype(np.int64).astype(dtype)
    samples[1:] = scatter(samples[1:], 0.04, oddities(dtype))[0]
    return samples


def join(dtype, side, rng, codes=None):
    joiner = Joiner(np.dtype(dtype), np.ones(CELLS, np.uint8))
    bands = joiner.begin(side, BANDS)
    assert 0 <= bands.tops.min() <= bands.tops.max() < 1 << 21
    assert 0 <= bands.mask_of.min() <= bands.mask_of.max() < len(bands.masks)
    assert bands.masks.max() == 1
    joiner.join(any_codes(rng, bands) if codes is None else codes, np.empty((BANDS, CELLS), dtype))


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_truncation_is_refused(dtype):
    codes, _, _, (side,) = round_trip(segment(dtype))
    for size in {*range(min(len(side), 300)), *range(0, len(side), 37), len(side) - 1}:
        with pytest.raises(DamageError):
            join(dtype, side[:size], None, codes)


@pytest.mark.parametrize("dtype", DTYPES)
def test_bit_flips(dtype):
    side, rng = round_trip(segment(dtype)).sides[0], np.random.default_rng(0)
    for bit in range(8 * min(len(side), 300)):
        damaged = bytearray(side)
        damaged[bit // 8] ^= 1 << bit % 8
        with suppress(DamageError):
            join(dtype, bytes(damaged), rng)


@pytest.mark.parametrize("dtype", DTYPES)
@given(seed=st.integers(0, 2**32))
def test_a_plausible_head_before_noise(dtype, seed):
    rng = np.random.default_rng(seed)
    for _ in range(10):
        head = rng.choice([0, 0, 0, 1, 11, 40, 60, 130, 2**21 - 1, 2**30, -1, -(2**63)], (FIELDS, BANDS))
        head[FORM], head[TOP] = (
            rng.integers(3 if dtype[0] == "f" else 1, size=BANDS),
            rng.choice([0, 9, 4000, 2**21 - 1]),
        )
        head[TABLED], head[PATTERN] = rng.random(BANDS) < 0.1, rng.integers(3, size=BANDS) * rng.integers(2)
        if rng.integers(2):
            head[:] = head[:, :1]
        side = SideWriter()
        Heads().write(side, head.T.copy().view(np.uint64))
        noise = np.packbits(rng.random(8 * 20000) < rng.choice([0.1, 0.5, 0.9]))
        with suppress(DamageError):
            join(dtype, bytes(side.take()) + noise.tobytes(), rng)


@pytest.mark.parametrize(("dtype", "most"), [("i2", 0), ("u4", 11), ("i8", 43)])
def test_low_bits_fit_their_type(dtype, most):
    def join_with(shift):
        head, side = np.zeros((BANDS, FIELDS), np.uint64), SideWriter()
        head[:, TOP], head[:, SHIFT] = 1, shift
        Heads().write(side, head)
        join(dtype, bytes(side.take()) + bytes(8 * BANDS * CELLS), np.random.default_rng(0))

    join_with(most)
    with pytest.raises(DamageError):
        join_with(most + 1)
