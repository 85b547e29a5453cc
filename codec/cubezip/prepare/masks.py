"""Where the masked samples of a band are, and what they hold.

A *pattern* gives each cell a kind: coded, one of the band's flagged values, or loose (spelt out in the side bytes).
Bands in a row that have the same pattern share it, across segments too, so a border is sent once a tile.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cubezip.kernels.jit import inline, kernel
from cubezip.kernels.lanes import WIDTH, load, store, where
from cubezip.prepare.bits import I64, ONE, U64, ZERO, peek, peek_wide, put
from cubezip.prepare.head import FLAGGED, FLAGS, PATTERN
from cubezip.prepare.keys import Layout, load_keys, sample_of
from cubezip.prepare.lists import LONGEST
from cubezip.prepare.machine import low_bits, packed, plane_of, trailing_zeros, unpacked, width_of
from cubezip.prepare.ranges import COUNT, HIGH, KEY, LOW, MASKED
from cubezip.prepare.runs import REFERENCES, read_plane, write_plane
from cubezip.prepare.side import SideReader, SideWriter

CODED, LOOSE = 0, FLAGS + 1  # kind j in between holds flagged value j - 1
KINDS = LOOSE + 1
UNMASKED, SAME, NEW = range(3)  # what a band says of its pattern
LIVE, CARRIED = 0, 1  # the patterns that a segment starts with: no mask, and the last of the segments before


class Store(NamedTuple):
    """A segment's patterns."""

    planes: np.ndarray  # uint32 [pattern, kind, word]
    present: np.ndarray  # by pattern: bit j - 1 says that kind j occurs. The planes of other kinds mean nothing
    of: np.ndarray  # int32: each band's pattern


@inline
def _classify(row: np.ndarray, layout: Layout, band: np.ndarray, live: np.ndarray, planes: np.ndarray) -> int:
    """Fill the planes of the masked kinds, and return which occur."""
    low, span, present = band[LOW], band[HIGH] - band[LOW], 0
    for word in range(live.size):
        planes[LOOSE, word] = packed(load_keys(row, word * WIDTH, layout) - low > span) & live[word]
    for flag in range(FLAGS):
        bits = sample_of(band[KEY + flag], layout)
        for word in range(live.size if band[COUNT + flag] else 0):
            cells = packed(load(row, word * WIDTH) == bits) & live[word]
            planes[flag + 1, word], present = cells, present | (cells != ZERO) << flag
            planes[LOOSE, word] &= ~cells
    for word in range(live.size):
        present |= (planes[LOOSE, word] != 0) << FLAGS
    return present


@inline
def _same(planes: np.ndarray, others: np.ndarray, present: int) -> bool:
    for kind in range(1, KINDS):
        for word in range(planes.shape[1] if present >> kind - 1 & 1 else 0):
            if planes[kind, word] != others[kind, word]:
                return False
    return True


@kernel
def _find(bits: np.ndarray, layout: Layout, found: np.ndarray, head: np.ndarray, patterns: Store) -> int:
    """Give each band its pattern, and return the number of patterns."""
    (planes, present, of), last = patterns, CARRIED
    for z in range(len(bits)):
        kinds = _classify(bits[z], layout, found[z], planes[LIVE, CODED], planes[last + 1]) if found[z, MASKED] else 0
        if kinds:
            new = kinds != present[last] or not _same(planes[last + 1], planes[last], kinds)
            last += new
            head[z, PATTERN], present[last], of[z] = NEW if new else SAME, kinds, last
    return last + 1


@kernel
def _write_patterns(data: np.ndarray, position: int, new: Any, patterns: Store, references: Any, runs: Any) -> int:
    for pattern in new:
        planes, present = patterns.planes[pattern], patterns.present[pattern]
        position = put(data, position, U64(present), I64(LOOSE))
        for kind in range(1, KINDS):
            if present >> kind - 1 & 1:
                position = write_plane(data, position, planes[kind], references[kind], planes[CODED], runs)
    return position


@kernel
def _read_patterns(data: np.ndarray, position: int, new: Any, patterns: Store, references: Any, runs: Any) -> int:
    for pattern in new:
        planes, present = patterns.planes[pattern], I64(low_bits(peek(data, position), LOOSE))
        patterns.present[pattern], position = present, position + LOOSE
        for kind in range(1, KINDS):
            if present >> kind - 1 & 1:
                position = read_plane(data, position, planes[kind], references[kind], planes[CODED], runs)
    return position


