"""format-samples.md, "The bit stream"."""

from .fields import require
from .stages import note


def signed(v):
    return v // 2 if v % 2 == 0 else -(v + 1) // 2


def twos_complement(value, bits):
    return (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


class Bits:
    def __init__(self, data, cells):
        self.data, self.cells, self.at = data, cells, 0

    def field(self, n):
        start, self.at = self.at, self.at + n
        require(self.at <= 8 * len(self.data), "a field lies within the side bytes")
        return (int.from_bytes(self.data[start // 8 : self.at // 8 + 1], "little") >> start % 8) % 2**n

    def next_part(self):
        require(self.field(-self.at % 8) == 0, "only zero bits follow a part")

    def zeros(self, most):
        """The number of zero bits. A one bit follows them unless there are `most`."""
        count = 0
        while count < most and not self.field(1):
            count += 1
        return count

    def number(self):
        w = self.zeros(32)
        require(w < 32, "a number has under 32 zero bits")
        return 2**w + self.field(w) - 1

    def list(self, n):
        if not self.field(1):
            return [0] * n
        k = min(self.field(6), 45)
        return [self.rice(k) for _ in range(n)]

    def rice(self, k):
        q = self.zeros(10)
        if q < 10:
            return q * 2**k + self.field(k)
        note("long Rice code")
        w = self.field(6)
        return 2**w + self.field(w)

    def sparse(self, size):
        """Values by place."""
        count = self.number()
        require(count <= self.cells, "no more sparse values than cells")
        if count == 0:
            return {}
        t = self.number()
        require(t <= 63, "a sparse shift is at most 63")
        values, place = {}, -1
        for gap, v in zip(self.list(count), self.list(count), strict=True):
            place += gap + 1
            values[place] = signed(v + 1) * 2**t % 2**64
        require(place < size, "sparse places are under their size")
        return values
