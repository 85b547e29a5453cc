"""The rows of a tile that an encoder fits on, and the arrays that it fits in."""

from typing import NamedTuple

import numpy as np

from cubezip.fit.choose import MAX_VARIABLES, new_scratch
from cubezip.fit.gram import new_chunk
from cubezip.kernels.grid import Grid

STRIP = 2  # rows
LEAD = 2  # rows before a strip that only supply neighbours
SPARSEST = 3  # a tile that is mostly fill takes at most this many times the rows of a full one


class Fitter(NamedTuple):
    rows: np.ndarray  # strips of rows; each runs diagonally across the scene
    counted: np.ndarray  # false for the rows that lead a strip
    counted_share: float
    chunk: np.ndarray
    gram: np.ndarray
    scratch: np.ndarray


def new_fitter(grid: Grid, pixels: int, live: int) -> Fitter:
    """Evenly spread strips that hold about `pixels` of the tile's `live` pixels."""
    strips = max(round(pixels * min(grid.rows / live, SPARSEST / grid.pitch) / STRIP), 1)
    if strips * (STRIP + LEAD) >= grid.rows:
        rows, counted = np.arange(grid.rows), np.ones(grid.rows, np.uint8)
    else:
        firsts = (2 * np.arange(strips) + 1) * grid.rows // (2 * strips) - (STRIP + LEAD) // 2
        rows = (firsts[:, None] + np.arange(STRIP + LEAD)).ravel()
        counted = np.tile(np.arange(STRIP + LEAD) >= LEAD, strips).astype(np.uint8)
    gram = np.zeros((MAX_VARIABLES, MAX_VARIABLES))
    return Fitter(rows, counted, float(counted.mean()), new_chunk(MAX_VARIABLES, np.float32), gram, new_scratch())
