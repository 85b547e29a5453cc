"""Where a cube's uncompressed samples lie in a file: a grid of equal chunks, which for most files is one chunk."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from cubezip.formats.options import Axes
from cubezip.formats.rawfile import PIECE_BYTES, Box, RawFile, bytes_of, contiguous, dense_strides

ABSENT = -1  # the offset of a chunk that was never written
SMALL_CHUNK_BYTES = 128 << 10  # up to here, chunks are moved whole and in batches

Window = tuple[range, ...]  # in the file's axis order
Slices = tuple[slice, ...]


@dataclass(frozen=True)
class Grid:
    """An array cut into chunks. `shape` and `chunk` are in the file's axis order."""

    shape: tuple[int, ...]
    dtype: np.dtype
    chunk: tuple[int, ...]

    @cached_property
    def counts(self) -> tuple[int, ...]:
        return tuple(-(-size // step) for size, step in zip(self.shape, self.chunk, strict=True))

    @property
    def chunk_bytes(self) -> int:
        return math.prod(self.chunk) * self.dtype.itemsize

    def touched(self, window: Window) -> Window:
        """The chunks that hold a part of a window."""
        return tuple(
            range(part.start // step, -(-part.stop // step)) for part, step in zip(window, self.chunk, strict=True)
        )

    def window_of(self, number: int) -> Window:
        """What the chunk with this number, in C order, holds of the array."""
        rest, third = divmod(number, self.counts[2])
        steps = zip((*divmod(rest, self.counts[1]), third), self.chunk, self.shape, strict=True)
        return tuple(range(at * step, min((at + 1) * step, size)) for at, step, size in steps)

    def valid_shape(self, index: Sequence[int]) -> tuple[int, ...]:
        """The part of a chunk that lies inside the array."""
        return tuple(min(step, size - at * step) for at, step, size in zip(index, self.chunk, self.shape, strict=True))

    def overlap(self, window: Window, chunks: Window) -> tuple[Slices, Slices]:
        """What a window and a block of chunks share, as slices of the window and as slices of the block."""
        of_window, of_block = [], []
        for part, block, step in zip(window, chunks, self.chunk, strict=True):
            origin = block.start * step
            start, stop = max(part.start, origin), min(part.stop, block.stop * step)
            of_window.append(slice(start - part.start, stop - part.start))
            of_block.append(slice(start - origin, stop - origin))
        return tuple(of_window), tuple(of_block)


def in_file_order(axes: Axes, of_cube: Sequence) -> tuple:
    return tuple(of_cube[axis] for axis in axes)


def in_cube_order(axes: Axes, of_file: Sequence) -> tuple:
    return tuple(of_file[axes.index(axis)] for axis in range(3))


def as_slices(window: Window) -> Slices:
    return tuple(slice(part.start, part.stop) for part in window)


def first_difference(found: np.ndarray, expected: np.ndarray) -> tuple[int, ...] | None:
    """The index of the first item whose bits differ. Goes in the order of memory, a plane at a time."""
    if found.ndim == 3 and len(found):
        outer = int(np.argmax(np.abs(found.strides) * (np.array(found.shape) > 1)))
        planes = zip(np.moveaxis(found, outer, 0), np.moveaxis(expected, outer, 0), strict=True)
        places = (
            (*index[:outer], number, *index[outer:])
            for number, pair in enumerate(planes)
            if (index := first_difference(*pair)) is not None
        )
        return next(places, None) if outer == 0 else min(places, default=None)
    ours, theirs = (np.asarray(bytes_of(contiguous(part, found.dtype))) for part in (found, expected))
    if np.array_equal(ours, theirs):
        return None
    return tuple(map(int, np.unravel_index(int((ours != theirs).argmax()) // found.itemsize, found.shape)))


def _whole_and_cut(part: range, step: int, touched: range) -> list[range]:
    """Along one axis, the chunks that a window holds whole, and those that it cuts at each end."""
    ends = sorted({touched.start, -(-part.start // step), part.stop // step, touched.stop})
    return [range(*pair) for pair in itertools.pairwise(ends)]


def _blocks_of(chunks: Window, room: int) -> Iterator[Window]:
    """Blocks of at most `room` chunks, as long as can be along the last axes."""
    cuts: list[list[range]] = []
    for along in reversed(chunks):
        step = min(room, len(along))
        cuts.insert(0, [along[first : first + step] for first in range(0, len(along), step)])
        room //= step
    return itertools.product(*cuts)


@dataclass(frozen=True, eq=False)
class Layout:
    grid: Grid
    offsets: np.ndarray  # of each chunk, shaped like `grid.counts`
    strides: tuple[int, ...]  # inside a chunk; only a lone chunk may have gaps
    padded: bool = False  # chunks at the edge have the full size; if not, they end with their last sample
    blank: bytes = b""  # the sample that absent chunks are full of; zero if empty

    @classmethod
    def flat(cls, shape: Sequence[int], dtype: np.dtype, offset: int, strides: Sequence[int] | None = None) -> Self:
        grid = Grid(tuple(shape), dtype, tuple(max(size, 1) for size in shape))
        return cls(grid, np.full(grid.counts, offset), tuple(strides or dense_strides(shape, dtype.itemsize)))

    @classmethod
    def chunked(cls, grid: Grid, offsets: np.ndarray, *, padded: bool, blank: bytes = b"") -> Self:
        return cls(grid, offsets.reshape(grid.counts), dense_strides(grid.chunk, grid.dtype.itemsize), padded, blank)

    def simplified(self) -> "Layout":
        """The same samples as one chunk, if the chunks only cut a plain array into consecutive parts."""
        grid = self.grid
        plain = dense_strides(grid.shape, grid.dtype.itemsize)
        cut = next((axis for axis in range(3) if grid.chunk[axis] > 1), 2)
        if grid.chunk[cut + 1 :] != grid.shape[cut + 1 :] or (self.padded and grid.shape[cut] % grid.chunk[cut]):
            return self
        first = int(self.offsets.flat[0])
        expected = Box(first, grid.counts, tuple(np.multiply(plain, grid.chunk))).offsets()
        if first == ABSENT or not np.array_equal(self.offsets, expected):
            return self
        return Layout.flat(grid.shape, grid.dtype, first)

    @cached_property
    def lengths(self) -> np.ndarray:
        """The bytes that each chunk takes in the file."""
        grid = self.grid
        if self.padded:
            return np.broadcast_to(grid.chunk_bytes, grid.counts)
        spans = [
            (np.minimum(step, size - np.arange(count) * step) - 1) * stride
            for size, step, count, stride in zip(grid.shape, grid.chunk, grid.counts, self.strides, strict=True)
        ]
        return sum(np.ix_(*spans), np.array(grid.dtype.itemsize))

    def extents(self) -> np.ndarray:
        """A row of offset and length for each stored chunk."""
        stored = self.offsets != ABSENT
        return np.column_stack([self.offsets[stored], self.lengths[stored]])

    def padding(self) -> Iterator[Box]:
        """The bytes inside the extents that are not samples."""
        grid, itemsize = self.grid, self.grid.dtype.itemsize
        uneven = np.full(grid.counts, self.offsets.size == 1)
        for axis in range(3):
            if grid.shape[axis] % grid.chunk[axis]:
                np.moveaxis(uneven, axis, 0)[-1] = True
        for index in np.argwhere(uneven & (self.offsets != ABSENT)).tolist():
            valid = Box(int(self.offsets[*index]), grid.valid_shape(index), self.strides)
            for axis in range(3):  # the gaps between one step along the axis and the next
                used = valid.span(itemsize, axis + 1)
                shape = (*valid.shape[:axis], valid.shape[axis] - 1, self.strides[axis] - used)
                yield Box(valid.offset + used, shape, (*self.strides[: axis + 1], 1))
            used = valid.span(itemsize)
            yield Box(valid.offset + used, (int(self.lengths[*index]) - used,), (1,))

    def read(self, file: RawFile, window: Window, out: np.ndarray) -> None:
        for chunks in self._batches(window):
            of_window, of_block = self.grid.overlap(window, chunks)
            if self._is_batched:
                out[of_window] = self._read_block(file, chunks)[of_block]
            elif box := self._box(chunks, of_block):
                file.read_box(box, out[of_window])
            else:
                out[of_window] = self.blank_sample

    def write(self, file: RawFile, window: Window, array: np.ndarray) -> None:
        for chunks in self._batches(window):
            of_window, of_block = self.grid.overlap(window, chunks)
            if self._is_batched:
                self._update_block(file, chunks, of_block, array[of_window])
            elif box := self._box(chunks, of_block):
                file.write_box(box, array[of_window], self.grid.dtype)

    @property
    def blank_sample(self) -> np.ndarray:
        return np.frombuffer(self.blank or bytes(self.grid.dtype.itemsize), self.grid.dtype)

    @cached_property
    def _is_batched(self) -> bool:
        return self.offsets.size > 1 and self.grid.chunk_bytes <= SMALL_CHUNK_BYTES

    def _batches(self, window: Window) -> Iterator[Window]:
        """Blocks of chunks that cover a window. Those that it cuts come apart, as writing must first read them."""
        if not all(window):
            return iter(())
        parts = itertools.product(*map(_whole_and_cut, window, self.grid.chunk, self.grid.touched(window)))
        room = PIECE_BYTES // self.grid.chunk_bytes if self._is_batched else 1
        return itertools.chain.from_iterable(_blocks_of(chunks, room) for chunks in parts)

    def _box(self, chunk: Window, part: Slices) -> Box | None:
        offset = int(self.offsets[*(at.start for at in chunk)])
        if offset == ABSENT:
            return None
        offset += sum(cut.start * stride for cut, stride in zip(part, self.strides, strict=True))
        return Box(offset, tuple(cut.stop - cut.start for cut in part), self.strides)

    def _block_shape(self, chunks: Window) -> list[int]:
        return [len(part) * step for part, step in zip(chunks, self.grid.chunk, strict=True)]

    def _read_block(self, file: RawFile, chunks: Window) -> np.ndarray:
        staged = np.empty((*map(len, chunks), *self.grid.chunk), self.grid.dtype)
        staged[self.offsets[as_slices(chunks)] == ABSENT] = self.blank_sample
        for offset, run in self._runs(chunks, staged):
            file.read_into(offset, run)
        rows = np.ascontiguousarray(self._as_rows(staged).transpose(0, 3, 1, 4, 2, 5))
        return rows.view(self.grid.dtype).reshape(self._block_shape(chunks))

    def _as_rows(self, samples: np.ndarray) -> np.ndarray:
        """Each row of a chunk as one item, which numpy moves much faster than a few samples."""
        return samples.view(f"V{self.grid.chunk[2] * self.grid.dtype.itemsize}")

    def _update_block(self, file: RawFile, chunks: Window, part: Slices, samples: np.ndarray) -> None:
        if samples.strides[-1] != samples.itemsize or samples.dtype != self.grid.dtype:
            samples = contiguous(samples, self.grid.dtype)
        with file.write_lock:
            block = samples
            if list(samples.shape) != self._block_shape(chunks):
                block = self._read_block(file, chunks)
                block[part] = samples
            split = [size for pair in zip(map(len, chunks), self.grid.chunk, strict=True) for size in pair]
            staged = np.ascontiguousarray(self._as_rows(block.reshape(split)).transpose(0, 2, 4, 1, 3, 5))
            for offset, run in self._runs(chunks, staged):
                file.write(offset, run)

    def _runs(self, chunks: Window, staged: np.ndarray) -> Iterator[tuple[int, memoryview]]:
        """The stored chunks of a block and their memory in `staged`, joined where they are neighbours in both."""
        size, memory = self.grid.chunk_bytes, bytes_of(staged)
        offsets, lengths = self.offsets[as_slices(chunks)].ravel(), self.lengths[as_slices(chunks)].ravel()
        joined = (np.diff(offsets) == size) & (lengths[:-1] == size) & (offsets[:-1] != ABSENT)
        firsts = np.flatnonzero(np.append(True, ~joined))
        lasts = np.append(firsts[1:], len(offsets)) - 1
        stops = lasts * size + lengths[lasts]
        for offset, start, stop in zip(offsets[firsts].tolist(), (firsts * size).tolist(), stops.tolist(), strict=True):
            if offset != ABSENT:
                yield offset, memory[start:stop]
