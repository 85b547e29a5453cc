"""Recognises HDF5 files, and opens them so that damage gives an `InputError`."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from cubezip.errors import CubezipError, InputError
from cubezip.extras import require
from cubezip.formats.compressed import is_system_failure
from cubezip.formats.rawfile import RawFile, Reader

MAGIC = b"\x89HDF\r\n\x1a\n"
_HEAP_START = b"GCOL\x01\0\0\0"
_HEAP_HEADER = struct.Struct("<H6xQ")  # an object's number and size; the heap's own header ends with its size too


def is_hdf5(file: RawFile) -> bool:
    """The signature is at the start, or after a user block of 512 bytes times a power of two."""
    places = [0, *(1 << power for power in range(9, file.size.bit_length()))]
    return any(file.peek(place, len(MAGIC)) == MAGIC for place in places)


class _Guarded(io.BufferedReader):
    """The library loops for ever, deaf to signals, on a global heap with an object that takes no room."""

    def __init__(self, file: RawFile) -> None:
        super().__init__(Reader(file))
        self._file = file

    def readinto(self, buffer: Any) -> int:
        start, count = self.tell(), super().readinto(buffer)
        if memoryview(buffer)[: len(_HEAP_START)] == _HEAP_START:
            self._check_heap(start)
        return count

    def _check_heap(self, start: int) -> None:
        end, at = start + self._header_at(start)[1], start + _HEAP_HEADER.size
        while at + _HEAP_HEADER.size <= end:
            number, size = self._header_at(at)
            room = _HEAP_HEADER.size + -(-size // 8) * 8 if number else size  # object 0 is the free space
            if not 0 < room <= end - at:
                raise InputError(f"the heap at byte {start} is damaged")
            at += room

    def _header_at(self, offset: int) -> tuple[int, int]:
        return _HEAP_HEADER.unpack(self._file.peek(offset, _HEAP_HEADER.size).ljust(_HEAP_HEADER.size, b"\0"))


@contextmanager
def opened(file: RawFile, mode: str = "r") -> Iterator[Any]:
    h5py = require("h5py", "hdf5")
    try:
        with _Guarded(file) if mode == "r" else nullcontext(file.name) as handle, h5py.File(handle, mode) as root:
            yield root
    except Exception as error:  # h5py maps the library's errors to many types
        if isinstance(error, CubezipError) or is_system_failure(error):
            raise
        raise InputError(f"not a readable HDF5 file: {error}") from error
