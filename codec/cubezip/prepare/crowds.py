"""The encoder's second look at a band: values so much more frequent than their neighbours that a mask may pay.

At the ends of the range these are rails, or fill that lies near the data. Inside it they are fill.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from cubezip.kernels.jit import inline, kernel
from cubezip.kernels.lanes import WIDTH, cast, load, maximum, minimum, splat, total, where
from cubezip.prepare.bits import ONE, U64, ZERO
from cubezip.prepare.head import FLAGS
from cubezip.prepare.keys import Layout, flip_of, load_keys, sample_of
from cubezip.prepare.machine import bit_count, largest, packed, smallest
from cubezip.prepare.ranges import AREA, CROWD, DOUBTFUL, HIGH, KEY, LOW, add_flag, carry_flags, count_of

INSIDE = FLAGS - 1  # the flag that usually holds fill inside the range
RAIL_BITS = 4.5  # what a sample costs unmasked when its neighbours are near its value
STRAY_BITS = 16.0  # and when they are not


class Wanted(NamedTuple):
    fill: bool
    rails: bool


@kernel
def _census(row: np.ndarray, live: np.ndarray, key: Any, layout: Layout) -> tuple[int, Any, Any]:
    """How many live cells hold a key, and the nearest keys under and over it, wrapping round."""
    narrow = row.dtype.type
    under, over, count = splat(narrow(ZERO)), splat(narrow(~ZERO)), 0
    for i in range(0, row.size, WIDTH):
        distance = load_keys(row, i, layout) - key
        count += bit_count(packed(distance == 0) & live[U64(i) // U64(WIDTH)])
        under, over = maximum(under, distance), minimum(over, distance - 1)
    return count, U64(narrow(key + largest(under))), U64(narrow(key + smallest(over) + ONE))


@inline
def _places_bits(count: int, cells: int) -> float:
    """About what it costs to name `count` of the cells."""
    return count * (math.log2(cells / (count + 1)) + 1.5)


@inline
def _flag_pays(row: np.ndarray, other: np.ndarray, key: Any, upward: bool, layout: Layout, wanted: Wanted) -> bool:
    """Whether a mask for a crowded end of the range costs less than its samples. `other` is an adjacent band."""
    beside = overall = splat(np.float32(0))
    bits, count, runs, changes = sample_of(key, layout), 0, 0, 0
    for i in range(WIDTH, row.size, WIDTH):
        hit, before = load(row, i) == bits, load_keys(row, i - 1, layout)
        distance, start = cast(before - key if upward else key - before, np.float32), hit & (before != key)
        count, runs = count + bit_count(packed(hit)), runs + bit_count(packed(start))
        changes += bit_count(packed(hit) ^ packed(load(other, i) == bits))
        beside, overall = where(start, beside + distance, beside), overall + distance
    mask_bits = min(
        _places_bits(runs, row.size) * (2.0 if 3 * runs < 2 * count else 1.1), 1.1 * _places_bits(changes, row.size)
    )
    stray = total(beside) * (row.size - count) > 0.5 * total(overall) * runs
    sample_bits, allowed = (STRAY_BITS, wanted.fill) if stray else (RAIL_BITS, wanted.rails)
    return allowed and min(mask_bits, 1.0 * row.size) + 32 < count * sample_bits


@inline
def _may_be_fill(band: np.ndarray, key: Any) -> bool:
    """For a key that is not at an end of the range. The area's key may have been fenced out."""
    low, high = band[LOW], band[HIGH]
    return (high - low > U64(64)) & (key != low) & (key != high) & ((key == band[AREA]) | (key > low) & (key < high))


@kernel
def flag_crowds(bits: np.ndarray, live: np.ndarray, layout: Layout, wanted: Wanted, found: np.ndarray) -> None:
    """Go on with the doubtful bands of `found`, whose first row is the band before. `live` has a bit for each cell."""
    for z in range(len(bits)):
        row, other, last, band = bits[z], bits[z - 1 if z else min(1, len(bits) - 1)], found[z], found[z + 1]
        for turn in range(5 if band[DOUBTFUL] else 0):
            key, inside = (band[LOW], band[HIGH], flip_of(layout), band[AREA], last[KEY + INSIDE])[turn], turn > HIGH
            if band[LOW] == band[HIGH] or count_of(band, key) or (inside and not wanted.fill & _may_be_fill(band, key)):
                continue
            count, under, over = _census(row, live, key, layout)
            if count < CROWD:
                continue
            inward, pays = over if turn == LOW else under, count == count_of(last, key)
            if not pays:
                beside = _census(row, live, inward, layout)[0]
                if inside:
                    pays = count > 8 * beside and count > 8 * _census(row, live, over, layout)[0]
                elif count > 4 * beside + 4:
                    unique = wanted.fill & (layout.mantissa > 0) & (beside <= 1)  # true floats do not repeat
                    pays = unique or _flag_pays(row, other, key, turn == LOW, layout, wanted)
            if pays and add_flag(band, key, count, min(turn, INSIDE)) and not inside:
                band[turn] = inward
        carry_flags(last, band)
