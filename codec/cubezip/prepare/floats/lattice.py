"""The form for floats that were once integers: a sample is the point `k = base + code` of a line, plus corrections.

Corrections are differences of bit patterns. Those that depend on `k` alone, as rounding errors do, are remembered for
as long as the line stays, so a line that is not quite the original formula costs little. The rest are sent by cell.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cubezip.kernels.jit import inline, kernel
from cubezip.kernels.lanes import WIDTH, Vector, cast, gather, load, store, view, where
from cubezip.prepare.bits import I64, U64, ZERO, peek_wide, put
from cubezip.prepare.floats.corrections import FEW_MISSES, Room, explain, pair
from cubezip.prepare.floats.line import KINDS, Line, is_valid, nearest, points
from cubezip.prepare.head import BASE, FORM, LATTICE, TABLED, TOP, Coding
from cubezip.prepare.keys import Layout
from cubezip.prepare.lists import DAMAGED, SPARSE_BITS, read_number, read_sparse, write_number, write_sparse
from cubezip.prepare.machine import bit_count, clear, packed
from cubezip.prepare.side import SideReader, SideWriter, require
from cubezip.prepare.table import load_codes

REACH = 1 << 30  # |k| stays under this
MEMORY = 1 << 16  # points share a remembered correction when this far apart
REST = 7  # after a band with many errors that do not depend on the point, so many bands are not examined
FIRST, END, RESTING = range(3)


class State(NamedTuple):
    """What lasts from band to band."""

    line: np.ndarray  # the fields of a `Line`, as float64; kind 0 is no line yet
    memory: np.ndarray
    marks: np.ndarray  # the memory is zero outside FIRST..END; and the encoder's count of RESTING bands


@inline
def _line_of(state: State) -> Line:
    return Line(I64(state.line[0]), state.line[1], state.line[2])


@inline
def _start_line(state: State, line: Line) -> None:
    state.line[0], state.line[1], state.line[2] = line
    clear(state.memory[state.marks[FIRST] : state.marks[END]])
    state.marks[FIRST], state.marks[END] = MEMORY, 0


@inline
def _remember(state: State, base: int, pairs: np.ndarray) -> None:
    for i in range(0, pairs.size, 2):
        place = base + I64(pairs[i]) & MEMORY - 1
        state.memory[place] += pairs[i + 1]
        state.marks[FIRST], state.marks[END] = min(state.marks[FIRST], place), max(state.marks[END], place + 1)


@inline
def _guesses(ks: Vector, line: Line, memory: np.ndarray, remembers: bool, like: np.ndarray) -> Vector:
    """The bits of the samples at these points, but for their cells' corrections. `like` is an array of such samples."""
    bits = view(cast(points(ks, line), like.dtype.type), memory.dtype.type)
    return bits + gather(memory, 0, ks & MEMORY - 1) if remembers else bits


@inline
def _place(row: np.ndarray, mask: np.ndarray, fields: Any, state: State, codes: np.ndarray, errors: np.ndarray) -> int:
    """Fill a band's codes, and the errors of their guesses, which are zero where masked. Counts the other errors."""
    line, remembers, base, top = _line_of(state), state.marks[END] > 0, I64(fields[BASE]), I64(fields[TOP])
    misses = 0
    for i in range(0, row.size, WIDTH):
        chosen = nearest(cast(load(row, i), np.float64), line, base, top)
        error = view(load(row, i), errors.dtype.type) - _guesses(chosen + base, line, state.memory, remembers, row)
        error = where(load(mask, i) != 0, error, 0)
        store(codes, i, chosen)
        store(errors, i, error)
        misses += bit_count(packed(error != 0))
    return misses


@inline
def _write_line(data: np.ndarray, position: int, line: Line, state: State) -> int:
    if line == _line_of(state):
        return write_number(data, position, I64(0))
    _start_line(state, line)
    position = write_number(data, position, line.kind)
    for number in (line.gain, line.offset):
        position = put(data, position, np.float64(number).view(U64), I64(64))
    return position


