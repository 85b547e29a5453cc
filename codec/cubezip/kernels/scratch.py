"""Working arrays for kernels. Large ones are recycled: a tile's page faults would cost a fifth of its decoding."""

import math
import weakref
from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

CACHE_LINE = 64
SMALLEST_KEPT, MOST_KEPT = 1 << 16, 64 << 20  # bytes of one idle buffer, and of all of them

# Idle buffers by id, oldest first. Single dict operations are atomic, so there is no lock for a fork to strand.
_idle: dict[int, np.ndarray] = {}


def _keep(buffer: np.ndarray) -> None:
    _idle[id(buffer)] = buffer
    idle = _idle.copy()
    excess = sum(map(len, idle.values())) - MOST_KEPT
    for key, oldest in idle.items():
        if excess > 0:
            _idle.pop(key, None)
            excess -= len(oldest)


def _take(size: int) -> np.ndarray:
    for buffer in sorted(_idle.copy().values(), key=len):
        if size <= len(buffer) <= 2 * size and _idle.pop(id(buffer), None) is buffer:
            return buffer
    return np.empty(size, np.uint8)


def lend(buffer: np.ndarray, give_back: Callable[[np.ndarray], None]) -> np.ndarray:
    """The buffer's bytes. It is given back when the last view of them is dropped."""
    # Every view of `owner` keeps it alive, because the memoryview hides `buffer` from numpy.
    owner = np.frombuffer(buffer.data, np.uint8)
    weakref.finalize(owner, give_back, buffer).atexit = False
    return owner


def aligned(shape: int | tuple[int, ...], dtype: DTypeLike, zeroed: bool = True) -> np.ndarray:
    """An array that starts on a cache line."""
    size = np.dtype(dtype).itemsize * (shape if isinstance(shape, int) else math.prod(shape)) + CACHE_LINE
    owner = np.empty(size, np.uint8) if size < SMALLEST_KEPT else lend(_take(size), _keep)
    if zeroed:
        owner[:size] = 0
    return np.ndarray(shape, dtype, owner, -owner.__array_interface__["data"][0] % CACHE_LINE)


def staggered(rows: int, columns: int, dtype: np.dtype) -> np.ndarray:
    """An unfilled matrix whose rows are an odd number of cache lines apart, lest a column's items evict each other."""
    per_line = CACHE_LINE // dtype.itemsize
    return aligned((rows, (-(-columns // per_line) | 1) * per_line), dtype, zeroed=False)[:, :columns]
