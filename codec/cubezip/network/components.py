"""The pixels' places in spectral space: eight principal components of the bands so far, each in units of its noise.

They are renewed now and then from the old components and the bands since, by a fixed iteration.
"""

from typing import NamedTuple

import numpy as np

from cubezip.kernels.jit import inline, kernel
from cubezip.kernels.lanes import WIDTH, cast, load, splat, store, total, where
from cubezip.kernels.scratch import aligned
from cubezip.network.numerics import I32, F, clamp, noise, snap

AXES, MOST_FRESH = 8, 32
VARIABLES = AXES + MOST_FRESH
POINT = (AXES + 1) * WIDTH  # a block's coordinates, then their squared lengths
FAR = F(2**40)  # the squared length of a cell that is not live
ROUNDS = 6
CHUNK = 8 * WIDTH  # cells summed in single precision
STEP = 2**-10
FADE = F(0.75)  # of the old components at each renewal


class Components(NamedTuple):
    planes: np.ndarray  # [block, variable, lane]: the components, then the bands since
    points: np.ndarray  # [block, axis, lane]: each component over the root of its deviation
    factors: np.ndarray  # the inverse of that root, which also gives the points unit variance


def new_components(cells: int) -> Components:
    blocks = cells // WIDTH
    return Components(aligned((blocks, VARIABLES, WIDTH), F), aligned(blocks * POINT, F), np.zeros(AXES, F))


@inline
def _at(variable: int, cell: int) -> int:
    return cell * VARIABLES + variable * WIDTH


@kernel
def absorb(planes: np.ndarray, variable: int, codes: np.ndarray, live: np.ndarray, size: float) -> None:
    """Take in a finished band."""
    summed, count = 0.0, 1
    for cell in range(0, len(live), WIDTH):
        flags = cast(load(live, cell), I32)
        summed += total(load(codes, cell) * flags)
        count += total(flags)
    mean, per_size = F(summed / count), F(1 / (size + 0.25))
    for cell in range(0, len(live), WIDTH):
        white = snap((cast(load(codes, cell), F) - mean) * per_size, STEP)
        store(planes, _at(variable, cell), where(load(live, cell) != 0, white, F(0)))


@kernel
def _gram(planes: np.ndarray, gram: np.ndarray) -> None:
    cells = len(planes) * WIDTH
    for first in range(0, cells, CHUNK):
        for i in range(len(gram)):
            for j in range(i + 1):
                summed = splat(F(0))
                for cell in range(first, min(first + CHUNK, cells), WIDTH):
                    summed += load(planes, _at(i, cell)) * load(planes, _at(j, cell))
                gram[i, j] += total(summed)
                gram[j, i] = gram[i, j]


@inline
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    summed = 0.0
    for k in range(len(a)):
        summed += a[k] * b[k]
    return summed


@kernel
def _iterate(gram: np.ndarray, axes: np.ndarray, energies: np.ndarray, work: np.ndarray) -> None:
    """Orthogonal iteration. Starting near the old components keeps their signs."""
    for _ in range(ROUNDS):
        for axis in range(AXES):
            for i in range(len(work)):
                work[i] = _dot(gram[i], axes[axis]) + axes[axis, i]
            for earlier in range(axis):
                overlap = _dot(work, axes[earlier])
                for i in range(len(work)):
                    work[i] -= overlap * axes[earlier, i]
            energies[axis] = np.sqrt(_dot(work, work) + 1)
            for i in range(len(work)):
                axes[axis, i] = np.rint(work[i] / energies[axis] * 2**20) / 2**20


@kernel
def _project(components: Components, axes: np.ndarray, live: np.ndarray) -> None:
    planes, points, factors = components
    for cell in range(0, len(live), WIDTH):
        point, length = cell // WIDTH * POINT, splat(F(0))
        for axis in range(AXES):
            score = splat(F(0))
            for i in range(axes.shape[1]):
                score += load(planes, _at(i, cell)) * F(axes[axis, i])
            store(points, point + axis * WIDTH, clamp(score, F(-(2**24)), F(2**24)))
        for axis in range(AXES):
            score = load(points, point + axis * WIDTH)
            store(planes, _at(axis, cell), snap(score * FADE, STEP))
            coordinate = snap(score * factors[axis], STEP)
            store(points, point + axis * WIDTH, coordinate)
            length += coordinate * coordinate
        store(points, point + AXES * WIDTH, where(load(live, cell) != 0, length, FAR))


def renew(components: Components, fresh: int, live: np.ndarray) -> None:
    """Fold the `fresh` bands that were absorbed into the components."""
    variables = AXES + fresh
    gram, energies = np.zeros((variables, variables)), np.zeros(AXES)
    axes = np.eye(AXES, variables) + noise(AXES * variables).reshape(AXES, variables) / 64
    _gram(components.planes, gram)
    _iterate(gram, axes, energies, np.zeros(variables))
    components.factors[:] = 1 / np.sqrt(np.sqrt(energies / (np.count_nonzero(live) + 1) + 1))
    _project(components, axes, live)
