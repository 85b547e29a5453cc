"""Cubes that a TIFF or HDF5 file holds in compressed chunks."""

import errno
import math
import threading
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from cubezip.container.pipeline import run_in_order
from cubezip.errors import DamageError, InputError
from cubezip.formats.layout import ABSENT, Grid, Layout, Window, first_difference
from cubezip.formats.opaque import NO_EXTENTS, gaps_between, joined
from cubezip.formats.options import MAX_COMPRESSED_CHUNK_BYTES, Axes, Options
from cubezip.formats.rawfile import PIECE_BYTES, RawFile, bytes_of
from cubezip.formats.recipe import Packing
from cubezip.formats.source import PlainCube, Source, SourceCube

Result = TypeVar("Result")
Found = TypeVar("Found", bound=SourceCube)

WORKING_BYTES = 64 << 20  # of the chunks that threads have in hand; a codec holds about three copies of each
SLAB_LINES = 128  # at least
KEPT_LINES = 1024  # enough for the strips that several threads work on at one time


def is_system_failure(error: Exception) -> bool:
    """Whether an error that came out of a library is the machine's fault, not the file's."""
    return isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno not in (None, errno.EINVAL))


def new_spool(grid: Grid, axes: Axes, name: str, folder: Path | None = None) -> PlainCube:
    """A cube of zeros in a temporary file, with its chunks one after another."""
    file, count = RawFile.temporary(folder), math.prod(grid.counts)
    file.resize(count * grid.chunk_bytes)
    return PlainCube(file, Layout.chunked(grid, np.arange(count) * grid.chunk_bytes, padded=True), axes, name)


class _Slab:
    """Some rows of chunks, of which those marked `ready` lie decompressed in a temporary file."""

    def __init__(self, grid: Grid, axes: Axes) -> None:
        self.spool = new_spool(grid, axes, "")
        self.ready = np.zeros(grid.counts, bool)
        self.lock = threading.Lock()


