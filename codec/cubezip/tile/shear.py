"""Pixels to the sheared cells of `cubezip.kernels.grid`, and back."""

from typing import NamedTuple

import numpy as np

from cubezip.kernels.grid import Grid
from cubezip.kernels.jit import kernel
from cubezip.kernels.lanes import WIDTH, item, lane_numbers, load, prefetch, store, where
from cubezip.kernels.scratch import aligned

FINE = 4  # lanes are turned by 0 to 3 rows first, then by multiples of 4, which takes a third of the blends


class Shear(NamedTuple):
    wrapped: np.ndarray  # i - WIDTH - pitch modulo the rows, so that no loop divides
    starts: np.ndarray  # of those rows
    plane: np.ndarray  # between the two steps


def new_shear(grid: Grid, word: np.dtype) -> Shear:
    wrapped = np.arange(-WIDTH - grid.pitch, grid.rows + grid.pitch + WIDTH) % grid.rows
    return Shear(wrapped, wrapped * grid.pitch, aligned(grid.rows * grid.pitch, word, zeroed=False))


@kernel
def turn(grid: Grid, shear: Shear, words: np.ndarray, bands: int, width: int, direction: int) -> None:
    """Move column x of each band down by `direction * x` rows, cyclically and in place.

    Direction 1 takes rows of `width` pixels to padded rows of cells, and -1 takes them back. Padding repeats a row's
    last pixel.
    """
    (rows, pitch), (wrapped, starts, plane), lane = grid, shear, lane_numbers()
    given, taken = (width, pitch) if direction > 0 else (pitch, width)
    for k in range(bands):
        first = rows * (bands - 1 - k if direction > 0 else k)  # so that no band lands on one that is still to come
        for row in range(rows):
            at = WIDTH + pitch + row
            a, b = (first + row) * given, (first + item(wrapped, at - direction)) * given
            c, d = (
                (first + item(wrapped, at - 2 * direction)) * given,
                (first + item(wrapped, at - 3 * direction)) * given,
            )
            for x in range(0, pitch, WIDTH):
                near = where(lane & 1 == 0, load(words, a + x), load(words, b + x))
                far = where(lane & 1 == 0, load(words, c + x), load(words, d + x))
                store(plane, row * pitch + x, where(lane & 2 == 0, near, far))
            if given < pitch:
                last = row * pitch + pitch - WIDTH
                store(plane, last, where(lane < given + WIDTH - pitch, load(plane, last), item(words, a + given - 1)))
        for row in range(rows):
            for x in range(0, pitch, WIDTH):
                prefetch(words, (first - direction * rows + row) * given + x)
                at = WIDTH + pitch + row - direction * x
                turned = load(plane, item(starts, at) + x)
                for step in range(FINE, WIDTH, FINE):
                    turned = where(lane < step, turned, load(plane, item(starts, at - direction * step) + x))
                store(words, (first + row) * taken + x, turned)
