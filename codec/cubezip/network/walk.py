"""One band through the linear predictor, the network and the coder, a batch of cells at a time, in either direction."""

from typing import NamedTuple

import numpy as np

from cubezip.entropy.intervals import Channel
from cubezip.kernels.grid import Grid
from cubezip.kernels.jit import inline, kernel
from cubezip.kernels.lanes import WIDTH, load, prefetch, store, where
from cubezip.network.batch import BASE, CODE, CODED, COLUMN, EXPECTED, GUESS, LINE, Band, Span, get, keep
from cubezip.network.components import Components
from cubezip.network.features import Memory, copy_repeats, describe_errors, describe_places, describe_sizes, record
from cubezip.network.kin import Kin, note, regress
from cubezip.network.layers import BATCH, TOGETHER, Net, forward, learn
from cubezip.network.numerics import F, snap
from cubezip.network.search import code_batch
from cubezip.network.widths import Widths, count
from cubezip.predict.formula import column_rate_after, predict, remember
from cubezip.predict.history import Stretch
from cubezip.predict.state import BAND_REACH, FARTHEST, OWN, TAP, TAP_COUNT, State, origin_of, trail_of
from cubezip.predict.sweep import merge
from cubezip.predict.twins import Twins, copy_twins

EAGER = 4096  # after so many of a band's cells, odd rows have little to teach for their time


class Parts(NamedTuple):
    """What the models keep for a tile."""

    net: Net
    memory: Memory
    components: Components
    kin: Kin
    widths: Widths
    batch: np.ndarray
    mixture: np.ndarray


class Turn(NamedTuple):
    """A band's place in the linear predictor, and its cells."""

    k: int  # in its stretch
    codes: np.ndarray  # an encoder gives those of the coded cells; both directions get them all
    mask: np.ndarray
    expected: np.ndarray  # receives the mixtures' means


@kernel
def end_stretch(grid: Grid, state: State, stretch: Stretch) -> None:
    for row in range(grid.rows):
        merge(grid, state, stretch, row)


@inline
def _guess(grid: Grid, state: State, turn: Turn, band: Band, span: Span, batch: np.ndarray) -> None:
    layout, origin, trail = state.layout[turn.k], origin_of(state, span.row), trail_of(grid, turn.k, span.row)
    for cell in range(0, span.cells, WIDTH):
        x = span.x + cell
        base, guess = predict(state, turn.k, layout[BAND_REACH], trail, origin, x, F(band.top))
        line, column = load(state.trails, trail.line_up + x - 1), load(state.trails, trail.column + x)
        for tap in range(TAP, TAP + layout[TAP_COUNT]):
            prefetch(state.planes, origin + state.row_size + layout[tap] + x)
        keep(batch, BASE, cell, base)
        keep(batch, GUESS, cell, guess)
        keep(batch, LINE, cell, line)
        keep(batch, COLUMN, cell, column)
        keep(batch, CODE, cell, load(turn.codes, span.row * grid.pitch + x))
        keep(batch, CODED, cell, load(turn.mask, span.row * grid.pitch + x))


@inline
def _extent(batch: np.ndarray, cells: int) -> tuple[int, int]:
    """How many leading cells the network must see, and how many of them are coded."""
    used = coded = 0
    for cell in range(cells):
        used = max(used, (cell + 1) * (batch[CODED, cell] != 0))
        coded += batch[CODED, cell] != 0
    return -(-used // TOGETHER) * TOGETHER, coded


@inline
def _settle(grid: Grid, state: State, turn: Turn, span: Span, batch: np.ndarray, kin: Kin) -> None:
    """Give the codes to the caller, the linear predictor and the GRNN. A cell that is not coded takes its guess."""
    first, trail = span.row * grid.pitch + span.x, trail_of(grid, turn.k, span.row)
    for cell in range(0, span.cells, WIDTH):
        coded = get(batch, CODED, cell) != 0
        code = where(coded, get(batch, CODE, cell), snap(get(batch, GUESS, cell), 1))
        keep(batch, CODE, cell, code)
        store(turn.codes, first + cell, code)
        store(turn.expected, first + cell, where(coded, get(batch, EXPECTED, cell), code))
        store(state.planes, origin_of(state, span.row) + state.layout[turn.k, OWN] + span.x + cell, code)
        error = where(coded, code - get(batch, BASE, cell), F(0))
        remember(state.trails, FARTHEST, trail, span.x + cell, error, column_rate_after(span.row))
    for cell in range(span.cells):
        value, flag = batch[CODE, cell], batch[CODED, cell]
        note(kin, first + cell, (value - batch[BASE, cell]) * flag, (value - batch[GUESS, cell]) * flag)


@kernel
def walk(grid: Grid, state: State, twins: Twins, turn: Turn, band: Band, parts: Parts, channel: Channel) -> None:
    net, memory, components, kin, widths, batch, mixture = parts
    memory.level[0], seen = 1, 0
    for row in range(grid.rows):
        for x in range(0, grid.pitch, BATCH):
            span = Span(row, x, min(BATCH, grid.pitch - x))
            _guess(grid, state, turn, band, span, batch)
            used, coded = _extent(batch, span.cells)
            if used:
                regress(kin, row * grid.pitch, x, used)
                describe_sizes(grid, memory, kin, band, span, batch, net.inputs)
                describe_errors(grid, memory, kin, band, span, batch, net.inputs)
                describe_places(grid, components, span, net.inputs)
                forward(net, used)
                learning = seen < EAGER or not row & 1
                code_batch(net, batch, used, band.top, mixture, widths, channel, learning)
                if learning:
                    learn(net, used, coded)
                seen += coded
                count(widths, batch, used)
            _settle(grid, state, turn, span, batch, kin)
            record(grid, memory, band, span, batch, net.inputs)
        copy_twins(grid, state.trails, twins, turn.k, row)
        copy_repeats(memory, band, row)
