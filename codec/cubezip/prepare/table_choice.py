"""The encoder's design of a table.

A table must stay close to a straight line, or linear prediction would suffer more than the gaps cost. So where samples
are too rare to show the gaps, it keeps entries that no sample uses.
"""

import math
from typing import Any

import numpy as np

from cubezip.kernels.jit import inline, kernel
from cubezip.prepare.bits import I64, ONE, U64, ZERO
from cubezip.prepare.head import FORM, GRID, SHIFT, TABLED, TOP, Coding
from cubezip.prepare.lists import SPARSE_BITS
from cubezip.prepare.machine import clear
from cubezip.prepare.side import SideWriter
from cubezip.prepare.table import ENTRIES_A_CELL, FRACTION, MAX_TABLE_TOP, write_table

UNIT = 1 << FRACTION
CROWD = 18  # where three entries on either side have this many samples, a value between them would have been seen
BEND = 12.0  # entries that the samples may lie from the line, as a root mean square
SURE = 2.0  # standard deviations by which the probes must show gaps
MARGIN = 1.5  # a table must seem to save this many times its cost, since it also adds jitter
BINS = 4096  # of the screening histogram
LEAST_SLOPE, MOST_SLOPE = 1.02, 4096.0
VALUES, COUNTS, CROWDED, RANKS = range(4)  # the rows of the working array


