"""format-max.md, "Functions". Arguments are float32 arrays."""

import numpy as np

from ..cells import LANES

F = np.float32
R = F(1.5 * 2**23)


def bits(x):
    return x.view(np.int32)


def as_float(i):
    return i.view(F)


def limit(x, a, b):
    return np.minimum(np.fmax(x, F(a)), F(b))


def snap(x, n):
    big = R * F(2.0**-n)
    return (x + big) - big


def exp2(x):
    u = x + R
    f = x - (u - R)
    p = (((F(0.00967077) * f + F(0.05587552)) * f + F(0.24022293)) * f + F(0.69312724)) * f + F(1)
    return as_float(bits(p) + (bits(u) << 23))


def log2(x):
    return (bits(x) - 0x3F800000).astype(F) * F(2**-23)


def lg(x):
    return log2(limit(x, 0, 64) + F(1 / 16))


def squash(x):
    return np.copysign(log2(np.fmin(np.abs(x), F(126)) * F(0.5) + F(1)), x)


def exponent(x):
    return (bits(x) >> 23) - 127


def in_order(terms):
    """The sum over the first axis, from 0 and term by term. numpy's own sum would pair the terms up."""
    return np.add.accumulate(terms)[-1] + terms.dtype.type(0)


def total(v):
    """Over the first axis, which holds the 32 lanes."""
    while len(v) > 1:
        v = v[: len(v) // 2] + v[len(v) // 2 :]
    return v[0]


def total_of_lanes(v):
    """The total of each lane's sum. The first axis holds whole blocks of cells."""
    return total(in_order(v.reshape(-1, LANES, *v.shape[1:])))


def noise(i):
    m = (i + 1).astype(np.uint32)
    for _ in range(3):
        m *= np.uint32(0x9E3779B1)
        m ^= m >> 15
    return (m >> 16) / 2**15 - 1