@kernel
def _write_loose(data: np.ndarray, position: int, bands: np.ndarray, patterns: Store, bits: np.ndarray) -> int:
    for z in bands:
        plane = patterns.planes[patterns.of[z], LOOSE]
        for word in range(plane.size):
            cells = U64(plane[word])
            while cells:
                sample, cells = bits[z, word * WIDTH + I64(trailing_zeros(cells))], cells & cells - ONE
                position = put(data, position, U64(sample), width_of(bits))
    return position


@kernel
def _restore(data: np.ndarray, position: int, patterns: Store, layout: Layout, head: np.ndarray, bits: Any) -> int:
    for z in range(len(bits)):
        row, planes, present = bits[z], patterns.planes[patterns.of[z]], patterns.present[patterns.of[z]]
        for flag in range(FLAGS):
            flagged = sample_of(head[z, FLAGGED + flag], layout)
            for word in range(planes.shape[1] if present >> flag & 1 else 0):
                store(row, word * WIDTH, where(unpacked(planes[flag + 1, word]), flagged, load(row, word * WIDTH)))
        for word in range(planes.shape[1] if present >> FLAGS else 0):
            cells = U64(planes[LOOSE, word])
            while cells:
                row[word * WIDTH + I64(trailing_zeros(cells))] = peek_wide(data, position, width_of(row))
                position, cells = position + width_of(row), cells & cells - ONE
    return position


class Patterns:
    """The patterns of one segment at a time, on either side."""

    def __init__(self, live: np.ndarray) -> None:
        self._live = live
        self._carried: tuple[np.ndarray, int] | None = None  # the last pattern's planes, and which are present
        self._store: Store | None = None  # None if no band of the segment is masked

    @cached_property
    def live_plane(self) -> np.ndarray:
        return plane_of(self._live)

    @cached_property
    def _references(self) -> np.ndarray:
        return np.zeros((KINDS, REFERENCES, self.live_plane.size), np.uint32)

    def _new_store(self, of: np.ndarray, room: int) -> Store:
        planes = np.empty((CARRIED + 1 + room, KINDS, self.live_plane.size), np.uint32)
        present = np.zeros(len(planes), np.int64)
        planes[:, CODED] = self.live_plane
        if self._carried:
            planes[CARRIED], present[CARRIED] = self._carried
        return Store(planes, present, of)

    def _new_runs(self) -> np.ndarray:
        return np.empty(self._live.size + 1, U64)

    def _settle(self, store: Store, count: int) -> tuple[np.ndarray, np.ndarray]:
        self._store, self._carried = store, (store.planes[count - 1], store.present[count - 1])
        return np.unpackbits(store.planes[:count, CODED].view(np.uint8), 1, bitorder="little"), store.of

    def unmasked(self, bands: int) -> tuple[np.ndarray, np.ndarray]:
        """In place of `write` or `read`, for a segment in which no band is masked."""
        self._store = None
        return self._live[None], np.zeros(bands, np.int32)

    def write(self, side: SideWriter, bits: np.ndarray, layout: Layout, found: Any, head: np.ndarray) -> tuple:
        """Find and send a segment's patterns, and note them in `head`; return `masks` and `mask_of`."""
        masked = int(np.count_nonzero(found[:, MASKED]))
        if not masked:
            return self.unmasked(len(bits))
        store = self._new_store(np.zeros(len(bits), np.int32), masked)
        count = _find(bits, layout, found, head, store)
        most_bits, new = LOOSE * LONGEST * self._live.size, np.arange(CARRIED + 1, count)
        side.each(_write_patterns, most_bits, new, store, self._references, self._new_runs())
        return self._settle(store, count)

    def read(self, side: SideReader, head: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Read a segment's new patterns, and return the same."""
        uses = head[:, PATTERN]
        latest = np.add.accumulate(uses == NEW, dtype=np.int32) + CARRIED
        count = int(latest[-1]) + 1
        store = self._new_store(latest * (uses != UNMASKED), count - CARRIED - 1)
        side.each(_read_patterns, np.arange(CARRIED + 1, count), store, self._references, self._new_runs())
        return self._settle(store, count)

    def write_loose(self, side: SideWriter, bits: np.ndarray) -> None:
        if store := self._store:
            side.each(_write_loose, 8 * bits[0].nbytes, (store.present[store.of] >> FLAGS).nonzero()[0], store, bits)

    def restore(self, side: SideReader, layout: Layout, head: np.ndarray, bits: np.ndarray) -> None:
        """Put the masked samples into `bits`."""
        if self._store:
            side.run(_restore, self._store, layout, head, bits)
