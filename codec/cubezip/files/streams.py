"""Inputs that may be a file's name or a pipe."""

import errno
import io
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from cubezip.container.sources import Cursor, open_source
from cubezip.errors import UsageError
from cubezip.storage.output import DEFAULT_MODE, is_device, scratch
from cubezip.storage.urls import NAMES, Named, Place, Url, as_place, names_folder

PathOrFile = Named | BinaryIO

COPY_BYTES = 1 << 20


def file_path(place: PathOrFile | None) -> Place | None:
    """The path or URL, unless `place` is a file object, a pipe or a device."""
    if isinstance(place, NAMES):
        return None if is_device(as_place(place)) else as_place(place)
    if not (place is None or hasattr(place, "read") or hasattr(place, "write")):
        raise UsageError(f"this takes a path or a binary file such as io.BytesIO, not {type(place).__name__}")
    return None


def output_path(output: PathOrFile) -> Place | None:
    """`file_path` of an output that is one file."""
    if names_folder(output):
        raise IsADirectoryError(errno.EISDIR, "is a folder", str(output))
    return file_path(output)


@contextmanager
def reading(place: PathOrFile) -> Iterator[BinaryIO]:
    if not isinstance(place, NAMES):
        yield place
    elif isinstance(found := as_place(place), Url):
        with closing(open_source(found)) as source:
            yield io.BufferedReader(_Remote(Cursor(source)), COPY_BYTES)
    else:
        with found.open("rb") as file:
            yield file


class _Remote(io.RawIOBase):
    def __init__(self, cursor: Cursor) -> None:
        self._cursor = cursor

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._cursor(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def arrivals(file: Any) -> Iterator[bytes]:
    """Bytes as they come. A buffered `read` would wait for more, and lose what it holds to a signal."""
    read = getattr(file, "read1", file.read)
    return iter(lambda: read(COPY_BYTES), b"")


@contextmanager
def on_disk(place: PathOrFile, already_read: bytes = b"") -> Iterator[Place]:
    """An archive that can be read at random: one from a pipe is copied to a temporary file."""
    if path := file_path(place):
        yield path
        return
    with scratch() as folder:
        with reading(place) as pipe, (folder / "stdin.cubez").open("wb") as copy:
            copy.write(already_read)
            shutil.copyfileobj(pipe, copy, COPY_BYTES)
        yield folder / "stdin.cubez"


def send(path: Path, file: BinaryIO) -> None:
    with path.open("rb") as finished:
        shutil.copyfileobj(finished, file, COPY_BYTES)
    file.flush()


def same_file(one: Place, other: Place) -> bool:
    """Whether `one` exists and is `other`."""
    if isinstance(one, Url) or isinstance(other, Url):
        return one == other and one.exists()
    return one.exists() and other.exists() and one.samefile(other)


def inherited_mode(path: Place) -> int:
    """What is made from a private file is private too."""
    return path.stat().st_mode & DEFAULT_MODE | 0o600
