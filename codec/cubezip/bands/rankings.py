"""Scores that judge each band by its own content. Higher is better."""

import numpy as np

from cubezip.bands import histograms
from cubezip.bands.statistics import Statistics
from cubezip.errors import InputError

LAGS = (1, 2, 4, 8)
NOISE_DIMENSION = 3.0  # white noise fills the volume above the image
FIT_BANDS = 7
FIT_DEGREE = 2


def mvpca(stats: Statistics) -> np.ndarray:
    """The squared loadings of a band on all principal components, which add up to its variance."""
    return stats.variance


def msnrpca(stats: Statistics) -> np.ndarray:
    """The same after the noise is whitened: a band's variance over its noise variance."""
    return 1 / stats.noise_share


def entropy(stats: Statistics) -> np.ndarray:
    """The entropy of a band's histogram."""
    codes = histograms.quantise(stats.sample, histograms.BINS)
    return histograms.Entropies(codes.shape[1], histograms.BINS).single(codes)


def fractal_dimension(transects: np.ndarray) -> np.ndarray:
    """Of each band as a surface: mean squared differences along a line grow as lag ** (6 - 2 * dimension)."""
    lags, variogram = [], []
    for lag in LAGS:
        differences = transects[..., lag:] - transects[..., :-lag]
        if np.isfinite(differences).any():
            lags.append(lag)
            variogram.append(np.nanmean(differences**2, axis=(1, 2)))
    if len(lags) < 2:
        raise InputError("a fractal dimension needs lines with at least three valid pixels side by side")
    slope = np.polyfit(np.log(lags), np.log(np.maximum(variogram, np.finfo(float).tiny)), 1)[0]
    return NOISE_DIMENSION - slope / 2


def optimal_band_index(stats: Statistics) -> np.ndarray:
    """Standard deviation over mean absolute correlation, among the bands that are not nearly as rough as noise."""
    dimension = fractal_dimension(stats.transects)
    typical = np.median(dimension)
    smooth = dimension <= max(typical, (typical + NOISE_DIMENSION) / 2)
    index = np.zeros(len(smooth))
    correlation = np.abs(stats.correlation[np.ix_(smooth, smooth)]).mean(axis=1)
    index[smooth] = np.sqrt(stats.variance[smooth]) / correlation
    return index


def curve_fit(stats: Statistics) -> np.ndarray:
    """How far the mean spectrum departs from a parabola through the nearest bands."""
    position = stats.bands if stats.wavelengths is None else stats.wavelengths
    departure = np.empty(len(position))
    for row in range(len(position)):
        first = max(0, min(row - FIT_BANDS // 2, len(position) - FIT_BANDS))
        near = slice(first, first + FIT_BANDS)
        powers = np.vander(position[near] - position[row], FIT_DEGREE + 1, increasing=True)
        departure[row] = abs(np.linalg.lstsq(powers, stats.mean[near], rcond=None)[0][0] - stats.mean[row])
    return departure
