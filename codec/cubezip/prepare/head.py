"""The head of a segment's side bytes: a uint64 array with a row for each band and a column for each field."""

from typing import NamedTuple

import numpy as np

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


class Heads:
    """Sends each field as its change from the band before, which may be in the segment before."""

    def __init__(self) -> None:
        self._last = np.zeros((1, FIELDS), U64)

    def write(self, side: SideWriter, head: np.ndarray) -> None:
        changes = zigzag(head - np.concatenate([self._last, head[:-1]]))
        side.run(write_lists, LONGEST * head.size, changes.ravel(), FIELDS)
        self._last = head[-1:]

    def read(self, side: SideReader, bands: int) -> np.ndarray:
        changes = np.empty((bands, FIELDS), U64)
        side.run(read_lists, changes.ravel(), FIELDS)
        head = np.add.accumulate(unzigzag(changes)) + self._last
        self._last = head[-1:]
        return head
