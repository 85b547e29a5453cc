"""A chunk of any number of dimensions as an archive.

Axes are only ever merged with their neighbours, so the archive's array, flattened, is the chunk in C order.
"""

import math

import numpy as np

from cubezip.arrays import compress_chunk
from cubezip.container.archive import open_archive
from cubezip.container.fields import Buffer
from cubezip.container.layout import INTERLEAVES, interleaved
from cubezip.errors import DamageError, UsageError
from cubezip.formats import find_band_axis
from cubezip.formats.options import MAX_BANDS
from cubezip.segment import LEVELS, Level


def check_options(level: Level, band_axis: int | None) -> None:
    if level not in LEVELS:
        raise UsageError(f"level must be one of {', '.join(LEVELS)}, not {level!r}")
    if band_axis is not None and type(band_axis) is not int:
        raise UsageError(f"band_axis must be the number of an axis, not {band_axis!r}")


def axis_number(band_axis: int, dimensions: int) -> int:
    if not -dimensions <= band_axis < dimensions:
        raise UsageError(f"an array of {dimensions} dimensions has no axis {band_axis}")
    return band_axis % dimensions


def band_axis_of(chunk: np.ndarray, band_axis: int | None) -> int:
    """Counted from the end, as a negative number. Unless given, it is one of the last three, or -3 for an image."""
    if band_axis is not None:
        return axis_number(band_axis, chunk.ndim) - chunk.ndim
    if chunk.ndim < 3 or not chunk.size:
        return -3
    return find_band_axis(chunk[(0,) * (chunk.ndim - 3)]) - 3


def encode(chunk: np.ndarray, level: Level, band_axis: int) -> bytes:
    """`band_axis` counts from the end. The caller's library runs chunks side by side, so each gets one thread."""
    shape = (1, 1, 1, *chunk.shape)
    if band_axis < -3:
        folded, axis = (math.prod(shape[: band_axis + 1]), math.prod(shape[band_axis + 1 : -1]), shape[-1]), 0
    else:
        folded, axis = (math.prod(shape[:-2]), shape[-2], shape[-1]), band_axis + 3
    if folded[axis] > MAX_BANDS:
        axis = folded.index(min(folded))
    return compress_chunk(chunk.reshape(folded), level, INTERLEAVES[axis])


def decode(data: Buffer, nbytes: int | None = None) -> np.ndarray:
    """The chunk's samples, flat. A chunk that is not of `nbytes` is refused before it is decoded."""
    with open_archive(data, threads=1) as archive:
        cube = archive.cube()
        if nbytes not in (None, cube.nbytes):
            raise DamageError(f"a chunk holds {cube.nbytes} bytes of samples, where {nbytes} belong")
        return interleaved(cube.read(*map(range, cube.shape)), cube.spec.interleave).reshape(-1)
