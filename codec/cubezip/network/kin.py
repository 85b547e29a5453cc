"""The sample GRNN: kernel regression of this band's errors on the earlier pixels that are nearest in spectral space.

A cell's kin are the nearest cell in each of 16 classes of columns, among the blocks before its row. They are not quite
its 16 nearest, but finding them takes no branch.
"""

from typing import NamedTuple

import numpy as np

from cubezip.kernels.grid import Grid
from cubezip.kernels.jit import inline, kernel
from cubezip.kernels.lanes import (
    NARROW,
    WIDTH,
    Vector,
    gather,
    lane_numbers,
    load,
    load_narrow,
    maximum,
    minimum,
    splat,
    splat_narrow,
    store,
    total,
    view,
    where,
)
from cubezip.kernels.scratch import aligned
from cubezip.network.components import AXES, FAR, POINT
from cubezip.network.layers import BATCH
from cubezip.network.numerics import I32, F, exp2, snap

LINKS = WIDTH // 2
WINDOW = 32  # blocks
BACK_MASK = (1 << 11) - 1  # a distance's low bits give way to how many cells lie between the candidate and the row
SHARPNESS = F(-3 / WIDTH)  # the kernel halves three times over the harmonic mean of the kin's squared distances
ERROR, RESIDUAL, SIZE, NOTES = 0, 1, 2, 4  # what is noted of each cell: its spectral error, residual, and that's size


class Kin(NamedTuple):
    links: np.ndarray  # [cell, link]: cells back from the row's start
    weights: np.ndarray  # [cell, link]; all zero until the first search
    notes: np.ndarray  # [cell, note], of this band
    means: np.ndarray  # [cell of the batch, note]
    keys: np.ndarray  # scratch, as are the next two
    shares: np.ndarray
    queries: np.ndarray


def new_kin(cells: int) -> Kin:
    return Kin(
        np.zeros((cells, LINKS), np.uint16),
        np.zeros((cells, LINKS), F),
        aligned((cells + 1, NOTES), F),
        aligned((BATCH, NARROW), F),
        aligned(2 * WIDTH, I32),
        aligned(WIDTH, F),
        np.zeros((2, AXES + 1), F),
    )


@inline
def _link(kin: Kin, cell: int, nearest: Vector) -> None:
    store(kin.keys, 0, nearest)
    store(kin.keys, WIDTH, nearest)
    key = minimum(nearest, load(kin.keys, LINKS))  # both halves now hold the same
    distance = maximum(view(key & ~BACK_MASK, F), F(0)) + F(1 / 16)
    weight = exp2(maximum(distance * (total(F(1) / distance) * SHARPNESS), F(-60)))
    weight = where(distance < FAR * F(0.5), weight, F(0))
    store(kin.shares, 0, snap(weight * (F(2) / (total(weight) + F(1 / 64))), 2**-16))
    store(kin.keys, 0, key & BACK_MASK)
    for link in range(LINKS):
        kin.links[cell, link], kin.weights[cell, link] = kin.keys[link], kin.shares[link]


@kernel
def find_kin(grid: Grid, kin: Kin, points: np.ndarray) -> None:
    queries = kin.queries
    for cell in range(grid.pitch, grid.rows * grid.pitch, 2):
        own, blocks = cell // WIDTH * POINT + cell % WIDTH, cell // grid.pitch * grid.pitch // WIDTH
        for axis in range(AXES + 1):
            for k in range(2):
                queries[k, axis] = points[own + axis * WIDTH + k] * F(-2 if axis < AXES else 1)
        if queries[0, AXES] == FAR and queries[1, AXES] == FAR:
            continue
        one = other = splat(I32(0x7F000000))
        for age in range(1, min(blocks, WINDOW) + 1):
            point = (blocks - age) * POINT
            length = load(points, point + AXES * WIDTH)
            a, b = length + queries[0, AXES], length + queries[1, AXES]
            for axis in range(AXES):
                coordinate = load(points, point + axis * WIDTH)
                a += coordinate * queries[0, axis]
                b += coordinate * queries[1, axis]
            back = age * WIDTH - lane_numbers()
            one = minimum(one, view(a, I32) & ~BACK_MASK | back)
            other = minimum(other, view(b, I32) & ~BACK_MASK | back)
        _link(kin, cell, one)
        _link(kin, cell + 1, other)


@inline
def note(kin: Kin, cell: int, error: F, residual: F) -> None:
    at = np.uint64(cell)
    kin.notes[at, ERROR], kin.notes[at, RESIDUAL], kin.notes[at, SIZE] = error, residual, abs(residual)


@inline
def _term(kin: Kin, row_start: int, link: int) -> Vector:
    """The lanes past the notes hold the next cell's, and are never looked at."""
    at = np.uint64(link)
    return load_narrow(kin.notes, (row_start - kin.links.flat[at]) * NOTES) * kin.weights.flat[at]


@kernel
def regress(kin: Kin, row_start: int, x: int, cells: int) -> None:
    """The weighted means of the kin's notes, for so many cells from column `x` on."""
    for cell in range(cells):
        even = odd = splat_narrow(F(0))
        for link in range(0, LINKS, 2):
            even += _term(kin, row_start, (row_start + x + cell) * LINKS + link)
            odd += _term(kin, row_start, (row_start + x + cell) * LINKS + link + 1)
        store(kin.means, cell * NARROW, even + odd)


@inline
def mean_of(kin: Kin, which: int, cell: int) -> Vector:
    return gather(kin.means, cell * NARROW + which, lane_numbers() * NARROW)
