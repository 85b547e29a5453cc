"""What can be read off a model: each layer turns a patch into (bands, lines, samples)."""

from typing import Any, Protocol

import numpy as np

from cubezip.ctd.model import Model, Patch
from cubezip.ctd.neighbors import Index
from cubezip.ctd.scene import Scene
from cubezip.errors import InputError

NO_LABEL = -1
BACKGROUND_SHARE = 0.02  # what covers this much of a scene is background
BACKGROUND_SAMPLE = 4096
LEAST_LENGTH = 1e-200  # squared; it stands in for one that has underflowed


class Layer(Protocol):
    names: list[str]  # one for each band
    dtype: type[np.generic]
    fill: float

    def values(self, patch: Patch) -> np.ndarray:
        """(pixels, bands)"""


def render(layer: Layer, patch: Patch) -> np.ndarray:
    """The patch's lines of the layer, as (bands, lines, samples)."""
    image = np.full((len(layer.names), len(patch.strip.lines), patch.model.scene.samples), layer.fill, layer.dtype)
    image.reshape(len(image), -1)[:, patch.strip.positions] = layer.values(patch).T
    return image


def blank(layer: Layer, scene: Scene) -> np.ndarray:
    """Room for the whole layer, which `paint` fills."""
    return np.empty((len(layer.names), scene.lines, scene.samples), layer.dtype)


def paint(image: np.ndarray, layer: Layer, patch: Patch) -> None:
    image[:, patch.strip.lines.start : patch.strip.lines.stop] = render(layer, patch)


def whole(model: Model, layer: Layer) -> np.ndarray:
    """A pass over the scene for one layer."""
    image = blank(layer, model.scene)
    for patch in model.patches():
        paint(image, layer, patch)
    return image


class Embedding:
    fill = np.nan

    def __init__(self, model: Model) -> None:
        self.names = [f"commute time axis {axis}" for axis in range(model.coordinates.shape[1])]
        self.dtype: type[np.generic] = np.float64 if model.settings.exact else np.float32

    def values(self, patch: Patch) -> np.ndarray:
        return patch.coordinates


class Classes:
    """Clusters of the landmarks. Other pixels get the clusterer's prediction, or else their nearest node's label."""

    dtype: type[np.generic] = np.int32
    fill: float = NO_LABEL

    def __init__(self, model: Model, clusterer: Any) -> None:
        self.names = ["cluster"]
        self.clusterer = clusterer
        self.of_nodes = np.empty(len(model.nodes), self.dtype)
        landmarks = model.node_of_landmark  # with their copies, so that a spectrum weighs as often as it occurs
        try:
            self.of_nodes[landmarks] = clusterer.fit_predict(model.coordinates[landmarks])
        except ValueError as error:
            raise InputError(f"{type(clusterer).__name__} cannot cluster the embedding: {error}") from error

    def values(self, patch: Patch) -> np.ndarray:
        if hasattr(self.clusterer, "predict") and len(patch.anchors):
            return self.clusterer.predict(patch.coordinates)[:, None]
        return self.of_nodes[patch.anchors[:, :1]]


class Anomaly:
    """The distance from a pixel to the background: the radius, in the embedding, that takes in 2% of the scene.

    Leading eigenvectors set a rare material apart, but not a lone pixel, whose own axis is among those dropped.
    That axis is put back. Commute time is volume times resistance, so a pixel that hangs on k edges is volume / k
    away along it, and an edge's resistance is taken to grow with its squared spectral length.
    """

    dtype: type[np.generic] = np.float32
    fill = np.nan

    def __init__(self, model: Model) -> None:
        self.names = ["anomaly score"]
        landmarks = model.node_of_landmark
        sample = np.random.default_rng(model.settings.seed).permutation(landmarks)[:BACKGROUND_SAMPLE]
        reach = max(2, round(BACKGROUND_SHARE * len(sample)))
        to_background = _squared_distances(model.coordinates, model.coordinates[sample], reach)[:, -1]
        edges = model.neighbors + 1  # a node finds itself too
        usual_length = np.median(_squared_distances(model.nodes, model.nodes, edges).mean(axis=1))
        lengths = _squared_distances(model.nodes, model.nodes[landmarks], edges).mean(axis=1)
        self.time_per_length = model.graph.sum() / model.neighbors / max(usual_length, LEAST_LENGTH)
        self.of_nodes = to_background + self.time_per_length * lengths

    def values(self, patch: Patch) -> np.ndarray:
        times = patch.extend(self.of_nodes) + self.time_per_length * patch.gaps[:, 0]
        return np.minimum(np.sqrt(times), np.finfo(np.float32).max)[:, None]


def _squared_distances(queries: np.ndarray, points: np.ndarray, count: int) -> np.ndarray:
    return Index(points).nearest(queries, count)[0] ** 2
