"""What the predictor keeps for a tile, and how a stretch's numbers become the weights that kernels apply."""

from typing import NamedTuple

import numpy as np

from cubezip.kernels.grid import GUARD, RING, Grid, fill, new_rings, ring_row
from cubezip.kernels.jit import inline, kernel
from cubezip.kernels.lanes import WIDTH
from cubezip.kernels.scratch import aligned
from cubezip.predict.history import MAX_STRETCH, Stretch
from cubezip.weights.columns import CURVE, KNOTS, LOCAL, LOCAL_WEIGHTS, MAX_TAPS, REACH, REACHES, TAPS
from cubezip.weights.pack import Numbers, value

F = np.float32
NEAREST, WITH_COLUMN, FARTHEST = range(len(REACHES))
# A band's ring rows: its spectral errors, their running means along each line, and along each column.
LINE, COLUMN, TRAIL = RING, RING + 2, RING + 3
# A band's row of `State.weights` starts with its spatial weights. Then come the curve's start and scale, the constant,
# the curve's knots and their steps, and the taps' weights.
START, PER_CODE, CONSTANT = range(LOCAL_WEIGHTS, LOCAL_WEIGHTS + 3)
KNOT, STEP, TAP = 16, 24, 32
ROW = TAP + MAX_TAPS
# Its row of `State.layout` is as long, and from TAP on says where in a row of planes each tap is.
BAND_REACH, OWN, PREVIOUS, TAP_COUNT = range(4)


class State(NamedTuple):
    planes: np.ndarray  # [row, slot, column], with guards around each row
    row_size: int
    stride: int  # between slots: an odd number of blocks, so that they fall into different cache sets
    local: np.ndarray  # the spatial weights and then the reach, which bands change in turn
    trails: np.ndarray
    weights: np.ndarray  # for each band of the stretch
    layout: np.ndarray


class Trail(NamedTuple):
    """Where column 0 of a band's ring rows is, while one row is worked on."""

    here: int
    up: int
    far: int
    line_here: int
    line_up: int
    column: int


def new_state(grid: Grid, slots: int) -> State:
    """The planes hold anything: a sweep reads only what it has written."""
    stride = grid.pitch | WIDTH
    row_size = slots * stride + 2 * GUARD
    planes, local = aligned((grid.rows, row_size), F, zeroed=False), np.zeros(LOCAL_WEIGHTS + 1, F)
    weights, layout = np.zeros((MAX_STRETCH, ROW), F), np.zeros((MAX_STRETCH, ROW), np.int64)
    return State(planes, row_size, stride, local, new_rings(grid, MAX_STRETCH * TRAIL), weights, layout)


@inline
def origin_of(state: State, row: int) -> int:
    """Column 0 of slot 0."""
    return GUARD + row * state.row_size


@inline
def trail_of(grid: Grid, k: int, row: int) -> Trail:
    here, up = ring_row(grid, k * TRAIL + (row & RING - 1)), ring_row(grid, k * TRAIL + (row - 1 & RING - 1))
    far = ring_row(grid, k * TRAIL + (row - 2 & RING - 1))
    line_here, line_up = ring_row(grid, k * TRAIL + LINE + (row & 1)), ring_row(grid, k * TRAIL + LINE + (~row & 1))
    return Trail(here, up, far, line_here, line_up, ring_row(grid, k * TRAIL + COLUMN))


@inline
def take_taps(state: State, stretch: Stretch, numbers: Numbers, band: int, k: int, own: int) -> None:
    """List the taps of the stretch's k-th band, whose own plane is `stretch.slots[own]`: oldest first, in pairs."""
    weights, layout, count = state.weights, state.layout, 0
    weights[k, CONSTANT] = value(numbers, band, TAPS)
    for plane in range(1, own):
        if numbers.mantissas[band, TAPS + own - plane]:
            weights[k, TAP + count] = value(numbers, band, TAPS + own - plane)
            layout[k, TAP + count] = stretch.slots[plane] * state.stride
            count += 1
    if count & 1:
        weights[k, TAP + count], layout[k, TAP + count] = 0, layout[k, TAP + count - 1]
    layout[k, OWN], layout[k, PREVIOUS] = stretch.slots[own] * state.stride, stretch.slots[own - 1] * state.stride
    layout[k, TAP_COUNT] = count


@inline
def take_curve(weights: np.ndarray, numbers: Numbers, band: int, k: int, own: int) -> None:
    span = value(numbers, band, CURVE)
    weights[k, PER_CODE] = F(KNOTS - 1) / span if span > 0 and own > 1 else F(0)
    weights[k, START] = value(numbers, band, CURVE + 1)
    for knot in range(KNOTS - 1 if span else 0):
        weights[k, KNOT + knot] = value(numbers, band, CURVE + 2 + knot)
        weights[k, STEP + knot] = value(numbers, band, CURVE + 3 + knot) - weights[k, KNOT + knot]


@kernel
def take_stretch(state: State, stretch: Stretch, numbers: Numbers, bands: np.ndarray) -> None:
    """Set up the weights of the stretch's bands."""
    local = state.local
    for k in range(len(bands)):
        band, own = bands[k], len(stretch.slots) - len(bands) + k
        take_taps(state, stretch, numbers, band, k, own)
        take_curve(state.weights, numbers, band, k, own)
        reach = min(max(int(local[LOCAL_WEIGHTS]) + numbers.mantissas[band, REACH], NEAREST), FARTHEST)
        state.layout[k, BAND_REACH] = local[LOCAL_WEIGHTS] = reach
        for i in range(LOCAL_WEIGHTS):
            local[i] += value(numbers, band, LOCAL + i)
            state.weights[k, i] = local[i]
    fill(state.trails, len(state.trails), 0)
