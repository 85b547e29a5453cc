"""The encoder's choice of a grid for a band of true floats.

A grid that is too coarse loses what the predictor knows about the raw bits. One that is too fine slows the entropy
coder, and wastes bits once it is finer than the samples themselves. So it is set from an estimate of the noise.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from cubezip.kernels.jit import inline, kernel
from cubezip.kernels.lanes import WIDTH, Vector, load, splat, store, total, view, where
from cubezip.prepare.bits import I64, ONE, U64
from cubezip.prepare.floats.grid import CELL_BITS, cells_of
from cubezip.prepare.head import BASE, CODE_BITS, FORM, GRID, SHIFT, STEP, TOP, Coding
from cubezip.prepare.keys import Layout, bias_of, key_of, level, mantissa_bits, sample_of
from cubezip.prepare.machine import bit_count, low_bits, packed, trailing_zeros, union
from cubezip.prepare.ranges import HIGH, LOW

PROBES = 96  # pairs of neighbouring cells
DEPTH = 4  # earlier bands that the estimate of the noise regresses on
FINENESS = 3.0  # the typical residual spans this many bits of the grid, or up to one more


class History(NamedTuple):
    differences: np.ndarray  # across the pairs, in units of their band's size, newest band first; NaN where masked
    basis: np.ndarray  # room for as many again
    exponents: np.ndarray  # of the newest band's probes


def new_history() -> History:
    return History(np.full((DEPTH + 1, PROBES), np.nan), np.empty((DEPTH + 1, PROBES)), np.empty(PROBES, np.int64))


@inline
def _record(row: np.ndarray, mask: np.ndarray, layout: Layout, size: float, history: Any, exponents: Any) -> int:
    """Add a band to the history, note the exponents of its coded probes, and count those."""
    for i in range(DEPTH * PROBES - WIDTH, -1, -WIDTH):
        store(history, i + PROBES, load(history, i))
    count = 0
    for i in range(PROBES):
        cell = U64((row.size - 1) * (2 * i + 1)) // U64(2 * PROBES)
        left, right = level(key_of(row[cell], layout), layout), level(key_of(row[cell + ONE], layout), layout)
        history[0, i] = left / size - right / size if mask[cell] & mask[cell + ONE] else math.nan
        exponents[count] = low_bits(row[cell], layout.width - 1) >> mantissa_bits(row)
        count += I64(mask[cell])
    return count


@inline
def _known(history: np.ndarray, depth: int, first: int) -> Vector:
    """The probes from `first` on that the newest band and `depth` earlier ones all have."""
    sums = load(history, first)
    for back in range(1, depth + 1):
        sums += load(history, back * PROBES + first)
    return sums == sums


@inline
def _depth(history: np.ndarray) -> int:
    """How many earlier bands share enough probes with the newest for a regression."""
    for depth in range(DEPTH):
        shared = 0
        for i in range(0, PROBES, WIDTH):
            shared += bit_count(packed(_known(history, depth + 1, i)))
        if shared < 6 * (depth + 1):
            return depth
    return DEPTH


@inline
def _remove(row: np.ndarray, along: np.ndarray) -> None:
    """Take out of `row` its part along another."""
    dots = norms = splat(0.0)
    for i in range(0, PROBES, WIDTH):
        dots, norms = dots + load(row, i) * load(along, i), norms + load(along, i) * load(along, i)
    share = total(dots) / (total(norms) + 1e-30)
    for i in range(0, PROBES, WIDTH):
        store(row, i, load(row, i) - load(along, i) * share)


@inline
def _log_noise(history: np.ndarray, basis: np.ndarray) -> float:
    """Mean log2 of what earlier bands leave unexplained in the newest one; very low if there is no telling."""
    depth, logs, count = _depth(history), 0, 0
    for j in range(depth + 1):  # Gram-Schmidt, with the newest band last
        for i in range(0, PROBES, WIDTH):
            store(basis[j], i, where(_known(history, depth, i), load(history[depth - j], i), 0))
        for k in range(j):
            _remove(basis[j], basis[k])
    for i in range(0, PROBES, WIDTH):
        log = view(load(basis[depth], i), np.int64) >> 44 & (1 << 19) - 1  # a float's bits are about its logarithm
        seen = log > 256 * (1023 - 57)
        logs, count = logs + total(where(seen, log, 0)), count + bit_count(packed(seen))
    return logs / (256 * count) - 1023 if count >= 4 else -64.0


@inline
def _unused_bits(row: np.ndarray, mask: np.ndarray) -> Any:
    """The STEP field: low bits that are zero in all samples, or that copy the bit above as grooming leaves them."""
    narrow, guard = row.dtype.type, row.dtype.type(ONE << mantissa_bits(row))
    ones, changes = guard, narrow(guard >> ONE)
    for i in range(0, row.size, WIDTH):
        bits = where(load(mask, i) != 0, load(row, i), 0)
        ones, changes = narrow(ones | union(bits)), narrow(changes | union(bits ^ (bits >> 1)))
        if ones & changes & ONE:
            break
    zeros, copies = U64(trailing_zeros(ones)), U64(trailing_zeros(changes))
    return U64(2) * copies + ONE if copies > zeros else U64(2) * zeros


@kernel
def _cell(bits: Any, grid: int, like: np.ndarray) -> int:
    return I64(total(cells_of(splat(like.dtype.type(bits)), grid, like)[0])) // WIDTH


@kernel
def _waste(exponents: np.ndarray, grid: int, noise: float) -> float:
    """Bits lost a sample: to cells finer than the samples' last places, and to cells wider than the noise."""
    finer = 0
    for i in range(exponents.size):
        finer += max(exponents[i] - grid, 0)
    return finer / exponents.size + 0.5 * math.log2(1 + 0.1 * math.exp(math.log(4.0) * min(grid - noise, 64.0)))


