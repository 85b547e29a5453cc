"""Samples to the coder's intervals, and back.

A sample is a token, which names a range of codes, and then its place in that range. Both directions find each by the
same bisection, which keeps every interval inside its parent and at least one slot wide whatever the model says.
"""

import numpy as np

from cubezip.entropy.intervals import TOTAL, Channel, put, slots
from cubezip.kernels.jit import inline, kernel
from cubezip.kernels.lanes import WIDTH, Vector, cast, maximum, minimum, splat, store, total, view, where
from cubezip.network.batch import CODE, CODED, EXPECTED, GUESS, SCALE, get, keep
from cubezip.network.layers import Net
from cubezip.network.mixture import LOWER, UPPER, cumulative, find_slopes, mix
from cubezip.network.numerics import I32, F, clamp
from cubezip.network.widths import Widths, anchor, position

MOST_EVEN = 43  # tokens of equal width on either side; with 21 wider ones they make 64
PLACE_BITS = 11  # of a place in one interval
MOST_INTERVALS = 3  # for a sample of 21 bits
BEYOND = F(2**40)

Bracket = tuple[Vector, Vector, Vector, Vector]  # the symbols from `low` up to `high` have the slots `start` to `stop`


@inline
def _edge(centre: Vector, even: Vector, shift: Vector, token: Vector) -> Vector:
    """A token's first code. The `even` tokens on either side of `centre` hold 2 ** shift codes; then widths double."""
    size = maximum(token, 0 - token)
    distance = minimum(size, even) + (1 << maximum(size - even, 0)) - 1 << shift
    return centre + where(token < 0, 0 - distance, distance)


@inline
def _exponent(x: Vector) -> Vector:
    return (view(x, I32) >> 23) - 127


@inline
def _any_positive(counts: Vector) -> bool:
    return total(counts) > 0


@inline
def _halve(bracket: Bracket, share: Vector, code_past_edge: Vector, channel: Channel) -> Bracket:
    """Keep the half that holds the symbol. `share` is the chance of all symbols below the middle one."""
    low, high, start, stop = bracket
    middle = low + high >> 1
    wanted = cast(clamp(share, F(0), F(1)) * F(TOTAL) + F(0.5), I32)
    split = where(middle == low, start, clamp(wanted, start + (middle - low), stop - (high - middle)))
    under = (slots(channel) - split if channel.function else code_past_edge) < 0
    return where(under, low, middle), where(under, middle, high), where(under, start, split), where(under, split, stop)


@inline
def _reading(widths: Widths, edge: Vector, top: int, guess: Vector, origin: Vector) -> Vector:
    """Where the mixture is read for a code's lower edge. The first and the last code take all that lies beyond."""
    return where(edge < 1, -BEYOND, where(edge > top, BEYOND, position(widths, edge, guess) - origin))


@inline
def _place(widths: Widths, first: Vector, bits: Vector, code: Vector, channel: Channel) -> Vector:
    """Code which of the 2 ** bits codes from `first` on the sample is, by their widths alone."""
    while _any_positive(bits):
        taken, here = minimum(bits, PLACE_BITS), cast(first, F)
        bits -= taken
        low, high, start, stop = splat(I32(0)), 1 << taken, splat(I32(0)), splat(I32(TOTAL))
        lower = position(widths, first, here)
        per_width = F(1) / (position(widths, first + (high << bits), here) - lower)
        while _any_positive(high - low - 1):
            edge = first + (low + high >> 1 << bits)
            share = (position(widths, edge, here) - lower) * per_width
            low, high, start, stop = _halve((low, high, start, stop), share, code - edge, channel)
        put(channel, start, stop)
        first += low << bits
    return first


@kernel
def code_batch(
    net: Net,
    batch: np.ndarray,
    cells: int,
    top: int,
    mixture: np.ndarray,
    widths: Widths,
    channel: Channel,
    learning: bool,
) -> None:
    """Code the batch's first cells. A decoder gets their codes, and for `learning` both get their cost's slopes."""
    bits = 0
    while top >> bits:
        bits += 1
    for cell in range(0, cells, WIDTH):
        guess, coded = get(batch, GUESS, cell), get(batch, CODED, cell) != 0
        mean, width = mix(net.outputs, cell, get(batch, SCALE, cell), mixture)
        expected = clamp(guess + mean, F(0), F(top))
        centre = cast(expected + F(0.5), I32)
        code = where(coded, cast(get(batch, CODE, cell), I32), centre)
        shift = clamp(_exponent(width * F(1 / 6)), 0, bits)
        even = minimum(cast(minimum(width, F(8)) * F(5), I32) + 3, MOST_EVEN)
        origin = anchor(widths, centre) + F(0.5)

        high = where(coded, even + (bits - shift), 1)
        low, start, stop = where(coded, 0 - high, 0), splat(I32(0)), splat(I32(TOTAL))
        while _any_positive(high - low - 1):
            edge = _edge(centre, even, shift, low + high >> 1)
            share = cumulative(mixture, _reading(widths, edge, top, guess, origin))
            low, high, start, stop = _halve((low, high, start, stop), share, code - edge, channel)
        put(channel, start, stop)

        first, end = _edge(centre, even, shift, low), _edge(centre, even, shift, high)
        if learning:
            store(mixture, LOWER * WIDTH, _reading(widths, first, top, guess, origin))
            store(mixture, UPPER * WIDTH, _reading(widths, end, top, guess, origin))
            find_slopes(mixture, batch, cell, net.slopes)
        code = _place(widths, first, where(coded, _exponent(cast(end - first, F)), 0), code, channel)
        keep(batch, EXPECTED, cell, expected)
        keep(batch, CODE, cell, clamp(code, 0, top))
