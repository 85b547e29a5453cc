"""Reads and writes of strided boxes of a file, from any thread, in bounded memory and with no memory map."""

import ctypes
import io
import itertools
import os
import stat
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from cubezip.errors import InputError
from cubezip.kernels.scratch import staggered

PIECE_BYTES = 1 << 20  # of a buffer that should stay in the CPU's cache between a system call and a copy
SMALL_GAP = 8 << 10  # copying this many unwanted bytes costs about as much as one more system call
SMALL_PLANE = 2048  # items; below this, a step of a Python loop costs more than cache misses


class Box(NamedTuple):
    """Where the items of an array lie in a file. Strides are in bytes, and fall from the first axis to the last."""

    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def span(self, itemsize: int, first_axis: int = 0) -> int:
        """Bytes from the first item to the end of the last, with the axes before `first_axis` held fixed."""
        steps = zip(self.shape[first_axis:], self.strides[first_axis:], strict=True)
        return itemsize + sum((count - 1) * stride for count, stride in steps)

    def pieces(self, itemsize: int, gap: int, limit: int) -> Iterator[tuple[tuple[int | slice, ...], "Box"]]:
        """Cut the box into pieces that span at most `limit` bytes and skip at most `gap` at a time."""
        axis = len(self.shape) - 1
        while axis > 0 and self._joins(axis, itemsize, gap) and self.span(itemsize, axis) <= limit:
            axis -= 1
        step = max(1, limit // self.strides[axis]) if self._joins(axis, itemsize, gap) else 1
        count, inner, strides = self.shape[axis], self.shape[axis + 1 :], self.strides[axis:]
        for outer in itertools.product(*map(range, self.shape[:axis])):
            start = self.offset + sum(index * stride for index, stride in zip(outer, self.strides, strict=False))
            for first in range(0, count, step):
                piece = Box(start + first * strides[0], (min(step, count - first), *inner), strides)
                yield (*outer, slice(first, first + step)), piece

    def _joins(self, axis: int, itemsize: int, gap: int) -> bool:
        return self.shape[axis] == 1 or self.strides[axis] - self.span(itemsize, axis + 1) <= gap

    def run_axis(self, itemsize: int) -> int:
        """The first axis from which on the items follow each other without a gap."""
        axis = len(self.shape)
        while axis > 0 and self._joins(axis - 1, itemsize, 0):
            axis -= 1
        return axis

    def has_small_gaps(self, itemsize: int) -> bool:
        axis = self.run_axis(itemsize)
        return axis > 0 and self._joins(axis - 1, itemsize, SMALL_GAP)

    def offsets(self, axes: int = 3) -> np.ndarray:
        """Where each step along the first `axes` axes starts."""
        offsets = np.array(self.offset)
        for count, stride in zip(self.shape[:axes], self.strides, strict=False):
            offsets = np.add.outer(offsets, np.arange(count) * stride)
        return offsets


def dense_strides(shape: Sequence[int], itemsize: int) -> tuple[int, ...]:
    strides = [itemsize]
    for count in reversed(shape[1:]):
        strides.insert(0, strides[0] * max(count, 1))
    return tuple(strides)


def bytes_of(array: np.ndarray) -> memoryview:
    """The memory of a C-contiguous array."""
    return array.reshape(-1).view(np.uint8).data


def contiguous(array: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Like `np.ascontiguousarray`, but several times faster where that transposes.

    The bands of a pixel often lie a multiple of 4 KiB apart, and then evict each other from the cache. So each plane
    is first copied, in its own order, into staggered rows.
    """
    fastest = min(range(array.ndim), key=lambda axis: (array.shape[axis] == 1, abs(array.strides[axis])))
    columns, rows = array.shape[fastest], array.shape[-1]
    if fastest == array.ndim - 1 or rows * columns < SMALL_PLANE:
        return np.ascontiguousarray(array, dtype)
    out, staged = np.empty(array.shape, dtype), staggered(rows, columns, dtype).T
    source, target = np.moveaxis(array, fastest, -2), np.moveaxis(out, fastest, -2)
    for index in np.ndindex(source.shape[:-2]):
        staged[...] = source[index]
        target[index] = staged
    return out


class RawFile:
    """An open file. It closes when the last reference to it goes."""

    def __init__(self, file: io.FileIO, name: str) -> None:
        self._file = file
        self.name = name
        # Writing over small gaps reads them and puts them back, so no other write may come in between.
        self.write_lock = threading.RLock()

    @classmethod
    def open(cls, path: Path) -> Self:
        mode = path.stat().st_mode
        if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):  # opening a named pipe would wait for ever
            raise InputError(f"{path} is not a regular file")
        return cls(io.FileIO(os.fspath(path)), str(path))

    @classmethod
    def create(cls, path: Path) -> Self:
        return cls(io.FileIO(os.fspath(path), "w+"), str(path))

    @classmethod
    def temporary(cls, folder: Path | None = None) -> Self:
        return cls(tempfile.TemporaryFile(buffering=0, dir=folder), "a temporary file")

    def close(self) -> None:
        self._file.close()

    __del__ = close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def stat(self) -> os.stat_result:
        return os.fstat(self._file.fileno())

    @property
    def size(self) -> int:
        return self.stat().st_size

    def resize(self, size: int) -> None:
        self._file.truncate(size)

    def reserve(self, size: int) -> None:
        """Ask for an empty file's blocks at once, which saves a third of the time to write them.

        `os.posix_fallocate` would not do: where a file system cannot, it writes to every block. A request that is
        refused fills the disk for a moment, which other programs would notice, so only a modest one is made.
        """
        disk = os.fstatvfs(self._file.fileno())
        if sys.platform == "linux" and 2 * size < disk.f_bavail * disk.f_frsize:
            ctypes.CDLL(None).fallocate(self._file.fileno(), 0, ctypes.c_int64(0), ctypes.c_int64(size))

    def peek(self, offset: int, count: int) -> bytes:
        """Up to `count` bytes."""
        return os.pread(self._file.fileno(), count, offset)

    def pieces(self, offset: int, count: int) -> Iterator[bytes]:
        """Up to `count` bytes, a bounded number at a time."""
        stop = min(offset + count, self.size)
        return (self.peek(start, min(PIECE_BYTES, stop - start)) for start in range(offset, stop, PIECE_BYTES))

    def read(self, offset: int, count: int) -> memoryview:
        buffer = np.empty(count, np.uint8).data
        self.read_into(offset, buffer)
        return buffer

    def read_into(self, offset: int, buffer: memoryview) -> None:
        done = os.preadv(self._file.fileno(), (buffer,), offset)
        while done < len(buffer):
            count = os.preadv(self._file.fileno(), (buffer[done:],), offset + done)
            if not count:
                raise InputError(f"{self.name} became shorter while it was being read")
            done += count

    def write(self, offset: int, data: bytes | memoryview) -> None:
        done = 0
        while done < len(data):
            done += os.pwrite(self._file.fileno(), data[done:], offset + done)

    def read_box(self, box: Box, out: np.ndarray) -> None:
        if not out.size:
            return
        if out.flags.c_contiguous and not box.has_small_gaps(out.itemsize):
            for offset, run in _runs(box, out):
                self.read_into(offset, run)
            return
        for index, piece in box.pieces(out.itemsize, SMALL_GAP, PIECE_BYTES):
            buffer = self.read(piece.offset, piece.span(out.itemsize))
            out[index] = np.ndarray(piece.shape, out.dtype, buffer, strides=piece.strides)

    def write_box(self, box: Box, array: np.ndarray, dtype: np.dtype) -> None:
        """Write the array as `dtype`. The file must already reach to the end of the box."""
        if not array.size:
            return
        if box.has_small_gaps(dtype.itemsize):
            self._write_between_gaps(box, array, dtype)
            return
        dense = Box(0, box.shape, dense_strides(box.shape, dtype.itemsize))
        for index, piece in dense.pieces(dtype.itemsize, 0, PIECE_BYTES):
            corner = [part.start if isinstance(part, slice) else part for part in index]
            offset = box.offset + sum(first * stride for first, stride in zip(corner, box.strides, strict=False))
            target = Box(offset, piece.shape, box.strides[len(index) - 1 :])
            ordered = contiguous(array[index], dtype)
            with self.write_lock:
                for start, run in _runs(target, ordered):
                    self.write(start, run)

    def _write_between_gaps(self, box: Box, array: np.ndarray, dtype: np.dtype) -> None:
        for index, piece in box.pieces(dtype.itemsize, SMALL_GAP, PIECE_BYTES):
            part = array[index] if array.strides[-1] == array.itemsize else contiguous(array[index], dtype)
            with self.write_lock:
                buffer = self.read(piece.offset, piece.span(dtype.itemsize))
                np.ndarray(piece.shape, dtype, buffer, strides=piece.strides)[...] = part
                self.write(piece.offset, buffer)


class Reader(io.RawIOBase):
    """A `RawFile` as the libraries want it, with a position of its own."""

    def __init__(self, file: RawFile) -> None:
        self._file, self._at = file, 0

    def readable(self) -> bool:
        return True

    seekable = readable

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (self._file.size if whence == io.SEEK_END else self._at if whence == io.SEEK_CUR else 0)
        return self._at

    def readinto(self, buffer: Any) -> int:
        data = self._file.peek(self._at, len(buffer))
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)


def _runs(box: Box, array: np.ndarray) -> Iterator[tuple[int, memoryview]]:
    """The unbroken runs of a box: where each lies in the file, and its memory in a C-contiguous array."""
    axis = box.run_axis(array.itemsize)
    length, memory = box.span(array.itemsize, axis), bytes_of(array)
    for number, offset in enumerate(box.offsets(axis).ravel().tolist()):
        yield offset, memory[number * length : (number + 1) * length]
