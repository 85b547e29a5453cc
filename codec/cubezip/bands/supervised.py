"""Scores that use what the caller knows: a label image, or a target's spectrum. Higher is better."""

import numpy as np

from cubezip.bands.moments import Moments
from cubezip.bands.statistics import Statistics
from cubezip.bands.subsets import pixels_where
from cubezip.errors import InputError

WITHIN_RIDGE = 1e-6  # of each band's variance: there may be fewer labelled pixels than bands


def mmca(stats: Statistics, labels: np.ndarray) -> np.ndarray:
    """A band's squared loadings on Fisher's discriminants, each of unit length and weighted by its eigenvalue."""
    between, within = _scatter(stats, labels)
    whiten = np.linalg.inv(np.linalg.cholesky(within + np.diag(WITHIN_RIDGE * stats.variance)))
    eigenvalues, rotated = np.linalg.eigh(whiten @ between @ whiten.T)
    discriminants = whiten.T @ rotated
    return (discriminants / np.linalg.norm(discriminants, axis=0)) ** 2 @ np.maximum(eigenvalues, 0)


def _scatter(stats: Statistics, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The between-class and within-class covariances of the valid pixels whose label is positive."""
    classes = np.unique(labels[labels > 0])
    counts, sums = np.zeros(len(classes)), np.zeros((len(stats.bands), len(classes)))
    moments = Moments(stats.mean)
    for window, values, valid in stats.walk():
        labelled = valid & (labels[window.slices] > 0)
        pixels = pixels_where(values, labelled)
        members = np.searchsorted(classes, labels[window.slices][labelled])
        moments.add(pixels)
        counts += np.bincount(members, minlength=len(classes))
        sums += [np.bincount(members, band, len(classes)) for band in pixels - moments.origin[:, None]]
    seen = counts > 0
    if seen.sum() < 2:
        raise InputError(f"mmca needs two classes among the valid pixels, and found {seen.sum()}; 0 means unlabelled")
    offsets = sums[:, seen] / counts[seen] - moments.sums[:, None] / moments.count
    between = offsets * (counts[seen] / moments.count) @ offsets.T
    return between, moments.covariance - between


def detection(stats: Statistics, target: np.ndarray) -> np.ndarray:
    """The share of the target's detectability that is lost with a band and all those ranked below it.

    The matched filter and ACE both rest on s'C^-1 s, for the target's offset s from the mean and the covariance C. The
    band whose loss lowers it least goes first, and so on with the rest.
    """
    offset = (target[stats.bands] - stats.mean) / np.sqrt(stats.variance)
    if not np.isfinite(offset).all():
        raise InputError(f"the target has no value for band {stats.bands[~np.isfinite(offset)][0]}")
    if not offset.any():
        raise InputError("the target is the cube's mean spectrum, which no filter can detect")
    # Dropping a band takes an outer product off the precision matrix. Only its diagonal, its product with the offset
    # and one column at a time are needed, so the factors are kept and the matrix is left alone.
    diagonal, weights = stats.precision.diagonal().copy(), stats.precision @ offset
    factors, left = np.empty_like(stats.precision), np.ones(len(offset), bool)
    lost, scores = 0.0, np.empty(len(offset))
    for dropped in range(len(offset)):
        losses = np.divide(weights**2, diagonal, out=np.full(len(offset), np.inf), where=left)
        row = losses.argmin()
        lost += losses[row]
        scores[row], left[row] = lost, False
        column = stats.precision[row] - factors[:dropped, row] @ factors[:dropped]
        factors[dropped] = column / np.sqrt(column[row])
        weights -= column * (weights[row] / column[row])
        diagonal -= factors[dropped] ** 2
    return scores / lost
