"""Data files that are gzipped as a whole. They cannot be read in parts, so they pass through a temporary file."""

import gzip
import re
import struct
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from cubezip.container.pipeline import run_in_order
from cubezip.errors import DamageError, InputError
from cubezip.formats.rawfile import PIECE_BYTES, RawFile
from cubezip.formats.source import Member

MAGIC = b"\x1f\x8b\x08"
PLAIN_HEADER = MAGIC + bytes(6) + b"\xff"
HAS_EXTRA, HAS_NAME, HAS_COMMENT = 4, 8, 16  # flags of RFC 1952
LAST_BLOCK = b"\x03\x00"  # an empty deflate block that is marked as the last


def _inflated(path: Path) -> Iterator[bytes]:
    try:
        with gzip.open(path) as stream:
            while piece := stream.read(PIECE_BYTES):
                yield piece
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} cannot be read as gzip ({error}); --exact archives it as it is") from error


def inflate(path: Path) -> RawFile:
    file, size = RawFile.temporary(), 0
    for piece in _inflated(path):
        file.write(size, piece)
        size += len(piece)
    return file


def unpack(member: Member) -> None:
    """Make the member stand for what its file inflates to."""
    with member.content as packed:
        header = _header(packed.peek(0, 1 << 17))
    member.content = inflate(member.path)
    member.content_size = member.content.size
    member.packing, member.gzip_header = "gzip", header


def _header(start: bytes) -> bytes:
    """The header with its time, name and comment. Extra fields and the header's checksum describe the old stream."""
    flags = int.from_bytes(start[3:4])
    texts = 10 + (2 + int.from_bytes(start[10:12], "little") if flags & HAS_EXTRA else 0)
    kept = flags & (HAS_NAME | HAS_COMMENT)
    found = re.match(rb"([^\0]*\0){%d}" % kept.bit_count(), start[texts:])
    return MAGIC + bytes([kept]) + start[4:10] + found[0] if found else PLAIN_HEADER


def deflate(content: RawFile, path: Path, header: bytes, threads: int) -> None:
    """Write one gzip stream, from pieces that are deflated apart, and read it back."""
    size = content.size

    def pack(offset: int) -> tuple[memoryview, bytes]:
        piece, packer = content.read(offset, min(PIECE_BYTES, size - offset)), zlib.compressobj(wbits=-zlib.MAX_WBITS)
        return piece, packer.compress(piece) + packer.flush(zlib.Z_SYNC_FLUSH)

    with path.open("wb") as file:
        file.write(header)
        checksum = 0
        for piece, packed in run_in_order((partial(pack, at) for at in range(0, size, PIECE_BYTES)), threads):
            checksum = zlib.crc32(piece, checksum)
            file.write(packed)
        file.write(LAST_BLOCK + struct.pack("<II", checksum, size % 2**32))
    try:
        intact = sum(map(len, _inflated(path))) == size  # reading checks the CRC of the restored samples
    except InputError:
        intact = False
    if not intact:
        raise DamageError("the restored gzip file does not read back")
