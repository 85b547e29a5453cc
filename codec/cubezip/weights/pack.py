"""A segment's model parameters as bytes.

Each band has one row of sparse numbers `mantissa * 2 ** -exponent`. They are few and skewed, and each depends on the
one before, so they take an adaptive binary range coder of their own. One kernel writes and reads.
"""

from typing import NamedTuple

import numpy as np

from cubezip.errors import DamageError
from cubezip.kernels.jit import inline, kernel
from cubezip.kernels.lanes import item
from cubezip.weights.columns import COLUMNS, CURVE, GROUPS, TAPS, WHOLE

MIN_EXPONENT, MAX_EXPONENT = -16, 47
MAX_LENGTH = 24  # bits of a mantissa, so that single precision holds it

# What each column remembers of its last number.
WAS_PRESENT, LAST_LENGTH, LAST_EXPONENT = range(3)
# A column's binary contexts, then those of its group: a signed change is coded in unary.
PRESENT, NEGATIVE, LENGTH, EXPONENT, CONTEXTS = 0, 4, 5, 13, 21
UNARY = 6  # sizes from this on share a context
CERTAIN = 1 << 16
MARGIN = 32  # that a probability keeps from 0 and from certainty
SLOWEST = 48  # the most observations that a probability averages
RATES = CERTAIN // np.maximum(np.arange(SLOWEST + 1), 1)
BYTES_PER_NUMBER = 256  # a bound: under 130 decisions, which cost up to 11 bits
FIRST_ODDS = np.full((COLUMNS * CONTEXTS, 2), (CERTAIN // 2, 1), np.int32)
FIRST_MEMORY = np.full((COLUMNS, 3), (0, 2, 4), np.int32)


class Numbers(NamedTuple):
    """One row for each band."""

    mantissas: np.ndarray
    exponents: np.ndarray


@inline
def value(numbers: Numbers, band: int, column: int) -> np.float32:
    at = band * COLUMNS + column
    return np.float32(item(numbers.mantissas, at)) * np.int32(127 - item(numbers.exponents, at) << 23).view(np.float32)


@inline
def _bit_length(mantissa: int) -> int:
    return int(np.float32(abs(mantissa)).view(np.int32) >> 23) - 126


class Range(NamedTuple):
    """The coder's state, which kernels pass by value so that it stays in registers."""

    low: int
    high: int
    code: int
    position: int
    reading: bool


@inline
def _split(coder: Range, data: np.ndarray, one: int, bit: bool) -> tuple[Range, bool]:
    """Write `bit` or read one, where a 1 has this probability."""
    low, high, code, position, reading = coder
    middle = low + ((high - low) * one >> 16)
    bit = code <= middle if reading else bit
    low, high = low if bit else middle + 1, middle if bit else high
    while (low ^ high) >> 24 == 0:
        if reading:
            code = (code << 8 & 0xFFFFFFFF) | (item(data, position + 4) if position + 4 < len(data) else 0)
        else:
            data[position] = low >> 24
        low, high, position = low << 8 & 0xFFFFFFFF, (high << 8 & 0xFFFFFFFF) | 255, position + 1
    return Range(low, high, code, position, reading), bit


@inline
def _decide(coder: Range, data: np.ndarray, odds: np.ndarray, context: int, bit: bool) -> tuple[Range, bool]:
    one, seen = item(odds, 2 * context), min(item(odds, 2 * context + 1) + 1, SLOWEST)
    coder, bit = _split(coder, data, one, bit)
    odds[np.uint64(context), 0] = one + (((CERTAIN - MARGIN if bit else MARGIN) - one) * item(RATES, seen) >> 16)
    odds[np.uint64(context), 1] = seen
    return coder, bit


@inline
def _change(coder: Range, data: np.ndarray, odds: np.ndarray, context: int, change: int) -> tuple[Range, int]:
    """A signed number under 64: whether it is zero, its sign, then its size in unary."""
    coder, more = _decide(coder, data, odds, context, change != 0)
    if not more:
        return coder, 0
    (coder, negative), size = _decide(coder, data, odds, context + 1, change < 0), 0
    while more and size < 63:
        size += 1
        coder, more = _decide(coder, data, odds, context + 1 + min(size, UNARY), abs(change) > size)
    return coder, -size if negative else size


@kernel
def _code(
    coder: Range, data: np.ndarray, odds: np.ndarray, memory: np.ndarray, groups: np.ndarray, numbers: Numbers
) -> tuple[int, int]:
    """Returns the position and the upper end that the coder has come to."""
    for band in range(len(numbers.mantissas)):
        mantissas, exponents, before = numbers.mantissas[band], numbers.exponents[band], False
        for column in range(len(groups)):
            if CURVE < column < TAPS and not mantissas[CURVE]:
                continue
            own, group, mantissa = column * CONTEXTS, np.uint64(groups[column]), int(mantissas[column])
            present = own + PRESENT + memory[column, WAS_PRESENT] + 2 * before
            coder, before = _decide(coder, data, odds, present, mantissa != 0)
            memory[column, WAS_PRESENT] = before
            if not before:
                continue
            coder, negative = _decide(coder, data, odds, own + NEGATIVE, mantissa < 0)
            shared, last = groups[column] * CONTEXTS, memory[group, LAST_LENGTH]
            coder, change = _change(coder, data, odds, shared + LENGTH, _bit_length(mantissa) - last)
            length = memory[group, LAST_LENGTH] = min(max(last + change, 1), MAX_LENGTH)
            if column not in WHOLE:
                last = memory[column, LAST_EXPONENT]
                coder, change = _change(coder, data, odds, shared + EXPONENT, exponents[column] - last)
                exponents[column] = memory[column, LAST_EXPONENT] = min(max(last + change, MIN_EXPONENT), MAX_EXPONENT)
            size = 1
            for place in range(length - 2, -1, -1):
                coder, bit = _split(coder, data, CERTAIN // 2, abs(mantissa) >> place & 1 != 0)
                size = 2 * size + bit
            mantissas[column] = -size if negative else size
    return coder.position, coder.high


class Packer:
    """Writes or reads the rows of one chain's segments in turn, and learns from them. Rows have room for `taps`."""

    def __init__(self, taps: int) -> None:
        self._groups = GROUPS[: TAPS + taps]
        self._odds, self._memory = FIRST_ODDS.copy(), FIRST_MEMORY.copy()

    @staticmethod
    def blank(bands: int) -> Numbers:
        return Numbers(
            *np.ndarray((2, bands, COLUMNS), np.int32, bytearray(8 * bands * COLUMNS))
        )  # `zeros` drops the GIL

    def write(self, numbers: Numbers) -> bytes:
        data = np.empty(numbers.mantissas.size * BYTES_PER_NUMBER + 1, np.uint8)
        end, high = _code(Range(0, 0xFFFFFFFF, 0, 0, False), data, self._odds, self._memory, self._groups, numbers)
        data[end] = high >> 24  # a reader supplies zeros after it
        return data[: end + 1].tobytes()

    def read(self, packed: bytes | memoryview, bands: int) -> Numbers:
        data, numbers = np.frombuffer(bytearray(packed), np.uint8), self.blank(bands)
        coder = Range(0, 0xFFFFFFFF, int.from_bytes(bytes(packed[:4]).ljust(4, b"\0")), 0, True)
        if _code(coder, data, self._odds, self._memory, self._groups, numbers)[0] + 1 != len(data):
            raise DamageError("a tile's model parameters are damaged")
        return numbers
