"""Where an archive's bytes come from: memory, a file by its name or URL, or a file object."""

import errno
import io
import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import partial
from typing import Any, BinaryIO

from cubezip.container.fields import Buffer
from cubezip.errors import UsageError
from cubezip.storage.urls import NAMES, Named, Url, as_place

_PIECE_BYTES = 1 << 20  # a claimed size is believed only as far as bytes arrive
MERGED_BYTES = 8 << 20  # past this a request's latency hardly counts, and threads would wait for each other


class Source(ABC):
    """Bytes that any thread can read at any offset. A read past the end comes back short."""

    size: int

    @abstractmethod
    def read(self, offset: int, size: int) -> memoryview: ...

    def expect(self, spans: Sequence[range]) -> None:  # noqa: B027
        """Each of these ascending spans is about to be read, so a source whose reads are dear may merge them."""

    def read_spans(self, offset: int, spans: Sequence[range]) -> list[memoryview]:
        """Ascending spans, counted from `offset`, with one read for each group that touches."""
        groups: list[list[range]] = []
        for span in spans:
            if groups and groups[-1][-1].stop == span.start:
                groups[-1].append(span)
            else:
                groups.append([span])
        parts = []
        for group in groups:
            start = group[0].start
            data = self.read(offset + start, group[-1].stop - start)
            parts += [data[span.start - start : span.stop - start] for span in group]
        return parts

    def close(self) -> None:  # noqa: B027
        """Release what this source opened; never a file object that the caller gave."""


Readable = Named | Buffer | BinaryIO | Source


class BufferSource(Source):
    def __init__(self, data: Any) -> None:
        view = memoryview(data)
        self._data = view.cast("B") if view.c_contiguous and view.nbytes else memoryview(view.tobytes())
        self.size = len(self._data)

    def read(self, offset: int, size: int) -> memoryview:
        return self._data[offset : offset + size]


class PathSource(Source):
    """Reads carry their offset, so threads and forked children share no position."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._file = io.FileIO(path)
        if not self._file.seekable():
            self._file.close()
            raise _needs_seeking()
        self.size = self._file.seek(0, os.SEEK_END)

    def read(self, offset: int, size: int) -> memoryview:
        if self._file.closed:
            raise UsageError("the archive is closed")
        size = max(0, min(size, self.size - offset))
        data = os.pread(self._file.fileno(), size, offset) if size else b""
        while len(data) < size and (more := os.pread(self._file.fileno(), size - len(data), offset + len(data))):
            data += more
        return memoryview(data)

    def close(self) -> None:
        self._file.close()


class FileSource(Source):
    """A seekable file object that holds the archive and nothing else."""

    def __init__(self, file: BinaryIO) -> None:
        if not can_seek(file):
            raise _needs_seeking()
        self._file = file
        self._lock = threading.Lock()
        file.seek(0, os.SEEK_END)
        self.size = file.tell()

    def read(self, offset: int, size: int) -> memoryview:
        if offset >= self.size:
            return memoryview(b"")
        with self._lock:
            self._file.seek(offset)
            return read_fully(self._file, min(size, self.size - offset), trusted=True)


class _Request:
    """Bytes that several reads share, fetched by the first of them."""

    def __init__(self, span: range) -> None:
        self.span = span
        self.lock = threading.Lock()
        self.data: memoryview | None = None


class UrlSource(Source):
    def __init__(self, url: Url) -> None:
        self.size = url.stat().st_size
        self._url = url
        self._turn: AbstractContextManager = nullcontext() if url.serves_threads else threading.Lock()
        self._expected: dict[range, _Request] = {}

    def expect(self, spans: Sequence[range]) -> None:
        request, requests = None, {}
        for span in spans:
            if request and request.span.stop == span.start and len(request.span) + len(span) <= MERGED_BYTES:
                request.span = range(request.span.start, span.stop)
            else:
                request = _Request(span)
            requests[span] = request
        self._expected.update(requests)  # only now, when none grows any more, may other threads see them

    def read(self, offset: int, size: int) -> memoryview:
        span = range(min(offset, self.size), min(offset + size, self.size))
        request = self._expected.pop(span, None) or _Request(span)
        with request.lock:
            if request.data is None:
                with self._turn:
                    request.data = memoryview(self._url.read(request.span.start, request.span.stop))
        return request.data[span.start - request.span.start : span.stop - request.span.start]

    def close(self) -> None:
        self._expected.clear()


class Cursor:
    """A source as a file that is read once, from its start."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._at = 0

    def __call__(self, size: int) -> memoryview:
        data = self._source.read(self._at, size)
        self._at += len(data)
        return data


@contextmanager
def reading(readable: Readable) -> Iterator[Callable[[int], memoryview]]:
    """A function that gives the next bytes of anything, pipes included: as many as asked, unless they end."""
    if isinstance(readable, NAMES) and not isinstance(place := as_place(readable), Url) and not place.is_file():
        with open(place, "rb") as pipe:
            yield partial(read_fully, pipe)
    elif hasattr(readable, "read") and not isinstance(readable, Source | Url):
        yield partial(read_fully, readable)
    else:
        with closing(open_source(readable)) as source:
            yield Cursor(source)


def open_source(readable: Readable) -> Source:
    if isinstance(readable, Source):
        return readable
    if isinstance(readable, NAMES):
        place = as_place(readable)
        return UrlSource(place) if isinstance(place, Url) else PathSource(place)
    if hasattr(readable, "read"):
        return FileSource(readable)  # type: ignore[arg-type]
    try:
        return BufferSource(readable)
    except TypeError as error:
        raise UsageError(f"an archive is a path, bytes or a binary file, not {type(readable).__name__}") from error


def can_seek(file: Any) -> bool:
    return file.seekable() if hasattr(file, "seekable") else hasattr(file, "seek")


def read_fully(file: Any, size: int, *, trusted: bool = False) -> memoryview:
    """`size` bytes, or fewer only at the end of the file: pipes and sockets hand over what they have."""
    if isinstance(file, io.TextIOBase):
        raise UsageError("an archive must be opened in binary mode")
    pieces, missing = [], size
    while missing and (piece := file.read(missing if trusted else min(missing, _PIECE_BYTES))) != b"":
        if piece is None:
            raise BlockingIOError(errno.EAGAIN, "the archive must be read from a blocking file")
        pieces.append(piece)
        missing -= len(piece)
    return memoryview(b"".join(pieces))


def _needs_seeking() -> UsageError:
    return UsageError("this needs an archive that can seek; cubezip.read_lines reads one from a pipe")
