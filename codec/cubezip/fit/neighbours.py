"""The fit of one band's spatial filter, to the errors that its spectral taps leave."""

import math

import numpy as np

from cubezip.fit.choose import Terms, share_for, threshold
from cubezip.fit.gram import STRIDE, accumulate, advance, clear
from cubezip.fit.sample import Fitter
from cubezip.fit.survey import Survey
from cubezip.kernels.grid import GUARD, Grid, fill, ring_row
from cubezip.kernels.jit import subroutine
from cubezip.kernels.lanes import WIDTH, load, magnitude, maximum, store
from cubezip.predict.formula import column_rate_after, curve, neighbours, remember, spatial, spectral
from cubezip.predict.state import BAND_REACH, FARTHEST, OWN, PER_CODE, TRAIL, WITH_COLUMN, F, State, origin_of, trail_of
from cubezip.weights.columns import LOCAL_WEIGHTS, REACHES

TOLLS = (0.0, 1.5, 5.5)  # the further time that each reach takes, in pairs of taps
RIDGE = 1e-4


@subroutine
def observe_errors(
    grid: Grid, state: State, k: int, reach: int, per_outlier: F, fitter: Fitter, survey: Survey
) -> None:
    """The Gram matrix of a band's neighbours within `reach`, its spectral errors, and the GRNN's filtered bend."""
    trails, chunk, gram, filled = state.trails, fitter.chunk, survey.gram, 0
    used, bent = REACHES[reach], state.weights[k, PER_CODE] != 0
    own, last_reach = state.layout[k, OWN], state.layout[k, BAND_REACH]
    clear(gram, used + 2)
    fill(trails, ring_row(grid, (1 + bent) * TRAIL) - GUARD, 0)
    for i in range(len(fitter.rows)):
        origin, column_rate, counted = origin_of(state, fitter.rows[i]), column_rate_after(i), fitter.counted[i]
        errors, bends = trail_of(grid, 0, i), trail_of(grid, 1, i)
        for x in range(0, grid.pitch, WIDTH):
            error = load(state.planes, origin + own + x) - spectral(state, k, origin + x)
            weight, usable = load(survey.weight, i * grid.pitch + x), load(survey.usable, ring_row(grid, i + 2) + x)
            if counted:
                miss = error - spatial(state, k, last_reach, errors, x)
                weight /= maximum(magnitude(miss * weight) * per_outlier, F(1))
                n = neighbours(trails, errors, x)
                for v in range(REACHES[WITH_COLUMN]):
                    store(chunk, v * STRIDE + filled, n[v] * weight)
                if reach == FARTHEST:
                    for v in range(REACHES[WITH_COLUMN], LOCAL_WEIGHTS):
                        store(chunk, v * STRIDE + filled, n[v] * weight)
                store(chunk, used * STRIDE + filled, error * weight)
            if bent:
                bend = curve(state, k, origin + x)
                store(chunk, (used + 1) * STRIDE + filled, (bend - spatial(state, k, last_reach, bends, x)) * weight)
                remember(trails, last_reach, bends, x, bend * usable, column_rate)
            if counted:
                filled = advance(chunk, used + 1 + bent, filled, gram)
            remember(trails, reach, errors, x, error * usable, column_rate)
    accumulate(chunk, used + 1 + bent, filled, gram)


@subroutine
def choose_reach(gram: np.ndarray, tried: int, terms: Terms, toll: float, scratch: np.ndarray) -> int:
    """The reach whose neighbours pay for their time. Its target then follows those in `gram`."""
    target = REACHES[tried]
    for i in range(target + 1):
        for j in range(i + 1):
            scratch[i, j] = gram[i, j]
    best, least, cost = 0, math.inf, 0.0
    for reach in range(tried + 1):
        first = REACHES[reach - 1] if reach else 0
        for v in range(first, REACHES[reach]):  # Gaussian elimination
            inverse = 1 / (scratch[v, v] + RIDGE * gram[v, v] + 1e-9)
            for i in range(v + 1, target + 1):
                for j in range(v + 1, i + 1):
                    scratch[i, j] -= scratch[i, v] * scratch[j, v] * inverse
            cost += threshold(terms.price, terms.observed, terms.coded) / 2  # only about half the weights change
        total = math.log(max(scratch[target, target], 0.0) + terms.floor) + cost + share_for(toll * TOLLS[reach])
        if total < least:
            best, least = reach, total
    for j in range(REACHES[best]):
        gram[REACHES[best], j] = gram[target, j]
    gram[REACHES[best], REACHES[best]] = gram[target, target]
    return best
