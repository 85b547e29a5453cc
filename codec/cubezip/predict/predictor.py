"""The predictor of one tile, stretch after stretch."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from cubezip.errors import DamageError
from cubezip.kernels.grid import Codes, Grid
from cubezip.predict.history import MAX_STRETCH, Depth, Planes, Stretch, extend
from cubezip.predict.state import new_state
from cubezip.predict.sweep import sweep
from cubezip.predict.twins import Twins
from cubezip.weights.columns import STRETCH
from cubezip.weights.pack import Numbers


class Predictor:
    def __init__(self, grid: Grid, depth: Depth, bands: int, twins: Twins) -> None:
        self.grid, self.state = grid, new_state(grid, depth.slots(bands))
        self._depth, self.twins = depth, twins
        self._planes: Planes = ()

    def stretches(self, codes: Codes, numbers: Numbers) -> Iterator[tuple[Stretch, np.ndarray]]:
        """The stretches of a segment, each with its bands. Bands with nothing to code are in none."""
        bands = [band for band, top in enumerate(codes.tops.tolist()) if top]
        flags = numbers.mantissas[:, STRETCH].tolist()
        for first, end in pairwise([*(k for k, band in enumerate(bands) if flags[band] or not k), len(bands)]):
            if end - first > MAX_STRETCH:
                raise DamageError("a tile's predictor has too long a stretch of bands")
            stretch, self._planes = extend(self._planes, end - first, self._depth)
            yield stretch, np.array(bands[first:end])

    def decode(self, codes: Codes, numbers: Numbers, guesses: np.ndarray | None) -> None:
        """Turn a segment's residuals into its codes."""
        for stretch, bands in self.stretches(codes, numbers):
            sweep(self.grid, self.state, stretch, self.twins, codes, numbers, bands, True, guesses)
