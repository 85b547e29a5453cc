"""Sample types, axis orders and band orders, as archives name them."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import numpy.typing as npt

from cubezip.container.recycling import Empty
from cubezip.errors import InputError, LimitError, UsageError

Interleave = Literal["bsq", "bil", "bip"]

# Where the band, line and sample axes lie in an array of each interleave.
AXES: dict[Interleave, tuple[int, int, int]] = {"bsq": (0, 1, 2), "bil": (1, 0, 2), "bip": (2, 0, 1)}
INTERLEAVES = tuple(AXES)

_WIDE_TYPES = ("u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8", "c8", "c16")
# A type's code is its position here.
SAMPLE_TYPES = tuple(map(np.dtype, ("?", "u1", "i1", *(order + name for name in _WIDE_TYPES for order in "<>"))))


def sample_type(dtype: npt.DTypeLike) -> np.dtype:
    """`dtype`, if archives can hold it."""
    try:
        found = np.dtype(dtype)
    except TypeError as error:
        raise UsageError(f"{dtype!r} is not a sample type") from error
    if found not in SAMPLE_TYPES:
        raise InputError(f"samples must be booleans, integers, floats of up to 64 bits or complex, not {found}")
    return found


def axes_of(interleave: Interleave) -> tuple[int, int, int]:
    if interleave not in INTERLEAVES:
        raise UsageError(f"interleave must be one of {', '.join(INTERLEAVES)}, not {interleave!r}")
    return AXES[interleave]


def bands_first(array: np.ndarray, interleave: Interleave) -> np.ndarray:
    """An array of the given interleave, viewed as [band, line, sample]."""
    return array.transpose(axes_of(interleave))


def interleaved(array: np.ndarray, interleave: Interleave) -> np.ndarray:
    """A [band, line, sample] array, viewed with its axes in the order of `interleave`."""
    axes = axes_of(interleave)
    return array.transpose([axes.index(axis) for axis in range(3)])


def allocate(
    shape: tuple[int, int, int], dtype: np.dtype, interleave: Interleave, empty: Empty = np.empty
) -> np.ndarray:
    """An unfilled [band, line, sample] array whose memory is in the order of `interleave`."""
    axes = axes_of(interleave)
    try:
        return empty([shape[axes.index(axis)] for axis in range(3)], dtype).transpose(axes)
    except MemoryError as error:
        raise LimitError(f"{shape} samples of {dtype} do not fit in memory: read them a window at a time") from error


def band_order(first_bands: Sequence[int], bands: int) -> np.ndarray:
    """The bands in the order in which tiles hold them: `first_bands`, then the rest as they come."""
    first = np.array(first_bands, np.intp)
    return np.concatenate([first, np.delete(np.arange(bands), first)]) if len(first) else np.arange(bands)


def as_slice(indices: np.ndarray) -> slice | np.ndarray:
    """Consecutive indices as a slice, with which numpy makes a view and not a copy."""
    if len(indices) and (indices[1:] - indices[:-1] == 1).all():
        return slice(int(indices[0]), int(indices[-1]) + 1)
    return indices
