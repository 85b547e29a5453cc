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
from cubezip.kernels.scratch import aligned

ABSENT = -1  # the offset of a chunk that was never written
SMALL_CHUNK_BYTES = 512 << 10  # up to here, chunks can be moved whole and in batches
BATCH_BYTES = 4 << 20
BOX_BYTES = 64 << 10  # moving so many takes as long as handling one chunk by itself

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
    """The index of the first item whose bits differ. A large array goes in the order of memory, by planes."""
    if found.ndim == 3 and found.nbytes > PIECE_BYTES:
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


def _alike(part: slice, step: int) -> Iterator[tuple[slice, slice, slice]]:
    """Runs of chunks that a part of an axis cuts alike: the chunks, what it takes of each, and where in it that is."""
    edges = -(-part.start // step) * step, part.stop // step * step
    ends = sorted({part.start, part.stop, *(edge for edge in edges if part.start < edge < part.stop)})
    for start, stop in itertools.pairwise(ends):
        within = slice(start % step, (stop - 1) % step + 1)
        yield slice(start // step, -(-stop // step)), within, slice(start - part.start, stop - part.start)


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
        batched = self._is_batched(window)
        for chunks in self._batches(window, batched):
            of_window, of_block = self.grid.overlap(window, chunks)
            if batched:
                staged = self._read_block(file, chunks, True)
                for inside, samples in self._matched(staged, of_block, out[of_window]):
                    samples[...] = inside
            elif box := self._box(chunks, of_block):
                file.read_box(box, out[of_window])
            else:
                out[of_window] = self.blank_sample

    def write(self, file: RawFile, window: Window, array: np.ndarray) -> None:
        batched = self._is_batched(window)
        for chunks in self._batches(window, batched):
            of_window, of_block = self.grid.overlap(window, chunks)
            if batched:
                self._update_block(file, chunks, of_block, array[of_window])
            elif box := self._box(chunks, of_block):
                file.write_box(box, array[of_window], self.grid.dtype)

    @property
    def blank_sample(self) -> np.ndarray:
        return np.frombuffer(self.blank or bytes(self.grid.dtype.itemsize), self.grid.dtype)

    def _is_batched(self, window: Window) -> bool:
        """Whether to move whole chunks, which a window that takes little of each does not repay."""
        if self.offsets.size <= 1:
            return False
        grid = self.grid
        taken = math.prod(map(len, window)) * grid.dtype.itemsize / max(math.prod(map(len, grid.touched(window))), 1)
        return grid.chunk_bytes <= min(SMALL_CHUNK_BYTES, BOX_BYTES + 4 * taken)

    def _batches(self, window: Window, batched: bool) -> Iterator[Window]:
        """Blocks of chunks that cover a window."""
        room = BATCH_BYTES // self.grid.chunk_bytes if batched else 1
        return _blocks_of(self.grid.touched(window), room) if all(window) else iter(())

    def _box(self, chunk: Window, part: Slices) -> Box | None:
        offset = int(self.offsets[*(at.start for at in chunk)])
        if offset == ABSENT:
            return None
        offset += sum(cut.start * stride for cut, stride in zip(part, self.strides, strict=True))
        return Box(offset, tuple(cut.stop - cut.start for cut in part), self.strides)

    def _read_block(self, file: RawFile, chunks: Window, wanted: np.ndarray | bool) -> np.ndarray:
        """The chunks one after another, of which only the wanted ones are filled."""
        staged = aligned((*map(len, chunks), *self.grid.chunk), self.grid.dtype, zeroed=False)
        offsets = self.offsets[as_slices(chunks)]
        staged[(offsets == ABSENT) & wanted] = self.blank_sample
        for offset, run in self._runs(chunks, np.where(wanted, offsets, ABSENT), staged):
            file.read_into(offset, run)
        return staged

    def _matched(self, staged: np.ndarray, part: Slices, samples: np.ndarray) -> Iterator[Sequence[np.ndarray]]:
        """Pairs of views, of a part of a block and of the samples that belong there."""
        for cuts in itertools.product(*map(_alike, part, self.grid.chunk)):
            chunks, within, among = zip(*cuts, strict=True)
            inside = staged[*chunks, *within].transpose(0, 3, 1, 4, 2, 5)
            pair = [inside, samples[among].reshape(inside.shape)]
            if samples.strides[-1] == samples.itemsize and samples.dtype == staged.dtype:
                # Each row as one item, which numpy moves much faster than a few samples.
                pair = [view.view(f"V{inside.shape[-1] * inside.itemsize}") for view in pair]
            yield pair

    def _update_block(self, file: RawFile, chunks: Window, part: Slices, samples: np.ndarray) -> None:
        samples = contiguous(samples, self.grid.dtype)  # in the cache, where the order of reading matters less
        cut, axes = np.ones([*map(len, chunks)], bool), zip(part, self.grid.chunk, strict=True)
        cut[*(slice(-(-along.start // step), along.stop // step) for along, step in axes)] = False
        with file.write_lock:
            staged = self._read_block(file, chunks, cut)
            for inside, given in self._matched(staged, part, samples):
                inside[...] = given
            for offset, run in self._runs(chunks, self.offsets[as_slices(chunks)], staged):
                file.write(offset, run)

    def _runs(self, chunks: Window, offsets: np.ndarray, staged: np.ndarray) -> Iterator[tuple[int, memoryview]]:
        """The chunks of a block that have an offset, and their memory; joined where they are neighbours in both."""
        size, memory = self.grid.chunk_bytes, bytes_of(staged)
        offsets, lengths = offsets.ravel(), self.lengths[as_slices(chunks)].ravel()
        absent = offsets == ABSENT
        joined = (np.diff(offsets) == size) & (lengths[:-1] == size) & ~absent[:-1] | absent[:-1] & absent[1:]
        firsts = np.flatnonzero(np.append(True, ~joined))
        lasts = np.append(firsts[1:], len(offsets)) - 1
        stops = lasts * size + lengths[lasts]
        for offset, start, stop in zip(offsets[firsts].tolist(), (firsts * size).tolist(), stops.tolist(), strict=True):
            if offset != ABSENT:
                yield offset, memory[start:stop]
