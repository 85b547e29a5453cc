"""format-tile.md, "Numbers": each band's parameters, from a binary range coder."""

from bisect import bisect_right
from collections import defaultdict

import numpy as np

from .fields import require

COLUMNS = 77
GROUP_STARTS = [0, 1, 2, 3, 10, 18, 20, 29, 30, 31, 33]
FAIR = None


class Row:
    """The numbers of a band, by their meaning."""

    def __init__(self, mantissas, exponents):
        values = np.ldexp(np.array(mantissas, np.float32), -np.array(exponents, np.int32))
        self.starts_stretch = mantissas[0] != 0
        self.mean_change, self.shape_change = mantissas[1:3]
        self.size_changes = values[3:10]
        self.spatial_changes = values[10:18]
        self.start, self.span, self.knots = values[18], values[19], values[20:29]
        self.constant = values[29]
        self.taps = values[30:]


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
        size = 1
        while size <= 62 and self.bit((contexts, size) if size < 6 else FAIR):
            size += 1
        return sign * size


class Numbers:
    """What a chain remembers of its numbers."""

    def __init__(self):
        self.contexts = {}
        self.last = [0] * COLUMNS
        self.lengths = defaultdict(lambda: 2)
        self.exponents = [4] * COLUMNS

    def read(self, part, bands):
        coder = RangeCoder(part, self.contexts)
        rows = [self.read_row(coder) for _ in range(bands)]
        require(len(part) == coder.shifts + 1, "the numbers are one byte longer than their shifts")
        return rows

    def read_row(self, coder):
        mantissas = []
        for column in range(COLUMNS):
            left = column > 0 and mantissas[-1] != 0
            not_zero = coder.bit(("not zero", column, self.last[column] != 0, left))
            mantissas.append(self.read_number(coder, column) if not_zero else 0)
        self.last = mantissas
        return Row(mantissas, self.exponents)

    def read_number(self, coder, column):
        group = bisect_right(GROUP_STARTS, column)
        negative = coder.bit(("negative", column))
        self.lengths[group] = min(max(self.lengths[group] + coder.change(("length", group)), 1), 24)
        self.exponents[column] = min(max(self.exponents[column] + coder.change(("exponent", group)), -16), 47)
        mantissa = 1
        for _ in range(self.lengths[group] - 1):
            mantissa = 2 * mantissa + coder.bit(FAIR)
        return -mantissa if negative else mantissa
