"""The network: one hidden layer, trained by Adam after every batch of cells.

The units lie across the lanes, so every sum adds its terms one by one in order, and a batch may have any length.
Inputs, weights and the outputs' slopes are all snapped, so nothing here is ever subnormal.
"""

from typing import NamedTuple

import numpy as np

from cubezip.kernels.jit import inline, kernel
from cubezip.kernels.lanes import NARROW, WIDTH, Vector, load, load_narrow, splat, splat_narrow, store, where
from cubezip.kernels.scratch import aligned
from cubezip.network.numerics import F, clamp, noise, rough_inverse_root, snap

INPUTS, HIDDEN, OUTPUTS = 40, WIDTH, NARROW
ROWS = INPUTS + OUTPUTS
BATCH = 3 * WIDTH  # cells at most
TOGETHER = 4  # cells that `forward` takes at once
STRAIGHT = 12  # units that are not rectified: a shortcut from the inputs to the outputs
CEILING, LARGEST_WEIGHT = 64, F(8)
WEIGHT_STEP, GRADIENT_STEP = 2**-24, 2**-16
MEAN_RATE, SQUARE_RATE, LEAST_SQUARE = F(1 / 2), 1 / 256, F(2**-20)
RATE, WARM_UP, DECAY = 1 / 256, 2.0**17, 1 / 64  # the rate starts twice as high; WARM_UP cells halve the surplus
LEARNT, SQUARE_WEIGHT = range(2)  # fields of `Net.clock`


class Net(NamedTuple):
    inputs: np.ndarray  # [input, cell]
    hidden: np.ndarray  # [cell, unit]
    outputs: np.ndarray  # [cell, output]
    slopes: np.ndarray  # [output, cell]: of the cost
    hidden_slopes: np.ndarray  # [cell, unit]
    weights: np.ndarray  # a row for each input, then for each output
    turned: np.ndarray  # the outputs' rows, transposed
    moments: np.ndarray  # running means of each weight's gradient, then of its square
    bounds: np.ndarray  # the least and the greatest value of each unit
    clock: np.ndarray


def new_net() -> Net:
    weights, bounds = aligned((ROWS, HIDDEN), F), aligned((2, HIDDEN), F)
    weights[:INPUTS] = noise(INPUTS * HIDDEN).reshape(INPUTS, HIDDEN) / 4
    bounds[0, :STRAIGHT], bounds[1] = -CEILING, CEILING
    bounds[:, -1] = 1  # the outputs' bias
    return Net(
        aligned((INPUTS, BATCH), F),
        aligned((BATCH, HIDDEN), F),
        aligned((BATCH, OUTPUTS), F),
        aligned((OUTPUTS, BATCH), F),
        aligned((BATCH, HIDDEN), F),
        weights,
        aligned((HIDDEN, OUTPUTS), F),
        aligned((2, ROWS, HIDDEN), F),
        bounds,
        np.zeros(2),
    )


@inline
def _products(
    scalars: np.ndarray, first: int, apart: int, step: int, vectors: np.ndarray, row: int, terms: int
) -> tuple[Vector, Vector]:
    """Two weighted sums of the vectors from `row` on. A sum's scalars are `step` apart, and the sums' are `apart`."""
    one = other = splat(F(0))
    for k in range(terms):
        vector = load(vectors, (row + k) * HIDDEN)
        one += vector * scalars.flat[np.uint64(first + k * step)]
        other += vector * scalars.flat[np.uint64(first + apart + k * step)]
    return one, other


@kernel
def forward(net: Net, cells: int) -> None:
    hidden, outputs = net.hidden, net.outputs
    for cell in range(0, cells, 2):
        one, other = _products(net.inputs, cell, 1, BATCH, net.weights, 0, INPUTS)
        low, high = load(net.bounds, 0), load(net.bounds, HIDDEN)
        store(hidden, cell * HIDDEN, clamp(one, low, high))
        store(hidden, (cell + 1) * HIDDEN, clamp(other, low, high))
    for cell in range(0, cells, TOGETHER):
        a = b = c = d = splat_narrow(F(0))
        for unit in range(HIDDEN):
            vector, at = load_narrow(net.turned, unit * OUTPUTS), cell * HIDDEN + unit
            a += vector * hidden.flat[np.uint64(at)]
            b += vector * hidden.flat[np.uint64(at + HIDDEN)]
            c += vector * hidden.flat[np.uint64(at + 2 * HIDDEN)]
            d += vector * hidden.flat[np.uint64(at + 3 * HIDDEN)]
        store(outputs, cell * OUTPUTS, a)
        store(outputs, (cell + 1) * OUTPUTS, b)
        store(outputs, (cell + 2) * OUTPUTS, c)
        store(outputs, (cell + 3) * OUTPUTS, d)


@inline
def _pass_back(net: Net, cell: int, slope: Vector) -> None:
    """A unit at its lower bound passes no gradient."""
    store(net.hidden_slopes, cell * HIDDEN, where(load(net.hidden, cell * HIDDEN) > load(net.bounds, 0), slope, F(0)))


@inline
def _adam(net: Net, row: int, gradient: Vector, rate: float) -> None:
    gradient = snap(gradient, GRADIENT_STEP)
    mean, square = load(net.moments, row * HIDDEN), load(net.moments, (ROWS + row) * HIDDEN)
    mean = snap(mean + (gradient - mean) * MEAN_RATE, GRADIENT_STEP)
    square += (gradient * gradient + LEAST_SQUARE - square) * F(SQUARE_RATE)
    store(net.moments, row * HIDDEN, mean)
    store(net.moments, (ROWS + row) * HIDDEN, square)
    weight = load(net.weights, row * HIDDEN) * F(1 - rate * DECAY) - mean * F(rate) * rough_inverse_root(square)
    store(net.weights, row * HIDDEN, snap(clamp(weight, -LARGEST_WEIGHT, LARGEST_WEIGHT), WEIGHT_STEP))


@kernel
def learn(net: Net, cells: int, coded: int) -> None:
    """One step down the gradient that `slopes` starts. Of the cells, so many are `coded`; the others have no slope."""
    for cell in range(0, cells, 2):
        one, other = _products(net.slopes, cell, 1, BATCH, net.weights, INPUTS, OUTPUTS)
        _pass_back(net, cell, one)
        _pass_back(net, cell + 1, other)
    clock = net.clock
    clock[LEARNT] += coded
    clock[SQUARE_WEIGHT] += (1 - clock[SQUARE_WEIGHT]) * SQUARE_RATE
    rate = (RATE + RATE / (1 + clock[LEARNT] / WARM_UP)) * np.sqrt(clock[SQUARE_WEIGHT] * coded / 128)
    for row in range(0, INPUTS, 2):
        one, other = _products(net.inputs, row * BATCH, BATCH, 1, net.hidden_slopes, 0, cells)
        _adam(net, row, one, rate)
        _adam(net, row + 1, other, rate)
    for row in range(0, OUTPUTS, 2):
        one, other = _products(net.slopes, row * BATCH, BATCH, 1, net.hidden, 0, cells)
        _adam(net, INPUTS + row, one, rate)
        _adam(net, INPUTS + row + 1, other, rate)
    for unit in range(HIDDEN):
        for output in range(OUTPUTS):
            net.turned[unit, output] = net.weights[INPUTS + output, unit]
