"""The compressed strips and tiles of a TIFF file: reading them, and writing them back into the holes they left."""

import bisect
import struct
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from cubezip.errors import InputError
from cubezip.extras import require
from cubezip.formats.compressed import CompressedCube
from cubezip.formats.layout import ABSENT, Grid, first_difference
from cubezip.formats.opaque import gaps_between, joined
from cubezip.formats.options import Axes
from cubezip.formats.rawfile import RawFile, bytes_of
from cubezip.formats.source import PlainCube

OFFSET_TAGS, COUNT_TAGS = (324, 273), (325, 279)  # of tiles, of strips
# The lossless compressions: the encoder in imagecodecs, and the levels that are tried until a chunk fits its old place.
_DEFLATE = ("deflate_encode", (6, 7, 9, 12))
_ENCODERS: dict[int, tuple[str, tuple[int, ...]]] = {
    5: ("lzw_encode", ()),
    8: _DEFLATE,
    32946: _DEFLATE,
    32773: ("packbits_encode", ()),
    34925: ("lzma_encode", ()),
    50000: ("zstd_encode", (9, 15)),
}
_PACKBITS = 32773
_COMPLEX_INTEGER = 5  # a sample format
_HORIZONTAL, _FLOATING_POINT = 2, 3  # predictors
# A cloud-optimised GeoTIFF says so after its header. It puts each chunk between its length and its last four bytes.
_FRAMED = b"BLOCK_LEADER=SIZE_AS_UINT4\nBLOCK_TRAILER=LAST_4_BYTES_REPEATED"
_FRAME_BYTES = 4


def has_plain_samples(page: Any) -> bool:
    """Whether samples are whole numpy items, each pixel with all of its own."""
    return (
        page.bitspersample == 8 * page.dtype.itemsize
        and page.fillorder == 1
        and not page.is_subsampled
        and page.sampleformat != _COMPLEX_INTEGER
    )


class TiffCube(CompressedCube):
    def __init__(
        self, file: RawFile, grid: Grid, axes: Axes, name: str, extents: np.ndarray, blank: bytes, pages: Sequence[Any]
    ) -> None:
        super().__init__(file, grid, axes, name, extents, blank)
        self._codecs = require("imagecodecs", "tiff")
        self._page = page = pages[0]
        self._decode = page.decode
        self._chunks_a_page = len(extents) // len(pages)
        self._jpeg_tables = [each.jpegtables for each in pages]
        self.tables = [(_table(each, OFFSET_TAGS), _table(each, COUNT_TAGS)) for each in pages]
        predictors = (1, _HORIZONTAL, _FLOATING_POINT) if grid.dtype.kind == "f" else (1, _HORIZONTAL)
        if page.compression not in _ENCODERS or page.predictor not in predictors or not has_plain_samples(page):
            name = getattr(page.compression, "name", page.compression)
            self.obstacle = f"its compression ({name}) or its packing of bits is not one that cubezip can redo"
        elif not self._tables_are_plain():
            self.obstacle = "its offsets and lengths are not plain lists of whole numbers"
        elif not self._tables_have_room():
            self.obstacle = "the file's offsets might overflow when it is compressed again"
        elif not self.obstacle and not self._encodes_faithfully():
            self.obstacle = "its compression cannot be redone"

    def _tables_are_plain(self) -> bool:
        """Whether they read the way that they would be written. tifffile mends and converts what it finds."""
        for tables, rows in zip(self.tables, np.split(self.extents, len(self.tables)), strict=True):
            stored = rows[:, 0] != ABSENT
            for (offset, dtype), column in zip(tables, rows.T, strict=True):
                size = len(column) * dtype.itemsize
                written = np.frombuffer(self.file.peek(offset, size).ljust(size, b"\0"), dtype)
                if not np.array_equal(written[stored], column[stored]):
                    return False
        return True

    def _tables_have_room(self) -> bool:
        """At worst no chunk fits its old place, and LZW makes noise half as large again."""
        holes = self.extents[self.stored]
        scattered = gaps_between(holes, self.file.size)
        growth = 2.0 if scattered is None or (scattered[:, 1] > 2 * _FRAME_BYTES).sum() > len(holes) / 8 + 2 else 1.2
        return all(
            np.iinfo(offsets[1]).max > growth * self.file.size
            and np.iinfo(counts[1]).max > 1.5 * self.grid.chunk_bytes + 99
            for offsets, counts in self.tables
        )

    def _encodes_faithfully(self) -> bool:
        """A trial on random bits, now, since it would be too late when the file is restored."""
        shape = [len(part) for part in self.grid.window_of(0)]
        trial = np.resize(np.frombuffer(np.random.default_rng(0).bytes(4096), self.dtype), shape)
        try:
            found = self.decode(memoryview(self.encode(trial, next(iter(self._levels), None))), 0)
        except (RuntimeError, ValueError, NotImplementedError):
            return False
        return first_difference(trial, found[tuple(map(slice, shape))]) is None

    def decode(self, data: memoryview, number: int) -> np.ndarray:
        page, index = divmod(number, self._chunks_a_page)
        (samples,) = self._decode(bytes(data), index, jpegtables=self._jpeg_tables[page])[0]
        return samples if self._page.shaped[4] > 1 else samples[np.newaxis, :, :, 0]

    @property
    def _levels(self) -> tuple[int, ...]:
        return _ENCODERS[self._page.compression][1]

    def encode(self, samples: np.ndarray, level: int | None) -> bytes:
        page = self._page
        rows = np.asarray(self.padded(samples, 0) if page.is_tiled else samples, self.dtype)
        rows = rows if page.shaped[4] > 1 else rows[0, :, :, np.newaxis]
        if page.predictor == _HORIZONTAL:  # on the bits as integers, whatever the type
            words = np.ascontiguousarray(rows).view(f"{self.dtype.str[0]}u{self.dtype.itemsize}")
            rows = words.copy()
            rows[:, 1:] -= words[:, :-1]
        elif page.predictor == _FLOATING_POINT:
            rows = self._codecs.floatpred_encode(np.ascontiguousarray(rows, self.dtype.newbyteorder("=")), axis=-2)
        data = np.asarray(bytes_of(np.ascontiguousarray(rows)))
        encoder = getattr(self._codecs, _ENCODERS[page.compression][0])
        if page.compression == _PACKBITS:  # runs must not cross rows
            return encoder(data.reshape(len(rows), -1), axis=-1)
        return encoder(data) if level is None else encoder(data, level)

    def repacked(self, spool: PlainCube, number: int) -> bytes:
        samples = self.spooled_chunk(spool, number)
        for level in self._levels or (None,):
            packed = self.encode(samples, level)
            if len(packed) <= self.extents[number, 1]:
                break
        return packed


