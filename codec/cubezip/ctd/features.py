"""Short vectors that stand for spectra: their Euclidean distances are the ones that the graph is built on."""

from dataclasses import dataclass

import numpy as np

from cubezip.kernels.jit import allocating_kernel


@dataclass(frozen=True)
class Projection:
    """Principal components, and last the length of what they leave out, so that a rare spectrum still stands apart."""

    unit_length: bool  # the chord between unit vectors ranks neighbours just as their angle does
    centre: np.ndarray
    axes: np.ndarray | None  # (bands, features - 1); None keeps the bands themselves

    @classmethod
    def fit(cls, sample: np.ndarray, metric: str, components: int | None) -> "Projection":
        """Find the axes of a (bands, pixels) sample."""
        unit_length = metric == "angle"
        spectra = _rows(sample, unit_length)
        centre = np.median(spectra, axis=0)  # a few wild pixels must not move everything else far from the origin
        if components is None or components >= len(sample):
            return cls(unit_length, centre, None)
        spectra -= centre
        axes = np.linalg.svd(spectra, full_matrices=False).Vh[: components - 1]
        return cls(unit_length, centre, np.ascontiguousarray(axes.T))

    @property
    def size(self) -> int:
        """The number of features."""
        return len(self.centre) if self.axes is None else self.axes.shape[1] + 1

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """The (pixels, features) of valid (bands, pixels)."""
        spectra = _rows(values, self.unit_length)
        spectra -= self.centre
        return spectra if self.axes is None else _project(spectra, self.axes)


def _rows(values: np.ndarray, unit_length: bool) -> np.ndarray:
    spectra = np.array(values.T, np.float64, order="C")
    if unit_length:
        lengths = np.linalg.norm(spectra, axis=1, keepdims=True)
        spectra /= np.where(lengths > 0, lengths, 1)
    return spectra


@allocating_kernel
def _project(spectra: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Not BLAS, whose rounding depends on a row's place in the matrix: equal spectra must give equal features."""
    bands, components = axes.shape
    features = np.zeros((len(spectra), components + 1))
    for pixel in range(len(spectra)):
        feature = features[pixel]
        energy = 0.0
        for band in range(bands):
            value = spectra[pixel, band]
            energy += value * value
            for component in range(components):
                feature[component] += value * axes[band, component]
        for component in range(components):
            energy -= feature[component] ** 2
        feature[components] = np.sqrt(max(energy, 0.0))
    return features
