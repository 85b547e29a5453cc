"""Pixels that repeat an earlier pixel's whole spectrum, as georectified scenes and fill borders have.

A repeat is a distance back, in cells, to the latest cell with the same spectrum. It is neither fitted nor coded.
"""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np
import zstandard

from cubezip.errors import DamageError
from cubezip.kernels.jit import kernel
from cubezip.kernels.lanes import WIDTH, load, store, where
from cubezip.kernels.scratch import aligned
from cubezip.prepare.machine import plane_of, unpacked

MIN_BANDS = 6  # a shorter spectrum costs less than a pointer
PROBES = 8  # bands that are looked at before the whole tile is
MIN_REPEATS = 4
WIDE = 16  # fill that covers more than one cell in so many is worked on in vectors, and not cell by cell
TOGETHER = 4  # bands that share the look-up of a repeat
MAX_WINDOW = 8 << 20  # bytes that zstandard may allocate on a stream's word; the encoder asks for 2 MiB


@kernel
def _mix(hashes: np.ndarray, cells: np.ndarray) -> None:
    """Fold bands of unsigned words into each cell's hash."""
    for band in range(len(cells)):
        for i in range(len(hashes)):
            word = np.uint64(cells[band, i])
            folded = np.uint32(word) + np.uint32(word >> np.uint64(32)) * np.uint32(0x85EBCA6B)
            mixed = np.uint32(np.uint32(hashes[i] ^ folded) * np.uint32(0x9E3779B1))
            hashes[i] = mixed ^ mixed >> np.uint32(15)


@kernel
def _match(hashes: np.ndarray, inside: np.ndarray, latest: np.ndarray, distances: np.ndarray) -> None:
    wrap = len(latest) - 1
    for cell in range(len(hashes)):
        if inside[cell]:
            slot = hashes[cell] & wrap
            while latest[slot] and hashes[latest[slot] - 1] != hashes[cell]:
                slot = slot + 1 & wrap
            distances[cell] = cell + 1 - latest[slot] if latest[slot] else 0
            latest[slot] = cell + 1


