"""Sparse least squares with rounded weights.

Variables are taken greedily, as long as one saves more bits than its weight costs to send. That is a pivoted Cholesky
factorisation, and its factor also gives the rounding: each weight gets the power-of-two step at which a finer one
would cost what it saves, and each rounding error is fed into the weights that are rounded after it.
"""

import math
from typing import NamedTuple

import numpy as np

from cubezip.fit.gram import product
from cubezip.kernels.jit import inline, kernel, subroutine
from cubezip.weights.pack import MAX_EXPONENT, MAX_LENGTH, MIN_EXPONENT

MAX_VARIABLES = 64
SINGLE, DOUBLE = 2e-8, 1e-13  # ridges for sums in these precisions
CHANGE = 0.25  # the size expected of a weight's change; this prior tames variables that nearly coincide
REST, LINK, PIVOT, WEIGHT, FACTOR = range(5)  # rows of the scratch array; the factor's columns follow


class Terms(NamedTuple):
    """What a fit is worth."""

    observed: float  # observations in the Gram matrix
    coded: float  # samples that the weights will serve
    price: float  # bits that a variable must save
    floor: float  # residual energy below which nothing more is saved
    ridge: float  # share of a variable's energy that is rounding error of the sums
    forced: int  # how many leading variables are always taken
    most: int  # variables to take at most
    toll: float  # bits a sample that each pair of further variables must save as well, for the time that it takes


def new_scratch() -> np.ndarray:
    return np.zeros((FACTOR + MAX_VARIABLES, MAX_VARIABLES))


@inline
def share_for(bits: float) -> float:
    """The share of the residual energy that is worth so many bits a sample."""
    return 2 * math.log(2) * bits


@inline
def threshold(price: float, observed: float, coded: float) -> float:
    """The share of the residual energy that a variable must explain in the sample, to save `price` bits."""
    # A useless variable seems to explain 1 / observed, and does as much harm outside the sample.
    return share_for(price / coded) + 2 * max(1 / observed - 1 / coded, 0.0)


@inline
def rounding_step(energy: float, coded: float) -> float:
    """The step for the weight of a variable of unit energy. It is rounded down to a power of two afterwards."""
    return math.sqrt(24 * energy / coded)


@kernel
def choose(
    gram: np.ndarray, target: int, terms: Terms, mantissas: np.ndarray, exponents: np.ndarray, scratch: np.ndarray
) -> float:
    """Predict variable `target` from those before it. Returns the residual energy.

    The weight of variable i is `mantissas[i] * 2.0 ** -exponents[i]`.
    """
    energy = gram[target, target] * (1 + terms.ridge)
    for i in range(target):
        scratch[REST, i] = gram[i, i] * (1 + terms.ridge)  # energy of i that the chosen variables leave
        scratch[LINK, i] = gram[target, i]  # product of that with the residual
        mantissas[i] = exponents[i] = 0
    taken, least_share = 0, threshold(terms.price, terms.observed, terms.coded)
    while taken < min(target, terms.most):
        best, gain = -1, -1.0
        for i in range(target):
            rest, link = scratch[REST, i], scratch[LINK, i]
            if rest > 0.5 * terms.ridge * gram[i, i] and link * link > gain * rest:
                best, gain = i, link * link / rest
                if i < terms.forced:
                    break
        share = least_share + (share_for(terms.toll) if (taken - terms.forced) % 2 == 0 else 0.0)
        if best < 0 or (best >= terms.forced and gain <= share * (energy + terms.floor)):
            break
        column, root = FACTOR + taken, math.sqrt(scratch[REST, best])
        for i in range(target):
            scratch[column, i] = product(gram, best, i)
        for earlier in range(FACTOR, column):
            share = scratch[earlier, best]
            for i in range(target):
                scratch[column, i] -= share * scratch[earlier, i]
        explained, inverse = scratch[LINK, best] / root, 1 / root
        for i in range(target):
            entry = scratch[column, i] * inverse
            scratch[column, i] = entry
            scratch[REST, i] -= entry * entry
            scratch[LINK, i] -= entry * explained
        scratch[column, best], scratch[REST, best] = root, -1.0
        scratch[PIVOT, taken], scratch[WEIGHT, taken] = best, explained
        energy = max(energy - gain, 0.0)
        taken += 1
    spacing = rounding_step(energy + terms.floor, terms.coded)
    for k in range(taken - 1, -1, -1):
        variable, wanted = int(scratch[PIVOT, k]), scratch[WEIGHT, k]
        for later in range(k + 1, taken):
            wanted -= scratch[FACTOR + k, int(scratch[PIVOT, later])] * scratch[WEIGHT, later]
        root = scratch[FACTOR + k, variable]
        exponent = min(1 - math.frexp(spacing / root)[1], MAX_LENGTH - 1 - math.frexp(wanted / root)[1], MAX_EXPONENT)
        if exponent >= MIN_EXPONENT:
            mantissas[variable] = np.int32(np.rint(math.ldexp(wanted / root, exponent)))
            exponents[variable] = exponent
        scratch[WEIGHT, k] = math.ldexp(float(mantissas[variable]), -exponents[variable])
    return energy


@subroutine
def choose_changes(
    gram: np.ndarray,
    current: np.ndarray,
    terms: Terms,
    mantissas: np.ndarray,
    exponents: np.ndarray,
    scratch: np.ndarray,
) -> float:
    """Like `choose`, for what to add to the `current` weights. The target follows their variables, and is changed."""
    target = len(current)
    for i in range(target):
        predicted = 0.0
        for j in range(target):
            predicted += product(gram, i, j) * current[j]
        gram[target, target] += current[i] * (predicted - 2 * gram[target, i])
        gram[target, i] -= predicted
    gram[target, target] = max(gram[target, target], 0.0)
    for i in range(target):
        gram[i, i] += gram[target, target] / (terms.observed * CHANGE**2)
    return choose(gram, target, terms, mantissas, exponents, scratch)
