"""The encoder's fit of the size model to a band's residuals."""

import math
from typing import NamedTuple

import numpy as np

from cubezip.entropy.coder import NO_SOURCE
from cubezip.entropy.scale import (
    BANDS_SEEN,
    EXPECTED_UNIT,
    MAX_MEAN,
    MEAN_INDEX,
    MIN_MEAN,
    SHAPE_INDEX,
    UNIT,
    F,
    Gain,
    Sizes,
    above,
    expect,
    fixed,
    gain_for,
    relative_size,
    remember,
    walk,
)
from cubezip.entropy.tables import SHAPES
from cubezip.fit.choose import SINGLE, Terms, choose_changes
from cubezip.fit.gram import STRIDE, accumulate, advance, clear
from cubezip.fit.sample import Fitter
from cubezip.kernels.grid import Codes, Grid, fill, ring_row
from cubezip.kernels.jit import inline, subroutine
from cubezip.kernels.lanes import WIDTH, cast, load, magnitude, maximum, minimum, splat, store, total, where
from cubezip.weights.columns import MEAN, SCALE, SCALE_WEIGHTS, SHAPE
from cubezip.weights.pack import Numbers

PRICE = 10.0
SETTLED, STEADY = 8, 2  # after so many bands, one whose mean moves by no more steps may keep the weights before it
LEAST_ROUGH = F(0.15 * EXPECTED_UNIT)
OUTLIER = F(7)  # times its expected size, the most that a residual counts for
SPREADS = tuple(spread for _, _, spread in SHAPES)


class Choices(NamedTuple):
    """The tables under which a segment's residuals are coded."""

    contexts: np.ndarray  # of each cell
    shapes: np.ndarray  # of each band


@inline
def _mean_index(grid: Grid, codes: Codes, band: int, fitter: Fitter) -> tuple[int, float]:
    """The band's mean residual size, and how many samples it is the mean of."""
    cells = grid.rows * grid.pitch
    summed = count = splat(F(0))
    for row in fitter.rows:
        for cell in range(row * grid.pitch, (row + 1) * grid.pitch, WIDTH):
            summed += magnitude(cast(load(codes.cells, band * cells + cell), F))
            count += cast(load(codes.masks, codes.mask_of[band] * cells + cell), F)
    mean = (total(summed) + 1) / (total(count) + 1)
    fraction, exponent = math.frexp(mean)
    return min(max(int(8 * (exponent - 2) + 16 * fraction + 0.5), MIN_MEAN), MAX_MEAN), total(count)


@inline
def _observe(grid: Grid, sizes: Sizes, codes: Codes, band: int, gain: Gain, fitter: Fitter) -> None:
    """The Gram matrix of the clues and the size, each over the size that the present weights expect."""
    fast, slow, ring, weights, _ = sizes
    chunk, gram, residuals, masks = fitter.chunk, fitter.gram, codes.cells, codes.masks
    w, cells, filled = fixed(weights, 8), grid.rows * grid.pitch, 0
    clear(gram, SCALE_WEIGHTS + 1)
    fill(ring, len(ring), UNIT)
    for k in range(len(fitter.rows)):
        for x in range(0, grid.pitch, WIDTH):
            above(grid, ring, x)
        for x in range(0, grid.pitch, WIDTH):
            cell = fitter.rows[k] * grid.pitch + x
            coded = load(masks, codes.mask_of[band] * cells + cell) != 0
            size = where(coded, relative_size(load(residuals, band * cells + cell), gain), load(slow, cell))
            if fitter.counted[k]:
                c = load(fast, cell), load(slow, cell), load(ring, ring_row(grid, 1) + x)
                expected = maximum(cast(expect(w, c[0], c[1], c[2]), F), LEAST_ROUGH)
                weight = where(coded, F(EXPECTED_UNIT / UNIT) / expected, F(0))
                store(chunk, filled, weight * F(UNIT))
                store(chunk, STRIDE + filled, cast(c[0], F) * weight)
                store(chunk, 2 * STRIDE + filled, cast(c[1], F) * weight)
                store(chunk, 3 * STRIDE + filled, cast(c[2], F) * weight)
                store(chunk, SCALE_WEIGHTS * STRIDE + filled, minimum(cast(size, F) * weight, OUTLIER))
                filled = advance(chunk, SCALE_WEIGHTS + 1, filled, gram)
            remember(grid, ring, x, size)
    accumulate(chunk, SCALE_WEIGHTS + 1, filled, gram)


@inline
def _fit_band(grid: Grid, sizes: Sizes, codes: Codes, numbers: Numbers, band: int, probe: int, fitter: Fitter) -> None:
    """One step of reweighted least squares from the weights of the band before."""
    index, count = _mean_index(grid, codes, band, fitter)
    numbers.mantissas[band, MEAN] = index - sizes.band[MEAN_INDEX]
    observed, mean = count * fitter.counted_share, math.ldexp(1 + (index & 7) / 8, index >> 3)
    steady = abs(numbers.mantissas[band, MEAN]) <= STEADY
    if observed < WIDTH or (steady and sizes.band[BANDS_SEEN] > SETTLED and sizes.band[BANDS_SEEN] % probe):
        return
    _observe(grid, sizes, codes, band, gain_for(index), fitter)
    energy = fitter.gram[SCALE_WEIGHTS, SCALE_WEIGHTS]
    terms = Terms(observed, count * grid.rows / len(fitter.rows), PRICE, 0.01 * observed, SINGLE, 0, SCALE_WEIGHTS, 0.0)
    mantissas, exponents = numbers.mantissas[band, SCALE:], numbers.exponents[band, SCALE:]
    rest = choose_changes(fitter.gram, sizes.weights, terms, mantissas, exponents, fitter.scratch)
    # The sizes' variance over their squared mean tells the shape, once that of rounding is taken out.
    rounding = 1 / (6 * mean * mean) if mean > 0.6 else (1 - mean) / mean - 0.2
    spread, shape = rest / max(energy - rest, 1e-9) - rounding, 0
    while shape + 1 < len(SPREADS) and 2 * spread > SPREADS[shape] + SPREADS[shape + 1]:
        shape += 1
    numbers.mantissas[band, SHAPE] = shape - sizes.band[SHAPE_INDEX]


@subroutine
def fit_and_walk(
    grid: Grid,
    sizes: Sizes,
    codes: Codes,
    numbers: Numbers,
    bands: np.ndarray,
    choices: Choices,
    probe: int,
    fitter: Fitter,
) -> None:
    for k in range(len(bands)):
        _fit_band(grid, sizes, codes, numbers, bands[k], probe, fitter)
        walk(grid, sizes, codes, numbers, bands[k : k + 1], choices.contexts, NO_SOURCE)
        choices.shapes[bands[k]] = sizes.band[SHAPE_INDEX]
