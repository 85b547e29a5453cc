"""The form for integers: `key = base + step * (code * 2**shift + low bits)`, with the low bits sent raw.

It takes floats too, as their keys. The codes are then about logarithms, which suits a very wide dynamic range.
"""

from typing import Any

import numpy as np

from cubezip.kernels.jit import inline, kernel
from cubezip.kernels.lanes import WIDTH, Vector, cast, load, minimum, store
from cubezip.prepare.bits import BLOCK, ONE, U64, ZERO, new_room, read_fields, write_fields
from cubezip.prepare.head import BASE, CODE_BITS, FORM, KEYS, MAX_TOP, SHIFT, STEP, TABLED, TOP, Coding
from cubezip.prepare.keys import Layout, key_of, load_keys, store_keys
from cubezip.prepare.machine import bit_length, packed, trailing_zeros
from cubezip.prepare.ranges import HIGH, LOW
from cubezip.prepare.side import SideReader, SideWriter, require
from cubezip.prepare.table import load_codes

PROBES = 128


@inline
def _likely_step(row: np.ndarray, mask: np.ndarray, layout: Layout, base: Any, span: Any) -> Any:
    """The greatest common divisor of some probes' distances from `base`."""
    step, i = span, 0
    while step > ONE and i < row.size:
        rest = (key_of(row[i], layout) - base) * mask[i] % step
        while rest:
            step, rest = rest, step % rest
        i += row.size // PROBES + 1
    return step if step else ONE


@kernel
def _subtract(bits: np.ndarray, layout: Layout, found: np.ndarray, stepped: bool, coding: Coding) -> int:
    """Fill in the bands whose codes are just `key - base`, and return how many are left to `_divide`."""
    left = 0
    for z in range(len(bits)):
        row, out, fields, mask = bits[z], coding.codes[z], coding.head[z], coding.masks[coding.mask_of[z]]
        if fields[FORM] != KEYS:
            continue
        base, span = found[z, LOW], found[z, HIGH] - found[z, LOW]
        step = _likely_step(row, mask, layout, base, span) if stepped else ONE
        fields[BASE], fields[TOP], fields[STEP] = base, span, step - ONE
        if step > ONE or span > U64(MAX_TOP):
            left += 1
            continue
        for i in range(0, row.size, WIDTH):
            store(out, i, minimum(load_keys(row, i, layout) - base, span))
    return left


@inline
def _divider(step: Any) -> tuple[Any, Any]:
    """`twos` and `inverse` with `(x >> twos) * inverse == x / step` for multiples of `step`, in any word width."""
    twos = trailing_zeros(step)
    inverse = odd = step >> twos
    for _ in range(5):  # Newton's iteration doubles the correct bits, starting from three
        inverse *= U64(2) - odd * inverse
    return twos, inverse


@inline
def _shifted(lanes: Vector, count: Any, like: np.ndarray) -> Vector:
    """Without the copies of the top bit that lanes shift in."""
    return (lanes >> count) & (U64(like.dtype.type(~ZERO)) >> count)


@kernel
def _divide(bits: np.ndarray, layout: Layout, coding: Coding) -> None:
    """Fill in the other bands, whose TOP is still their span. A step that fails on one sample becomes 1."""
    for z in range(len(bits)):
        row, out, fields, mask = bits[z], coding.codes[z], coding.head[z], coding.masks[coding.mask_of[z]]
        base, span, step = fields[BASE], fields[TOP], fields[STEP] + ONE
        pending = fields[FORM] == KEYS and (step > ONE or span > U64(MAX_TOP))
        while pending:
            (twos, inverse), most, misses = _divider(step), span // step, ZERO
            shift = bit_length(most >> U64(CODE_BITS))
            for i in range(0, row.size, WIDTH):
                distance = load_keys(row, i, layout) - base
                steps = minimum(_shifted(distance, twos, row) * inverse, most)
                misses |= packed(steps * step != distance) & packed(load(mask, i) != 0)
                store(out, i, _shifted(steps, shift, row))
            fields[TOP], fields[STEP], fields[SHIFT] = most >> shift, step - ONE, shift
            pending, step = misses != ZERO and step > ONE, ONE


@kernel
def _write_low_bits(
    data: np.ndarray, position: int, bands: np.ndarray, bits: np.ndarray, layout: Layout, coding: Coding, room: Any
) -> int:
    for z in bands:
        row, mask, base, shift = bits[z], coding.masks[coding.mask_of[z]], coding.head[z, BASE], coding.head[z, SHIFT]
        twos, inverse = _divider(coding.head[z, STEP] + ONE)
        for first in range(0, row.size, BLOCK):
            lows, widths = room[0, : row.size - first], room[1]
            for i in range(0, lows.size, WIDTH):
                width = cast(load(mask, first + i), row.dtype.type) * shift
                steps = _shifted(load_keys(row, first + i, layout) - base, twos, row) * inverse
                store(widths, i, width)
                store(lows, i, steps & (1 << width) - 1)
            position = write_fields(data, position, lows, widths)
    return position


def write(side: SideWriter, bits: np.ndarray, layout: Layout, found: Any, stepped: bool, coding: Coding) -> None:
    """Fill the codes and the head of the bands of this form, and send their low bits."""
    if _subtract(bits, layout, found, stepped, coding):
        _divide(bits, layout, coding)
        side.each(_write_low_bits, 8 * bits[0].nbytes, _with_low_bits(coding), bits, layout, coding, new_room(bits))


@kernel
def _multiply(bits: np.ndarray, layout: Layout, coding: Coding) -> None:
    """The samples of the bands of this form, but for their low bits."""
    for z in range(len(bits)):
        row, codes, fields = bits[z], coding.codes[z], coding.head[z]
        base, factor = fields[BASE], (fields[STEP] + ONE) << fields[SHIFT] if fields[TOP] else ZERO
        tabled = fields[TABLED] != ZERO
        for i in range(0, row.size if fields[FORM] == KEYS else 0, WIDTH):
            store_keys(row, i, load_codes(codes, row, i, tabled, row.dtype.type) * factor + base, layout)


@kernel
def _read_low_bits(
    data: np.ndarray, position: int, bands: np.ndarray, bits: np.ndarray, layout: Layout, coding: Coding, room: Any
) -> int:
    for z in bands:
        row, mask, step, shift = bits[z], coding.masks[coding.mask_of[z]], coding.head[z, STEP], coding.head[z, SHIFT]
        for first in range(0, row.size, BLOCK):
            lows, widths = room[0, : row.size - first], room[1]
            for i in range(0, lows.size, WIDTH):
                store(widths, i, cast(load(mask, first + i), row.dtype.type) * shift)
            position = read_fields(data, position, lows, widths)
            for i in range(0, lows.size, WIDTH):
                low = load(lows, i) & (ONE << shift) - ONE
                store_keys(row, first + i, load_keys(row, first + i, layout) + low * (step + ONE), layout)
    return position


def _with_low_bits(coding: Coding) -> np.ndarray:
    return ((coding.head[:, FORM] == KEYS) & (coding.head[:, SHIFT] != 0)).nonzero()[0]


def read(side: SideReader, bits: np.ndarray, layout: Layout, coding: Coding, shifted: bool) -> None:
    """Fill in the bands of this form. `shifted` is false if no band at all has a SHIFT."""
    bands = _with_low_bits(coding) if shifted else ()
    require(not len(bands) or coding.head[bands, SHIFT].max() <= max(layout.width - CODE_BITS, 0))
    _multiply(bits, layout, coding)
    if len(bands):
        side.run(_read_low_bits, bands, bits, layout, coding, new_room(bits))
