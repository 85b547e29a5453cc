"""Memory for a pass over a large cube. Fresh pages cost the kernel as much as a copy does, so strips share theirs."""

import math
import weakref
from collections.abc import Callable, Sequence

import numpy as np

Empty = Callable[[Sequence[int], np.dtype], np.ndarray]  # `np.empty`, or a recycler's


class Recycler:
    """Hands out unfilled arrays, and takes one's memory back when the last view of it is dropped."""

    def __init__(self) -> None:
        self._idle: list[np.ndarray] = []

    def empty(self, shape: Sequence[int], dtype: np.dtype) -> np.ndarray:
        size = math.prod(shape) * dtype.itemsize
        buffer = self._idle.pop() if self._idle else None
        if buffer is None or len(buffer) < size:
            buffer = np.empty(size, np.uint8)
        # Every view of `owner` keeps it alive, because the memoryview hides `buffer` from numpy.
        owner = np.frombuffer(buffer.data, np.uint8)
        weakref.finalize(owner, self._idle.append, buffer).atexit = False
        return np.ndarray(shape, dtype, owner)
