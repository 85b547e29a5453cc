"""An archive opened for reading at random."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Self

from cubezip.container import blocks, coding
from cubezip.container.blocks import END_MARK, PREFIX, SYNC, TRAILER, Header, Kind
from cubezip.container.description import Description, parse_description
from cubezip.container.fields import Buffer, Fields
from cubezip.container.index import Entry, Index, by_owner
from cubezip.container.pipeline import Progress, run_in_order, thread_count
from cubezip.container.sources import Readable, Source, open_source
from cubezip.container.store import BlockStore
from cubezip.container.stored_cube import StoredCube
from cubezip.cube import choose_cube
from cubezip.errors import DamageError, UsageError

SUFFIX = ".cubez"
SALVAGE_HINT = "`cubezip salvage` recovers what is intact"
_FIRST_READ_BYTES = 4096  # holds the whole tail of most archives


@dataclass
class Tail:
    description: Description
    index: Index


class Archive:
    """Cubes and opaque streams, read on demand and safely across threads. `open_archive` makes one."""

    def __init__(self, source: Source, description: Description, entries: Sequence[Entry], threads: int) -> None:
        self.description = description
        self.size = source.size
        self._store = BlockStore(source, description.cubes)
        self._threads = threads
        self._owned = by_owner(entries)
        self.cubes: Sequence[StoredCube] = [
            StoredCube(self._store, number, spec, self._owned[Kind.TILE, number], threads)
            for number, spec in enumerate(description.cubes)
        ]

    def cube(self, name: str | None = None) -> StoredCube:
        """The cube of that name, or the only one."""
        return self.cubes[cube_number(self.description, name)]

    def stream_size(self, number: int) -> int:
        chunks = self._owned.get((Kind.OPAQUE, number))
        return chunks[-1].place.lines.stop if chunks else 0

    def read_stream(self, number: int, progress: Progress | None = None) -> Iterator[Buffer]:
        """An opaque stream's bytes, a bounded chunk at a time."""
        chunks = self._owned.get((Kind.OPAQUE, number), [])
        jobs = (partial(self._decode_chunk, chunk) for chunk in chunks)
        with closing(run_in_order(jobs, self._threads if len(chunks) > 1 else 1)) as results:
            for data in results:
                yield data
                if progress:
                    progress(len(data))

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _decode_chunk(self, chunk: Entry) -> Buffer:
        return coding.decode_bytes(*self._store.whole(chunk))


def open_archive(readable: Readable, *, threads: int | None = None) -> Archive:
    """Read the tail, in at most two reads. The head is not needed, so damage to it costs nothing."""
    threads = thread_count(threads)
    source = open_source(readable)
    try:
        tail = read_tail(source)
    except BaseException:
        source.close()
        raise
    return Archive(source, tail.description, tail.index.entries, threads)


def cube_number(description: Description, name: str | None) -> int:
    if not description.cubes:
        raise UsageError("the archive holds no cube, only opaque bytes")
    if name is None and len(description.cubes) == 1:
        return 0
    return choose_cube([cube.name for cube in description.cubes], name)


def read_tail(source: Source) -> Tail:
    start = max(0, source.size - _FIRST_READ_BYTES)
    end = bytes(source.read(start, source.size - start))
    if len(end) < TRAILER.size or not end.endswith(END_MARK):
        raise _no_tail(source)
    length, _ = TRAILER.unpack(end[-TRAILER.size :])
    offset = source.size - TRAILER.size - length
    if offset < 0 or length > blocks.MAX_FRAMED_BYTES:
        raise _no_tail(source)
    end = bytes(source.read(offset, start - offset)) + end if offset < start else end[offset - start :]
    try:
        tail = parse_tail(blocks.parse_header(end[: -TRAILER.size]))
        if tail.index.end != offset:
            raise DamageError("the archive is not as long as its index says")
    except DamageError as error:
        raise DamageError(f"the archive's end is damaged ({error}); {SALVAGE_HINT}") from error
    return tail


def parse_head(header: Header) -> Description:
    if header.kind is not Kind.HEAD:
        raise DamageError(f"the archive's head is missing; {SALVAGE_HINT}")
    return parse_description(Fields(header.fields))


def parse_tail(header: Header) -> Tail:
    if header.kind is not Kind.TAIL:
        raise DamageError("the archive's last block is not its tail")
    fields = Fields(header.fields)
    description = parse_description(fields)
    return Tail(description, Index.parse(fields, description.cubes))


def read_header(source: Source, offset: int) -> Header:
    return blocks.parse_header(source.read(offset, blocks.header_size(source.read(offset, PREFIX.size))))


def _no_tail(source: Source) -> DamageError:
    if source.read(0, len(SYNC)) != SYNC[: source.size]:
        return DamageError("this is not a cubezip archive, or both its ends are damaged")
    return DamageError(f"the archive is cut off, unfinished or damaged at its end; {SALVAGE_HINT}")
