"""The encoder's choices for one tile's predictor: where stretches end, and the weights of each stretch."""

from itertools import compress

import numpy as np

from cubezip.fit.choose import DOUBLE, MAX_VARIABLES, SINGLE
from cubezip.fit.gram import new_chunk
from cubezip.fit.planes import observe_planes, weigh
from cubezip.fit.sample import Fitter
from cubezip.fit.stretch import fit_stretch
from cubezip.fit.survey import Effort, new_survey
from cubezip.kernels.grid import Codes
from cubezip.predict.history import MAX_STRETCH, Stretch
from cubezip.predict.predictor import Predictor
from cubezip.weights.columns import STRETCH
from cubezip.weights.pack import Numbers

HEADROOM = 20  # times the sums' rounding error that a band's residual energy must keep
RAMP = 3  # a stretch is at most this many times the bands before it, which give its weights and its shared filter
SHARED_CELLS = 0.6  # a stretch is fitted on the cells that all its bands code: at least this share of any band's


class Planner:
    def __init__(self, predictor: Predictor, effort: Effort, fitter: Fitter, noise: np.ndarray) -> None:
        self._grid, self._state, self._fitter, self._chunk = predictor.grid, predictor.state, fitter, fitter.chunk
        self._survey, self._bands = new_survey(self._grid, effort, fitter, noise, predictor.twins.known), 0
        self._state.planes[fitter.rows] = 0  # the fit looks past the ends of its rows, with weights of zero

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

    def fit(self, stretch: Stretch, bands: np.ndarray, codes: Codes, numbers: Numbers) -> None:
        observed = max(weigh(self._grid, self._state, stretch, codes, bands, self._fitter, self._survey), 1.0)
        while True:
            single = self._chunk.dtype == np.float32
            ridge = SINGLE * max(1, 32 / observed**0.5) if single else DOUBLE
            observe_planes(self._grid, self._state, stretch, self._chunk, self._fitter, self._survey)
            least = fit_stretch(
                self._grid, self._state, stretch, numbers, bands, observed, ridge, self._fitter, self._survey
            )
            if not single or least > HEADROOM * ridge:
                return
            self._chunk = new_chunk(MAX_VARIABLES, np.float64)  # the noise is too faint for single precision
