"""The scikit-learn clusterer that a request asks for."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.cluster import KMeans

from cubezip.ctd.settings import MAX_CLUSTERS, check_count
from cubezip.errors import UsageError

RESTARTS = 10


def prepare_clusterer(n_clusters: int | None, clusterer: Any, seed: int) -> tuple[Any, int]:
    """A copy of the clusterer, or k-means, set to the count and the seed; and its count, or 0 if it finds its own."""
    if clusterer is None:
        if n_clusters is None:
            raise UsageError("give the number of clusters, or a clusterer")
        clusterer = KMeans(n_init=RESTARTS)
    if isinstance(clusterer, type) or not (hasattr(clusterer, "fit_predict") and hasattr(clusterer, "get_params")):
        raise UsageError(f"a clusterer is a scikit-learn estimator with fit_predict, not {clusterer!r}")
    clusterer = clone(clusterer)
    parameters = clusterer.get_params()
    count_name = next((name for name in ("n_clusters", "n_components") if name in parameters), None)
    if n_clusters is not None:
        check_count("the number of clusters", n_clusters, 1, MAX_CLUSTERS)
        if count_name is None:
            raise UsageError(f"{type(clusterer).__name__} takes no number of clusters: leave it out")
        clusterer.set_params(**{count_name: n_clusters})
    unseeded = [name for name, value in parameters.items() if name.endswith("random_state") and value is None]
    clusterer.set_params(**dict.fromkeys(unseeded, seed))
    count = clusterer.get_params().get(count_name)
    return clusterer, int(count) if isinstance(count, int | np.integer) else 0
