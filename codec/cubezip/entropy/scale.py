"""The expected size of each residual, which picks its table.

It is a weighted sum of sizes already known, each relative to its band's mean: the pixel's own in earlier bands, and
this band's in the rows above. Sizes are 16-bit, so that a vector holds twice as many. One kernel serves both
directions; a decoder pulls each row's residuals as soon as their contexts are known.
"""

from typing import NamedTuple

import numpy as np

from cubezip.entropy.coder import MAX_SHIFT, TABLE_SHIFT, Source, pull
from cubezip.entropy.tables import LEVELS, LOWEST_OCTAVE, SHAPES
from cubezip.kernels.grid import Codes, Grid, fill, new_rings, ring_row
from cubezip.kernels.jit import inline, kernel
from cubezip.kernels.lanes import (
    WIDTH,
    Vector,
    cast,
    high_product,
    load,
    maximum,
    midpoint,
    minimum,
    store,
    view,
    where,
)
from cubezip.kernels.scratch import aligned
from cubezip.weights.columns import MEAN, SCALE, SCALE_WEIGHTS, SHAPE
from cubezip.weights.pack import Numbers, value

F = np.float32
UNIT = 2048  # a relative size of 1
LARGEST = 32767
WEIGHT_UNIT = 1 << 13
EXPECTED_OCTAVE = 8
EXPECTED_UNIT = 1 << EXPECTED_OCTAVE  # UNIT * WEIGHT_UNIT >> 16
LEAST_EXPECTED = EXPECTED_UNIT // 16
FAST_RATE, SLOW_RATE = 20480, 2048  # out of 1 << 16
MIN_MEAN, MAX_MEAN = 8 * LOWEST_OCTAVE, 8 * 21
EXACT_OCTAVE = 5  # bands with larger means drop low bits of their residuals' sizes
SHAPE_COUNT = len(SHAPES)
PLAIN_LEVELS = LEVELS - 4  # the levels that have no raw bits
FIRST_QUARTER = 4 * (127 + 16)  # a float's exponent bias, and the bits of a lower half

# Fields of `Sizes.band`.
MEAN_INDEX, SHAPE_INDEX, BANDS_SEEN = range(3)


class Sizes(NamedTuple):
    """What the model carries from band to band of a tile."""

    fast: np.ndarray  # running means of each cell's relative size
    slow: np.ndarray
    ring: np.ndarray  # this band's running mean down the rows, and that mean for the row at hand
    weights: np.ndarray
    band: np.ndarray


class Gain(NamedTuple):
    """From a band's residuals to relative sizes."""

    shift: int
    limit: int
    factor: int


def new_sizes(grid: Grid) -> Sizes:
    fast, slow = means = aligned((2, grid.rows * grid.pitch), np.int16, zeroed=False)
    means[:] = UNIT
    weights = np.array([0.25, 0, 0, 0.75], F)
    return Sizes(fast, slow, new_rings(grid, 2, np.int16), weights, np.array([24, 2, 0], np.int64))


