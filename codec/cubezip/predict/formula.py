"""The prediction of one block of cells: spectral taps, the GRNN's curve and the spatial filter.

Everything is single precision in a fixed order. All values are multiples of a power of two far above the subnormals.
"""

import numpy as np

from cubezip.kernels.jit import inline
from cubezip.kernels.lanes import (
    NARROW,
    Vector,
    cast,
    item,
    load,
    load_narrow,
    maximum,
    minimum,
    pick,
    splat,
    store,
    view,
)
from cubezip.predict.state import (
    CONSTANT,
    FARTHEST,
    KNOT,
    PER_CODE,
    PREVIOUS,
    ROW,
    START,
    STEP,
    TAP,
    TAP_COUNT,
    WITH_COLUMN,
    F,
    State,
    Trail,
)

TINY = F(2**-30)  # keeps the running means from decaying into subnormals
COLUMN_RATE, LINE_RATE = F(1 / 64), F(1 / 16)


@inline
def clamp(value: Vector, top: np.float32) -> Vector:
    """Into 0 to `top`, whatever the value. As integers, the bits of negative floats are negative too."""
    return minimum(view(maximum(view(value, np.int32), 0), F), top)


@inline
def spectral(state: State, k: int, at: int) -> Vector:
    """The constant and the taps, for the block at `at` in slot 0."""
    planes, weights, layout = state.planes, state.weights, state.layout
    summed, tap = splat(item(weights, k * ROW + CONSTANT)), k * ROW + TAP
    end = tap + item(layout, k * ROW + TAP_COUNT)
    while tap < end:
        first = item(weights, tap) * load(planes, at + item(layout, tap))
        summed += first + item(weights, tap + 1) * load(planes, at + item(layout, tap + 1))
        tap += 2
    return summed


@inline
def curve(state: State, k: int, at: int) -> Vector:
    """The GRNN's term: a broken line through the knots, at the previous band's code."""
    weights, row = state.weights, k * ROW
    previous = load(state.planes, at + item(state.layout, row + PREVIOUS))
    position = clamp((previous - item(weights, row + START)) * item(weights, row + PER_CODE), F(NARROW - 2**-10))
    knot = cast(position, np.int32)
    knots, steps = load_narrow(weights, row + KNOT), load_narrow(weights, row + STEP)
    return pick(knots, knot) + pick(steps, knot) * (position - cast(knot, F))


@inline
def neighbours(
    trails: np.ndarray, trail: Trail, x: int
) -> tuple[Vector, Vector, Vector, Vector, Vector, Vector, Vector, Vector]:
    """Spectral errors above, to the left and between those; the column's mean; three more errors; the line's mean."""
    return (
        load(trails, trail.up + x),
        load(trails, trail.up + x - 1),
        load(trails, trail.far + x - 1),
        load(trails, trail.column + x),
        load(trails, trail.up + x + 1),
        load(trails, trail.far + x),
        load(trails, trail.far + x - 2),
        load(trails, trail.line_up + x - 1),
    )


@inline
def spatial(state: State, k: int, reach: int, trail: Trail, x: int) -> Vector:
    w, a, n = state.weights, k * ROW, neighbours(state.trails, trail, x)
    summed = item(w, a) * n[0] + item(w, a + 1) * n[1] + item(w, a + 2) * n[2]
    if reach >= WITH_COLUMN:
        summed += item(w, a + 3) * n[3]
    if reach == FARTHEST:
        summed += (item(w, a + 4) * n[4] + item(w, a + 5) * n[5]) + (item(w, a + 6) * n[6] + item(w, a + 7) * n[7])
    return summed


@inline
def remember(trails: np.ndarray, reach: int, trail: Trail, x: int, error: Vector, column_rate: F) -> None:
    store(trails, trail.here + x, error)
    if reach >= WITH_COLUMN:
        error += TINY
        column = load(trails, trail.column + x)
        store(trails, trail.column + x, column + (error - column) * column_rate)
        if reach == FARTHEST:
            line = load(trails, trail.line_up + x - 1)
            store(trails, trail.line_here + x, line + (error - line) * LINE_RATE)


@inline
def column_rate_after(rows: int) -> np.float32:
    return max(F(1) / F(rows + 1), COLUMN_RATE)


@inline
def predict(state: State, k: int, reach: int, trail: Trail, origin: int, x: int, top: F) -> tuple[Vector, Vector]:
    """One block's spectral prediction, and its whole prediction."""
    base = spectral(state, k, origin + x)
    if item(state.weights, k * ROW + PER_CODE):
        base += curve(state, k, origin + x)
    return base, clamp(base + spatial(state, k, reach, trail, x), top)
