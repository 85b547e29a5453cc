"""The lines that lattice samples lie on."""

from typing import NamedTuple

import numpy as np

from cubezip.kernels.jit import inline, kernel
from cubezip.kernels.lanes import Vector, cast, maximum, minimum, where

PRODUCT, QUOTIENT, SINGLE = 1, 2, 2  # a kind is PRODUCT or QUOTIENT, plus SINGLE if points are rounded to float32
KINDS = QUOTIENT + SINGLE
LIMIT = 2.0**90  # a gain or a non-zero offset lies between this and its inverse, so no step is subnormal or infinite
SMALLEST = 2.0**-126  # a point nearer to zero is zero, since it would be a subnormal float32


class Line(NamedTuple):
    """Point `k` is `k * gain + offset`, or `k / gain + offset`, in float64."""

    kind: int
    gain: float
    offset: float


@inline
def is_valid(line: Line) -> bool:
    return 1 / LIMIT <= line.gain <= LIMIT and (line.offset == 0 or 1 / LIMIT <= abs(line.offset) <= LIMIT)


@kernel
def step_of(line: Line) -> float:
    return line.gain if line.kind & PRODUCT else 1 / line.gain


@inline
def points(ks: Vector, line: Line) -> Vector:
    places = cast(ks, np.float64)
    values = (places * line.gain if line.kind & PRODUCT else places / line.gain) + line.offset
    if line.offset:  # without one, a point is zero or at least 1 / LIMIT
        values = where((values < SMALLEST) & (values > -SMALLEST), 0, values)
    return cast(cast(values, np.float32), np.float64) if line.kind > SINGLE else values


@inline
def nearest(values: Vector, line: Line, base: int, top: int) -> Vector:
    """The code of the point nearest to each value; any code for a NaN."""
    place = (values - line.offset) * (1 / step_of(line)) + (0.5 - base)
    return cast(minimum(maximum(place, 0), top), np.int32)
