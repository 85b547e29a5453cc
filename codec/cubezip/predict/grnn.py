"""Halder and Paul's interband GRNN: kernel regression of one band's intensities on those of the band before.

A GRNN answers with the mean of its training targets, each weighted by a Gaussian of its input's distance. Here the
inputs are first gathered into bins, so that training is a histogram and an answer costs nothing for each pixel.
"""

import math

import numpy as np

from cubezip.kernels.jit import inline, kernel

BINS = 256
REACH = 4  # spreads beyond which a bin's weight is taken as zero


@inline
def train(bins: np.ndarray, position: int, target: float) -> None:
    """`bins` is (BINS, 2): the sum of the targets at each position, and their count."""
    bins[np.uint64(position), 0] += target
    bins[np.uint64(position), 1] += 1


@kernel
def answer(bins: np.ndarray, position: float, spread: float, otherwise: float, reach: int = REACH) -> float:
    """The regression at `position`, where bin i is centred on i + 1/2; `otherwise` if no training input is near."""
    first = max(int(position - reach * spread), 0)
    distance = (first + 0.5 - position) / spread
    # A Gaussian's successive ratios are a geometric series.
    weight, ratio = math.exp(-0.5 * distance**2), math.exp(-distance / spread - 0.5 / spread**2)
    decay, weighted, count = math.exp(-1 / spread**2), 0.0, 0.0
    for i in range(first, min(int(position + reach * spread) + 1, len(bins))):
        weighted += weight * bins[i, 0]
        count += weight * bins[i, 1]
        weight *= ratio
        ratio *= decay
    return weighted / count if count > 0 else otherwise
