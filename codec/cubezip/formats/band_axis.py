"""Finds the band axis of an array from its data.

Every band shows the same scene, so the slices along the band axis are alike, however far apart they are, while slices
along a spatial axis show different ground. Three signs of that are added up, since each fails somewhere: likeness of
the slices' texture is faked by a detector's stripes; likeness once the stripes are out needs more than a few bands;
and a mean that varies most along the band axis does not hold for scenes of high contrast.
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from cubezip.cube import ArrayCube, Cube
from cubezip.formats.options import MAX_BANDS, Options

PROBE = 96  # the side of the block that is read
SLICES = 32  # at most this many slices along each axis of the block are looked at ...
CHUNK_SLICES = 16  # ... and this many in an array, which may be one of thousands of chunks
LEAD = 0.05  # by which another axis must beat the first, so that noise and ties give axis 0
CHANCE = 3.0  # over the root of the number of samples: what noise can add to the score of a tiny array
FEW_FRAMES = 4
WILD = 20  # the range of the values, over the range of the middle four fifths
TEXTURE_WEIGHT = 0.5
MEAN_WEIGHT = 0.25
TINY = 1e-12  # of the range of the values: below this is rounding error


def find_band_axis(array: np.ndarray) -> int:
    """The axis of a three-dimensional array that most likely holds the bands; 0 if nothing tells."""
    return _band_axis(ArrayCube(array), CHUNK_SLICES)


def choose_band_axis(cube: Cube, options: Options, notes: list[str], named: int | None = None) -> int:
    """The band axis among the axes that `cube` shows now: from the option, from names in the file, or from the data."""
    if options.band_axis is not None:
        axis, reason = options.band_axis % 3, "as given"
    elif named is not None:
        axis, reason = named, "from the names in the file; --band-axis overrides it"
    else:
        axis, reason = _band_axis(cube, SLICES), "from the data; --band-axis overrides it"
    label = f"{cube.name}: " if cube.name else ""
    notes.append(f"{label}band axis {axis} of shape {cube.shape} ({reason})")
    return axis


def _band_axis(cube: Cube, slices: int) -> int:
    possible = [axis for axis in range(3) if cube.shape[axis] <= MAX_BANDS] or [0]
    if min(cube.shape) < 3:
        return possible[0]
    for block in _blocks(cube, slices):
        if scores := _scores(block):
            scores[0] += LEAD + CHANCE / math.sqrt(block.size)
            return max(possible, key=scores.__getitem__)
    return possible[0]


def _blocks(cube: Cube, slices: int) -> Iterator[np.ndarray]:
    """A thinned block from the middle, and then others in case that one is all fill."""
    for place in [(0.5, 0.5, 0.5), *itertools.product((0.1, 0.9), repeat=3)]:
        starts = [int(share * max(0, size - PROBE)) for share, size in zip(place, cube.shape, strict=True)]
        first, second, third = (range(at, min(at + PROBE, size)) for at, size in zip(starts, cube.shape, strict=True))
        block = cube.read(first, second, third)
        yield block[tuple(slice(None, None, -(-size // slices)) for size in block.shape)]
        if max(cube.shape) <= PROBE:
            return


def _scores(block: np.ndarray) -> list[float] | None:
    """How much each axis looks like the band axis. None if the block cannot tell."""
    with np.errstate(all="ignore"):
        values = block.real.astype(np.float64)
    valid = np.abs(values) < 1e30
    levels, counts = np.unique(values[valid], return_counts=True)
    if len(levels) < 3:
        return None
    valid &= ~np.isin(values, levels[counts > max(counts.sum() / 20, 4 * np.median(counts))])  # fill, or saturation
    if valid.mean() < 0.05:
        return None
    low, lower, upper, high = np.quantile(values[valid], [0, 0.1, 0.9, 1])
    if high - low >= WILD * (upper - lower):  # a few values would decide everything, so go by rank
        values, low, high = np.searchsorted(levels, values).astype(np.float64), 0, len(levels)
    values = np.where(valid, values - values[valid].mean(), 0) / (high - low)
    others = [(1, 2), (0, 2), (0, 1)]
    spreads = np.array([_mean(values, valid, across).var() for across in others])
    shares = spreads / (values.var() + TINY)
    detail = _centred(values, valid, (0, 1, 2))
    scores = []
    for axis, size in enumerate(block.shape):
        likeness = _likeness(detail, axis, chance=1 / (size - 1) ** 2)
        texture = _likeness(_centred(values, valid, others[axis]), axis)
        if size <= FEW_FRAMES and likeness < LEAD and texture > 0.5:
            return None  # a few copies of one pattern, plus noise: dark or white frames, which show no scene
        scores.append(likeness + TEXTURE_WEIGHT * texture + MEAN_WEIGHT * shares[axis])
    return scores


def _mean(values: np.ndarray, valid: np.ndarray, axes: int | tuple[int, ...]) -> np.ndarray:
    return values.sum(axes, keepdims=True) / np.maximum(valid.sum(axes, keepdims=True), 1)


def _centred(values: np.ndarray, valid: np.ndarray, axes: tuple[int, ...]) -> np.ndarray:
    if valid.all():
        for axis in axes:
            values = values - values.mean(axis, keepdims=True)
    else:
        for axis in axes * 2:  # the second round makes up for the holes
            values = values - valid * _mean(values, valid, axis)
    return np.where(np.abs(values) > TINY, values, 0)


def _likeness(values: np.ndarray, axis: int, chance: float = 0.0) -> float:
    """The mean squared correlation between the slices along an axis: 0 for noise, and 1 at most."""
    slices = np.moveaxis(values, axis, 0).reshape(values.shape[axis], -1)
    for along in (1, 0, 1, 0, 1):  # every position weighs the same, so that a few bright ones cannot decide
        slices = slices / (np.linalg.norm(slices, axis=along, keepdims=True) + TINY)
    count, chance = len(slices), chance + 1 / slices.shape[1]
    products = np.einsum("ik,jk", slices, slices)  # BLAS would leave its threads spinning beside the encoder
    squares = np.square(np.triu(products, 1)).sum() / (count * (count - 1) / 2)
    return max(0.0, (squares - chance) / (1 - chance))
