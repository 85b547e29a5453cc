"""The cells of one row that go through the network together, as the stages hand them to each other."""

from typing import NamedTuple

import numpy as np

from cubezip.kernels.jit import inline
from cubezip.kernels.lanes import Vector, load, store
from cubezip.kernels.scratch import aligned
from cubezip.network.layers import BATCH
from cubezip.network.numerics import F

# The rows of a batch.
BASE = 0  # the spectral taps' prediction
GUESS = 1  # the whole linear prediction
LINE, COLUMN = 2, 3  # the spectral errors' running means
SCALE = 4  # the residual's rough size, which is the unit of the network's inputs and outputs
PIXEL = 5  # what the cell's own filter makes of its neighbours
EXPECTED = 6  # the mixture's mean
CODED = 7  # 1 where a cell has a code in the stream, else 0
CODE = 8


class Band(NamedTuple):
    number: int  # of bands that the network has seen before this one
    size: np.float32  # the mean size of its linear residuals, as the stream gives it
    top: int  # its greatest code


class Span(NamedTuple):
    """Where a batch lies."""

    row: int
    x: int
    cells: int  # a whole number of blocks


def new_batch() -> np.ndarray:
    batch = aligned((CODE + 1, BATCH), F)
    batch[SCALE] = 1
    return batch


@inline
def get(rows: np.ndarray, row: int, cell: int) -> Vector:
    """One block of an array that has BATCH columns."""
    return load(rows, row * BATCH + cell)


@inline
def keep(rows: np.ndarray, row: int, cell: int, value: Vector) -> None:
    store(rows, row * BATCH + cell, value)
