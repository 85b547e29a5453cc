"""Numbers, Rice-coded lists and sparse arrays in a bit stream.

A list costs a single bit when it is all zeros, and 7 bits more than its numbers otherwise. That is what lets a
segment's side bytes be a few dozen bytes, where a general compressor's frame and tables would be as many again.
"""

from typing import Any

import numpy as np

from cubezip.kernels.jit import inline, kernel
from cubezip.prepare.bits import I64, ONE, U64, ZERO, append, peek, peek_wide, put, unfinished
from cubezip.prepare.machine import bit_length, low_bits, trailing_zeros

DAMAGED = 1 << 60  # a position past any end. A reader that finds damage goes on from here, with harmless values
ESCAPE = 10  # a quotient this large is sent as a length and that many bits
LENGTH_BITS = 6
MAX_RICE = 45  # up to here a number that is not escaped fits one field
LONGEST = 88  # bits of the longest number, with its list's head
SPARSE_BITS = 2 * LONGEST  # the most that an entry of a sparse array takes
PROBES = 48  # numbers that a Rice parameter is tried on


@inline
def write_number(data: np.ndarray, position: int, number: int) -> int:
    """In Elias's gamma code: a single bit for zero."""
    width = bit_length(number + 1) - 1
    return put(data, position, (low_bits(number + 1, width) << ONE | ONE) << U64(width), 2 * width + 1)


@inline
def read_number(data: np.ndarray, position: int, most: int) -> tuple[int, int]:
    """A number, which is at most `most`, and the position."""
    width = min(I64(trailing_zeros(peek(data, position))), 32)
    number = (1 << width) + I64(low_bits(peek(data, position + width + 1), width)) - 1
    return (number, position + 2 * width + 1) if number <= most else (0, DAMAGED)


@inline
def _rice_parameter(numbers: np.ndarray, first: int, ways: int) -> int:
    """The number of raw low bits that suits a list; -1 if it is all zeros."""
    ones, best, least = ZERO, -1, DAMAGED
    for i in range(first, numbers.size, ways):
        ones |= numbers[U64(i)]
    stride = ways * (numbers.size // (ways * PROBES) + 1)
    for k in range(min(I64(bit_length(ones)), MAX_RICE + 1)):
        cost = 0
        for i in range(first, numbers.size, stride):
            number = numbers[U64(i)]
            quotient, escaped = I64(number >> U64(k)), ESCAPE + LENGTH_BITS - 1 + I64(bit_length(number))
            cost += quotient + 1 + k if U64(quotient) < U64(ESCAPE) else escaped
        best, least = (k, cost) if cost < least else (best, least)
    return best


@kernel
def write_lists(data: np.ndarray, position: int, numbers: np.ndarray, ways: int) -> int:
    """Deal uint64 `numbers` out to `ways` lists in turn, and write the lists one after the other."""
    pending = unfinished(data, position)
    for first in range(ways):
        k = _rice_parameter(numbers, first, ways)
        position, pending = append(data, position, pending, U64(2 * k + 1 if k >= 0 else 0), 7 if k >= 0 else 1)
        for i in range(first, numbers.size if k >= 0 else 0, ways):
            number = numbers[U64(i)]
            quotient = number >> U64(k)
            if quotient < U64(ESCAPE):
                field = (low_bits(number, k) << ONE | ONE) << quotient
                position, pending = append(data, position, pending, field, I64(quotient) + 1 + k)
            else:
                width = I64(bit_length(number)) - 1
                position = append(data, position, pending, U64(width << ESCAPE), I64(ESCAPE + LENGTH_BITS))[0]
                position = put(data, position, low_bits(number, width), width)
                pending = unfinished(data, position)
    return position


@kernel
def read_lists(data: np.ndarray, position: int, numbers: np.ndarray, ways: int) -> int:
    for first in range(ways):
        head = peek(data, position)
        k = min(I64(low_bits(head >> ONE, LENGTH_BITS)), MAX_RICE)
        position += 7 if head & ONE else 1
        for i in range(first, numbers.size, ways):
            number = ZERO
            if head & ONE:
                word = peek(data, position)
                quotient = trailing_zeros(word)
                if quotient < U64(ESCAPE):
                    number = quotient << U64(k) | low_bits(word >> quotient + ONE, k)
                    position += I64(quotient) + 1 + k
                else:
                    width = I64(low_bits(word >> U64(ESCAPE), LENGTH_BITS))
                    number = ONE << U64(width) | peek_wide(data, position + ESCAPE + LENGTH_BITS, width)
                    position += ESCAPE + LENGTH_BITS + width
            numbers[U64(i)] = number
    return position


@inline
def zigzag(number: Any) -> Any:
    """0, -1, 1, -2 ... in two's complement as 0, 1, 2, 3 ..., for uint64."""
    return (number << ONE) ^ (ZERO - (number >> U64(63)))


@inline
def unzigzag(number: Any) -> Any:
    return (number >> ONE) ^ (ZERO - (number & ONE))


@inline
def write_sparse(data: np.ndarray, position: int, pairs: np.ndarray) -> int:
    """Write uint64 `pairs` of a rising place and a value in two's complement that is not zero. They are used up."""
    position = write_number(data, position, pairs.size >> 1)
    if not pairs.size:
        return position
    ones, vacant = ZERO, ZERO
    for i in range(0, pairs.size, 2):
        ones |= pairs[i + 1]
        pairs[i], vacant = pairs[i] - vacant, pairs[i] + ONE
    twos = I64(trailing_zeros(ones))
    for i in range(1, pairs.size, 2):
        pairs[i] = zigzag(U64(I64(pairs[i]) >> twos)) - ONE
    return write_lists(data, write_number(data, position, twos), pairs, I64(2))


@inline
def read_sparse(data: np.ndarray, position: int, size: int, room: np.ndarray) -> tuple[np.ndarray, int]:
    """As many pairs as `room` holds at most, whose places are under `size`; and the position."""
    count, position = read_number(data, position, room.size >> 1)
    pairs, vacant = room[: 2 * count], ZERO
    if count:
        twos, position = read_number(data, position, I64(63))
        position = read_lists(data, position, pairs, I64(2))
        for i in range(0, pairs.size, 2):
            if pairs[i] >= U64(size) - vacant:
                return room[:0], DAMAGED
            pairs[i], pairs[i + 1] = vacant + pairs[i], unzigzag(pairs[i + 1] + ONE) << U64(twos)
            vacant = pairs[i] + ONE
    return pairs, position
