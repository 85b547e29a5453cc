"""Ways to take only some pixels, lines or bands: by a mask, evenly, or without the wild ones."""

import numpy as np

TAIL = 0.001  # of a band's values, at each end, lie outside its usual range


def pixels_where(values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The masked pixels of an array whose first axis is bands, as (bands, pixels)."""
    pixels = values.reshape(len(values), -1)
    return pixels if mask.all() else pixels.compress(mask.ravel(), axis=1)


def evenly(count: int, most: int) -> np.ndarray:
    """At most `most` evenly spaced indices below `count`, both ends included."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def usual_range(sample: np.ndarray) -> np.ndarray:
    """The low and high ends for each band, as two columns, beyond the reach of a few hot pixels."""
    return np.quantile(sample, [TAIL, 1 - TAIL], axis=1, keepdims=True)


def tame(sample: np.ndarray) -> np.ndarray:
    """The sample less its wild pixels, which lie a whole usual range outside the usual range of some band."""
    low, high = usual_range(sample)
    reach = np.where(high > low, high - low, np.inf)
    inside = ((sample >= low - reach) & (sample <= high + reach)).all(axis=0)
    return pixels_where(sample, inside) if inside.mean() > 0.5 else sample  # most pixels cannot be outliers
