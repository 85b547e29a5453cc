"""format-tile.md, "Expected sizes": which table and shift each cell is decoded with."""

import numpy as np

from .cells import Plane
from .stages import note

F = np.float32
MEAN = 2048


class MeanIndex:
    def __init__(self):
        self.m = 24

    def next_mean(self, change):
        self.m = min(max(self.m + change, -48), 168)
        return F(2.0 ** (self.m // 8) * (1 + self.m % 8 / 8))


def avg(a, b):
    return (a + b + 1) >> 1


class Sizes:
    def __init__(self, cells):
        self.cells = cells
        self.fast = np.full(cells.shape, MEAN)
        self.slow = np.full(cells.shape, MEAN)
        self.mean_index, self.shape = MeanIndex(), 2
        self.v = np.array([0.25, 0, 0, 0.25, 0.5, 0, 0], F)
        self.bands = 0

    def start_band(self, numbers):
        self.mean = self.mean_index.next_mean(numbers.mean_change)
        self.shape = min(max(self.shape + numbers.shape_change, 0), 4)
        self.v = self.v + numbers.size_changes
        self.w = np.clip(self.v * np.array([512] + 6 * [16384], F), -32767, 32767).astype(int)
        note("sizes weigh the fast plane", self.w[1] != 0)
        note("sizes weigh the slow plane", self.w[2] != 0)
        note("sizes weigh the fast plane's neighbours", self.w[5] != 0)
        note("sizes weigh the column", self.w[6] != 0)
        self.column = np.full(self.cells.pitch, MEAN)
        self.size = Plane(self.cells.shape, MEAN, int)
        self.slow_rate = max(65535 // (self.bands + 2), 2048)
        note("slowest rate of the sizes", self.slow_rate == 2048 and self.w[2] != 0)
        self.bands += 1

    def fast_at(self, t, offset):
        """fast[cell + offset] for each cell of row t."""
        cell = t * self.cells.pitch + np.arange(self.cells.pitch) + offset
        return np.where((cell >= 0) & (cell < self.cells.count), self.fast.take(cell, mode="clip"), MEAN)

    def tables_and_shifts(self, t):
        S, fast, pitch = self.size.at, self.fast_at, self.cells.pitch
        contexts = [
            self.fast[t],
            self.slow[t],
            avg(S(t, 1, 0), S(t, 1, 1)),
            avg(avg(S(t, 1, -1), S(t, 1, 2)), avg(S(t, 2, 1), S(t, 2, 0))),
            avg(avg(fast(t, pitch), fast(t, pitch + 1)), avg(fast(t, -1), fast(t, 1))),
            self.column,
        ]
        total = (self.w[0] + sum(c * w >> 16 for c, w in zip(contexts, self.w[1:], strict=True))).astype(np.int16)
        expected = np.maximum(total, 32).astype(F) * (self.mean / F(512))
        level = np.clip((expected.view(np.int32) >> 21) - 484, 0, 115)
        return np.where(level < 36, level, 36 + level % 4), np.maximum(level - 32, 0) >> 2

    def update(self, t, residuals, coded):
        size = np.minimum(np.abs(residuals).astype(F) * (F(2048) / self.mean), 32767).astype(int)
        note("size at its cap", size == 32767)
        size = np.where(coded, size, self.slow[t])
        self.size.inside[t] = size
        for itself, rate in (self.fast[t], 20480), (self.slow[t], self.slow_rate), (self.column, 4096):
            itself += (size - itself) * rate >> 16
