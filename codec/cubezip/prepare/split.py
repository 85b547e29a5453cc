"""A segment's samples to codes and side bytes."""

import numpy as np

from cubezip.prepare import integers, table_choice
from cubezip.prepare.bits import U64
from cubezip.prepare.carried import Carried
from cubezip.prepare.crowds import Wanted, flag_crowds
from cubezip.prepare.fence import fence
from cubezip.prepare.head import FIELDS, FLAGGED, TOP, Bands, Coding
from cubezip.prepare.ranges import COLUMNS, COUNT, KEY, peel
from cubezip.prepare.side import SideWriter


class Splitter(Carried):
    """Splits the segments of one tile, in order. `without` may name "fill", "rails" and "lattice"."""

    def __init__(self, dtype: np.dtype, live: np.ndarray, without: frozenset[str] = frozenset()) -> None:
        super().__init__(dtype, live)
        self._lattices, self._wanted = "lattice" not in without, Wanted("fill" not in without, "rails" not in without)
        self._last_found = np.zeros(COLUMNS, U64)
        # The parts are written apart, since the head and the tables are settled last and read first.
        self._front, self._middle, self._tail = SideWriter(), SideWriter(), SideWriter()

    def split(self, samples: np.ndarray, codes: np.ndarray) -> tuple[Bands, bytes]:
        """Fill the int32 `codes` from `samples`; both are (bands, cells) in C order."""
        layout, bits = self._layout, samples.view(self._layout.word)
        found, head = self._survey(bits), np.zeros((len(bits), FIELDS), U64)
        head[:, FLAGGED:] = found[:, KEY:COUNT]
        coding = Coding(head, codes, *self._patterns.write(self._middle, bits, layout, found, head))
        if layout.mantissa:
            self._floats.write(self._tail, samples, found, self._lattices, coding)
        integers.write(self._tail, bits, layout, found, self._lattices, coding)
        self._patterns.write_loose(self._tail, bits)
        if self._lattices:
            table_choice.write(self._middle, coding)
        self._heads.write(self._front, head)
        side = b"".join([self._front.take(), self._middle.take(), self._tail.take()])
        return Bands(head[:, TOP].astype(np.int32), coding.masks, coding.mask_of), side

    def _survey(self, bits: np.ndarray) -> np.ndarray:
        """Learn which values of each band to mask, and the range of the rest."""
        layout, found = self._layout, np.zeros((len(bits) + 1, COLUMNS), U64)
        found[0], self._last_found = self._last_found, found[-1]
        doubtful = peel(bits, layout, self._wanted.fill, found)
        if layout.mantissa or layout.width > 16:
            doubtful += fence(bits, layout, found[1:])
        if doubtful:
            flag_crowds(bits, self._patterns.live_plane, layout, self._wanted, found)
        return found[1:]
