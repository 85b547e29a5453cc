"""The predictors of Halder and Paul's paper. Each is trained on a sample of pixels, shaped (usable bands, pixels)."""

import math
from collections.abc import Callable

import numpy as np

from cubezip.fit.choose import DOUBLE, Terms, choose, new_scratch
from cubezip.fit.gram import CHUNK, accumulate, new_chunk
from cubezip.kernels.jit import kernel
from cubezip.predict.grnn import answer, train

BINS_A_SPREAD = 16
REACH = 12  # spreads: so far that a crowd of inputs beyond it cannot outweigh a lone one within
MOST_BINS = 1 << 14
COUNTLESS = 1e30  # weights that serve this many samples are worth all their bits

Images = Callable[[int], np.ndarray]  # a tile's usable bands by position, with NaN where a pixel is not valid
Predict = Callable[[int, Images], np.ndarray]  # the predicted image of the band at a position


def least_squares(inputs: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The weight of each row of `inputs`, from the codec's solver with every variable forced in."""
    rows = np.vstack([inputs, target])
    scales = np.abs(rows).max(axis=1)
    scales[scales == 0] = 1
    chunk = new_chunk(len(rows), np.float64)
    gram = np.zeros((len(chunk), len(chunk)))
    for first in range(0, len(target), CHUNK):
        part = rows[:, first : first + CHUNK] / scales[:, None]
        chunk[: len(rows), : part.shape[1]], chunk[:, part.shape[1] :] = part, 0
        accumulate(chunk, len(rows), CHUNK, gram)
    count = len(inputs)
    terms = Terms(len(target) * 1.0, COUNTLESS, price=0.0, floor=1.0, ridge=DOUBLE, forced=count, most=count, toll=0.0)
    mantissas, exponents = np.zeros((2, count), np.int32)
    choose(gram, count, terms, mantissas, exponents, new_scratch())
    return np.ldexp(mantissas.astype(float), -exponents) * scales[-1] / scales[:-1]


def previous(position: int, images: Images) -> np.ndarray:
    return images(position - 1)


def rizzo(position: int, images: Images) -> np.ndarray:
    """The previous band, plus the mean change at those of the west, north and north-west pixels that are valid."""
    before = images(position - 1)
    changes = np.pad(images(position) - before, ((1, 0), (1, 0)), constant_values=np.nan)
    known = ~np.isnan(changes)
    changes[~known] = 0
    total, count = (each[1:, :-1] + each[:-1, 1:] + each[:-1, :-1] for each in (changes, known.view(np.uint8)))
    return before + total / np.maximum(count, 1)


def miguel(sample: np.ndarray) -> Predict:
    """A gain and an offset on the previous band."""
    means = sample.mean(axis=1)
    gains = {z: least_squares(sample[z - 1] - means[z - 1, None, None], sample[z] - means[z]) for z in _later(sample)}
    return lambda z, images: means[z] + gains[z] * (images(z - 1) - means[z - 1])


def mielikainen(sample: np.ndarray, order: int) -> Predict:
    """A weighted sum of up to `order` previous bands, with no offset."""
    weights = {z: least_squares(sample[max(z - order, 0) : z][::-1], sample[z]) for z in _later(sample)}

    def predict(z: int, images: Images) -> np.ndarray:
        total = weights[z][0] * images(z - 1)
        for back, weight in enumerate(weights[z][1:], 2):
            total += weight * images(z - back)
        return total

    return predict


def _later(sample: np.ndarray) -> range:
    return range(1, len(sample))


def grnn(sample: np.ndarray, spread: float) -> Predict:
    """The map from the band before last to the last band, applied to the last band."""
    maps = {z: Regression(sample[z - 2], sample[z - 1], spread) for z in range(2, len(sample))}
    return lambda z, images: maps[z](images(z - 1))


@kernel
def _tabulate(positions: np.ndarray, targets: np.ndarray, spread: float, bins: np.ndarray, table: np.ndarray) -> None:
    for i in range(len(positions)):
        train(bins, int(positions[i]), targets[i])
    for i in range(len(table)):
        table[i] = answer(bins, i + 0.5, spread, math.nan, REACH)


class Regression:
    """A GRNN of one input, as a table. `spread` is the Gaussian's width, in standard deviations of the inputs."""

    def __init__(self, inputs: np.ndarray, targets: np.ndarray, spread: float) -> None:
        low, span = inputs.min(), np.ptp(inputs) or 1.0
        unit = (inputs - low) / span
        sigma = spread * (unit.std() or 1.0)
        covered = 1 + 2 * REACH * sigma
        per_unit = min(BINS_A_SPREAD / sigma, MOST_BINS / covered)
        self._start, self._width = low - REACH * sigma * span, span / per_unit
        bins = np.zeros((int(covered * per_unit) + 1, 2))
        self._table = np.empty(len(bins))
        _tabulate((unit + REACH * sigma) * per_unit, targets, sigma * per_unit, bins, self._table)
        # Far from every input, the nearest one outweighs all others.
        far, used = np.flatnonzero(np.isnan(self._table)), np.flatnonzero(bins[:, 1])
        nearest = used[np.searchsorted((used[:-1] + used[1:]) / 2, far)]
        self._table[far] = bins[nearest, 0] / bins[nearest, 1]

    def __call__(self, values: np.ndarray) -> np.ndarray:
        places = np.clip((values - self._start) / self._width - 0.5, 0, len(self._table) - 1)
        below = np.fmin(places, len(self._table) - 2).astype(np.intp)  # also for a NaN, which stays one
        return self._table[below] + (places - below) * np.diff(self._table)[below]
