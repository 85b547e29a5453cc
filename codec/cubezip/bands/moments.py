"""The mean and covariance of pixels that arrive in pieces."""

import numpy as np


class Moments:
    """Running sums of pixels and of their products, about an origin inside the data so that nothing cancels."""

    def __init__(self, origin: np.ndarray) -> None:
        self.origin = origin
        self.count = 0
        self.sums = np.zeros(len(origin))
        self.products = np.zeros((len(origin), len(origin)))

    def add(self, pixels: np.ndarray) -> None:
        shifted = pixels.astype(np.float64)
        shifted -= self.origin[:, None]
        self.count += shifted.shape[1]
        self.sums += shifted.sum(axis=1)
        self.products += shifted @ shifted.T

    @property
    def mean(self) -> np.ndarray:
        return self.origin + self.sums / self.count

    @property
    def covariance(self) -> np.ndarray:
        return (self.products - np.outer(self.sums, self.sums) / self.count) / self.count
