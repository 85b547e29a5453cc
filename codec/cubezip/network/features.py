"""What the network is told about a cell, and what is remembered of each cell for that."""

from typing import NamedTuple

import numpy as np

from cubezip.kernels.grid import GUARD, Grid
from cubezip.kernels.jit import inline, kernel
from cubezip.kernels.lanes import WIDTH, Vector, load, magnitude, prefetch, splat, store, total, where
from cubezip.kernels.scratch import aligned
from cubezip.network.batch import BASE, CODE, CODED, COLUMN, EXPECTED, GUESS, LINE, PIXEL, SCALE, Band, Span, get, keep
from cubezip.network.components import AXES, POINT, Components
from cubezip.network.kin import ERROR, RESIDUAL, SIZE, Kin, mean_of
from cubezip.network.numerics import F, clamp, rough_log2, snap, squash

ABOVE, BELOW = 3, 1  # rows around a plane
NEAR, TAPS = 6, 8  # causal neighbours; with two earlier bands they are the inputs of a cell's own filter
# The planes. Misses and codes are this band's; sizes are relative to their band's mean.
MISSES, SIZES, FAST, SLOW, CODES, FLAGS, SURPRISES, FILTER = 0, 1, 2, 3, 4, 5, 6, 8
FAST_RATE, SLOW_RATE, COLUMN_RATE, FILTER_RATE = F(5 / 16), F(1 / 32), F(1 / 16), F(3 / 256)
LEVEL_MEMORY = F(256)  # cells
# Where each kind of input starts.
OWN_FILTER, BEFORE, MEANS, TRUE_CODES, LOG_SIZES, LEVELS, PLACE = 8, 9, 14, 19, 21, 28, 32


class Memory(NamedTuple):
    planes: np.ndarray
    columns: np.ndarray  # each column's running mean size
    level: np.ndarray  # one number: the running mean of this band's misses over their scales
    starts: np.ndarray  # of each row's repeats
    repeats: np.ndarray  # indices in a plane: of each repeated pixel, and of its source


def new_memory(grid: Grid, repeats: np.ndarray, sources: np.ndarray) -> Memory:
    planes = aligned((FILTER + TAPS, (ABOVE + grid.rows + BELOW) * (grid.pitch + GUARD)), F)
    planes[SIZES : SLOW + 1] = 1
    rows, columns = np.divmod(np.stack([repeats, sources], 1).astype(np.int64), grid.pitch)
    starts, pairs = (
        np.searchsorted(rows[:, 0], np.arange(grid.rows + 1)),
        (rows + ABOVE) * (grid.pitch + GUARD) + columns,
    )
    return Memory(planes, np.ones(grid.pitch, F), np.ones(1, F), starts, pairs)


@inline
def _index(grid: Grid, row: int, x: int) -> int:
    return (row + ABOVE) * (grid.pitch + GUARD) + x


@inline
def _read(memory: Memory, plane: int, at: int) -> Vector:
    return load(memory.planes, plane * memory.planes.shape[1] + at)


@inline
def _write(memory: Memory, plane: int, at: int, value: Vector) -> None:
    store(memory.planes, plane * memory.planes.shape[1] + at, value)


@inline
def _causal(grid: Grid) -> tuple[int, int, int, int, int, int]:
    """The pixels above, to the left, above left, and three more."""
    line = grid.pitch + GUARD
    return -line, -line - 1, -2 * line - 1, -line + 1, -2 * line, -2 * line - 2


@inline
def _around(grid: Grid) -> tuple[int, int, int, int, int]:
    """The pixels above, to the left, below, to the right, and above right."""
    line = grid.pitch + GUARD
    return -line, -line - 1, line, line + 1, 1


@inline
def _log(x: Vector) -> Vector:
    return rough_log2(clamp(x, F(0), F(64)) + F(1 / 16))


@inline
def _mean(memory: Memory, plane: int, at: int, offsets: tuple[int, ...], first: int, count: int) -> Vector:
    summed = splat(F(0))
    for k in range(first, first + count):
        summed += _read(memory, plane, at + offsets[k])
    return summed * F(1 / count)


@kernel
def describe_sizes(
    grid: Grid, memory: Memory, kin: Kin, band: Band, span: Span, batch: np.ndarray, inputs: np.ndarray
) -> None:
    """Find each cell's scale, and the inputs that tell how far off that may be."""
    for cell in range(0, span.cells, WIDTH):
        at = _index(grid, span.row, span.x + cell)
        fast, slow, ring = (
            _read(memory, FAST, at),
            _read(memory, SLOW, at),
            _mean(memory, FAST, at, _around(grid), 0, 4),
        )
        close, far = _mean(memory, SIZES, at, _causal(grid), 0, 2), _mean(memory, SIZES, at, _causal(grid), 2, 4)
        relative = (fast + ring) * F(0.15) + slow * F(0.4) + (close + far + F(1)) * F(0.1)
        scale, usual = relative * band.size + F(0.05), _log(relative)
        keep(batch, SCALE, cell, scale)
        keep(inputs, LOG_SIZES, cell, _log(fast) - usual)
        keep(inputs, LOG_SIZES + 1, cell, _log(slow) - usual)
        keep(inputs, LOG_SIZES + 2, cell, (_log(close) - usual) * F(0.5))
        keep(inputs, LOG_SIZES + 3, cell, _log(far) - usual)
        keep(inputs, LOG_SIZES + 4, cell, _log(load(memory.columns, span.x + cell)) - usual)
        kin_size = mean_of(kin, SIZE, cell)
        keep(inputs, LOG_SIZES + 5, cell, where(kin_size > 0, _log(kin_size / scale), F(0)))
        keep(inputs, LOG_SIZES + 6, cell, usual)
        keep(inputs, LEVELS, cell, _log(splat(memory.level[0])))
        keep(inputs, LEVELS + 1, cell, squash(F(2) / scale))
        keep(inputs, LEVELS + 2, cell, snap(get(batch, GUESS, cell) * F(2 / band.top), 2**-16) - F(1))
        keep(inputs, LEVELS + 3, cell, splat(F(1)))