@inline
def _choose(row: np.ndarray, mask: np.ndarray, layout: Layout, band: Any, fields: Any, history: History) -> None:
    mantissa, last = layout.mantissa, layout.width - 1
    low, high = sample_of(band[LOW], layout), sample_of(band[HIGH], layout)
    highest = I64(max(low_bits(low, last), low_bits(high, last)) >> U64(mantissa))
    size = math.ldexp(1.0, highest - bias_of(layout))
    count = _record(row, mask, layout, size, history.differences, history.exponents)
    if count == 0:  # few cells are coded
        history.exponents[0], count = highest, 1
    exponents = history.exponents[:count]

    # Grids, like `noise`, are given by the exponent field of the floats whose last place is that wide.
    noise, step = _log_noise(history.differences, history.basis) + highest + mantissa, _unused_bits(row, mask)
    unused = I64(step >> ONE)
    grid = max(max(math.floor(noise - FINENESS), highest + mantissa + 1 - CELL_BITS), mantissa + 1)
    while _cell(high, grid, row) - _cell(low, grid, row) >> CODE_BITS:
        grid += 1
    while _waste(exponents, grid + 1 - unused, noise - unused) < _waste(exponents, grid - unused, noise - unused):
        grid += 1

    # Keys do better where many samples are far under the grid, or where the band is a sliver far from zero.
    sunk = 0
    for i in range(count):
        sunk += (exponents[i] > 0) & (exponents[i] + mantissa + 3 < grid)
    base, end = _cell(low, grid, row), _cell(high, grid, row)
    sliver = (grid > noise) & (end - base < 1 << CODE_BITS - 3) & (max(end, -base) >> CELL_BITS - 1 > 0)
    if not (5 * sunk > count or sliver or base == end):
        fields[FORM], fields[BASE], fields[TOP], fields[STEP], fields[SHIFT] = GRID, base, end - base, step, grid


@kernel
def choose(bands: np.ndarray, bits: np.ndarray, layout: Layout, found: Any, coding: Coding, history: History) -> None:
    """Set the fields of those of `bands` that a grid suits."""
    for z in bands:
        _choose(bits[z], coding.masks[coding.mask_of[z]], layout, found[z], coding.head[z], history)
