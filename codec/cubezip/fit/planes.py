"""What the sampled rows say of a stretch's planes: the Gram matrix from which all its bands take their taps."""

import numpy as np

from cubezip.entropy.scale import UNIT
from cubezip.fit.gram import STRIDE, accumulate, advance, clear
from cubezip.fit.sample import Fitter
from cubezip.fit.survey import Survey
from cubezip.kernels.grid import GUARD, Codes, Grid, ring_row
from cubezip.kernels.jit import subroutine
from cubezip.kernels.lanes import NARROW, WIDTH, cast, item, load, load_narrow, splat, store, total, where
from cubezip.predict.history import ONES, Stretch
from cubezip.predict.state import F, State, origin_of

LEAST_NOISE = F(0.15)  # bounds the weight of a cell that earlier bands predicted exactly


@subroutine
def weigh(
    grid: Grid, state: State, stretch: Stretch, codes: Codes, bands: np.ndarray, fitter: Fitter, survey: Survey
) -> float:
    """On the sampled rows, put the stretch's codes into its planes and weigh the cells. Returns how many count."""
    cells, earlier, count = grid.rows * grid.pitch, len(stretch.slots) - len(bands), splat(F(0))
    for i in range(len(fitter.rows)):
        row = fitter.rows[i]
        for x in range(0, grid.pitch, WIDTH):
            cell, at = row * grid.pitch + x, origin_of(state, row) + x
            coded = live = load(codes.masks, cell)
            store(state.planes, at + ONES * state.stride, splat(F(1)))
            for k in range(len(bands)):
                band, own = item(bands, k), item(stretch.slots, earlier + k) * state.stride
                coded &= load(codes.masks, item(codes.mask_of, band) * cells + cell)
                store(state.planes, at + own, load(codes.cells, band * cells + cell))
            counts, noise = cast(coded, F) * F(fitter.counted[i]), cast(load(survey.noise, cell), F) * F(1 / UNIT)
            count += counts
            store(survey.weight, i * grid.pitch + x, counts / (noise + LEAST_NOISE))
            store(survey.usable, ring_row(grid, i + 2) + x, where(coded == live, load(survey.known, cell), 0))
    return total(count)


@subroutine
def observe_planes(
    grid: Grid, state: State, stretch: Stretch, chunk: np.ndarray, fitter: Fitter, survey: Survey
) -> None:
    """The Gram matrix of all planes after the shared spatial filter, which is what the spectral taps must predict."""
    planes, usable, a = state.planes, survey.usable, survey.shared
    variables, filled = len(stretch.slots), 0
    clear(fitter.gram, variables)
    for i in range(len(fitter.rows)):
        if not fitter.counted[i]:
            continue
        row = fitter.rows[i]
        here, up, far = row * state.row_size, max(row - 1, 0) * state.row_size, max(row - 2, 0) * state.row_size
        for block in range(0, grid.pitch, WIDTH):
            for x in range(block, block + WIDTH, NARROW):
                w = load_narrow(survey.weight, i * grid.pitch + x)
                one, two = ring_row(grid, i + 1) + x, ring_row(grid, i) + x
                w0, w1 = w * a[0] * load_narrow(usable, one), w * a[1] * load_narrow(usable, one - 1)
                w2, w3 = w * a[2] * load_narrow(usable, two - 1), w * a[4] * load_narrow(usable, one + 1)
                w4, w5 = w * a[5] * load_narrow(usable, two), w * a[6] * load_narrow(usable, two - 2)
                for v in range(variables):
                    at = GUARD + item(stretch.slots, v) * state.stride + x
                    near = w0 * load_narrow(planes, at + up) + w1 * load_narrow(planes, at + up - 1)
                    near += w2 * load_narrow(planes, at + far - 1) + w3 * load_narrow(planes, at + up + 1)
                    near += w4 * load_narrow(planes, at + far) + w5 * load_narrow(planes, at + far - 2)
                    store(chunk, v * STRIDE + filled + x - block, w * load_narrow(planes, at + here) - near)
            filled = advance(chunk, variables, filled, fitter.gram)
    accumulate(chunk, variables, filled, fitter.gram)
