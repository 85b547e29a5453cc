"""A segment's codes and side bytes back to samples. Nothing in the side bytes is trusted."""

import numpy as np

from cubezip.prepare import integers, table
from cubezip.prepare.carried import Carried
from cubezip.prepare.head import FORM, GRID, KEYS, MAX_TOP, PATTERN, SHIFT, TABLED, TOP, Bands, Coding
from cubezip.prepare.masks import NEW
from cubezip.prepare.side import SideReader, require


class Joiner(Carried):
    """Joins the segments of one tile, in order: `begin`, then `join`, for each. Raises `DamageError`."""

    def begin(self, side: bytes | memoryview, bands: int) -> Bands:
        """Read what it takes to decode the codes of the next bands."""
        self._side = SideReader(side)
        head, most = self._head, self._most = self._heads.read(self._side, bands)
        require(most[FORM] <= (GRID if self._layout.mantissa else KEYS))
        require(most[TOP] <= MAX_TOP and most[TABLED] <= 1 and most[PATTERN] <= NEW)
        self._side.align()
        self._masks = self._patterns.read(self._side, head) if most[PATTERN] else self._patterns.unmasked(bands)
        return Bands(head[:, TOP].astype(np.int32), *self._masks)

    def join(self, codes: np.ndarray, samples: np.ndarray) -> None:
        """Fill `samples` at the live cells from the int32 `codes`; both are (bands, cells) in C order."""
        side, layout, most = self._side, self._layout, self._most
        bits, coding = samples.view(layout.word), Coding(self._head, codes, *self._masks)
        if most[TABLED]:
            table.read(side, bits, coding)
        side.align()
        if most[FORM] != KEYS:
            self._floats.read(side, samples, coding)
        integers.read(side, bits, layout, coding, most[SHIFT] > 0)
        self._patterns.restore(side, layout, self._head, bits)
