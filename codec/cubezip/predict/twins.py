"""Repeated pixels that take the spectral error of their source, so that their neighbours can use it."""

from typing import NamedTuple

import numpy as np

from cubezip.kernels.grid import GUARD, RING, Grid, ring_row
from cubezip.kernels.jit import inline
from cubezip.predict.state import TRAIL

CHAIN = 3  # copies of copies that still take their source's error; a fill border would gain nothing for its time


class Twins(NamedTuple):
    starts: np.ndarray  # of each row's pairs
    pairs: np.ndarray  # ring indices of the repeat and of its source
    known: np.ndarray  # 1 for each cell that is live or a twin


def find_twins(grid: Grid, repeats: np.ndarray, distances: np.ndarray, live: np.ndarray) -> Twins:
    """The repeats whose source is in a remembered row, and at most CHAIN such steps from a live cell."""
    if not len(repeats):
        return Twins(np.zeros(grid.rows + 1, np.int64), np.empty((0, 2), np.uint64), live)
    cells = repeats.astype(np.int64)
    sources = cells - distances
    near, known = cells // grid.pitch - sources // grid.pitch < RING, live.astype(bool)
    for _ in range(CHAIN):
        known[cells] = near & known[sources]
    rows, columns = np.divmod(np.stack([cells, sources], 1)[known[cells]], grid.pitch)
    pairs = rows % RING * (grid.pitch + 2 * GUARD) + columns
    starts = np.searchsorted(rows[:, 0], np.arange(grid.rows + 1))
    return Twins(starts, np.ascontiguousarray(pairs, np.uint64), known.view(np.uint8))


@inline
def copy_twins(grid: Grid, trails: np.ndarray, twins: Twins, k: int, row: int) -> None:
    first = np.uint64(ring_row(grid, k * TRAIL))
    for twin in range(twins.starts[row], twins.starts[row + 1]):
        trails[first + twins.pairs[np.uint64(twin), 0]] = trails[first + twins.pairs[np.uint64(twin), 1]]
