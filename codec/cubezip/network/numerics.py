"""The format's own elementary functions. They use IEEE `+ - * /` and integer operations on a float's bits alone."""

import numpy as np

from cubezip.kernels.jit import inline
from cubezip.kernels.lanes import Vector, cast, magnitude, maximum, minimum, view

F = np.float32
I32 = np.int32
ONE_BITS, SIGN = 0x3F800000, -(1 << 31)
ROUNDER = F(1.5 * 2**23)


@inline
def clamp(x: Vector, low: Vector, high: Vector) -> Vector:
    """A NaN gives `low`."""
    return minimum(maximum(x, low), high)


@inline
def snap(x: Vector, step: float) -> Vector:
    """A multiple of `step`, which is a power of two: the nearest, if x is under 2 ** 22 steps.

    Sums and products of snapped numbers cannot be subnormal, so flush-to-zero changes nothing.
    """
    return x + F(ROUNDER * step) - F(ROUNDER * step)


@inline
def exp2(x: Vector) -> Vector:
    """2 ** x to five digits, for x from -125 to 127. The polynomial's ends meet, so the curve has no steps."""
    shifted = x + ROUNDER
    f = x - (shifted - ROUNDER)
    power = (((F(0.00967077) * f + F(0.05587552)) * f + F(0.24022293)) * f + F(0.69312724)) * f + F(1)
    return view(view(power, I32) + (view(shifted, I32) << 23), F)


@inline
def rough_log2(x: Vector) -> Vector:
    """Exact at powers of two and straight between them. A multiple of 2 ** -23."""
    return cast(view(x, I32) - ONE_BITS, F) * F(2**-23)


@inline
def rough_inverse_root(x: Vector) -> Vector:
    """1 / sqrt(x) to within 4%."""
    return view(0x5F3759DF - (view(x, I32) >> 1), F)


@inline
def squash(x: Vector) -> Vector:
    """Odd, straight up to 2 and logarithmic beyond; at most 6. Any input is safe."""
    size = rough_log2(minimum(magnitude(x), F(126)) * F(0.5) + F(1))
    return view(view(size, I32) | view(x, I32) & SIGN, F)


def noise(count: int) -> np.ndarray:
    """The format's pseudo-random numbers: multiples of 2 ** -15 from -1 to 1."""
    mixed = np.arange(1, count + 1, dtype=np.uint32)
    for _ in range(3):
        mixed *= np.uint32(0x9E3779B1)
        mixed ^= mixed >> np.uint32(15)
    return ((mixed >> np.uint32(16)) / 2**15 - 1).astype(F)
