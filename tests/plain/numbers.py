"""format-tile.md, "Numbers": each band's parameters, from a binary range coder."""

from bisect import bisect_right
from collections import defaultdict

import numpy as np

from .fields import require
from .stages import note

GROUP_STARTS = [0, 1, 2, 3, 7, 8, 16, 18, 27, 28, 29, 31]
WHOLE = {0, 1, 2, 7}
SPAN, CONSTANT = 16, 27
FAIR = None


class Row:
    """The numbers of a band, by their meaning."""

    def __init__(self, mantissas, exponents):
        values = np.ldexp(np.array(mantissas, np.float32), -np.array(exponents, np.int32))
        self.starts_stretch = mantissas[0] != 0
        self.mean_change, self.shape_change = mantissas[1:3]
        self.size_changes = values[3:7]
        self.reach_change = mantissas[7]
        self.spatial_changes = values[8:SPAN]
        self.span, self.start, self.knots = values[SPAN], values[17], values[18:CONSTANT]
        self.constant = values[CONSTANT]
        self.taps = values[28:]


class RangeCoder:
    def __init__(self, data, contexts):
        self.data, self.contexts, self.shifts = data, contexts, 0
        self.low, self.high = 0, 2**32 - 1
        self.code = int.from_bytes(data[:4].ljust(4, b"\0"), "big")

    def bit(self, context):
        p, n = self.contexts.get(context, (32768, 1))
        middle = self.low + ((self.high - self.low) * p >> 16)
        bit = self.code <= middle
        if bit:
            self.high = middle
        else:
            self.low = middle + 1
        while self.low >> 24 == self.high >> 24:
            byte = self.data[4 + self.shifts] if 4 + self.shifts < len(self.data) else 0
            self.low = (self.low << 8) % 2**32
            self.high = (self.high << 8 | 255) % 2**32
            self.code = (self.code << 8 | byte) % 2**32
            self.shifts += 1
        if context is not FAIR:
            n = min(n + 1, 48)
            self.contexts[context] = p + (((65504 if bit else 32) - p) * (65536 // n) >> 16), n
        return bit

    def change(self, contexts):
        if not self.bit((contexts, "any")):
            return 0
        sign = -1 if self.bit((contexts, "negative")) else 1
        for size in range(1, 64):
            if not self.bit((contexts, min(size, 6))):
                break
        note("change that shares a context", size > 6)
        return sign * size


class Numbers:
    """What a chain remembers of its numbers."""

    def __init__(self, singles, groups):
        self.columns = 43 + singles + 6 * groups
        self.contexts = {}
        self.last = [0] * self.columns
        self.lengths = defaultdict(lambda: 2)
        self.exponents = [4] * self.columns

    def read(self, part, bands):
        coder = RangeCoder(part, self.contexts)
        rows = [self.read_row(coder) for _ in range(bands)]
        require(len(part) == coder.shifts + 1, "the numbers are one byte longer than their shifts")
        return rows

    def read_row(self, coder):
        mantissas, last_span = [0] * self.columns, self.last[SPAN]
        for column in range(self.columns):
            if SPAN < column < CONSTANT and mantissas[SPAN] == 0:
                continue
            left = column > 0 and mantissas[column - 1] != 0
            if SPAN < column < CONSTANT:
                note("curve after skipped curve columns", last_span == 0 and self.last[column] != 0)
            if coder.bit(("not zero", column, self.last[column] != 0, left)):
                mantissas[column] = self.read_number(coder, column)
            self.last[column] = mantissas[column]
        note("skipped curve columns", mantissas[SPAN] == 0)
        note("number in the last column", mantissas[-1] != 0)
        return Row(mantissas, self.exponents)

    def read_number(self, coder, column):
        group = bisect_right(GROUP_STARTS, column)
        negative = coder.bit(("negative", column))
        self.lengths[group] = min(max(self.lengths[group] + coder.change(("length", group)), 1), 24)
        if column not in WHOLE:
            self.exponents[column] = min(max(self.exponents[column] + coder.change(("exponent", group)), -16), 47)
            note("negative exponent", self.exponents[column] < 0)
            note("least exponent", self.exponents[column] == -16)
        mantissa = 1
        for _ in range(self.lengths[group] - 1):
            mantissa = 2 * mantissa + coder.bit(FAIR)
        return -mantissa if negative else mantissa
