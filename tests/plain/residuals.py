"""format-tile.md, "The residual stream": 32 interleaved rANS states."""

from .cells import LANES
from .fields import Fields, require
from .stages import note
from .tables import ESCAPE


class Stream:
    def __init__(self, part):
        self.words = Fields(part)
        self.x = [self.words.unsigned(32) for _ in range(LANES)]

    def refill(self, lane):
        if self.x[lane] < 2**16:
            self.x[lane] = self.x[lane] << 16 | self.words.unsigned(16)

    def take(self, lane, n):
        self.x[lane], bits = divmod(self.x[lane], 2**n)
        self.refill(lane)
        return bits

    def finish(self):
        require(not self.words.left and self.x == [2**16] * LANES, "the residual stream ends with its segment")


def decode_block(stream, tables, shifts):
    """The residuals of a block. Both arguments, and the result, map the lanes of its coded cells, in order."""
    token, f, low, n = {}, {}, {}, {}
    for lane, table in tables.items():
        x = stream.x[lane]
        token[lane], start, frequency = table[x % 4096]
        stream.x[lane] = frequency * (x >> 12) + x % 4096 - start
        f[lane] = min(shifts[lane], 4)
        low[lane] = stream.take(lane, f[lane])
    for lane in tables:
        n[lane] = 4 * stream.take(lane, 3) + 4 if token[lane] == ESCAPE else shifts[lane] - f[lane]
    u = {lane: stream.take(lane, min(n[lane], 16)) for lane in tables}
    for lane in tables:
        u[lane] |= stream.take(lane, max(n[lane] - 16, 0)) << 16

    residuals = {}
    for lane in tables:
        if token[lane] == ESCAPE:
            note("escape")
            note("escape of over 16 bits", n[lane] > 16)
            h = u[lane] // 2 if u[lane] % 2 == 0 else -(u[lane] + 1) // 2
        else:
            h = token[lane] << n[lane] | u[lane]
        residuals[lane] = ((h << f[lane] | low[lane]) + 2**31) % 2**32 - 2**31
    note("shift of over 4 bits", max(shifts.values(), default=0) > 4)
    return residuals
