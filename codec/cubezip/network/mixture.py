"""The network's outputs for one block as distributions: a mixture of three parts, and the gradient of its cost."""

import numpy as np

from cubezip.kernels.jit import inline, kernel
from cubezip.kernels.lanes import WIDTH, Vector, gather, lane_numbers, load, maximum, splat, store, where
from cubezip.kernels.scratch import aligned
from cubezip.network.batch import CODED, SCALE, get, keep
from cubezip.network.layers import OUTPUTS
from cubezip.network.numerics import F, clamp, exp2, snap

PARTS = 3
# A part's cumulative distribution is 1 / (1 + 2 ** -(z * (cubic * z * z + linear))): two are nearly normal, as sensor
# noise is, and the last is logistic.
LINEAR, CUBIC = (F(2.3049), F(2.3049), F(2.5)), (F(0.1018), F(0.1018), F(0))
ODDS, MEANS, SPREADS = 0, PARTS - 1, 2 * PARTS - 1  # the outputs; the last part's odds are 1
FIRST_SPREADS = (F(0.125), F(0.5), F(0.75))  # binary logarithms, which an untrained network leaves as they are
# The rows of a mixture: three of each field, then the ends of the range that the sample turned out to lie in.
SHARE, MEAN, SHARPNESS, LOWER, UPPER = 0, PARTS, 2 * PARTS, 3 * PARTS, 3 * PARTS + 1
LEAST_CHANCE, STEEPEST = F(2**-22), F(4)


def new_mixture() -> np.ndarray:
    return aligned((UPPER + 1, WIDTH), F)


@inline
def _output(outputs: np.ndarray, cell: int, which: int, bound: F) -> Vector:
    return snap(clamp(gather(outputs, cell * OUTPUTS + which, lane_numbers() * OUTPUTS), -bound, bound), 2**-12)


@inline
def mix(outputs: np.ndarray, cell: int, scale: Vector, mixture: np.ndarray) -> tuple[Vector, Vector]:
    """Fill in the mixture, with means relative to the linear guess. Returns its mean and its parts' mean spread."""
    first = exp2(_output(outputs, cell, ODDS, F(12)) + F(2))
    second = exp2(_output(outputs, cell, ODDS + 1, F(12)) + F(1))
    third = F(1) / (first + second + F(1))
    store(mixture, SHARE * WIDTH, first * third)
    store(mixture, (SHARE + 1) * WIDTH, second * third)
    store(mixture, (SHARE + 2) * WIDTH, third)
    centre = width = splat(F(0))
    for part in range(PARTS):
        mean = _output(outputs, cell, MEANS + part, F(64)) * scale
        spread = exp2(_output(outputs, cell, SPREADS + part, F(8)) + FIRST_SPREADS[part]) * scale
        store(mixture, (MEAN + part) * WIDTH, mean)
        store(mixture, (SHARPNESS + part) * WIDTH, F(1) / spread)
        centre += load(mixture, (SHARE + part) * WIDTH) * mean
        width += load(mixture, (SHARE + part) * WIDTH) * spread
    return centre, width


@inline
def _below(mixture: np.ndarray, part: int, at: Vector) -> tuple[Vector, Vector]:
    """How much of a part lies below a position, and the position in the part's own units."""
    z = clamp((at - load(mixture, (MEAN + part) * WIDTH)) * load(mixture, (SHARPNESS + part) * WIDTH), F(-16), F(16))
    power = clamp(z * (CUBIC[part] * z * z + LINEAR[part]), F(-40), F(40))
    return F(1) / (exp2(F(0) - power) + F(1)), z


@inline
def cumulative(mixture: np.ndarray, at: Vector) -> Vector:
    summed = splat(F(0))
    for part in range(PARTS):
        summed += load(mixture, (SHARE + part) * WIDTH) * _below(mixture, part, at)[0]
    return summed


@inline
def _end(mixture: np.ndarray, part: int, end: int) -> tuple[Vector, Vector, Vector]:
    """At the LOWER or UPPER end: a part's cumulative share, its density times its share, and the position."""
    below, z = _below(mixture, part, load(mixture, end * WIDTH))
    density = below * (F(1) - below) * (F(3) * CUBIC[part] * z * z + LINEAR[part])
    return below, density * load(mixture, (SHARE + part) * WIDTH), z


@kernel
def find_slopes(mixture: np.ndarray, batch: np.ndarray, cell: int, slopes: np.ndarray) -> None:
    """The gradient, by the outputs, of the bits that the range from LOWER to UPPER costs."""
    chance = splat(LEAST_CHANCE)
    for part in range(PARTS):
        (a, at_a, za), (b, at_b, zb) = _end(mixture, part, LOWER), _end(mixture, part, UPPER)
        mass = maximum(b - a, F(0)) * load(mixture, (SHARE + part) * WIDTH)
        chance += mass
        if part < PARTS - 1:
            keep(slopes, ODDS + part, cell, mass)
        sharpness = load(mixture, (SHARPNESS + part) * WIDTH)
        keep(slopes, MEANS + part, cell, (at_b - at_a) * sharpness * get(batch, SCALE, cell))
        keep(slopes, SPREADS + part, cell, (at_b * zb - at_a * za) * F(0.6931472))
    inverse, coded = F(1) / chance, get(batch, CODED, cell) != 0
    for output in range(OUTPUTS):
        slope = get(slopes, output, cell) * inverse
        if output < MEANS:
            slope = load(mixture, (SHARE + output) * WIDTH) - slope
        keep(slopes, output, cell, where(coded, snap(clamp(slope, -STEEPEST, STEEPEST), 2**-16), F(0)))
