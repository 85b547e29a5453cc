"""format-tile.md, "The residual stream": one or two sets of 32 interleaved rANS states."""

from .cells import LANES
from .fields import Fields, require
from .stages import note
from .tables import ESCAPE, SLOTS

TWO_SETS = 2**18  # cells


class Stream:
    """`x` is the set whose turn it is."""

    def __init__(self, part, sets):
        self.words = Fields(part)
        self.sets = [[self.words.unsigned(32) for _ in range(LANES)] for _ in range(sets)]
        self.x = self.sets[0]

    def next_set(self):
        self.sets.reverse()
        self.x = self.sets[0]

    def refill(self, lane):
        if self.x[lane] < 2**16:
            self.x[lane] = self.x[lane] << 16 | self.words.unsigned(16)

    def take(self, lane, n):
        self.x[lane], bits = divmod(self.x[lane], 2**n)
        self.refill(lane)
        return bits

    def finish(self):
        at_rest = all(x == [2**16] * LANES for x in self.sets)
        require(at_rest and not self.words.left, "the residual stream ends with its segment")


def decode_block(stream, tables, shifts):
    """The residuals of a block. Both arguments, and the result, map the lanes of its coded cells, in order."""
    two = len(stream.sets) == 2
    if not tables:
        note("two sets, block without a coded cell", two)
        return {}
    token, f, low, n = {}, {}, {}, {}
    for lane, table in tables.items():
        x = stream.x[lane]
        token[lane], start, frequency = table[x % SLOTS]
        stream.x[lane] = frequency * (x >> 10) + x % SLOTS - start
        f[lane] = min(shifts[lane], 6)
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
            note("escape with a shift", f[lane] > 0)
            note("escape with a shift of over 6 bits", shifts[lane] > 6)
            note("two sets, escape of over 16 bits", two and n[lane] > 16)
            h = u[lane] // 2 if u[lane] % 2 == 0 else -(u[lane] + 1) // 2
        else:
            h = token[lane] << n[lane] | u[lane]
        residuals[lane] = ((h << f[lane] | low[lane]) + 2**31) % 2**32 - 2**31
    note("shift of over 6 bits", max(shifts.values()) > 6)
    note("two sets, shift of over 6 bits", two and max(shifts.values()) > 6)
    return residuals