class CompressedCube(SourceCube):
    """Chunks may be far larger than a window, or hold every line of a band, so memory could not keep them until the
    last window that needs them. They are kept in temporary files instead, and each is decompressed once in a pass.
    """

    threads = 1

    def __init__(self, file: RawFile, grid: Grid, axes: Axes, name: str, extents: np.ndarray, blank: bytes) -> None:
        super().__init__(file, grid, axes, name)
        self.extents = extents  # offset and length of each chunk
        self.stored = np.flatnonzero(extents[:, 0] != ABSENT)
        self.blank = np.frombuffer(blank, grid.dtype)
        self._lock = threading.Lock()
        if grid.chunk_bytes > MAX_COMPRESSED_CHUNK_BYTES:
            self.obstacle = f"its chunks are larger than {MAX_COMPRESSED_CHUNK_BYTES >> 20} MiB"

    def arrange(self, axes: Axes) -> None:
        super().arrange(axes)
        self._slabs: dict[int, _Slab] = {}  # the most recently used comes last

    @abstractmethod
    def decode(self, data: memoryview, number: int) -> np.ndarray:
        """A chunk's samples. At the edge of the cube the padding may be missing."""

    def chunk(self, number: int) -> np.ndarray:
        offset, length = self.extents[number].tolist()
        if offset == ABSENT:
            return np.broadcast_to(self.blank, self.grid.chunk)
        try:
            if not 0 <= offset <= offset + length <= self.file.size:
                raise ValueError("it lies outside the file")
            samples = self.decode(self.file.read(offset, length), number)
            if any(size < len(part) for size, part in zip(samples.shape, self.grid.window_of(number), strict=True)):
                raise ValueError("it is too short")
        except Exception as error:  # every codec has its own kind
            if is_system_failure(error):
                raise
            raise InputError(
                f"{self.file.name}: the chunk at byte {offset} is damaged ({error}); --exact archives the file as it is"
            ) from error
        return self.padded(samples, self.blank)

    def padded(self, samples: np.ndarray, padding: np.ndarray | int) -> np.ndarray:
        if samples.shape == self.grid.chunk:
            return samples
        full = np.empty(self.grid.chunk, self.dtype)
        full[...] = padding
        full[tuple(map(slice, samples.shape))] = samples
        return full

    def map_chunks(self, work: Callable[[int], Result], numbers: Sequence[int], threads: int) -> Iterator[Result]:
        """Work through chunks on threads, small ones in batches, and yield the results in order."""
        step = max(1, PIECE_BYTES // self.grid.chunk_bytes)
        firsts = range(0, len(numbers), step)
        batches = (partial(list[Result], map(work, numbers[first : first + step])) for first in firsts)
        for done in run_in_order(batches, max(1, min(threads, WORKING_BYTES // self.grid.chunk_bytes))):
            yield from done

    def read_into(self, window: Window, out: np.ndarray) -> None:
        axis = self.axes.index(1)
        height = -(-SLAB_LINES // self.grid.chunk[axis]) * self.grid.chunk[axis]
        lines = window[axis]
        for top in range(lines.start // height * height, lines.stop, height):
            start, stop = max(lines.start, top), min(lines.stop, top + height)
            inside = (*window[:axis], range(start - top, stop - top), *window[axis + 1 :])
            slab = self._slab(axis, top, height)
            self._decompress(slab, inside, axis, top)
            slab.spool.read_into(inside, out[(slice(None),) * axis + (slice(start - lines.start, stop - lines.start),)])

    def _slab(self, axis: int, top: int, height: int) -> _Slab:
        """A slab that is dropped here lasts as long as another thread still reads it."""
        with self._lock:
            shape = (*self.grid.shape[:axis], min(height, self.shape[1] - top), *self.grid.shape[axis + 1 :])
            slab = self._slabs.pop(top, None) or _Slab(Grid(shape, self.dtype, self.grid.chunk), self.axes)
            self._slabs[top] = slab
            if len(self._slabs) > 1 + -(-KEPT_LINES // height):
                del self._slabs[next(iter(self._slabs))]
            return slab

    def _decompress(self, slab: _Slab, window: Window, axis: int, top: int) -> None:
        grid = slab.spool.grid
        touched = grid.touched(window)
        with slab.lock:
            ready = slab.ready[tuple(slice(part.start, part.stop) for part in touched)]
            missing = np.argwhere(~ready) + np.array([part.start for part in touched])
            slots = np.ravel_multi_index(tuple(missing.T), grid.counts).tolist()
            missing[:, axis] += top // grid.chunk[axis]
            numbers = np.ravel_multi_index(tuple(missing.T), self.grid.counts).tolist()
            for slot, samples in zip(slots, self.map_chunks(self.chunk, numbers, self.threads), strict=True):
                slab.spool.file.write(slot * grid.chunk_bytes, bytes_of(np.ascontiguousarray(samples, self.dtype)))
            ready[...] = True

    def spooled_chunk(self, spool: PlainCube, number: int) -> np.ndarray:
        """The part of a chunk that lies inside the cube, from a spool with the same grid."""
        grid = self.grid
        samples = np.frombuffer(spool.file.read(number * grid.chunk_bytes, grid.chunk_bytes), self.dtype)
        return samples.reshape(grid.chunk)[tuple(slice(len(part)) for part in grid.window_of(number))]

    def check_against(self, spool: PlainCube, threads: int) -> None:
        def differs(number: int) -> bool:
            wanted = self.spooled_chunk(spool, number)
            found = self.chunk(number)[tuple(map(slice, wanted.shape))]
            return first_difference(found.reshape(-1), wanted.reshape(-1)) is not None

        if any(self.map_chunks(differs, range(len(self.extents)), threads)):
            raise DamageError("the restored file does not give back the samples that were written to it")

    def close(self) -> None:
        self._slabs.clear()
        super().close()


def matching_cube(cubes: Mapping[str, Found], name: str, grid: Grid) -> Found:
    if name not in cubes or cubes[name].grid != grid:
        raise DamageError(f"the file differs from the archive: it has no compressed cube {name!r} of this layout")
    return cubes[name]


def add_cubes(source: Source, cubes: list[SourceCube], packing: Packing, options: Options) -> None:
    """Sort the cubes of a file into those that cubezip codes and those that stay among the opaque bytes."""
    data = source.data
    holes, claimed = [NO_EXTENTS], np.concatenate([NO_EXTENTS, *map(_extents, cubes)])
    if (claimed < 0).any() or (claimed[:, 1] > data.size - claimed[:, 0]).any():
        raise InputError("its samples reach past its end")
    overlap = gaps_between(claimed, data.size) is None
    for cube in cubes:
        if isinstance(cube, CompressedCube):
            cube.threads = options.threads
        obstacle = "chunks of the file overlap" if overlap else _obstacle(cube, options)
        if obstacle:
            source.notes.append(f"{cube.name or 'the cube'} is kept as bytes, since {obstacle}")
            data.uncoded.append(cube)
            continue
        data.cubes.append(cube)
        if isinstance(cube, CompressedCube):
            data.packing = packing
            holes.append(_extents(cube))
    data.holes = joined(np.concatenate(holes))


def _extents(cube: SourceCube) -> np.ndarray:
    if isinstance(cube, CompressedCube):
        return cube.extents[cube.stored]
    return cube.layout.extents() if isinstance(cube, PlainCube) else NO_EXTENTS


def _obstacle(cube: SourceCube, options: Options) -> str:
    if isinstance(cube, CompressedCube) and options.exact:
        return "it is compressed and must come back exactly"
    if not len(_extents(cube)) and not cube.obstacle:
        return "none of it was ever written"
    return cube.obstacle


@contextmanager
def damage_as_bytes(source: Source, options: Options) -> Iterator[None]:
    """Refuses a file whose structure cannot be read or, if the options allow it, leaves it without cubes."""
    try:
        yield
    except InputError as error:
        data = source.data
        if not (options.allow_short or options.exact):
            raise InputError(
                f"{data.path} is cut off or damaged ({error}); --allow-short or --exact archives it as bytes"
            ) from error
        data.cubes, data.uncoded, data.packing, data.holes = [], [], "plain", NO_EXTENTS
        source.notes[:] = [f"the file is cut off or damaged ({error}), and is kept as bytes"]
