"""The GRNN as a term of the predictor: trained by the encoder, and sent as the knots of a broken line.

As in the paper, it learns the map from the band before last to the last band, and applies that map to the last band.
Each band's intensities are measured from its own mean in its own standard deviations. The spectral taps already supply
the map's straight part, so only its bend is offered.
"""

import math

import numpy as np

from cubezip.fit.gram import STRIDE
from cubezip.fit.sample import Fitter
from cubezip.kernels.grid import Grid
from cubezip.kernels.jit import inline, subroutine
from cubezip.kernels.lanes import WIDTH, load, maximum, minimum, splat, store, total
from cubezip.predict.grnn import BINS, answer, train
from cubezip.predict.state import KNOT, PER_CODE, START, STEP, F, State, origin_of
from cubezip.weights.columns import CURVE, KNOTS
from cubezip.weights.pack import MAX_EXPONENT, MIN_EXPONENT, Numbers

DEVIATIONS = 4.0  # that the bins cover on either side of the mean
SPREAD = 4.0  # bins
TAIL = 0.02  # share of the pixels beyond the first knot, and beyond the last
SPAN_BITS = 5


@inline
def _moments(grid: Grid, state: State, plane: int, fitter: Fitter, weight: np.ndarray) -> tuple[float, float]:
    count = summed = squared = splat(F(0))
    for i in range(len(fitter.rows)):
        for x in range(0, grid.pitch if fitter.counted[i] else 0, WIDTH):
            counts = minimum(load(weight, i * grid.pitch + x) * F(1e9), F(1))
            code = load(state.planes, origin_of(state, fitter.rows[i]) + plane + x) * counts
            count, summed, squared = count + counts, summed + code, squared + code * code
    mean = total(summed) / (total(count) + 1e-9)
    return mean, math.sqrt(max(total(squared) / (total(count) + 1e-9) - mean * mean, 1.0))


@inline
def _quantile(bins: np.ndarray, wanted: float) -> int:
    for i in range(BINS):
        wanted -= bins[i, 1]
        if wanted < 0:
            return i
    return BINS - 1


@subroutine
def propose(
    grid: Grid, state: State, k: int, inputs: int, targets: int, fitter: Fitter, weight: np.ndarray, bins: np.ndarray
) -> None:
    """Train on the planes at these offsets, and put the map's bend into the curve of the stretch's k-th band."""
    planes, weights, positions = state.planes, state.weights, fitter.chunk
    mean, deviation = _moments(grid, state, inputs, fitter, weight)
    per_code = BINS / (2 * DEVIATIONS * deviation)
    for i in range(BINS):
        bins[i, 0] = bins[i, 1] = 0
    count = 0
    for i in range(len(fitter.rows)):
        for x in range(0, grid.pitch if fitter.counted[i] else 0, WIDTH):
            at = origin_of(state, fitter.rows[i]) + x
            position = (load(planes, at + inputs) - F(mean)) * F(per_code) + F(BINS // 2)
            store(positions, 0, minimum(maximum(position, F(0)), F(BINS - 1)))
            store(positions, STRIDE, load(planes, at + targets))
            store(positions, 2 * STRIDE, load(weight, i * grid.pitch + x))
            for lane in range(WIDTH):
                if positions[2, lane]:
                    train(bins, int(positions[0, lane]), positions[1, lane])
                    count += 1
    first, last = _quantile(bins, TAIL * count), _quantile(bins, (1 - TAIL) * count) + 1
    # The straight line through the same data.
    n = sx = sxx = sy = sxy = 0.0
    for i in range(first, last):
        n, sx, sxx = n + bins[i, 1], sx + bins[i, 1] * (i + 0.5), sxx + bins[i, 1] * (i + 0.5) ** 2
        sy, sxy = sy + bins[i, 0], sxy + bins[i, 0] * (i + 0.5)
    slope = (n * sxy - sx * sy) / (n * sxx - sx * sx + 1e-9)
    for i in range(BINS):
        bins[i, 0] -= bins[i, 1] * (sy / (n + 1e-9) + slope * (i + 0.5 - sx / (n + 1e-9)))
    mean, deviation = _moments(grid, state, targets, fitter, weight)
    per_bin = 2 * DEVIATIONS * deviation / BINS
    unit = 2.0 ** (math.frexp((last - first) * per_bin)[1] - SPAN_BITS)
    start = np.rint((mean + (first - BINS // 2) * per_bin) / unit) * unit
    span = np.rint((last - first) * per_bin / unit) * unit
    weights[k, START], weights[k, PER_CODE] = start, (KNOTS - 1) / span
    before = 0.0
    for knot in range(KNOTS):
        bend = answer(bins, (start + span * knot / (KNOTS - 1) - mean) / per_bin + BINS // 2, SPREAD, before)
        if knot:
            weights[k, KNOT + knot - 1], weights[k, STEP + knot - 1] = before, bend - before
        before = bend


@inline
def _put(numbers: Numbers, band: int, column: int, wanted: float, step: float) -> None:
    exponent = min(max(1 - math.frexp(step)[1], MIN_EXPONENT), MAX_EXPONENT)
    mantissa = min(max(np.rint(math.ldexp(wanted, exponent)), -(2**23)), 2**23)
    numbers.mantissas[band, column], numbers.exponents[band, column] = np.int32(mantissa), exponent


@subroutine
def keep(weights: np.ndarray, k: int, gain: float, step: float, numbers: Numbers, band: int) -> None:
    """Send the proposed curve, times `gain` and rounded to `step`."""
    span = (KNOTS - 1) / weights[k, PER_CODE]
    unit = span * 1.001 / 2 ** (SPAN_BITS - 1)
    _put(numbers, band, CURVE, span, unit)
    _put(numbers, band, CURVE + 1, weights[k, START], unit)
    for knot in range(KNOTS - 1):
        _put(numbers, band, CURVE + 2 + knot, gain * weights[k, KNOT + knot], step)
    _put(numbers, band, CURVE + 1 + KNOTS, gain * (weights[k, STEP - 1] + weights[k, STEP + KNOTS - 2]), step)
