"""Where an archive's bytes go."""

import ctypes
import errno
import io
import mmap
from typing import Any

from cubezip.container.fields import Buffer

LEAST_RESERVED, MOST_RESERVED = 32 << 20, 1 << 30  # below the least, malloc hands out pages that it has used before


def memory_file(most: int) -> io.BytesIO:
    """Room for up to about `most` bytes, which `truncate` and `getvalue` hand over without a copy.

    The faults of small pages would take a tenth of the time to encode. numpy asks for huge ones, but `bytes` does not.
    """
    if most < LEAST_RESERVED or not hasattr(mmap, "MADV_HUGEPAGE"):
        return io.BytesIO()
    file = io.BytesIO(bytes(min(most, MOST_RESERVED)))  # no page exists until it is written
    with file.getbuffer() as room:
        start = ctypes.addressof(ctypes.c_char.from_buffer(room))
        before = start % mmap.PAGESIZE
        ctypes.CDLL(None).madvise(
            ctypes.c_void_p(start - before), ctypes.c_size_t(before + len(room)), mmap.MADV_HUGEPAGE
        )
    return file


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
