"""The commute-time-distance transform (Albano, Messinger and Rotman), and clustering of materials with it.

A `scene` turns spectra into smoothed `features`. The `model` joins some of them in a `graph` and gives its nodes their
`commute` coordinates. `layers` carry those to every pixel, for the arrays of `api` and the files of `products`.
"""

from cubezip.extras import require

require("scipy", "analysis")
require("sklearn", "analysis")

from cubezip.ctd.api import anomaly, cluster, embed  # noqa: E402
from cubezip.ctd.settings import Settings  # noqa: E402

__all__ = ["Settings", "anomaly", "cluster", "embed"]
