"""The form for true floats: a code is the sample's cell on a uniform grid, and the bits under the grid are sent raw.

A cell is as wide as the last place of a float whose exponent field is SHIFT. Cell `q >= 0` holds the positive samples
with `q` whole widths, and cell `-1 - q` the negative ones. For `q > 0` that fixes the exponent and the mantissa's top
bits. The two cells at zero span many exponents, each half as likely as the one above, and send theirs in unary.
STEP is twice the number of low mantissa bits that no sample uses, plus one if they copy the bit above and are not zero.

Everything is integer arithmetic on the samples' bits, so flush-to-zero changes nothing and float16 is no special case.
"""

from typing import Any

import numpy as np

from cubezip.kernels.jit import inline, kernel
from cubezip.kernels.lanes import WIDTH, Vector, cast, load, maximum, minimum, store, view, where
from cubezip.prepare.bits import (
    BLOCK,
    I64,
    ONE,
    U64,
    ZERO,
    append,
    new_room,
    peek,
    read_fields,
    unfinished,
    write_fields,
)
from cubezip.prepare.head import BASE, FORM, GRID, SHIFT, STEP, TOP, Coding
from cubezip.prepare.keys import Layout, mantissa_bits
from cubezip.prepare.machine import low_bits, packed, trailing_zeros, width_of
from cubezip.prepare.side import SideReader, SideWriter, require

CELL_BITS = 24  # |cell| <= 2**CELL_BITS, so that float32 holds it exactly
DEEPEST = U64(8)  # a sample this many octaves under the grid has its exponent spelt out
EXPONENT_BITS = U64(11)


@inline
def cells_of(bits: Vector, grid: int, like: np.ndarray) -> tuple[Vector, Vector]:
    """Samples' cells, and how many of their mantissa bits lie under the grid; `like` is an array of their type."""
    last, mantissa = width_of(like) - 1, mantissa_bits(like)
    magnitude = bits & low_bits(~ZERO, last)
    above = cast(magnitude >> mantissa, np.int32) - grid
    under = cast(minimum(maximum(0 - above, 0), mantissa + ONE), like.dtype.type)
    whole = cast(((magnitude & low_bits(~ZERO, mantissa)) | (ONE << mantissa)) >> under, np.int32)
    whole <<= minimum(maximum(above, 0), 31)
    return where(bits == magnitude, whole, whole ^ -1), minimum(under, mantissa)


@inline
def _lowest_in(cells: Vector, grid: int, like: np.ndarray) -> tuple[Vector, Vector]:
    """The bits of each cell's sample that is nearest to zero, and how many mantissa bits the cell leaves open."""
    narrow, last, mantissa = like.dtype.type, width_of(like) - 1, I64(mantissa_bits(like))
    whole = cells ^ (cells >> 31)
    normal = view(cast(whole, np.float32), np.int32)  # the conversion finds the top bit and moves it into place
    magnitude = (cast(normal >> max(23 - mantissa, 0), narrow) << max(mantissa - 23, 0)) + (
        (grid - mantissa - 127) << mantissa
    )
    under = minimum(maximum(mantissa + 127 - (normal >> 23), 0), mantissa)
    return where(whole == 0, 0, magnitude) | (cast(cells >> 31, narrow) << last), cast(under, narrow)


@inline
def _open_widths(under: Vector, unused: Any, mask: np.ndarray, first: int, like: np.ndarray) -> Vector:
    return (maximum(under, unused) - unused) & (0 - cast(load(mask, first), like.dtype.type))


@inline
def _cut(data: np.ndarray, position: int, row: np.ndarray, mask: Any, fields: Any, codes: Any, room: Any) -> int:
    """Fill a band's codes, and write the mantissa bits that they leave."""
    grid, base, top, unused = I64(fields[SHIFT]), fields[BASE], fields[TOP], fields[STEP] >> ONE
    for first in range(0, row.size, BLOCK):
        rests, widths = room[0, : row.size - first], room[1]
        for i in range(0, rests.size, WIDTH):
            bits = load(row, first + i)
            cells, under = cells_of(bits, grid, row)
            width = _open_widths(under, unused, mask, first + i, row)
            store(codes, first + i, minimum(view(cells - base, np.uint32), top))
            store(widths, i, width)
            store(rests, i, (bits >> unused) & ((1 << width) - 1))
        position = write_fields(data, position, rests, widths)
    return position


@inline
def _mend(data: np.ndarray, position: int, row: np.ndarray, mask: Any, fields: Any, codes: Any, room: Any) -> int:
    """The reverse of `_cut`."""
    grid, base, unused = I64(fields[SHIFT]), fields[BASE], fields[STEP] >> ONE
    for first in range(0, row.size, BLOCK):
        rests, widths = room[0, : row.size - first], room[1]
        for i in range(0, rests.size, WIDTH):
            lowest, under = _lowest_in(load(codes, first + i) + base, grid, row)
            store(row, first + i, lowest)
            store(widths, i, _open_widths(under, unused, mask, first + i, row))
        position = read_fields(data, position, rests, widths)
        for i in range(0, rests.size, WIDTH):
            store(row, first + i, load(row, first + i) | (load(rests, i) & ((1 << load(widths, i)) - 1)) << unused)
    return position


