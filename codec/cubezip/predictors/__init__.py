"""Compare interband predictors on a cube.

`api` hands the cube's `tiles` to the `entrants`: the `published` predictors and the codec's `levels`. The `measures` of
their errors make up the `comparison`.
"""

from cubezip.predictors.api import PREDICTORS, compare
from cubezip.predictors.comparison import Comparison, Scores

__all__ = ["PREDICTORS", "Comparison", "Scores", "compare"]
