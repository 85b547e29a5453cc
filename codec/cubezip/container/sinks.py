"""Where an archive's bytes go."""

import ctypes
import errno
import io
import mmap
from typing import Any

import numpy as np

from cubezip.container.fields import Buffer

LEAST_RESERVED, MOST_RESERVED = 32 << 20, 1 << 30  # below the least, malloc hands out pages that it has used before
NO_ROOM = np.empty(0, np.uint8)


class MemorySink:
    """Collects an archive of up to about `most` bytes, and hands it over without a copy."""

    def __init__(self, most: int) -> None:
        self._file = io.BytesIO(bytes(min(most, MOST_RESERVED) if most >= LEAST_RESERVED else 0))  # no page exists yet
        self._room = np.frombuffer(self._file.getbuffer(), np.uint8)
        if len(self._room) and hasattr(mmap, "MADV_HUGEPAGE"):
            # The faults of small pages would take a tenth of the time to encode. numpy asks for huge ones, `bytes` not.
            before = self._room.ctypes.data % mmap.PAGESIZE
            start, size = ctypes.c_void_p(self._room.ctypes.data - before), ctypes.c_size_t(before + len(self._room))
            ctypes.CDLL(None).madvise(start, size, mmap.MADV_HUGEPAGE)

    def write(self, data: Buffer) -> None:
        if len(data) <= len(self._room):  # numpy copies without the GIL
            self._room[: len(data)], self._room = np.frombuffer(data, np.uint8), self._room[len(data) :]
            self._file.seek(len(data), io.SEEK_CUR)
        else:
            self._room = NO_ROOM  # the file cannot grow while it is viewed
            self._file.write(data)

    def finish(self) -> bytes:
        self._room = NO_ROOM
        self._file.truncate()
        return self._file.getvalue()


def write_fully(file: Any, data: Buffer) -> None:
    """Hand all of `data` to any writable object. Unbuffered files, pipes and sockets may take a part at a time."""
    while len(data):
        written = file.write(data)
        if written is None and isinstance(file, io.RawIOBase):
            raise BlockingIOError(errno.EAGAIN, "the output must be a blocking file")
        if type(written) is not int:  # an object that gives no count takes everything
            return
        if written <= 0:
            raise OSError(errno.EIO, "the output takes no more bytes")
        data = memoryview(data)[written:]
