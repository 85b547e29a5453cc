"""What the methods know of a cube. Every array has one row for each usable band."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cubezip.bands.moments import Moments
from cubezip.bands.subsets import evenly, pixels_where, tame
from cubezip.pixels import SAMPLE_SAMPLES, NothingValidError, Survey, Window

MAX_BANDS = 4096  # the methods hold bands-by-bands matrices, and take up to cubic time in their side
RIDGE = 1e-8  # on a unit diagonal: copied or interpolated bands stay invertible, and the SNR tops out at 80 dB
LEAST_VARIANCE = 1e-100  # below this, products of variances would underflow
EXACT_SHARE = 1e-6  # no sensor is this clean: 60 dB
ROUNDING_VARIANCE = 1 / 4  # in squared steps; rounding a band and those that it was made from leaves less
STEP_PIXELS = 4096
TRANSECT_SAMPLES = 4096


class Choice(NamedTuple):
    """Rows of the statistics, and a score for each."""

    rows: np.ndarray
    scores: np.ndarray


def _inverse(correlation: np.ndarray) -> np.ndarray:
    return np.linalg.inv(correlation + RIDGE * np.eye(len(correlation)))


class Statistics:
    """The mean and covariance of all valid pixels, from one streaming pass, and what follows from them.

    `robust` takes both from the survey's sample instead, which needs no pass, and leaves its wild pixels out: a single
    one can hide how closely two bands agree.
    """

    def __init__(self, survey: Survey, robust: bool = False) -> None:
        sample = tame(survey.sample) if robust else survey.sample
        moments = Moments(sample[:, 0])
        for pixels in [sample] if robust else (pixels_where(values, valid) for _, values, valid in survey.walk()):
            moments.add(pixels)
        # A band that the survey saw vary may have done so only in pixels that turned out invalid.
        varies = moments.covariance.diagonal() > LEAST_VARIANCE
        if not varies.any():
            raise NothingValidError("the cube has no usable bands: its valid pixels are all alike")
        self.survey = survey
        self._rows = np.flatnonzero(varies)
        self.bands = survey.bands[varies]
        self.left_out = survey.left_out | dict.fromkeys(survey.bands[~varies].tolist(), "constant")
        self.sample = sample[varies]
        self.count = moments.count
        self.mean = moments.mean[varies]
        self.covariance = moments.covariance[np.ix_(varies, varies)]
        self.variance = self.covariance.diagonal()

    def walk(self) -> Iterator[tuple[Window, np.ndarray, np.ndarray]]:
        """Another pass over the cube, as `Survey.walk`."""
        for window, values, valid in self.survey.walk():
            yield window, values[self._rows], valid

    @cached_property
    def wavelengths(self) -> np.ndarray | None:
        declared = self.survey.cube.metadata.wavelengths
        known = declared is not None and np.isfinite(declared).all()
        return np.array(declared)[self.bands] if known else None

    @cached_property
    def correlation(self) -> np.ndarray:
        deviation = np.sqrt(self.variance)
        return self.covariance / np.outer(deviation, deviation)

    @cached_property
    def precision(self) -> np.ndarray:
        """The inverse of the correlation matrix."""
        return _inverse(self.correlation)

    @cached_property
    def noise_share(self) -> np.ndarray:
        """The part of each band's variance that regression on all the other bands leaves.

        Bands that were copied or interpolated from their neighbours would seem free of noise, and so would those
        neighbours. Unless most bands are like that, they serve as no band's regressors.
        """
        share = 1 / self.precision.diagonal()
        exact = (share < EXACT_SHARE) | (share * self.variance < ROUNDING_VARIANCE * self._steps() ** 2)
        derived = np.convolve(exact, np.ones(3))[1:-1] > 0
        if 0 < derived.mean() < 0.5:
            measured = ~derived
            precision = _inverse(self.correlation[np.ix_(measured, measured)])
            across = self.correlation[np.ix_(measured, derived)]
            share[measured] = 1 / precision.diagonal()
            share[derived] = 1 - (across * (precision @ across)).sum(axis=0)
        return np.clip(share, RIDGE, 1)

    def _steps(self) -> np.ndarray:
        """The least difference between two values of each band: 1 for counts, and next to nothing for true floats."""
        gaps = np.diff(np.sort(self.sample[:, evenly(self.sample.shape[1], STEP_PIXELS)]))
        return gaps.min(axis=1, where=gaps > 0, initial=np.inf)

    @cached_property
    def gram(self) -> np.ndarray:
        """Inner products of the band images, divided by the number of pixels."""
        return self.covariance + np.outer(self.mean, self.mean)

    @cached_property
    def distances(self) -> np.ndarray:
        """Root-mean-square differences between the band images."""
        squares = np.add.outer(self.variance, self.variance) - 2 * self.covariance
        return np.sqrt(np.maximum(squares, 0) + np.subtract.outer(self.mean, self.mean) ** 2)

    @cached_property
    def transects(self) -> np.ndarray:
        """Evenly spaced lines of the image, all of them if it is small: (bands, lines, samples), NaN where invalid."""
        lines, columns = np.divmod(self.survey.positions, self.survey.cube.shape[2])
        width = min(self.survey.cube.shape[2], TRANSECT_SAMPLES)
        middle = np.sort(columns)[len(columns) // 2]
        left = int(np.clip(middle - width // 2, 0, self.survey.cube.shape[2] - width))
        lines = np.unique(lines[(columns >= left) & (columns < left + width)])
        lines = lines[evenly(len(lines), max(1, SAMPLE_SAMPLES // (len(self.bands) * width)))]
        transects = np.full((len(self.bands), len(lines), width), np.nan)
        for window, values, valid in self.walk():
            wanted = np.outer(np.isin(window.lines, lines), np.isin(window.samples, range(left, left + width)))
            down, across = np.nonzero(wanted & valid)
            rows = np.searchsorted(lines, down + window.lines.start)
            transects[:, rows, across + window.samples.start - left] = values[:, down, across]
        return transects
