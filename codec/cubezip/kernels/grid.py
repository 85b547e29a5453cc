"""The cells that kernels work on: a tile's pixels, sheared so that a whole row can be coded at once.

Row t, column x holds line (t - x) mod lines. The pixel above and the pixel to the left are then both in row t - 1, and
a detector's samples stay in one column. Rows are padded to a whole number of blocks.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from cubezip.kernels.jit import inline
from cubezip.kernels.lanes import WIDTH
from cubezip.kernels.scratch import aligned

RING = 4  # rows that a kernel remembers of the band that it walks
GUARD = WIDTH // 2  # cells on either side of a remembered row


class Grid(NamedTuple):
    rows: int
    pitch: int  # cells in a row


class Codes(NamedTuple):
    """A segment's bands as the kernels see them: a row of cells each, with `prepare`'s description."""

    cells: np.ndarray  # int32 codes, which become residuals in place and the reverse
    tops: np.ndarray
    masks: np.ndarray
    mask_of: np.ndarray


def new_rings(grid: Grid, rows: int, dtype: DTypeLike = np.float32) -> np.ndarray:
    return aligned(rows * (grid.pitch + 2 * GUARD), dtype)


@inline
def ring_row(grid: Grid, row: int) -> int:
    """The index of column 0 in a row of a ring array."""
    return row * (grid.pitch + 2 * GUARD) + GUARD


@inline
def fill(array: np.ndarray, count: int, value: float) -> None:
    for at in range(count):
        array[at] = value