@inline
def _spans_zero(fields: np.ndarray) -> bool:
    return -1 - I64(fields[TOP]) <= I64(fields[BASE]) <= 0


@inline
def _at_zero(codes: np.ndarray, mask: np.ndarray, first: int, base: int) -> Any:
    """A bit for each coded cell from `first` on that is one of the two at zero."""
    return packed(view(load(codes, first) + (base + 1), np.uint32) < 2) & packed(load(mask, first) != 0)


@inline
def _write_depths(data: np.ndarray, position: int, row: np.ndarray, mask: Any, fields: Any, codes: np.ndarray) -> int:
    """The exponents of the samples in the two cells at zero, as octaves under the highest that they can have."""
    base, highest, pending = I64(fields[BASE]), fields[SHIFT] - mantissa_bits(row) - ONE, unfinished(data, position)
    for first in range(0, row.size, WIDTH):
        cells = _at_zero(codes, mask, first, base)
        while cells:
            exponent = low_bits(row[U64(first) + trailing_zeros(cells)], width_of(row) - 1) >> mantissa_bits(row)
            depth, cells = highest - exponent, cells & cells - ONE
            field, width = (
                (ONE << depth, depth + ONE) if depth < DEEPEST else (exponent << DEEPEST, DEEPEST + EXPONENT_BITS)
            )
            position, pending = append(data, position, pending, field, I64(width))
    return position


@inline
def _read_depths(data: np.ndarray, position: int, row: np.ndarray, mask: Any, fields: Any, codes: np.ndarray) -> int:
    base, highest = I64(fields[BASE]), fields[SHIFT] - mantissa_bits(row) - ONE
    for first in range(0, row.size, WIDTH):
        cells = _at_zero(codes, mask, first, base)
        while cells:
            word = peek(data, position)
            depth = trailing_zeros(word)
            exponent = highest - depth if depth < DEEPEST else low_bits(word >> DEEPEST, EXPONENT_BITS)
            row[U64(first) + trailing_zeros(cells)] |= exponent << mantissa_bits(row)
            position += I64(depth + ONE if depth < DEEPEST else DEEPEST + EXPONENT_BITS)
            cells &= cells - ONE
    return position


@inline
def _groom(row: np.ndarray, unused: Any) -> None:
    """Set the `unused` low bits where the bit above them is set."""
    for i in range(0, row.size, WIDTH):
        above = load(row, i) & (ONE << unused)
        store(row, i, load(row, i) | (above - (above >> unused)))


@kernel
def _write(data: np.ndarray, position: int, bands: np.ndarray, bits: np.ndarray, coding: Coding, room: Any) -> int:
    for z in bands:
        row, mask, fields, codes = bits[z], coding.masks[coding.mask_of[z]], coding.head[z], coding.codes[z]
        position = _cut(data, position, row, mask, fields, codes, room)
        if _spans_zero(fields):
            position = _write_depths(data, position, row, mask, fields, codes)
    return position


@kernel
def _read(data: np.ndarray, position: int, bands: np.ndarray, bits: np.ndarray, coding: Coding, room: Any) -> int:
    for z in bands:
        row, mask, fields, codes = bits[z], coding.masks[coding.mask_of[z]], coding.head[z], coding.codes[z]
        position = _mend(data, position, row, mask, fields, codes, room)
        if _spans_zero(fields):
            position = _read_depths(data, position, row, mask, fields, codes)
        if fields[STEP] & ONE:
            _groom(row, fields[STEP] >> ONE)
    return position


def write(side: SideWriter, bits: np.ndarray, coding: Coding) -> None:
    """Fill the codes of the bands of this form, and send the rest of their samples."""
    most_bits = 8 * bits[0].nbytes + int(DEEPEST + EXPONENT_BITS) * bits.shape[1]
    side.each(_write, most_bits, (coding.head[:, FORM] == GRID).nonzero()[0], bits, coding, new_room(bits))


def read(side: SideReader, bits: np.ndarray, layout: Layout, coding: Coding) -> None:
    bands = (coding.head[:, FORM] == GRID).nonzero()[0]
    if len(bands):
        fields = coding.head[bands].view(np.int64)
        least, most = fields.min(0).tolist(), fields.max(0).tolist()
        require(least[BASE] >= -(1 << CELL_BITS) and (fields[:, BASE] < (1 << CELL_BITS) - fields[:, TOP]).all())
        require(least[TOP] > 0 and least[STEP] >= 0 and most[STEP] // 2 <= layout.mantissa < least[SHIFT])
        require(most[SHIFT] < 1 << 12)
        side.run(_read, bands, bits, coding, new_room(bits))
