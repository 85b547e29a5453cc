"""format-max.md, "Decoding a block". Arrays run over coded cells: a lane with the whole range keeps its state."""

from typing import NamedTuple

import numpy as np

from ..stages import note
from .functions import F, exponent, in_order, limit

WHOLE = 32768


class Reading(NamedTuple):
    """How each cell's tokens lie among its codes."""

    top: int
    guess: np.ndarray
    expected: np.ndarray
    pivot: np.ndarray
    shift: np.ndarray
    even: np.ndarray

    @classmethod
    def of(cls, mixture, guess, top):
        expected = limit(guess + in_order(mixture.share * mixture.centre), 0, top)
        width = in_order(mixture.share * mixture.spread)
        pivot = np.floor(expected + 0.5).astype(int)
        shift = np.clip(exponent(width * (1 / 6)), 0, top.bit_length()).astype(int)
        even = np.minimum(np.floor(np.minimum(width, 8) * 5).astype(int) + 3, 43)
        return cls(top, guess, expected, pivot, shift, even)

    def cells(self, i):
        return Reading(self.top, *(values[i] for values in self[1:]))

    def edge(self, t):
        steps = np.minimum(np.abs(t), self.even) + 2 ** np.maximum(np.abs(t) - self.even, 0) - 1
        return self.pivot + np.sign(t) * (steps << self.shift)

    def read(self, c, widths):
        inside = at(c, self.guess, widths) - (widths.anchor[self.pivot] + 0.5)
        return np.where(c < 1, F(-(2**40)), np.where(c > self.top, F(2**40), inside))


def at(c, o, widths):
    return (c.astype(F) - o.astype(F)) + widths.drift.take(c, mode="clip")


def bisect_and_step(stream, lanes, low, high, G):
    slot = np.array([stream.x[lane] % WHOLE for lane in lanes])
    start, stop = np.zeros_like(slot), np.full_like(slot, WHOLE)
    while (going := high - low > 1).any():
        middle = (low + high) >> 1
        split = np.floor(limit(G(middle), 0, 1) * WHOLE + 0.5).astype(int)
        split = np.minimum(np.maximum(split, start + (middle - low)), stop - (high - middle))
        down, up = going & (slot < split), going & (slot >= split)
        high, stop = np.where(down, middle, high), np.where(down, split, stop)
        low, start = np.where(up, middle, low), np.where(up, split, start)
    for lane, size, offset in zip(lanes, (stop - start).tolist(), (slot - start).tolist(), strict=True):
        stream.x[lane] = size * (stream.x[lane] >> 15) + offset
        stream.refill(lane)
    return low


def share_of_codes(first, r, s, widths):
    """The function G of step 2."""
    origin = at(first, first, widths)
    inverse = 1 / (at(first + (2**s << r), first, widths) - origin)
    return lambda m: (at(first + (m << r), first, widths) - origin) * inverse


def decode_block(stream, lanes, mixture, reading, widths):
    """The tokens and codes of a block's coded cells."""

    def G(t):
        return in_order(mixture.share * mixture.below(reading.read(reading.edge(t), widths)))

    K = reading.even + reading.top.bit_length() - reading.shift
    token = bisect_and_step(stream, lanes, -K, K, G)
    first = reading.edge(token)
    r = np.log2(reading.edge(token + 1) - first).round().astype(int)
    note("max: token beyond the even ones", np.abs(token) > reading.even)
    note("max: token of over 2048 codes", r > 11)
    note("max: token split by widths", r.any() and widths.drift.any())
    while r.any():
        s = np.minimum(r, 11)
        r = r - s
        first = first + (bisect_and_step(stream, lanes, 0 * s, 2**s, share_of_codes(first, r, s, widths)) << r)
    return token, np.clip(first, 0, reading.top)
