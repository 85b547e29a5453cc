"""The archive of a live pass back to its bytes, as it arrives."""

import io
from typing import Any, BinaryIO

import numpy as np

from cubezip.container.layout import interleaved
from cubezip.container.sequential import Chunk, SequentialReader
from cubezip.errors import DamageError
from cubezip.files.contents import had_files
from cubezip.files.progress import Meter


class _Recording(io.RawIOBase):
    """Reads a pipe, and keeps what it has read until `seen` is set to None."""

    def __init__(self, pipe: BinaryIO) -> None:
        self.pipe = pipe
        self.seen: bytearray | None = bytearray()

    def read(self, size: int = -1) -> bytes:
        data = self.pipe.read(size)
        if self.seen is not None:
            self.seen += data
        return data


def open_pass(file: BinaryIO, threads: int | None) -> SequentialReader | bytes:
    """A reader if the archive is of a live pass, and otherwise the bytes that it took to tell."""
    recording: Any = _Recording(file)
    try:
        reader = SequentialReader(recording, threads=threads)
    except DamageError:  # the tail describes the archive too
        return bytes(recording.seen)
    if had_files(reader.description) or [cube.lines for cube in reader.description.cubes] != [None]:
        return bytes(recording.seen)
    recording.seen = None
    return reader


def relay(reader: SequentialReader, out: BinaryIO, meter: Meter) -> None:
    """A live pass was stored in the order of its bytes, so each frame can leave as soon as it has arrived."""
    interleave = reader.description.cubes[0].interleave
    for part in reader:
        data = part.data if isinstance(part, Chunk) else np.ascontiguousarray(interleaved(part.samples, interleave))
        meter(out.write(data))  # type: ignore[arg-type]
        out.flush()
        del part, data