@inline
def gain_for(mean: int) -> Gain:
    """`mean` is an index: eighths of an octave."""
    shift = max((mean >> 3) - EXACT_OCTAVE, 0)
    factor = min((8 * UNIT << EXACT_OCTAVE + shift - (mean >> 3)) // (8 + (mean & 7) << EXACT_OCTAVE), LARGEST)
    return Gain(shift, LARGEST // factor, factor)


@inline
def relative_size(residual: Vector, gain: Gain) -> Vector:
    short = cast(minimum(maximum(residual >> gain.shift, -LARGEST - 1), LARGEST), np.int16)
    return view(minimum(view(maximum(short, 0 - short), np.uint16), gain.limit), np.int16) * gain.factor


@inline
def towards(mean: Vector, size: Vector, rate: int) -> Vector:
    return mean + high_product(size - mean, rate)


@inline
def above(grid: Grid, ring: np.ndarray, x: int) -> Vector:
    """The running mean at the pixels above and to the left. It is kept for `remember`."""
    near = midpoint(load(ring, ring_row(grid, 0) + x), load(ring, ring_row(grid, 0) + x - 1))
    store(ring, ring_row(grid, 1) + x, near)
    return near


@inline
def remember(grid: Grid, ring: np.ndarray, x: int, size: Vector) -> None:
    """Call this once `above` has seen the whole row."""
    store(ring, ring_row(grid, 0) + x, midpoint(load(ring, ring_row(grid, 1) + x), size))


@inline
def _fixed(weight: np.float32, unit: int) -> np.int16:
    return np.int16(min(max(weight * F(unit), F(-LARGEST)), F(LARGEST)))


@inline
def fixed(w: np.ndarray, eighths: int) -> tuple[np.int16, np.int16, np.int16, np.int16]:
    """The weights times `eighths / 8`."""
    one = WEIGHT_UNIT // 8 * eighths
    return _fixed(w[0], EXPECTED_UNIT // 8 * eighths), _fixed(w[1], one), _fixed(w[2], one), _fixed(w[3], one)


@inline
def expect(w: tuple[np.int16, ...], fast: Vector, slow: Vector, near: Vector) -> Vector:
    summed = w[0] + high_product(fast, w[1]) + high_product(slow, w[2]) + high_product(near, w[3])
    return maximum(summed, LEAST_EXPECTED)


@inline
def _quarter_octaves(sizes: Vector) -> Vector:
    """Of 16-bit lanes over 1, from FIRST_QUARTER on: a float's exponent and its first two mantissa bits.

    Each size is converted as the upper half of 32 bits, so that nothing changes lanes. The lower half has no say, as
    rounding carries no further than its sign bit.
    """
    pairs = view(sizes, np.int32)
    lower, upper = view(cast(pairs << 16, F), np.int32), view(cast(pairs, F), np.int32)
    return view(lower >> 21 | upper >> 5 & -0x10000, np.int16)


@inline
def context_of(expected: Vector, octave: int) -> Vector:
    level = _quarter_octaves(expected) + (4 * (octave - EXPECTED_OCTAVE - LOWEST_OCTAVE) - FIRST_QUARTER)
    level = minimum(maximum(level, 1), PLAIN_LEVELS + 4 * MAX_SHIFT - 1)
    shift = maximum(level - (PLAIN_LEVELS - 4), 0) >> 2
    return minimum(level, (level & 3) + PLAIN_LEVELS) << TABLE_SHIFT | shift


@kernel
def walk(
    grid: Grid, sizes: Sizes, codes: Codes, numbers: Numbers, bands: np.ndarray, contexts: np.ndarray, source: Source
) -> None:
    """Find the bands' contexts. An encoder gets them all, shaped as the cells; a decoder needs room for one row."""
    fast, slow, ring, weights, state = sizes
    residuals, masks, cells = codes.cells, codes.masks, grid.rows * grid.pitch
    for band in bands:
        mean = state[MEAN_INDEX] = min(max(state[MEAN_INDEX] + numbers.mantissas[band, MEAN], MIN_MEAN), MAX_MEAN)
        shape = state[SHAPE_INDEX] = min(max(state[SHAPE_INDEX] + numbers.mantissas[band, SHAPE], 0), SHAPE_COUNT - 1)
        for k in range(SCALE_WEIGHTS):
            weights[k] += value(numbers, band, SCALE + k)
        w, gain, mask = fixed(weights, 8 + (mean & 7)), gain_for(mean), codes.mask_of[band] * cells
        slow_rate = max(0xFFFF // (state[BANDS_SEEN] + 2), SLOW_RATE)
        state[BANDS_SEEN] += 1
        fill(ring, len(ring), UNIT)
        for cell in range(0, cells, grid.pitch):
            at = band * cells + cell
            first = 0 if source.function else at
            for x in range(0, grid.pitch, WIDTH):
                expected = expect(w, load(fast, cell + x), load(slow, cell + x), above(grid, ring, x))
                store(contexts, first + x, where(load(masks, mask + cell + x) != 0, context_of(expected, mean >> 3), 0))
            if source.function:
                pull(source, shape, contexts, residuals, at, grid.pitch)
            for x in range(0, grid.pitch, WIDTH):
                usual = load(slow, cell + x)
                size = where(load(contexts, first + x) != 0, relative_size(load(residuals, at + x), gain), usual)
                store(fast, cell + x, towards(load(fast, cell + x), size, FAST_RATE))
                store(slow, cell + x, towards(usual, size, slow_rate))
                remember(grid, ring, x, size)
