"""The transform's results as arrays."""

from typing import Any

import numpy as np

from cubezip.ctd.clusterers import prepare_clusterer
from cubezip.ctd.layers import Anomaly, Classes, Embedding, whole
from cubezip.ctd.model import Model
from cubezip.ctd.scene import Progress
from cubezip.ctd.settings import Settings
from cubezip.pixels import Source, as_cube


def embed(cube: Source, *, progress: Progress | None = None, **options: Any) -> np.ndarray:
    """Place each pixel so that Euclidean distance is the square root of the commute time between spectra.

    `cube` is a (bands, lines, samples) array, an input file, an archive or an open cube, and `options` are the fields
    of `Settings`. The result is (dimensions, lines, samples), NaN at fill pixels: float32, or float64 if `exact`.
    """
    settings = Settings(**options)
    with as_cube(cube) as opened:
        model = Model(opened, settings, progress)
        return whole(model, Embedding(model))


def cluster(
    cube: Source,
    n_clusters: int | None = None,
    *,
    clusterer: Any = None,
    progress: Progress | None = None,
    **options: Any,
) -> np.ndarray:
    """Label each pixel by its cluster in the embedding: (lines, samples) int32 from 0, and -1 at fill pixels.

    `clusterer` is any scikit-learn clusterer, k-means by default; a copy of it is fitted. The rest is as for `embed`.
    """
    settings = Settings(**options)
    clusterer, count = prepare_clusterer(n_clusters, clusterer, settings.seed)
    with as_cube(cube) as opened:
        model = Model(opened, settings, progress, count)
        return whole(model, Classes(model, clusterer))[0]


def anomaly(cube: Source, *, progress: Progress | None = None, **options: Any) -> np.ndarray:
    """Each pixel's distance from the background in the embedding: (lines, samples) float32, NaN at fill pixels.

    The arguments are as for `embed`, but there is no smoothing unless it is asked for.
    """
    settings = Settings.for_anomalies(**options)
    with as_cube(cube) as opened:
        model = Model(opened, settings, progress)
        return whole(model, Anomaly(model))[0]
