"""Samples of any type as *keys*: unsigned integers of the same width that sort as the samples do.

Kernels take the samples' bits and a `Layout`, so signed and unsigned types share their machine code.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types

from cubezip.kernels.jit import inline, intrinsic, kernel
from cubezip.kernels.lanes import Vector, load, store
from cubezip.prepare.bits import I64, ONE, U64
from cubezip.prepare.machine import low_bits, width_of

WORDS = {8 * size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}


class Layout(NamedTuple):
    """The bits of a sample type."""

    width: int
    mantissa: int  # 0 for integers
    signed: int

    @staticmethod
    @cache
    def of(dtype: np.dtype) -> "Layout":
        if dtype.kind == "f":
            return FloatLayout(8 * dtype.itemsize, np.finfo(dtype).nmant, 1)
        return Layout(8 * dtype.itemsize, 0, int(dtype.kind == "i"))

    @property
    def word(self) -> np.dtype:
        return WORDS[self.width]


class FloatLayout(Layout):
    """A type of its own, so that the kernels for integers hold no steps for floats."""


@intrinsic
def is_float(_: Any, layout: Any) -> Any:
    """As a constant."""
    return types.boolean(layout), lambda *_: ir.IntType(1)(layout.instance_class is FloatLayout)


@inline
def flip_of(layout: Layout) -> Any:
    """The key of zero."""
    return U64(layout.signed) << U64(layout.width - 1)


@inline
def _inverted(negative: Vector, layout: Layout, like: np.ndarray) -> Vector:
    """The bits in which a sample and its key differ, given lanes whose top bit is the sample's sign."""
    return (negative >> width_of(like) - 1) & -I64(is_float(layout)) | flip_of(layout)


@inline
def load_keys(row: np.ndarray, first: int, layout: Layout) -> Vector:
    """`load` from samples' bits, as keys."""
    bits = load(row, first)
    return bits ^ _inverted(bits, layout, row)


@inline
def store_keys(row: np.ndarray, first: int, keys: Vector, layout: Layout) -> None:
    store(row, first, keys ^ _inverted(keys ^ -1, layout, row))


@inline
def key_of(bits: Any, layout: Layout) -> Any:
    flip = flip_of(layout)
    return U64(bits) ^ (flip | flip - ONE if is_float(layout) and U64(bits) & flip else flip)


@inline
def sample_of(key: Any, layout: Layout) -> Any:
    """The bits of the sample with this key."""
    flip = flip_of(layout)
    return key ^ (flip | flip - ONE if is_float(layout) and not key & flip else flip)


@inline
def mantissa_bits(floats: np.ndarray) -> Any:
    """For an array of floats' bits. The compiler folds this to a constant, which a `Layout` is not."""
    return U64(52 if width_of(floats) == 64 else 23 if width_of(floats) == 32 else 10)


@inline
def bias_of(layout: Layout) -> int:
    return (1 << (layout.width - layout.mantissa - 2)) - 1


@kernel
def level(key: Any, layout: Layout) -> float:
    """About what a key stands for, for the encoder's choices: infinite for a NaN, and zero for a subnormal."""
    if not is_float(layout):
        return np.float64(I64(key - flip_of(layout))) if layout.signed else np.float64(key)
    magnitude = low_bits(key if key & flip_of(layout) else ~key, layout.width - 1)
    exponent = I64(magnitude >> U64(layout.mantissa))
    widened = (magnitude << U64(52 - layout.mantissa)) + (U64(1023 - bias_of(layout)) << U64(52))
    size = 0.0 if exponent == 0 else math.inf if exponent > 2 * bias_of(layout) else U64(widened).view(np.float64)
    return size if key & flip_of(layout) else -size
