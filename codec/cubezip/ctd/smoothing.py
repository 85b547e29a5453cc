"""Edge-preserving smoothing: a pixel is averaged with those around it, as far as they resemble it."""

import numpy as np

from cubezip.ctd.neighbors import Index
from cubezip.kernels.jit import allocating_kernel, inline

SAMPLE = 2048
RESEMBLING = 0.01  # the share of a scene that a typical pixel is taken to resemble
WIDTH = 6.0  # of the Gaussian weight, in units of the distance that takes in that share
CUTOFF = 18.0  # exponents past this are six widths away: exactly no weight


def resemblance(features: np.ndarray) -> float:
    """The spectral distance over which smoothing fades, from a (pixels, features) sample.

    It does not depend on where pixels lie, so distinct materials stay apart even in a scene without spatial order.
    """
    features = features[:: -(-len(features) // SAMPLE)]
    if len(features) < 2:
        return 0.0
    distances, _ = Index(features).nearest_others(max(1, int(RESEMBLING * len(features))))
    return WIDTH * float(np.median(distances[:, -1]))


@inline
def _squared_distance(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for index in range(len(a)):
        total += (a[index] - b[index]) ** 2
    return total


@allocating_kernel
def smooth(image: np.ndarray, positions: np.ndarray, radius: int, width: float) -> np.ndarray:
    """The smoothed features at flat positions of a (lines, samples, features) image. Invalid pixels are NaN."""
    lines, samples, size = image.shape
    smoothed = np.zeros((len(positions), size))
    for pixel, position in enumerate(positions):
        line, sample = divmod(position, samples)
        own, shift = image[line, sample], smoothed[pixel]
        total = 0.0
        for other_line in range(max(line - radius, 0), min(line + radius + 1, lines)):
            for other_sample in range(max(sample - radius, 0), min(sample + radius + 1, samples)):
                other = image[other_line, other_sample]
                exponent = _squared_distance(own, other) / (2 * width * width)
                if exponent < CUTOFF:  # false for NaN
                    weight = np.exp(-exponent)
                    total += weight
                    for index in range(size):  # differences, so that a uniform patch keeps its exact value
                        shift[index] += weight * (other[index] - own[index])
        for index in range(size):
            shift[index] = own[index] + shift[index] / max(total, 1.0)
    return smoothed