def _table(page: Any, codes: tuple[int, int]) -> tuple[int, np.dtype]:
    """Where a page's offsets or lengths are written, and their type."""
    tag = page.tags.get(codes[0]) or page.tags[codes[1]]
    return tag.valueoffset, np.dtype(f"{page.parent.byteorder}u{tag.valuebytecount // tag.count}")


class _Space:
    """Hands out the holes of a file in order, so that chunks keep their order and most keep their place."""

    def __init__(self, holes: np.ndarray, size: int) -> None:
        self._holes = [[offset, offset + length] for offset, length in joined(holes).tolist()]
        self._starts = [start for start, _ in self._holes]
        self.end = size
        if self._holes[-1][1] == size:  # the last hole can grow
            self.end = self._holes[-1][0]
            self._holes[-1][1] = self.end

    def take(self, old_offset: int, length: int) -> int:
        hole = self._holes[bisect.bisect_right(self._starts, old_offset) - 1]
        if hole[0] + length <= hole[1]:
            hole[0] += length
            return hole[0] - length
        self.end += length
        return self.end - length


def write_chunks(file: RawFile, pairs: list[tuple[TiffCube, PlainCube]], threads: int) -> None:
    holes = np.concatenate([cube.extents[cube.stored] for cube, _ in pairs])
    if any(cube.obstacle or not len(cube.stored) for cube, _ in pairs) or gaps_between(holes, file.size) is None:
        raise InputError("its strips or tiles cannot be written")
    frames = holes + np.array([-_FRAME_BYTES, 2 * _FRAME_BYTES])
    framed = _FRAMED in file.peek(0, 512) and gaps_between(frames, file.size) is not None
    space = _Space(frames if framed else holes, file.size)
    for cube, spool in sorted(pairs, key=lambda pair: pair[0].extents[pair[0].stored, 0].min()):
        numbers = cube.stored[np.argsort(cube.extents[cube.stored, 0])].tolist()
        placed = np.zeros_like(cube.extents)
        for number, packed in zip(
            numbers, cube.map_chunks(partial(cube.repacked, spool), numbers, threads), strict=True
        ):
            block = struct.pack("<I", len(packed)) + packed + packed[-_FRAME_BYTES:] if framed else packed
            offset = space.take(int(cube.extents[number, 0]), len(block))
            file.write(offset, block)
            placed[number] = offset + framed * _FRAME_BYTES, len(packed)
        for tables, rows in zip(cube.tables, np.split(placed, len(cube.tables)), strict=True):
            for (offset, dtype), column in zip(tables, rows.T, strict=True):
                file.write(offset, column.astype(dtype).tobytes())
    file.resize(space.end)