def _candidates(hashes: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Each cell's distance to the latest one with its hash, or 0."""
    distances = np.zeros(len(hashes), np.uint32)
    _match(hashes, inside, aligned(4 << (len(hashes) - 1).bit_length(), np.int32), distances)
    return distances


@kernel
def _compare(cells: np.ndarray, repeats: np.ndarray, sources: np.ndarray, same: np.ndarray) -> None:
    last = len(cells) - 1
    for band in range(0, last + 1, TOGETHER):
        for k in range(len(repeats)):
            repeat, source, equal = repeats[k], sources[k], same[repeats[k]]
            for later in range(TOGETHER):
                equal &= cells[min(band + later, last), repeat] == cells[min(band + later, last), source]
            same[repeat] = equal


def _confirm(parts: Iterator[np.ndarray], distances: np.ndarray) -> np.ndarray:
    """Which cells equal, in every band, the one that they point to."""
    same, adjacent = distances != 0, distances == 1
    wide = np.count_nonzero(adjacent) * WIDE > len(distances)
    repeats = (same ^ adjacent if wide else same).nonzero()[0].astype(np.uint32)
    sources = repeats - distances[repeats]
    for cells in parts:
        _compare(cells, repeats, sources, same)
        if wide:
            same[1:] &= (cells[:, 1:] == cells[:, :-1]).all(0) | ~adjacent[1:]
        if not same.any():
            break
    return same


def find(planes_of: Callable[[slice], np.ndarray], bands: int, step: int, inside: np.ndarray) -> np.ndarray:
    """Each cell's distance to the one that it repeats, or 0. `planes_of` gives the cells of up to `step` bands."""

    def words(chosen: slice) -> np.ndarray:
        planes = planes_of(chosen)
        return planes.view(f"u{planes.itemsize}")

    hashes, distances = np.zeros((2, len(inside)), np.uint32)
    stride, parts = -(-bands // PROBES), [slice(first, first + step) for first in range(0, bands, step)]
    for hashed in ([slice(stride // 2, None, stride)], parts) if bands >= MIN_BANDS else ():
        for part in hashed:
            _mix(hashes, words(part))
        distances = _candidates(hashes, inside)
        matches = np.count_nonzero(distances)
        distances *= _confirm(map(words, parts), distances) if matches >= MIN_REPEATS else False
        true = np.count_nonzero(distances)
        if matches - true <= len(inside) // (256 if true else 16) + MIN_REPEATS:  # else they may hide true matches
            break
    return distances


@kernel
def _follow(repeats: np.ndarray, distances: np.ndarray, firsts: np.ndarray) -> None:
    """Follow each chain to its first cell, so that no copy waits for another."""
    for k in range(len(repeats)):
        firsts[repeats[k]] = firsts[np.uint32(repeats[k] - distances[k])]


@kernel
def _copy(cells: np.ndarray, repeats: np.ndarray, sources: np.ndarray, area: np.ndarray, origin: int) -> None:
    """Copy `sources` to `repeats`, and the cell `origin` to those that have a bit in `area`."""
    last = len(cells) - 1
    for band in range(0, last + 1, TOGETHER):
        for k in range(len(repeats)):
            repeat, source = repeats[k], sources[k]
            for later in range(TOGETHER):
                cells[min(band + later, last), repeat] = cells[min(band + later, last), source]
    for band in range(last + 1):
        row, value = cells[band], cells[band, origin]
        for word in range(area.size):
            store(row, word * WIDTH, where(unpacked(area[word]), value, load(row, word * WIDTH)))


class Repeats:
    def __init__(self, distances: np.ndarray, inside: np.ndarray) -> None:
        repeated = distances != 0
        cells = repeated.nonzero()[0]
        self.cells, self.distances, self.live = cells.astype(np.uint32), distances[cells], inside & ~repeated
        if np.count_nonzero(self.distances > self.cells):
            raise DamageError("a repeated pixel points outside its tile")

    @cached_property
    def _copies(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
        """The arguments of `_copy`."""
        firsts = np.arange(len(self.live), dtype=np.uint32)
        _follow(self.cells, self.distances, firsts)
        sources = firsts.take(self.cells)
        origin = int(np.bincount(sources[::WIDE]).argmax())
        single = sources != origin
        if (len(sources) - np.count_nonzero(single)) * WIDE <= len(firsts):
            return self.cells, sources, np.empty(0, np.uint32), origin
        return self.cells[single], sources[single], plane_of(firsts == origin), origin

    def restore(self, cells: np.ndarray) -> None:
        if len(self.cells):
            _copy(cells.view(f"u{cells.itemsize}"), *self._copies)

    def to_bytes(self) -> bytes:
        """One bit a cell, then the distances' three bytes, each in a row and a zstandard block of its own."""
        if not len(self.cells):
            return b""
        flags = np.zeros(len(self.live), bool)
        flags[self.cells] = True
        stream = zstandard.ZstdCompressor(3).compressobj()
        parts = [np.packbits(flags), *((self.distances >> shift).astype(np.uint8) for shift in (0, 8, 16))]
        blocks = [stream.compress(part.data) + stream.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK) for part in parts]
        return b"".join([*blocks, stream.flush()])

    @classmethod
    def from_bytes(cls, data: bytes | memoryview, inside: np.ndarray) -> "Repeats":
        distances, flag_bytes = np.zeros(len(inside), np.uint32), len(inside) // 8
        if data:
            try:
                reader = zstandard.ZstdDecompressor(max_window_size=MAX_WINDOW).stream_reader(data)
                plain = np.frombuffer(reader.read(flag_bytes + 3 * len(inside)), np.uint8)
                cells = np.unpackbits(plain[:flag_bytes]).view(bool).nonzero()[0]
                low, middle, high = plain[flag_bytes:].reshape(3, len(cells)).astype(np.uint32)
            except (zstandard.ZstdError, ValueError) as error:
                raise DamageError("a tile's map of repeated pixels is damaged") from error
            distances[cells] = low | middle << 8 | high << 16
        return cls(distances, inside)
