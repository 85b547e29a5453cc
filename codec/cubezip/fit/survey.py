"""How hard the encoder tries, and the arrays in which it fits one tile's predictor."""

from typing import NamedTuple

import numpy as np

from cubezip.fit.sample import Fitter
from cubezip.kernels.grid import Grid, new_rings
from cubezip.kernels.scratch import aligned
from cubezip.predict.grnn import BINS
from cubezip.predict.history import Depth
from cubezip.weights.columns import LOCAL_WEIGHTS

SPATIAL_VARIABLES = 12  # the neighbours, the error and the GRNN's bend, in whole blocks of the Gram matrix


class Effort(NamedTuple):
    depth: Depth
    most_taps: int  # with the constant
    reach: int  # the farthest that is tried
    grnn: bool
    toll: float  # bits a sample that the time of two taps is worth
    pixels: int  # sampled for the fits
    probe: int  # every so many bands try what the band before did not need


class Survey(NamedTuple):
    effort: Effort
    noise: np.ndarray  # each cell's relative residual size in earlier bands
    known: np.ndarray  # 1 for the cells whose errors their neighbours get to see
    weight: np.ndarray  # of each sampled cell in the fits
    usable: np.ndarray  # ring rows: 1 where a sampled cell is known, and has true codes throughout the stretch
    shared: np.ndarray  # the spatial filter under which the spectral taps are fitted
    local: np.ndarray  # the spatial weights, as far as the fit has come
    gram: np.ndarray  # of the spatial fit
    bins: np.ndarray


def new_survey(grid: Grid, effort: Effort, fitter: Fitter, noise: np.ndarray, known: np.ndarray) -> Survey:
    weight, usable = aligned(len(fitter.rows) * grid.pitch, np.float32), new_rings(grid, len(fitter.rows) + 2)
    shared, local = np.zeros((2, LOCAL_WEIGHTS), np.float32)
    gram, bins = np.zeros((SPATIAL_VARIABLES, SPATIAL_VARIABLES)), np.zeros((BINS, 2))
    return Survey(effort, noise, known, weight, usable, shared, local, gram, bins)
