"""Gram matrices of many short vectors, without BLAS: no threads, and the same sums on every processor."""

import numpy as np
from numpy.typing import DTypeLike

from cubezip.kernels.jit import inline, kernel
from cubezip.kernels.lanes import NARROW, WIDTH, load_narrow, splat_narrow, total
from cubezip.kernels.scratch import aligned

CHUNK = 512  # observations summed in the chunk's own precision before they join the double-precision total
STRIDE = CHUNK + WIDTH  # keeps the variables in different cache sets
BLOCK = 4  # the arrays have room for a multiple of this many variables


def new_chunk(variables: int, dtype: DTypeLike) -> np.ndarray:
    return aligned((-(-variables // BLOCK) * BLOCK, STRIDE), dtype)


@kernel
def accumulate(chunk: np.ndarray, variables: int, observations: int, gram: np.ndarray) -> None:
    """Add the products of the chunk's first rows to the lower triangle of `gram`."""
    for i in range(0, variables, BLOCK):
        for j in range(0, min(i + BLOCK, variables), 2):
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = splat_narrow(chunk.dtype.type(0))
            for at in range(0, observations, NARROW):
                a, b = load_narrow(chunk, j * STRIDE + at), load_narrow(chunk, (j + 1) * STRIDE + at)
                row = load_narrow(chunk, i * STRIDE + at)
                a0, b0 = a0 + row * a, b0 + row * b
                row = load_narrow(chunk, (i + 1) * STRIDE + at)
                a1, b1 = a1 + row * a, b1 + row * b
                row = load_narrow(chunk, (i + 2) * STRIDE + at)
                a2, b2 = a2 + row * a, b2 + row * b
                row = load_narrow(chunk, (i + 3) * STRIDE + at)
                a3, b3 = a3 + row * a, b3 + row * b
            gram[i, j] += total(a0)
            gram[i + 1, j] += total(a1)
            gram[i + 2, j] += total(a2)
            gram[i + 3, j] += total(a3)
            gram[i, j + 1] += total(b0)
            gram[i + 1, j + 1] += total(b1)
            gram[i + 2, j + 1] += total(b2)
            gram[i + 3, j + 1] += total(b3)


@inline
def advance(chunk: np.ndarray, variables: int, filled: int, gram: np.ndarray) -> int:
    """Count one more block of observations into the chunk, and empty the chunk when it is full."""
    if filled + WIDTH < CHUNK:
        return filled + WIDTH
    accumulate(chunk, variables, filled + WIDTH, gram)
    return 0


@inline
def clear(gram: np.ndarray, variables: int) -> None:
    for i in range(variables):
        for j in range(variables):
            gram[i, j] = 0.0


@inline
def product(gram: np.ndarray, i: int, j: int) -> float:
    return gram[max(i, j), min(i, j)]
