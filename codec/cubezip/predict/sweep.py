"""One kernel turns codes into residuals, or residuals into codes, for a stretch of bands.

It takes a row through all the bands, while that row of their planes is in the first-level cache.
"""

import numpy as np

from cubezip.kernels.grid import Codes, Grid
from cubezip.kernels.jit import inline, kernel
from cubezip.kernels.lanes import WIDTH, cast, item, load, minimum, prefetch, store, view, where
from cubezip.predict.formula import column_rate_after, predict, remember
from cubezip.predict.history import Stretch
from cubezip.predict.state import BAND_REACH, OWN, ROW, F, State, origin_of, take_stretch, trail_of
from cubezip.predict.twins import Twins, copy_twins
from cubezip.weights.pack import Numbers

ROUNDER = F(1.5 * 2**23)  # adding and subtracting this rounds to the nearest integer
SLOTS_AHEAD = 2  # of the next row, fetched while each band works on this one


@inline
def merge(grid: Grid, state: State, stretch: Stretch, row: int) -> None:
    """Average one row's groups, once the stretch's last band has been through it."""
    for pair in range(len(stretch.merges)):
        older = origin_of(state, row) + item(stretch.merges, 2 * pair) * state.stride
        newer = origin_of(state, row) + item(stretch.merges, 2 * pair + 1) * state.stride
        for x in range(0, grid.pitch, WIDTH):
            store(state.planes, older + x, (load(state.planes, older + x) + load(state.planes, newer + x)) * F(0.5))


@inline
def _sweep_row(
    grid: Grid, state: State, codes: Codes, band: int, k: int, row: int, decoding: bool, guesses: np.ndarray | None
) -> None:
    planes, values, masks, cells = state.planes, codes.cells, codes.masks, grid.rows * grid.pitch
    origin, cell, trail, top = origin_of(state, row), row * grid.pitch, trail_of(grid, k, row), item(codes.tops, band)
    at, mask = band * cells + cell, item(codes.mask_of, band) * cells + cell
    own, reach = origin + item(state.layout, k * ROW + OWN), item(state.layout, k * ROW + BAND_REACH)
    ahead, column_rate = origin + state.row_size + SLOTS_AHEAD * k * state.stride, column_rate_after(row)
    for x in range(0, grid.pitch, WIDTH):
        for slot in range(SLOTS_AHEAD):
            prefetch(planes, ahead + slot * state.stride + x)
        base, guess = predict(state, k, reach, trail, origin, x, F(top))
        if guesses is not None:
            store(guesses, at + x, guess)
        whole, given, flags = guess + ROUNDER - ROUNDER, load(values, at + x), load(masks, mask + x)
        # The residual counts towards the side of `whole` on which the guess lies.
        down, nearest = guess < whole, cast(whole, np.int32)
        if decoding:
            found = view(minimum(view(nearest + where(down, 0 - given, given), np.uint32), top), np.int32)
            store(values, at + x, found)
            code = cast(found, F)
        else:
            store(values, at + x, where(flags != 0, where(down, nearest - given, given - nearest), 0))
            code = cast(given, F)
            if mask != cell:  # only the fit looks at cells that are not live, and it wants their true codes
                code = where(flags == load(masks, cell + x), code, whole)
        store(planes, own + x, code)
        remember(state.trails, reach, trail, x, where(flags != 0, code - base, F(0)), column_rate)


@kernel
def sweep(
    grid: Grid,
    state: State,
    stretch: Stretch,
    twins: Twins,
    codes: Codes,
    numbers: Numbers,
    bands: np.ndarray,
    decoding: bool,
    guesses: np.ndarray | None,
) -> None:
    """`guesses`, shaped as the cells, receives the predictions. Where it is None, the compiler drops that step."""
    take_stretch(state, stretch, numbers, bands)
    for row in range(grid.rows):
        for k in range(len(bands)):
            _sweep_row(grid, state, codes, item(bands, k), k, row, decoding, guesses)
        for k in range(len(bands) if twins.starts[row] < twins.starts[row + 1] else 0):
            copy_twins(grid, state.trails, twins, k, row)
        merge(grid, state, stretch, row)
