"""The C coder's entry point for symbols under the caller's own distributions, as one kernel sees it both ways."""

from typing import NamedTuple

import numpy as np

from cubezip.entropy._rans import ffi, lib
from cubezip.entropy.coder import Decoder, address, call, encoded, variant
from cubezip.kernels.jit import inline
from cubezip.kernels.lanes import WIDTH, Vector, address_of, load, store

TOTAL = 1 << lib.CZ_INTERVAL_PRECISION


class Channel(NamedTuple):
    """Where a kernel's intervals go. An encoder collects them; a decoder hands each block to the coder at once."""

    function: int  # the address of `decode_intervals`, or 0 in an encoder
    stream: int
    states: np.ndarray  # the decoder's lanes
    intervals: np.ndarray
    filled: np.ndarray  # one number: how many intervals an encoder has collected


def collecting(room: int) -> Channel:
    return Channel(0, 0, np.zeros(WIDTH, np.int32), np.empty(room, np.int32), np.zeros(1, np.int64))


def reading(decoder: Decoder) -> Channel:
    """The channel is good for as long as the decoder lives."""
    states = np.frombuffer(ffi.buffer(decoder.stream.state), np.int32, WIDTH)
    function = address(variant().decode_intervals)
    return collecting(WIDTH)._replace(function=function, stream=address(decoder.stream), states=states)


def encode(channel: Channel, buffer: np.ndarray) -> memoryview | None:
    """Code the collected intervals into the end of `buffer`; None if they do not fit."""
    with_intervals = ffi.from_buffer("uint32_t[]", channel.intervals), channel.filled[0]
    return encoded(buffer, 1, lambda stream: variant().encode_intervals(stream, *with_intervals))


@inline
def slots(channel: Channel) -> Vector:
    """In a decoder, a number from each lane's next interval."""
    return load(channel.states, 0) & TOTAL - 1


@inline
def put(channel: Channel, start: Vector, stop: Vector) -> None:
    """Code one block. Each lane needs 0 <= start < stop <= TOTAL; the whole range costs nothing."""
    store(channel.intervals, channel.filled[0], start << 16 | stop - start - 1)
    if channel.function:
        call(channel.function, (channel.stream, address_of(channel.intervals, 0, WIDTH)))
    else:
        channel.filled[0] += WIDTH
