"""The side bytes: a bit stream that kernels write and read, each for many bands at a call."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cubezip.errors import DamageError
from cubezip.prepare.bits import WORD_BYTES

BATCH_BITS = 1 << 25  # room for the worst case is made for about this much at a time


class SideWriter:
    def __init__(self) -> None:
        self._data, self._position = np.empty(0, np.uint8), 0

    def run(self, write: Callable[..., int], most_bits: int, *args: Any) -> None:
        """Call a kernel `write(data, position, *args) -> position` that writes at most `most_bits`."""
        size = (self._position + most_bits) // 8 + WORD_BYTES
        if size > self._data.size:
            used = self._data[: self._position // 8 + 1]
            self._data = np.empty(size + self._position // 8, np.uint8)
            self._data[: used.size] = used
        self._position = write(self._data, self._position, *args)

    def each(self, write: Callable[..., int], band_bits: int, bands: np.ndarray, *args: Any) -> None:
        """The same for `write(data, position, bands, *args)`, which writes at most `band_bits` for each band."""
        step = BATCH_BITS // band_bits + 1
        for first in range(0, len(bands), step):
            batch = bands[first : first + step]
            self.run(write, band_bits * len(batch), batch, *args)

    def take(self) -> memoryview:
        """The bytes written since the last call; they last until the next write."""
        size, self._position = -(-self._position // 8), 0
        return self._data.data[:size]


class SideReader:
    def __init__(self, side: bytes | memoryview) -> None:
        data = side if len(side) >= WORD_BYTES else bytes(side).ljust(WORD_BYTES, b"\0")
        self._data = np.frombuffer(memoryview(data).toreadonly(), np.uint8)  # one type, so one set of kernels
        self._position, self._end = 0, 8 * len(side)

    def run(self, read: Callable[..., int], *args: Any) -> None:
        """Call a kernel `read(data, position, *args) -> position`."""
        self._position = read(self._data, self._position, *args)
        require(self._position <= self._end)

    def each(self, read: Callable[..., int], bands: np.ndarray, *args: Any) -> None:
        """The same for `read(data, position, bands, *args)`, which is not even compiled unless there are bands."""
        if len(bands):
            self.run(read, bands, *args)

    def align(self) -> None:
        """Go on at the next whole byte."""
        self._position += -self._position % 8


def require(condition: Any) -> None:
    if not condition:
        raise DamageError("a tile's description of its samples is damaged")
