"""The head of a segment's side bytes: a uint64 array with a row for each band and a column for each field."""

from typing import NamedTuple

import numpy as np

from cubezip.kernels.jit import brief_kernel
from cubezip.prepare.bits import U64
from cubezip.prepare.lists import LONGEST, read_lists, unzigzag, write_lists, zigzag
from cubezip.prepare.side import SideReader, SideWriter

CODE_BITS = 21
MAX_TOP = (1 << CODE_BITS) - 1
FLAGS = 3  # values that a band can flag

# What BASE, STEP and SHIFT mean depends on the FORM. FLAGGED is the first of FLAGS columns.
FORM, BASE, TOP, STEP, SHIFT, TABLED, PATTERN, FLAGGED = range(8)
FIELDS = FLAGGED + FLAGS
KEYS, LATTICE, GRID = range(3)  # the forms


class Bands(NamedTuple):
    """What the predictor and the entropy coder need to know of a segment's codes."""

    tops: np.ndarray  # int32 (n,): band z's codes lie in 0..tops[z]; 0 means that there is nothing to code
    masks: np.ndarray  # uint8 (m, cells): 1 where a code is to be coded. Row 0 is the live cells
    mask_of: np.ndarray  # int32 (n,): each band's row of `masks`


class Coding(NamedTuple):
    """A segment as the kernels of this package see it, but for its samples."""

    head: np.ndarray
    codes: np.ndarray  # int32 (n, cells)
    masks: np.ndarray
    mask_of: np.ndarray


@brief_kernel
def _chain(head: np.ndarray, changes: np.ndarray, last: np.ndarray, most: np.ndarray, reading: bool) -> None:
    """Fill `head` from `changes`, or the reverse, and raise `most` to each field's highest value."""
    for z in range(len(head)):
        for field in range(FIELDS):
            value = last[field] + unzigzag(changes[z * FIELDS + field]) if reading else head[z, field]
            head[z, field], changes[z * FIELDS + field] = value, zigzag(value - last[field])
            last[field], most[field] = value, max(most[field], value)


class Heads:
    """Sends each field as its change from the band before, which may be in the segment before."""

    def __init__(self) -> None:
        self._last = np.zeros(FIELDS, U64)

    def write(self, side: SideWriter, head: np.ndarray) -> None:
        changes = np.empty(head.size, U64)
        _chain(head, changes, self._last, np.empty(FIELDS, U64), False)
        side.run(write_lists, LONGEST * head.size, changes, FIELDS)

    def read(self, side: SideReader, bands: int) -> tuple[np.ndarray, list[int]]:
        """The head, and the highest value of each field."""
        head, changes, most = np.empty((bands, FIELDS), U64), np.empty(bands * FIELDS, U64), np.zeros(FIELDS, U64)
        side.run(read_lists, changes, FIELDS)
        _chain(head, changes, self._last, most, True)
        return head, most.tolist()
