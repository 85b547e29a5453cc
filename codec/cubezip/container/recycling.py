"""Memory for a pass over a large cube. Fresh pages cost the kernel as much as a copy does, so strips share theirs."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from cubezip.kernels.scratch import lend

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
        return np.ndarray(shape, dtype, lend(buffer, self._idle.append))
