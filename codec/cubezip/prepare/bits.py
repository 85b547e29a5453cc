"""Fields of a bit stream, for kernels. They are packed from the low bit of the first byte up.

A position counts bits. A function that reads or writes returns the position after its fields.
"""

from typing import Any

import numpy as np

from cubezip.kernels.jit import inline
from cubezip.prepare.machine import load_word, low_bits, store_word, width_of

# numba turns uint64 mixed with int64 into float64, so unsigned arithmetic needs unsigned constants.
U64: Any = np.uint64
I64: Any = np.int64
ZERO, ONE = U64(0), U64(1)
WORD_BYTES = 8  # that a stream has at least, and that a writer needs past its last field
BLOCK = 1024  # samples that go through a vector loop and a serial one while in the first-level cache


@inline
def peek(data: np.ndarray, position: int) -> Any:
    """At least 56 bits from `position` on, or all that are left. Past the end it gives any bits."""
    index = min(position >> 3, data.size - WORD_BYTES)
    return load_word(data, index) >> U64(position - 8 * index & 63)


@inline
def peek_wide(data: np.ndarray, position: int, width: int) -> Any:
    """The field of up to 64 bits at `position`."""
    half = width >> 1
    return low_bits(peek(data, position), half) | low_bits(peek(data, position + half), width - half) << U64(half)


@inline
def unfinished(data: np.ndarray, position: int) -> Any:
    """The `pending` with which `append` goes on at `position`."""
    return low_bits(data[U64(position >> 3)], position & 7)


@inline
def append(data: np.ndarray, position: int, pending: Any, field: Any, width: int) -> tuple[int, Any]:
    """Write a field of at most 56 bits, and return the new `position` and `pending`.

    `pending` is the unfinished byte at `position`. Keeping it in a register spares a load that waits on the last store.
    """
    used = position & 7
    word = pending | field << U64(used)
    store_word(data, position >> 3, word)
    return position + width, word >> U64(used + width & 56)


@inline
def put(data: np.ndarray, position: int, field: Any, width: int) -> int:
    """Write a field of up to 64 bits, where speed does not count."""
    half = width >> 1
    position, pending = append(data, position, unfinished(data, position), low_bits(field, half), half)
    return append(data, position, pending, field >> U64(half), width - half)[0]


@inline
def write_fields(data: np.ndarray, position: int, fields: np.ndarray, widths: np.ndarray) -> int:
    """Write each field in its width. Those that share a 64-bit word go at once, and have at most 56 bits together."""
    pending, together = unfinished(data, position), 64 // width_of(fields)
    for word in range(fields.size // together):
        joined, total = ZERO, 0
        for part in range(together):
            joined |= U64(fields[word * together + part]) << U64(total)
            total += I64(widths[word * together + part])
        position, pending = append(data, position, pending, joined, total)
    return position


@inline
def read_fields(data: np.ndarray, position: int, fields: np.ndarray, widths: np.ndarray) -> int:
    """The reverse of `write_fields`, but that the bits above each field are left for a vector loop to clear."""
    together = 64 // width_of(fields)
    for word in range(fields.size // together):
        joined = peek(data, position)
        for part in range(together):
            width = widths[word * together + part]
            fields[word * together + part] = joined
            joined, position = joined >> U64(width), position + I64(width)
    return position


def new_room(bits: np.ndarray) -> np.ndarray:
    """For a block of fields of these samples, and their widths."""
    return np.empty((2, BLOCK), bits.dtype)