@kernel
def _screen(coding: Coding, seen: np.ndarray, suspects: np.ndarray) -> tuple[int, int]:
    """List the bands in which probes are equal far more often than they differ by one. Gives their count and top."""
    cells, count, highest = coding.codes.shape[1], 0, 0
    stride = max(cells // min(max(cells // 64, 512), 1024), 4) | 1
    for z in range(len(suspects)):
        row, mask, fields = coding.codes[z], coding.masks[coding.mask_of[z]], coding.head[z]
        top, equal, adjacent = I64(fields[TOP]), 0, 0
        if (fields[FORM] == GRID) | (fields[SHIFT] != ZERO) | (top < 16) | (top > MAX_TABLE_TOP):
            continue
        clear(seen[: top + 2])
        for i in range(0, cells, stride):
            code = U64(row[U64(i)]) - ONE
            if mask[U64(i)] & (code < U64(top - 1)):  # rails are no sign of gaps
                place = code % U64(BINS)
                equal += I64(seen[place + ONE])
                adjacent += I64(seen[place] + seen[place + U64(2)])
                seen[place + ONE] += 1
        if 0.93 * equal - adjacent / 2 > SURE * math.sqrt(equal):
            suspects[count], count, highest = z, count + 1, max(highest, top)
    return count, highest


@inline
def _histogram(row: np.ndarray, mask: np.ndarray, values: np.ndarray, counts: np.ndarray) -> tuple[int, int]:
    """List the codes that occur, and how often, then two zeros. Returns the number of codes, and of samples."""
    clear(counts)
    for i in range(row.size):
        counts[np.uint32(row[i])] += mask[i]
    used, samples = ZERO, 0
    for code in range(counts.size - 2):
        count = counts[code]
        values[used], counts[used] = code, count
        used, samples = used + U64(count > 0), samples + count
    counts[used] = counts[used + ONE] = 0
    return I64(used), samples


@inline
def _mean_gap(values: np.ndarray, counts: np.ndarray, crowded: np.ndarray) -> float:
    """Mark the values before which none can be missing by chance, and return the mean gap there."""
    length, gaps, first, second = 0.0, 1e-9, 0, 0
    for i in range(values.size - 1):
        crowd = min(first + second + counts[i], counts[i + 1] + counts[i + 2] + counts[i + 3])
        crowded[i + 1], first, second = crowd >= CROWD, second, I64(counts[i])
        if crowd >= CROWD:
            weight = math.sqrt(crowd)
            length, gaps = length + weight * (values[i + 1] - values[i]), gaps + weight
    return length / gaps


@inline
def _number(values: np.ndarray, crowded: np.ndarray, slope: float, ranks: np.ndarray) -> None:
    """Give each value an entry. The `lag` behind the line fades, so a slope that is a little off does no harm."""
    ranks[0], rank, lag, inverse = 0, 0, 0, I64(UNIT / slope)
    for i in range(values.size - 1):
        lag += (values[i + 1] - values[i]) * inverse
        entries = 1 if lag < (4 * UNIT if crowded[i + 1] else UNIT) else lag + UNIT // 2 >> FRACTION
        rank, lag = rank + entries, (lag - entries * UNIT) * 115 >> 7
        ranks[i + 1] = rank


@inline
def _fit(values: np.ndarray, counts: np.ndarray, ranks: np.ndarray) -> tuple[float, float, float]:
    """Slope and start of the line through the entries, and the samples' root mean square distance from it."""
    total = k_sum = kk_sum = v_sum = kv_sum = vv_sum = 0
    for i in range(values.size):
        weight, k, v = min(I64(counts[i]), 16), ranks[i], values[i]
        total, k_sum, kk_sum = total + weight, k_sum + weight * k, kk_sum + weight * k * k
        v_sum, kv_sum, vv_sum = v_sum + weight * v, kv_sum + weight * k * v, vv_sum + weight * v * v
    k_mean, v_mean = k_sum / total, v_sum / total
    slope = (kv_sum - k_mean * v_sum) / (kk_sum - k_mean * k_sum)
    start = v_mean - slope * k_mean
    return slope, start, math.sqrt(abs(vv_sum - slope * kv_sum - start * v_sum) / total)


@inline
def _jumps(values: np.ndarray, ranks: np.ndarray, slope: int, start: int, pairs: np.ndarray) -> tuple[int, float]:
    """Fill `pairs` with the places and sizes of the jumps off a line. Returns their number, and about their bits."""
    size, jumped, last, logs = ZERO, 0, -1, 0
    for i in range(values.size):
        rank = I64(ranks[i])
        jump = values[i] - (rank * slope + start >> FRACTION) - jumped
        pairs[size], pairs[size + ONE], jumped = rank, jump, jumped + jump
        logs += I64(np.float32((rank - last) * abs(jump)).view(np.int32))  # a float's bits are about its logarithm
        size, last = size + U64(2 * (jump != 0)), rank if jump else last
    count = I64(size >> ONE)
    return count, 64 + logs / 2**23 + (2.53 - 127) * count


@inline
def _renumber(row: np.ndarray, values: np.ndarray, ranks: np.ndarray, entry_of: np.ndarray) -> None:
    clear(entry_of)
    for i in range(values.size):
        entry_of[np.uint32(values[i])] = ranks[i]
    for i in range(row.size):
        row[i] = entry_of[np.uint32(row[i])]


@kernel
def _survey(z: int, coding: Coding, room: np.ndarray) -> tuple[int, int, float]:
    """Fill `room` with a band's histogram. Returns the number of its codes and samples, and a first slope."""
    counts = room[COUNTS, : I64(coding.head[z, TOP]) + 3]
    used, samples = _histogram(coding.codes[z], coding.masks[coding.mask_of[z]], room[VALUES], counts)
    return used, samples, _mean_gap(room[VALUES, :used], counts, room[CROWDED])


@kernel
def _write_if_it_pays(
    data: np.ndarray, position: int, row: Any, fields: Any, used: int, samples: int, slope: float, room: Any, pairs: Any
) -> int:
    values, counts, ranks, top = room[VALUES, :used], room[COUNTS], room[RANKS], I64(fields[TOP])
    for bend in (2 * BEND, BEND):
        _number(values, room[CROWDED], slope, ranks)
        slope, start, spread = _fit(values, counts, ranks)
        if not ((slope > 1) & (slope < MOST_SLOPE) & (spread <= bend * slope)):
            return position
    fixed_slope, fixed_start = I64(slope * UNIT + 0.5), I64((start + 0.5) * UNIT) & UNIT - 1
    count, cost = _jumps(values, ranks, fixed_slope, fixed_start, pairs)
    if samples * math.log2(slope) < MARGIN * cost or ranks[used - 1] > min(top, ENTRIES_A_CELL * row.size):
        return position
    _renumber(row, values, ranks, counts[: top + 1])
    fields[TOP], fields[TABLED] = ranks[used - 1], 1
    return write_table(data, position, fixed_slope, fixed_start, pairs[: 2 * count])


def write(side: SideWriter, coding: Coding) -> None:
    """Give a table to each band that gains by one, and change its codes and its head to match."""
    suspects = np.empty(len(coding.head), np.int64)
    count, top = _screen(coding, np.empty(BINS + 2, np.uint16), suspects)
    if not count:
        return
    room, pairs = np.empty((4, top + 3), np.int32), np.empty(2 * (top + 2), U64)
    for z in suspects[:count].tolist():
        used, samples, slope = _survey(z, coding, room)
        if LEAST_SLOPE < slope < MOST_SLOPE:
            band = coding.codes[z], coding.head[z], used, samples, slope
            side.run(_write_if_it_pays, SPARSE_BITS * (used + 1), *band, room, pairs)
