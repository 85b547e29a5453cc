"""The weights of a stretch's bands in turn: spectral taps, then the spatial filter, then the GRNN's curve."""

import math

import numpy as np

from cubezip.fit.choose import SINGLE, Terms, choose, choose_changes, rounding_step, share_for, threshold
from cubezip.fit.curve import keep, propose
from cubezip.fit.neighbours import choose_reach, observe_errors
from cubezip.fit.sample import Fitter
from cubezip.fit.survey import Survey
from cubezip.kernels.grid import Grid
from cubezip.kernels.jit import inline, subroutine
from cubezip.predict.history import Stretch
from cubezip.predict.state import BAND_REACH, PER_CODE, PREVIOUS, WITH_COLUMN, F, State, take_taps
from cubezip.weights.columns import COLUMNS, CURVE, KNOTS, LOCAL, LOCAL_WEIGHTS, REACH, REACHES, TAPS
from cubezip.weights.pack import Numbers, value

NOISE_FLOOR = 0.02  # squared codes: a smaller error than this saves nothing
OUTLIER = 3.5  # root mean square errors, the most that one cell counts for in the spatial fit
PRICE, CURVE_PRICE = 8.0, 110.0  # bits that a weight takes in the stream, and that a curve takes
CURVE_TOLL = 2.0  # its time, in pairs of taps


@inline
def _newest_first(row: np.ndarray, count: int) -> None:
    for i in range(1, (count + 1) // 2):
        row[i], row[count - i] = row[count - i], row[i]


@subroutine
def fit_stretch(
    grid: Grid,
    state: State,
    stretch: Stretch,
    numbers: Numbers,
    bands: np.ndarray,
    observed: float,
    ridge: float,
    fitter: Fitter,
    survey: Survey,
) -> float:
    """Choose the weights of each band, and leave the stretch's mean spatial filter as the next shared one.

    Returns the least share of a band's energy that its spectral taps leave.
    """
    effort, local, gram, scratch = survey.effort, survey.local, survey.gram, fitter.scratch
    coded = observed * grid.rows / (len(fitter.rows) * fitter.counted_share)
    floor, least, reach = NOISE_FLOOR * observed, 1.0, int(state.local[LOCAL_WEIGHTS])
    for_taps = Terms(observed, coded, PRICE, floor, ridge, 1, effort.most_taps, effort.toll)
    for_neighbours = Terms(observed, coded, PRICE, floor, SINGLE, 0, LOCAL_WEIGHTS, 0.0)
    for i in range(LOCAL_WEIGHTS):
        local[i], survey.shared[i] = state.local[i], 0
    for k in range(len(bands)):
        band, own, probing = bands[k], len(stretch.slots) - len(bands) + k, k % effort.probe == 0
        mantissas, exponents = numbers.mantissas[band], numbers.exponents[band]
        for column in range(REACH, COLUMNS):  # a stretch may be fitted twice
            mantissas[column] = 0
        left = floor + choose(fitter.gram, own, for_taps, mantissas[TAPS:], exponents[TAPS:], scratch)
        least = min(least, left / (floor + fitter.gram[own, own]))
        _newest_first(mantissas[TAPS:], own)
        _newest_first(exponents[TAPS:], own)

        take_taps(state, stretch, numbers, band, k, own)
        for i in range(LOCAL_WEIGHTS):
            state.weights[k, i] = local[i]
        state.layout[k, BAND_REACH], state.weights[k, PER_CODE] = reach, 0
        if effort.grnn and own > 2 and (probing or numbers.mantissas[bands[k - 1], CURVE]):
            inputs = stretch.slots[own - 2] * state.stride
            propose(grid, state, k, inputs, state.layout[k, PREVIOUS], fitter, survey.weight, survey.bins)
        tried = effort.reach if probing else min(max(reach, WITH_COLUMN), effort.reach)
        observe_errors(grid, state, k, tried, F(math.sqrt(observed / left) / OUTLIER), fitter, survey)
        mantissas[REACH] = choose_reach(gram, tried, for_neighbours, effort.toll, scratch) - reach
        reach += mantissas[REACH]
        used, bend = REACHES[reach], REACHES[tried] + 1
        left = floor + choose_changes(gram, local[:used], for_neighbours, mantissas[LOCAL:], exponents[LOCAL:], scratch)
        for i in range(used):
            local[i] += value(numbers, band, LOCAL + i)
            survey.shared[i] += local[i] / len(bands)

        if state.weights[k, PER_CODE]:
            # What the bend explains of the errors that the spatial filter leaves.
            link, size = gram[bend, bend - 1], gram[bend, bend] + 1e-9
            for i in range(used):
                link -= local[i] * gram[bend, i]
            wanted = threshold(CURVE_PRICE, observed, coded) + share_for(CURVE_TOLL * effort.toll)
            if link * link / size > left * wanted:
                step = rounding_step(left, coded / (KNOTS - 1)) / math.sqrt(observed)
                keep(state.weights, k, link / size, step, numbers, band)
    return least