@kernel
def _write(
    data: np.ndarray, position: int, bands: Any, line: Line, samples: Any, coding: Coding, state: State, room: Room
) -> int:
    for z in bands:
        mask, fields, codes = coding.masks[coding.mask_of[z]], coding.head[z], coding.codes[z]
        position = _write_line(data, position, line, state)
        misses, changes = _place(samples[z], mask, fields, state, codes, room.errors), 0
        state.marks[RESTING] -= 1
        if misses and fields[TOP] < MEMORY and state.marks[RESTING] < 0:
            changes, misses = explain(codes, mask, I64(fields[TOP]) + 1, misses, state.marks[END] > 0, room)
            state.marks[RESTING] = REST if misses > FEW_MISSES and not changes else 0
        for values, count, lasting in ((room.winners, changes, True), (room.errors, misses, False)):
            pairs = room.pairs[: 2 * count]
            pair(values, pairs)
            if lasting:
                _remember(state, I64(fields[BASE]), pairs)
            position = write_sparse(data, position, pairs)
    return position


@inline
def _read_line(data: np.ndarray, position: int, state: State) -> int:
    kind, position = read_number(data, position, I64(KINDS))
    if kind:
        gain, offset = peek_wide(data, position, I64(64)), peek_wide(data, position + 64, I64(64))
        _start_line(state, Line(kind, U64(gain).view(np.float64), U64(offset).view(np.float64)))
        position += 128
    return position if is_valid(_line_of(state)) else DAMAGED


@kernel
def _read(
    data: np.ndarray, position: int, bands: Any, samples: Any, bits: Any, coding: Coding, state: State, room: Any
) -> int:
    for z in bands:
        row, codes, fields = bits[z], coding.codes[z], coding.head[z]
        base, tabled = I64(fields[BASE]), fields[TABLED] != ZERO
        position = _read_line(data, position, state)
        if not (-REACH < base < REACH and fields[TOP]):
            return DAMAGED
        changes, position = read_sparse(data, position, I64(MEMORY), room)
        _remember(state, base, changes)
        line, remembers = _line_of(state), state.marks[END] > 0
        for i in range(0, row.size, WIDTH):
            ks = load_codes(codes, row, i, tabled, np.int32) + base
            store(row, i, _guesses(ks, line, state.memory, remembers, samples))
        errors, position = read_sparse(data, position, row.size, room)
        for i in range(0, errors.size, 2):
            row[errors[i]] += errors[i + 1]
    return position


class Lattice:
    """The current line and its remembered corrections, on either side."""

    def __init__(self, layout: Layout, cells: int) -> None:
        self._layout, self._cells = layout, cells

    @cached_property
    def _room(self) -> Room:
        errors, winners = (np.empty(size, self._layout.word) for size in (self._cells, MEMORY + 1))
        return Room(errors, winners, np.empty(MEMORY, np.int32), np.empty(2 * self._cells, U64))

    @cached_property
    def _state(self) -> State:
        return State(np.zeros(3), np.zeros(MEMORY, self._layout.word), np.array([MEMORY, 0, 0]))

    def write(self, side: SideWriter, line: Line, bands: np.ndarray, samples: np.ndarray, coding: Coding) -> None:
        """Fill the codes of bands that lie on a line, and send what it takes to get the samples back from them."""
        side.each(_write, 2 * SPARSE_BITS * self._cells, bands, line, samples, coding, self._state, self._room)

    def read(self, side: SideReader, samples: np.ndarray, coding: Coding) -> None:
        bands = (coding.head[:, FORM] == LATTICE).nonzero()[0]
        if len(bands):
            require(self._layout.width > 16)
            bits, room = samples.view(self._layout.word), np.empty(2 * self._cells, U64)
            side.run(_read, bands, samples, bits, coding, self._state, room)
