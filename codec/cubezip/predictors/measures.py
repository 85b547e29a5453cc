"""MSE, PSNR, SSIM and residual entropy, summed tile by tile."""

import math

import numpy as np

from cubezip.kernels.jit import allocating_kernel, inline, kernel
from cubezip.predictors.comparison import Scores
from cubezip.predictors.tiles import HISTORY
from cubezip.predictors.units import Units

WINDOW = 7  # pixels on a side
C1, C2 = 0.01**2, 0.03**2  # SSIM's constants, for a range of one

# Residuals are counted one by one up to 2**EXACT_BITS steps from their centre, and then in OCTAVE_BINS for each octave.
EXACT_BITS, OCTAVE_BINS, MOST_BITS = 11, 32, 64
EXACT = 1 << EXACT_BITS
SIDE = EXACT + OCTAVE_BINS * (MOST_BITS - EXACT_BITS)
LOG_WIDTHS = np.r_[np.zeros(EXACT), np.arange(EXACT_BITS, MOST_BITS).repeat(OCTAVE_BINS) - math.log2(OCTAVE_BINS)]


@inline
def _bin(size: float) -> int:
    if size < EXACT:
        return int(size)
    fraction, exponent = math.frexp(min(size, 2.0**MOST_BITS * 0.999))
    return EXACT + OCTAVE_BINS * (exponent - 1 - EXACT_BITS) + int((2 * fraction - 1) * OCTAVE_BINS)


@kernel
def _count(residuals: np.ndarray, counts: np.ndarray) -> None:
    for residual in residuals:
        counts[_bin(abs(residual)), int(residual < 0)] += 1


def _entropy(counts: np.ndarray) -> float:
    """In bits. The residuals in a wide bin are taken to be spread evenly over it."""
    bins, signs = np.nonzero(counts)
    shares = counts[bins, signs] / counts.sum()
    return float((shares * (LOG_WIDTHS[bins] - np.log2(shares))).sum())


@allocating_kernel
def similarity(first: np.ndarray, second: np.ndarray, origin: float) -> tuple[float, int]:
    """The sum of SSIM over the windows that hold no NaN, and their count.

    The images have a range of one, and `origin` has been taken from both so that their squares keep their precision.
    """
    lines, samples = first.shape
    columns, n = np.empty((4, samples)), WINDOW * WINDOW
    scores, total, count = np.empty(max(samples - WINDOW + 1, 0)), 0.0, 0
    for top in range(lines - WINDOW + 1):
        columns[:] = 0
        for line in range(top, top + WINDOW):
            for i in range(samples):
                x, y = first[line, i], second[line, i]
                columns[0, i] += x
                columns[1, i] += y
                columns[2, i] += x * x + y * y
                columns[3, i] += x * y
        for left in range(len(scores)):
            x = y = squares = products = 0.0
            for i in range(WINDOW):
                at = np.uint64(left + i)
                x, y = x + columns[0, at], y + columns[1, at]
                squares, products = squares + columns[2, at], products + columns[3, at]
            variances, covariance = (squares - (x * x + y * y) / n) / (n - 1), (products - x * y / n) / (n - 1)
            x, y = x / n + origin, y / n + origin
            scores[left] = (2 * x * y + C1) * (2 * covariance + C2) / ((x * x + y * y + C1) * (variances + C2))
        for score in scores:
            if not math.isnan(score):
                total, count = total + score, count + 1
    return total, count


class Tally:
    """One predictor's sums for each usable band."""

    def __init__(self, units: Units) -> None:
        bands = len(units.peaks)
        self._units = units
        self._squares, self._similarity, self._windows = np.zeros((3, bands))
        self._counts = np.zeros((bands, SIDE, 2), np.int64)
        self._centres: dict[int, float] = {}

    def add(self, band: int, actual: np.ndarray, predicted: np.ndarray) -> None:
        """Count a tile's image, which has NaN at the pixels that are not valid, and at least one other."""
        peak, step = self._units.peaks[band], self._units.steps[band]
        valid, errors = ~np.isnan(actual), actual - predicted
        residuals = np.rint(errors / step)
        if self._units.discrete[band]:  # a codec would round its prediction to a value that a sample can have
            errors = residuals * step
        self._squares[band] += np.square(errors[valid] / peak).sum()
        residuals = residuals[valid]
        if band not in self._centres:
            self._centres[band] = np.rint(np.median(residuals))
        _count(residuals - self._centres[band], self._counts[band])
        origin = actual.flat[valid.argmax()]
        shifted = actual - origin
        total, windows = similarity(shifted / peak, (shifted - errors) / peak, origin / peak)
        self._similarity[band] += total
        self._windows[band] += windows

    def scores(self, pixels: int, bits: np.ndarray | None) -> Scores:
        relative, windows = self._squares[HISTORY:] / pixels, self._windows[HISTORY:]
        with np.errstate(divide="ignore"):
            psnr = -10 * np.log10(relative)
        ssim = self._similarity[HISTORY:] / windows if windows.all() else None
        entropy = np.array([_entropy(counts) for counts in self._counts[HISTORY:]])
        return Scores(relative * self._units.peaks[HISTORY:] ** 2, psnr, ssim, entropy, bits)
