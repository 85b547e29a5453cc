"""Take a tile's codes to residuals and their tables, stretch by stretch, choosing all weights on the way."""

import math
from itertools import compress
from typing import Any

import numpy as np

from cubezip.entropy.scale import Sizes
from cubezip.fit.choose import DOUBLE, MAX_VARIABLES, SINGLE
from cubezip.fit.gram import new_chunk
from cubezip.fit.planes import observe_planes, weigh
from cubezip.fit.sample import Fitter, new_fitter
from cubezip.fit.sizes import Choices, fit_and_walk
from cubezip.fit.stretch import fit_stretch
from cubezip.fit.survey import Effort, Survey, new_survey
from cubezip.kernels.grid import Codes, Grid
from cubezip.kernels.jit import kernel
from cubezip.predict.history import MAX_STRETCH, Stretch
from cubezip.predict.predictor import Predictor
from cubezip.predict.state import State
from cubezip.predict.sweep import sweep
from cubezip.predict.twins import Twins
from cubezip.weights.columns import STRETCH
from cubezip.weights.pack import Numbers

HEADROOM = 20  # times the sums' rounding error that a band's residual energy must keep
RAMP = 3  # a stretch is at most this many times the bands before it, which give its weights and its shared filter
SHARED_CELLS = 0.6  # a stretch is fitted on the cells that all its bands code: at least this share of any band's


@kernel
def _plan_stretch(
    models: tuple[Grid, State, Twins, Sizes],
    fits: tuple[Fitter, Survey, np.ndarray],
    stretch: Stretch,
    bands: np.ndarray,
    codes: Codes,
    numbers: Numbers,
    choices: Choices,
) -> bool:
    """False, with the codes as they were, if the noise is too faint for a chunk in single precision."""
    (grid, state, twins, sizes), (fitter, survey, chunk) = models, fits
    observed, single = max(weigh(grid, state, stretch, codes, bands, fitter, survey), 1.0), chunk.itemsize == 4
    ridge = SINGLE * max(1, 32 / math.sqrt(observed)) if single else DOUBLE
    observe_planes(grid, state, stretch, chunk, fitter, survey)
    least = fit_stretch(grid, state, stretch, numbers, bands, observed, ridge, fitter, survey)
    if single and not least > HEADROOM * ridge:
        return False
    decoding: Any = np.bool_(False)  # a literal would compile the kernel a second time
    sweep(grid, state, stretch, twins, codes, numbers, bands, decoding, None)
    fit_and_walk(grid, sizes, codes, numbers, bands, choices, survey.effort.probe, fitter)
    return True


class Planner:
    def __init__(self, predictor: Predictor, sizes: Sizes, effort: Effort, live: int) -> None:
        grid, twins = predictor.grid, predictor.twins
        self._predictor, self._models, self._bands = predictor, (grid, predictor.state, twins, sizes), 0
        fitter = new_fitter(grid, effort.pixels, live)
        self._fits = fitter, new_survey(grid, effort, fitter, sizes.slow, twins.known), fitter.chunk
        predictor.state.planes[fitter.rows] = 0  # the fit looks past the ends of its rows, with weights of zero

    def plan(self, codes: Codes, numbers: Numbers, choices: Choices) -> None:
        """Fill a segment's numbers and choices, and turn its codes into residuals."""
        self.cut_stretches(codes, numbers)
        for stretch, bands in self._predictor.stretches(codes, numbers):
            while not _plan_stretch(self._models, self._fits, stretch, bands, codes, numbers, choices):
                self._fits = *self._fits[:2], new_chunk(MAX_VARIABLES, np.float64)

    def cut_stretches(self, codes: Codes, numbers: Numbers) -> None:
        counts, masks = [np.count_nonzero(mask) for mask in codes.masks], codes.mask_of.tolist()
        length, most, last, shared = 0, 0, 0, codes.masks[0]
        for band, mask in compress(enumerate(masks), codes.tops.tolist()):
            ends = length == min(MAX_STRETCH, max(RAMP * (self._bands - length), 1))
            self._bands += 1
            if length and mask != last and not ends:
                shared, most = shared & codes.masks[mask], max(most, counts[mask])
                ends = bool(np.count_nonzero(shared) < SHARED_CELLS * most)
            if ends:
                numbers.mantissas[band, STRETCH] = 1
            if ends or not length:
                length, most, shared = 0, counts[mask], codes.masks[mask]
            length, last = length + 1, mask
