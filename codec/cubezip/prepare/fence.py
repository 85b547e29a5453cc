"""The encoder's look at floats and wide integers, whose wild values may be too many to peel one by one."""

import math
from typing import Any

import numpy as np

from cubezip.kernels.jit import inline, kernel
from cubezip.kernels.lanes import WIDTH, maximum, minimum, splat, where
from cubezip.prepare.bits import ONE, U64, ZERO
from cubezip.prepare.keys import Layout, is_float, key_of, level, load_keys
from cubezip.prepare.machine import bit_count, largest, packed, smallest
from cubezip.prepare.ranges import AREA, DOUBTFUL, HIGH, LOW, MASKED, PROBES, count_of

WILD = 4096  # a sample this many spreads away from the probes would take the codes' range for itself
NARROW = 1 << 16  # integers with a smaller range are treated as 16-bit ones are
LARGEST = float(np.finfo(np.float64).max)


@inline
def _bulk(row: np.ndarray, band: np.ndarray, layout: Layout, values: np.ndarray) -> tuple[float, float]:
    """About the values between which two thirds of the samples lie; zeros if too few probes are of use."""
    size = 0
    for probe in range(PROBES):
        key = key_of(row[row.size * probe // PROBES], layout)
        value, place = level(key, layout), size
        if band[LOW] <= key <= band[HIGH] and not math.isinf(value) and not count_of(band, key):
            while place and values[place - 1] > value:
                values[place], place = values[place - 1], place - 1
            values[place], size = value, size + 1
    return (values[size // 6], values[size - 1 - size // 6]) if size >= 8 else (0.0, 0.0)


@kernel
def _first_key(value: float, low: Any, high: Any, layout: Layout) -> Any:
    """The first key in `low..high` that stands for at least `value`, or `high`."""
    while low < high:
        middle = low + ((high - low) >> ONE)
        low, high = (low, middle) if level(middle, layout) >= value else (middle + ONE, high)
    return low


@inline
def _within(row: np.ndarray, band: np.ndarray, layout: Layout, start: Any, end: Any) -> tuple[Any, Any, int]:
    """The lowest and the highest key in `start..end`, and how many more cells that range would mask."""
    least, most, outside = splat(row.dtype.type(end - start)), splat(row.dtype.type(ZERO)), 0
    low, span, area = band[LOW], band[HIGH] - band[LOW], band[AREA]
    for i in range(0, row.size, WIDTH):
        keys = load_keys(row, i, layout)
        beyond = keys - start > end - start
        least, most = minimum(least, keys - start), maximum(most, where(beyond, 0, keys - start))
        outside += bit_count(packed(beyond & (keys != area)) & ~packed(keys - low > span))
    return start + smallest(least), start + max(smallest(least), largest(most)), outside


@kernel
def _narrow(bits: np.ndarray, layout: Layout, found: np.ndarray, values: np.ndarray) -> int:
    narrowed = 0
    for z in range(len(bits)):
        row, band = bits[z], found[z]
        if not is_float(layout) and band[HIGH] - band[LOW] < U64(NARROW):
            continue
        bottom, top = _bulk(row, band, layout, values)
        for reach in (WILD * (top - bottom) if top > bottom else math.inf, math.inf):
            floor, ceiling = max(bottom - reach, -LARGEST), min(top + reach, LARGEST)
            if band[LOW] == band[HIGH] or floor <= level(band[LOW], layout) <= level(band[HIGH], layout) <= ceiling:
                break
            start = _first_key(floor, band[LOW], band[HIGH], layout)
            end = _first_key(ceiling, start, band[HIGH], layout)
            end -= U64(end > start and level(end, layout) > ceiling)
            low, high, outside = _within(row, band, layout, start, end)
            if 20 * outside < row.size or math.isinf(reach):
                band[LOW], band[HIGH], band[MASKED], band[DOUBTFUL], narrowed = low, high, 1, 1, narrowed + 1
                break
    return narrowed


def fence(bits: np.ndarray, layout: Layout, found: np.ndarray) -> int:
    """Narrow the ranges to leave out all that is not finite, and up to 5% of wild values.

    Returns how many bands that makes doubtful, since their new ends may be fill.
    """
    return _narrow(bits, layout, found, np.empty(PROBES))
