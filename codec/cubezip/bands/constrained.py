"""Constrained band selection: filters that pass one band image, or several, and as little else as they can.

The correlation criteria (BCM, BCC) minimise the output over all bands, and the dependence criteria (BDM, BDC) over the
other bands. The constraint fixes a band's own output, so both lead to the same filter.
"""

from typing import NamedTuple

import numpy as np

from cubezip.bands.statistics import RIDGE, Choice, Statistics
from cubezip.bands.subsets import evenly

LOADING = 1e-4  # added to the diagonal of a sum of band products, as a share of its mean eigenvalue
FILTER_TAPS = 512
LEAST_GAIN = 1e-9  # an exchange must gain more than rounding can, or the search might cycle


class Filters(NamedTuple):
    """What each band's filter does."""

    energy: np.ndarray  # the regularised output energy, summed over all bands
    own_energy: float  # the part of it that the constraint fixes
    response: np.ndarray  # BCC and BDC: the output, summed over the other bands


def _loaded(products: np.ndarray, loading: float) -> np.ndarray:
    return products + loading * products.diagonal().mean() * np.eye(len(products))


def _whitened_gram(stats: Statistics) -> np.ndarray:
    """B'(BB' + mI)^-1 B for the pixels-by-bands matrix B, as (B'B + mI)^-1 B'B. With m = 0 every band would tie."""
    return np.linalg.solve(_loaded(stats.gram, LOADING), stats.gram)


def cem(stats: Statistics) -> Filters:
    """Each band image is one long vector, to which its filter must respond with 1."""
    whitened = _whitened_gram(stats)
    own = whitened.diagonal()
    return Filters(1 / own, 1, whitened.sum(axis=1) / own - 1)


def lcmv(stats: Statistics) -> Filters:
    """Each band image is a matrix, and its filter must respond with 1 to each line."""
    _, lines, samples = stats.transects.shape
    taps = evenly(samples, FILTER_TAPS)
    images = stats.transects[:, evenly(lines, len(taps))][:, :, taps]  # no more constraints than taps
    images = np.where(np.isnan(images), stats.mean[:, None, None], images)
    every_line = images.reshape(-1, len(taps))
    products = _loaded(every_line.T @ every_line, LOADING)
    inverse, total = np.linalg.pinv(products, hermitian=True), every_line.sum(axis=0)
    energy, response = np.empty((2, len(images)))
    for row, image in enumerate(images):
        steering = inverse @ image.T
        weights = steering @ np.linalg.lstsq(image @ steering, np.ones(len(image)), rcond=None)[0]
        energy[row] = weights @ products @ weights
        response[row] = weights @ (total - image.sum(axis=0))
    return Filters(energy, images.shape[1], response)


def correlation_energy(filters: Filters) -> np.ndarray:
    """BCM: the mean output energy over all bands."""
    return filters.energy / len(filters.energy)


def dependence_energy(filters: Filters) -> np.ndarray:
    """BDM: the mean output energy over the other bands."""
    return (filters.energy - filters.own_energy) / max(1, len(filters.energy) - 1)


def cmbs(stats: Statistics, k: int) -> Choice:
    """The bands that one filter can all pass with the least energy, by exchanges from an evenly spaced start."""
    whitened = _loaded(_whitened_gram(stats), RIDGE)
    rows, scores = evenly(len(whitened), k), np.empty(k)
    settled = False
    while not settled:
        settled = True
        for place in range(k):
            added = _added_energy(whitened, np.delete(rows, place))
            if added.min() < added[rows[place]] * (1 - LEAST_GAIN) - LEAST_GAIN:
                rows[place], settled = added.argmin(), False
            scores[place] = added[rows[place]]
    return Choice(rows, scores)


def _added_energy(whitened: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The rise in 1'W^-1 1, the energy of the filter that passes `rows`, when each other band joins them."""
    weights = np.linalg.solve(whitened[np.ix_(rows, rows)], whitened[rows])
    unexplained = whitened.diagonal() - (weights * whitened[rows]).sum(axis=0)
    unexplained[rows] = 1
    added = (1 - weights.sum(axis=0)) ** 2 / unexplained
    added[rows] = np.inf
    return added