@kernel
def describe_errors(
    grid: Grid, memory: Memory, kin: Kin, band: Band, span: Span, batch: np.ndarray, inputs: np.ndarray
) -> None:
    """The inputs that tell on which side of the guess the sample lies."""
    near, around, last = _causal(grid), _around(grid), SURPRISES + (band.number - 1 & 1)
    for cell in range(0, span.cells, WIDTH):
        at, guess, unit = _index(grid, span.row, span.x + cell), get(batch, GUESS, cell), F(1) / get(batch, SCALE, cell)
        for k in range(NEAR):
            keep(inputs, k, cell, squash(_read(memory, MISSES, at + near[k]) * unit))
        keep(inputs, NEAR, cell, _read(memory, last, at))
        keep(inputs, NEAR + 1, cell, _read(memory, SURPRISES + (band.number & 1), at))
        pixel = splat(F(0))
        for k in range(TAPS):
            pixel += _read(memory, FILTER + k, at) * get(inputs, k, cell)
        keep(batch, PIXEL, cell, pixel)
        keep(inputs, OWN_FILTER, cell, squash(pixel * F(8)))
        for k in range(len(around)):
            keep(inputs, BEFORE + k, cell, _read(memory, last, at + around[k]))
        keep(inputs, MEANS, cell, squash(get(batch, LINE, cell) * unit * F(3)))
        keep(inputs, MEANS + 1, cell, squash(get(batch, COLUMN, cell) * unit * F(3)))
        keep(inputs, MEANS + 2, cell, squash(mean_of(kin, ERROR, cell) * unit * F(3)))
        keep(inputs, MEANS + 3, cell, squash(mean_of(kin, RESIDUAL, cell) * unit * F(3)))
        keep(inputs, MEANS + 4, cell, squash((guess - get(batch, BASE, cell)) * unit * F(2)))
        for k in range(2):
            step = (_read(memory, CODES, at + near[k]) - guess) * unit * _read(memory, FLAGS, at + near[k])
            keep(inputs, TRUE_CODES + k, cell, squash(step) * F(0.5))


@kernel
def describe_places(grid: Grid, components: Components, span: Span, inputs: np.ndarray) -> None:
    for cell in range(0, span.cells, WIDTH):
        point = (span.row * grid.pitch + span.x + cell) // WIDTH * POINT
        for k in range(AXES):
            keep(inputs, PLACE + k, cell, squash(load(components.points, point + k * WIDTH) * components.factors[k]))


@kernel
def record(grid: Grid, memory: Memory, band: Band, span: Span, batch: np.ndarray, inputs: np.ndarray) -> None:
    """Remember by how much the mixture's mean missed each code, and train each cell's own filter on that."""
    slow_rate, summed, count = max(F(1) / F(band.number + 2), SLOW_RATE), splat(F(0)), splat(F(0))
    for cell in range(0, span.cells, WIDTH):
        at, code, flags = _index(grid, span.row, span.x + cell), get(batch, CODE, cell), get(batch, CODED, cell)
        miss = where(flags != 0, code - get(batch, EXPECTED, cell), F(0))
        fast, slow, column = _read(memory, FAST, at), _read(memory, SLOW, at), load(memory.columns, span.x + cell)
        size = where(flags != 0, clamp(magnitude(miss) * (F(1) / band.size), F(2**-10), F(24)), slow)
        relative = miss / get(batch, SCALE, cell)
        surprise = squash(relative)
        for plane in range(FILTER + TAPS):  # more streams than a processor follows by itself
            prefetch(memory.planes, plane * memory.planes.shape[1] + at + 2 * (grid.pitch + GUARD))
        _write(memory, MISSES, at, miss)
        _write(memory, SIZES, at, size)
        _write(memory, FAST, at, fast + (size - fast) * FAST_RATE)
        _write(memory, SLOW, at, slow + (size - slow) * slow_rate)
        _write(memory, CODES, at, code)
        _write(memory, FLAGS, at, flags)
        _write(memory, SURPRISES + (band.number & 1), at, surprise)
        store(memory.columns, span.x + cell, column + (size - column) * COLUMN_RATE)
        summed += clamp(magnitude(relative), F(2**-10), F(24)) * flags
        count += flags
        step = where(flags != 0, (surprise - get(batch, PIXEL, cell)) * FILTER_RATE, F(0))
        for k in range(TAPS):
            weight = _read(memory, FILTER + k, at) + step * get(inputs, k, cell)
            _write(memory, FILTER + k, at, snap(clamp(weight, F(-1), F(1)), 2**-16))
    memory.level[0] = (memory.level[0] * LEVEL_MEMORY + total(summed)) / (total(count) + LEVEL_MEMORY)


@kernel
def copy_repeats(memory: Memory, band: Band, row: int) -> None:
    """A repeated pixel shows its neighbours what its source does."""
    for repeat in range(memory.starts[row], memory.starts[row + 1]):
        for plane in (MISSES, SIZES, FAST, SURPRISES + (band.number & 1)):
            memory.planes[plane, memory.repeats[repeat, 0]] = memory.planes[plane, memory.repeats[repeat, 1]]
