"""Tables that close the gaps in a sparse histogram, as a calibration gain above one leaves them.

A table maps the codes that are predicted to the codes that the band's form takes. Entry `k` is
`(k * slope + start) >> FRACTION`, plus all the jumps whose places are at most `k`.
"""

from typing import Any

import numpy as np

from cubezip.kernels.jit import inline, kernel
from cubezip.kernels.lanes import Vector, cast, load
from cubezip.prepare.bits import I64, U64, peek, put
from cubezip.prepare.head import FORM, GRID, SHIFT, TABLED, TOP, Coding
from cubezip.prepare.lists import read_number, read_sparse, write_number, write_sparse
from cubezip.prepare.machine import clear, low_bits
from cubezip.prepare.side import SideReader, require

MAX_TABLE_TOP = (1 << 16) - 1
FRACTION = 16  # bits under the point of the line's slope and start
ENTRIES_A_CELL = 8  # at most, which bounds the decoder's work


@inline
def write_table(data: np.ndarray, position: int, slope: int, start: int, jumps: np.ndarray) -> int:
    """`jumps` are pairs for `write_sparse`."""
    position = write_number(data, position, slope >> FRACTION)
    position = put(data, position, low_bits(slope, FRACTION) | U64(start << FRACTION), I64(2 * FRACTION))
    return write_sparse(data, position, jumps)


@inline
def _read_table(data: np.ndarray, position: int, entries: np.ndarray, room: np.ndarray) -> int:
    whole, position = read_number(data, position, I64(MAX_TABLE_TOP))
    fractions = peek(data, position)
    slope = whole << FRACTION | I64(low_bits(fractions, FRACTION))
    start = I64(low_bits(fractions >> U64(FRACTION), FRACTION))
    jumps, position = read_sparse(data, position + 2 * FRACTION, entries.size, room)
    clear(entries)
    for i in range(0, jumps.size, 2):
        entries[jumps[i]] = jumps[i + 1]
    jumped = 0
    for k in range(entries.size):
        jumped += entries[k]
        entries[k] = min(max((k * slope + start >> FRACTION) + jumped, 0), MAX_TABLE_TOP)
    return position


@kernel
def _expand(data: np.ndarray, position: int, bands: Any, bits: Any, coding: Coding, entries: Any, room: Any) -> int:
    for z in bands:
        row, codes = bits[z], coding.codes[z]
        position = _read_table(data, position, entries[: I64(coding.head[z, TOP]) + 1], room)
        for i in range(row.size):
            row[i] = entries[np.uint32(codes[i])]
    return position


def read(side: SideReader, bits: np.ndarray, coding: Coding) -> None:
    """Put the entries of the tabled bands where their samples will be."""
    bands, cells = coding.head[:, TABLED].nonzero()[0], bits.shape[1]
    fields = coding.head[bands]
    least, most = fields.min(0).tolist(), fields.max(0).tolist()
    require(most[FORM] < GRID and not most[SHIFT])
    require(least[TOP] > 0 and most[TOP] <= min(MAX_TABLE_TOP, ENTRIES_A_CELL * cells))
    side.run(_expand, bands, bits, coding, np.empty(most[TOP] + 1, np.int32), np.empty(2 * cells, U64))


@inline
def load_codes(codes: np.ndarray, row: np.ndarray, first: int, tabled: bool, dtype: Any) -> Vector:
    """The codes that a band's form takes, after `read`. `row` is its samples' bits."""
    return cast(load(row, first), dtype) if tabled else cast(load(codes, first), dtype)
