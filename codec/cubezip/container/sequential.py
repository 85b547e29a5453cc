"""Read an archive from front to back, as from a pipe, checking every byte on the way."""

import dataclasses
from collections.abc import Callable, Generator, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from cubezip.container import blocks, coding
from cubezip.container.archive import SALVAGE_HINT, parse_head, parse_tail
from cubezip.container.blocks import END_MARK, PREFIX, SYNC, TRAILER, Header, Kind
from cubezip.container.fields import Buffer
from cubezip.container.index import Index, check_contents
from cubezip.container.layout import allocate
from cubezip.container.pipeline import run_all, thread_count
from cubezip.container.recycling import Recycler
from cubezip.container.sources import Readable, reading
from cubezip.container.stored_cube import Strip
from cubezip.container.table import Table, parse_table
from cubezip.errors import DamageError

Block = tuple[Table, memoryview]  # with its payloads, which are checked when they are decoded


class Chunk(NamedTuple):
    """Part of an opaque stream."""

    stream: int
    offset: int
    data: Buffer


class BlockWalk:
    """The data blocks in turn. They end quietly only if the tail agrees with all of them and nothing follows it."""

    def __init__(self, read: Callable[[int], memoryview]) -> None:
        self._read = read
        prefix = read(PREFIX.size)
        if prefix[: len(SYNC)] != SYNC[: len(prefix)]:
            raise DamageError(f"this is not a cubezip archive, or its start is damaged; {SALVAGE_HINT}")
        self._head = self._header(prefix)
        self.description = parse_head(self._head)  # the tail's, once that is reached
        self._index = Index(self.description.cubes, self._head.size)

    def __iter__(self) -> Iterator[Block]:
        try:
            while (header := self._next_header()).kind is not Kind.TAIL:
                table = parse_table(header)
                self._index.add(header, table.place, table.block_size)
                check_contents(table, self.description.cubes)
                yield table, self._exactly(table.block_size - header.size)
            self._check_tail(header)
        except DamageError as error:
            raise DamageError(f"{error}; {SALVAGE_HINT}") from error

    def _next_header(self) -> Header:
        header = self._header(self._read(PREFIX.size))
        if header.archive_id != self._head.archive_id:
            raise DamageError("a block comes from another archive")
        return header

    def _header(self, prefix: memoryview) -> Header:
        return blocks.parse_header(b"".join([prefix, self._exactly(blocks.header_size(prefix) - len(prefix))]))

    def _exactly(self, size: int) -> memoryview:
        data = self._read(size)
        if len(data) < size:
            raise DamageError("the archive is cut off")
        return data

    def _check_tail(self, header: Header) -> None:
        tail = parse_tail(header)
        if tail.index.entries != self._index.entries or tail.index.head_size != self._head.size:
            raise DamageError("the index disagrees with the blocks")
        first, last = self.description.cubes, tail.description.cubes
        if len(first) != len(last) or any(
            (a.lines not in (None, b.lines)) or a != dataclasses.replace(b, lines=a.lines, metadata=a.metadata)
            for a, b in zip(first, last, strict=True)
        ):
            raise DamageError("the archive's two descriptions disagree")
        if self._exactly(TRAILER.size) != TRAILER.pack(header.size, END_MARK):
            raise DamageError("the archive's last bytes are damaged")
        if len(self._read(1)):
            raise DamageError("other bytes follow the archive's end")
        self.description = tail.description


class SequentialReader:
    """Yields each strip as soon as its last tile has arrived, and each chunk. It is iterated once."""

    def __init__(self, readable: Readable, *, threads: int | None = None) -> None:
        self._threads = thread_count(threads)
        self._empty = Recycler().empty
        self._parts = self._read(readable)
        next(self._parts)

    def __iter__(self) -> Iterator[Strip | Chunk]:
        return filter(None, self._parts)

    def close(self) -> None:
        self._parts.close()

    def _read(self, readable: Readable) -> Generator[Strip | Chunk | None, None, None]:
        with reading(readable) as read:
            walk = BlockWalk(read)
            self.description = walk.description
            yield None  # the head is read, and from here on the file is closed however the generator ends
            remaining = iter(walk)
            for table, payloads in remaining:
                place = table.place
                if place.kind is Kind.OPAQUE:
                    yield Chunk(place.owner, place.lines.start, coding.decode_bytes(table, payloads))
                else:
                    yield self._strip(table, chain([(table, payloads)], remaining))
            self.description = walk.description

    def _strip(self, first: Table, tiles: Iterator[Block]) -> Strip:
        place, cube = first.place, self.description.cubes[first.place.owner]
        out = allocate((cube.bands, len(place.lines), cube.samples), cube.dtype, cube.interleave, self._empty)
        run_all(_tile_jobs(tiles, out), self._threads if len(place.samples) < cube.samples else 1)
        return Strip(place.owner, place.lines, out)


def _tile_jobs(tiles: Iterator[Block], out: np.ndarray) -> Iterator[Callable[[], None]]:
    """Stops at the strip's last tile, without waiting for the block after it."""
    for table, payloads in tiles:
        samples = table.place.samples
        yield partial(coding.decode_samples, table, payloads, out[:, :, samples.start : samples.stop])
        if samples.stop == out.shape[2]:
            return
