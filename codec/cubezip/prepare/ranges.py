"""The encoder's first look at each band: its range, without the values that lie far from all others.

Every band of every tile comes through here, so it is two vector passes. `crowds.py` takes the doubtful ones.
"""

import math
from typing import Any

import numpy as np

from cubezip.kernels.jit import inline, kernel
from cubezip.kernels.lanes import WIDTH, load, maximum, minimum, splat
from cubezip.prepare.bits import I64, ONE, U64, ZERO
from cubezip.prepare.head import FLAGS
from cubezip.prepare.keys import Layout, flip_of, key_of, level, load_keys, sample_of
from cubezip.prepare.machine import bit_count, largest, packed, smallest

FEW = 4  # a value that is rarer is cheaper spelt out than flagged
CROWD = 8  # a value that is rarer is cheaper coded than flagged, unless it is far off
PEELS = 6  # values that can be taken off each end of a band's range
PROBES = 32

# The columns of a survey, which has a uint64 row for each band. A sample is masked if its key is outside LOW..HIGH,
# or is a flagged KEY whose COUNT is not zero. AREA is a key that may be fill though it is inside the range.
LOW, HIGH, MASKED, DOUBTFUL, AREA, KEY = range(6)
COUNT = KEY + FLAGS
COLUMNS = COUNT + FLAGS


@inline
def count_of(band: np.ndarray, key: Any) -> Any:
    """How many samples of a band are flagged as holding `key`."""
    count = ZERO
    for flag in range(FLAGS):
        count += band[COUNT + flag] if band[KEY + flag] == key else ZERO
    return count


@inline
def add_flag(band: np.ndarray, key: Any, count: Any, usual: Any) -> bool:
    """Flag a key if there is room. Keeping to the `usual` flag from band to band lets them share their masks."""
    for turn in range(FLAGS):
        flag = (usual + turn) % FLAGS
        if band[COUNT + flag] == 0:
            band[KEY + flag], band[COUNT + flag], band[MASKED] = key, count, 1
            return True
    return False


@inline
def carry_flags(last: np.ndarray, band: np.ndarray) -> None:
    """Give a band's unused flags the keys of the band before, since an unchanged field costs least."""
    for flag in range(FLAGS):
        band[KEY + flag] = band[KEY + flag] if band[COUNT + flag] else last[KEY + flag]


@inline
def _extremes(row: np.ndarray, layout: Layout) -> tuple[Any, Any]:
    least, most = splat(row.dtype.type(~ZERO)), splat(row.dtype.type(ZERO))
    for i in range(0, row.size, WIDTH):
        keys = load_keys(row, i, layout)
        least, most = minimum(least, keys), maximum(most, keys)
    return U64(smallest(least)), U64(largest(most))


@inline
def _ends(row: np.ndarray, layout: Layout, low: Any, high: Any) -> tuple[int, Any, Any]:
    """How many cells hold `low`, `high` or zero, and the keys next inside `low` and `high`."""
    rise = fall = splat(row.dtype.type(~ZERO))
    zero, count = flip_of(layout), 0
    for i in range(0, row.size, WIDTH):
        keys = load_keys(row, i, layout)
        count += bit_count(packed((keys == low) | (keys == high) | (keys == (zero if low < zero else low))))
        rise, fall = minimum(rise, keys - (low + ONE)), minimum(fall, (high - ONE) - keys)
    return count, low + smallest(rise) + ONE, high - smallest(fall) - ONE


@inline
def _count(row: np.ndarray, bits: Any) -> int:
    count = 0
    for i in range(0, row.size, WIDTH):
        count += bit_count(packed(load(row, i) == bits))
    return count


@inline
def _area(row: np.ndarray, other: np.ndarray, layout: Layout, low: Any, high: Any) -> Any:
    """A key between `low` and `high` that seems to cover an area, in another band too; or `low`."""
    for probe in range(PROBES):
        i = U64((row.size - 4) * probe // PROBES)
        flat = (row[i] == row[i + ONE]) & (row[i] == row[i + U64(2)]) & (row[i] == row[i + U64(3)])
        if flat and row[i] == other[i] and low < key_of(row[i], layout) < high:
            return key_of(row[i], layout)
    return low


@kernel
def peel(bits: np.ndarray, layout: Layout, fill: bool, found: np.ndarray) -> int:
    """Survey bands into `found`, whose first row is the band before, and return how many are doubtful."""
    doubtful = 0
    for z in range(len(bits)):
        row, band = bits[z], found[z + 1]
        low, high = _extremes(row, layout)
        for _ in range(PEELS):
            if low >= high:
                break
            crowd, next_low, next_high = _ends(row, layout, low, high)
            band[DOUBTFUL] = crowd >= CROWD
            bottom, top = level(low, layout), level(high, layout)
            inner_bottom, inner_top = level(next_low, layout), level(next_high, layout)
            far = 2 * max(inner_top - inner_bottom, 0.0 if layout.mantissa else 16.0) if fill else math.inf
            if math.isinf(bottom) or (inner_bottom - bottom > far and not math.isinf(top)):
                key, usual, low = low, LOW, next_low
            elif math.isinf(top) or top - inner_top > far:
                key, usual, high = high, HIGH, next_high
            else:
                break
            band[MASKED], count = 1, _count(row, sample_of(key, layout))
            if count >= FEW:
                add_flag(band, key, count, I64(usual))
        band[LOW], band[HIGH], band[AREA] = low, high, _area(row, bits[z - 1], layout, low, high)
        band[DOUBTFUL] |= U64(band[AREA] != low)
        doubtful += band[DOUBTFUL] != 0
        carry_flags(found[z], band)
    return doubtful
