"""Write an archive from front to back, without seeking."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np

from cubezip.container import blocks, geometry, opaque
from cubezip.container.blocks import Kind
from cubezip.container.coding import Encoded, encode_bytes, encode_samples
from cubezip.container.description import CubeSpec, Description, pack_description
from cubezip.container.fields import Buffer
from cubezip.container.index import Index
from cubezip.container.pipeline import Progress, positive, run_in_order, thread_count
from cubezip.container.table import Place
from cubezip.cube import Cube
from cubezip.errors import InputError
from cubezip.segment import Level, Settings

THOROUGH_SAMPLES = 1 << 24  # smaller cubes are fitted on more pixels


class ArchiveWriter:
    """Takes cubes and opaque streams in any order, then `finish`. An archive that was not finished has no tail.

    `write` is called with each piece of the archive in turn, and must take all of it.
    """

    def __init__(
        self,
        write: Callable[[Any], object],
        cubes: Sequence[CubeSpec],
        *,
        source: Any = None,
        level: Level = "default",
        restart_every: int | None = None,
        threads: int | None = None,
        progress: Progress | None = None,
        without: frozenset[str] = frozenset(),
    ) -> None:
        self.source = source  # may be replaced until `finish`; the head keeps the first record
        self.size = 0
        self.threads = thread_count(threads)
        self.predictors: frozenset[str] = frozenset()
        self._write = write
        self._description = Description(tuple(cubes), level, source)
        self._head = pack_description(self._description)
        self._settings = Settings(level, without=without)
        self._restart_every = None if restart_every is None else positive("restart_every", restart_every)
        self._progress = progress
        self._index = Index(cubes, blocks.PREFIX.size + len(self._head) + blocks.CHECKSUM_BYTES)
        self._id: int | None = None
        self._streams = 0

    def write_cube(self, number: int, cube: Cube, total_samples: int | None = None) -> None:
        """Read the whole of a cube, a strip at a time, and store it. It may be one part of `total_samples`."""
        spec = self._description.cubes[number]
        if not spec.nbytes:
            return
        bands, lines, samples = spec.shape
        height = geometry.strip_height(spec)
        windows = (range(line, min(line + height, lines)) for line in range(0, lines, height))
        strips = cube.read_each(range(bands), windows, range(samples))
        self.write_strips(number, strips, total_samples or bands * lines * samples)

    def write_strips(self, number: int, strips: Iterable[np.ndarray], total_samples: int | None = None) -> None:
        """Store the next lines of a cube: [band, line, sample] arrays no taller than `geometry.strip_height`."""
        thorough = total_samples is not None and total_samples < THOROUGH_SAMPLES
        jobs = self._tile_jobs(number, strips, dataclasses.replace(self._settings, thorough=thorough))
        cube = self._description.cubes[number]
        # The tiles of one strip keep the threads busy while the next is read.
        self._store(jobs, ahead=len(geometry.tile_columns(cube, geometry.strip_height(cube))))

    def write_stream(self, pieces: Iterable[Buffer]) -> int:
        """Store opaque bytes, and return the stream's number: 0 for the first call, and so on."""
        number, self._streams = self._streams, self._streams + 1
        self._store(self._chunk_jobs(number, pieces))
        return number

    def lines_written(self, number: int) -> int:
        return self._index.lines(number)

    def start(self, first_fields: bytes = b"") -> int:
        """Write the head unless that is done, and return the archive's id.

        The id is a digest of the description and the first block: it tells archives apart, yet is the same in each run.
        """
        if self._id is None:
            self._id = blocks.shortened(blocks.checksum(self._head + first_fields))
            self._put(blocks.pack_header(self._id, Kind.HEAD, self._head))
        return self._id

    def finish(self) -> None:
        """Write the tail, which makes the archive complete."""
        cubes = tuple(
            dataclasses.replace(cube, lines=self._index.lines(number)) if cube.lines is None else cube
            for number, cube in enumerate(self._description.cubes)
        )
        self._index.check_complete(cubes)
        final = dataclasses.replace(self._description, cubes=cubes, source=self.source, predictors=self.predictors)
        tail = blocks.pack_header(self.start(), Kind.TAIL, pack_description(final) + self._index.pack())
        self._put(tail + blocks.TRAILER.pack(len(tail), blocks.END_MARK))

    def _tile_jobs(self, number: int, strips: Iterable[np.ndarray], settings: Settings) -> Iterator[partial[Encoded]]:
        cube, line = self._description.cubes[number], self._index.lines(number)
        for strip in strips:
            if (strip.shape[0], strip.shape[2]) != (cube.bands, cube.samples):
                raise InputError(f"read {strip.shape} samples from a cube shaped {cube.shape}")
            if strip.dtype.newbyteorder("<") != cube.dtype.newbyteorder("<"):
                raise InputError(f"read samples of {strip.dtype} from a cube of {cube.dtype}")
            lines = range(line, line + strip.shape[1])
            for samples in geometry.tile_columns(cube, len(lines)):
                place, window = Place(Kind.TILE, number, lines, samples), np.s_[:, :, samples.start : samples.stop]
                yield partial(encode_samples, cube, place, strip[window], settings, self._restart_every)
            line = lines.stop
            del strip  # before the next one is read

    def _chunk_jobs(self, number: int, pieces: Iterable[Buffer]) -> Iterator[partial[Encoded]]:
        offset = 0
        for chunk in opaque.chunks_of(pieces):
            place = Place(Kind.OPAQUE, number, range(offset, offset + len(chunk)))
            yield partial(encode_bytes, place, chunk, self._settings.level)
            offset += len(chunk)

    def _store(self, jobs: Iterable[Callable[[], Encoded]], ahead: int = 0) -> None:
        with closing(run_in_order(jobs, self.threads, ahead)) as results:
            for block in results:
                header = blocks.pack_header(self.start(block.fields), block.place.kind, block.fields)
                size = len(header) + sum(map(len, block.payloads))
                for piece in header, *block.payloads:
                    self._put(piece)
                self._index.add(blocks.parse_header(header), block.place, size)
                self.predictors |= block.predictors
                if self._progress:
                    self._progress(block.decoded_bytes)

    def _put(self, piece: Buffer) -> None:
        self._write(piece)
        self.size += len(piece)
