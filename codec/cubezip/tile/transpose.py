"""Copies between pixel-interleaved arrays and band-sequential ones, which numpy makes one sample at a time."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from cubezip.kernels.jit import inline, kernel
from cubezip.kernels.lanes import NARROW, WIDTH, Vector, interleave, load, load_narrow, prefetch, store, swap_bytes
from cubezip.kernels.scratch import staggered

LINES_AHEAD = 6
WORDS = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}
Steps = tuple[int, int]  # from one line's matrix to the next, and from one of its rows to the next


@inline
def _shuffle(v: tuple[Vector, ...]) -> tuple[Vector, ...]:
    """Three of these transpose eight vectors."""
    return interleave(v[0], v[4]) + interleave(v[1], v[5]) + interleave(v[2], v[6]) + interleave(v[3], v[7])


@inline
def _four_rows(source: np.ndarray, at: int, step: int) -> tuple[Vector, ...]:
    first, second = load_narrow(source, at), load_narrow(source, at + step)
    return first, second, load_narrow(source, at + 2 * step), load_narrow(source, at + 3 * step)


@kernel
def _transpose(
    source: np.ndarray, reads: Steps, target: np.ndarray, writes: Steps, shape: tuple[int, int, int], swapped: bool
) -> None:
    """Transpose one matrix for each line, in squares. The last square of a side overlaps the one before."""
    lines, rows, columns = shape
    for line in range(lines):
        for top in range(0, rows, NARROW):
            row = min(top, rows - NARROW)
            for left in range(0, columns, NARROW):
                column = min(left, columns - NARROW)
                at, to = line * reads[0] + row * reads[1] + column, line * writes[0] + column * writes[1] + row
                square = _four_rows(source, at, reads[1]) + _four_rows(source, at + 4 * reads[1], reads[1])
                square = _shuffle(_shuffle(_shuffle(square)))
                for k in range(NARROW):
                    store(target, to + k * writes[1], swap_bytes(square[k]) if swapped else square[k])
                    if reads[1] < writes[1] and not left:  # the pixels' side is too scattered for the hardware
                        prefetch(source, at + reads[0] + k * reads[1])
                    elif reads[1] > writes[1] and not top:
                        prefetch(target, to + writes[0] + k * writes[1])


@kernel
def _copy_rows(
    source: np.ndarray, reads: Steps, target: np.ndarray, writes: Steps, shape: tuple[int, int, int], swapped: bool
) -> None:
    """A tile's rows are too short for the hardware to fetch ahead. The last block of a row overlaps the one before."""
    bands, lines, samples = shape
    for band in range(bands):
        for line in range(lines):
            at, to = band * reads[0] + line * reads[1], band * writes[0] + line * writes[1]
            for left in range(0, samples + WIDTH, WIDTH):
                prefetch(source, at + LINES_AHEAD * reads[1] + min(left, samples - 1))
                prefetch(target, to + LINES_AHEAD * writes[1] + min(left, samples - 1))
                if left < samples:
                    block = load(source, at + min(left, samples - WIDTH))
                    store(target, to + min(left, samples - WIDTH), swap_bytes(block) if swapped else block)


def _words(array: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """All the memory that the array spans, and its steps."""
    word, steps = WORDS[array.itemsize], [stride // array.itemsize for stride in array.strides]
    if array.flags.c_contiguous:
        return array.ravel().view(word), steps
    span = 1 + sum((length - 1) * step for length, step in zip(array.shape, steps, strict=True))
    return as_strided(array.view(word), (span,), (array.itemsize,)), steps


def _suits(array: np.ndarray) -> bool:
    """An aligned array of these types steps by whole samples."""
    return (
        array.flags.aligned
        and min(array.strides) >= 0
        and array.dtype.kind != "c"
        and array.dtype.alignment == array.itemsize
    )


def _by_kernel(source: np.ndarray, target: np.ndarray) -> bool:
    """Copy, if a kernel suits the two layouts."""
    (given, reads), (taken, writes), (bands, lines, samples) = _words(source), _words(target), source.shape
    given.flags.writeable = False  # as a caller's may be: one signature serves all
    swapped, square = source.dtype != target.dtype, min(bands, samples) >= NARROW
    if reads[2] == writes[2] == 1 and samples >= WIDTH:
        _copy_rows(given, (reads[0], reads[1]), taken, (writes[0], writes[1]), source.shape, swapped)
    elif reads[0] == writes[2] == 1 and square:
        _transpose(given, (reads[1], reads[2]), taken, (writes[1], writes[0]), (lines, samples, bands), swapped)
    elif reads[2] == writes[0] == 1 and square:
        _transpose(given, (reads[1], reads[0]), taken, (writes[1], writes[2]), (lines, bands, samples), swapped)
    else:
        return False
    return True


def copy(source: np.ndarray, target: np.ndarray) -> None:
    """`target[...] = source`, for [band, line, sample] arrays of one type in either byte order."""
    plain = source.dtype == target.dtype and source.flags.c_contiguous and target.flags.c_contiguous
    if plain or not (_suits(source) and _suits(target) and _by_kernel(source, target)):
        target[...] = source


def by_band(samples: np.ndarray) -> np.ndarray:
    """The samples, or a copy in bands if they lie pixel by pixel, where taking any few bands reads most of them."""
    bands, lines, width = samples.shape
    if samples.strides[0] != samples.itemsize or min(bands, width) < NARROW or not _suits(samples):
        return samples
    banded = staggered(bands, lines * width, samples.dtype.newbyteorder("=")).reshape(samples.shape)
    copy(samples, banded)
    return banded
