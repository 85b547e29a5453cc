"""format-tile.md, "Expected sizes": which table and shift each cell is decoded with."""

import numpy as np

from .stages import note

F = np.float32
MEAN = 2048


class MeanIndex:
    def __init__(self):
        self.m = 24

    def add(self, change):
        self.m = min(max(self.m + change, -48), 168)
        note("least mean index", self.m == -48)
        self.o, self.e = self.m // 8, 8 + self.m % 8
        self.mean = F(self.e * 2.0 ** (self.o - 3))


def avg(a, b):
    return (a + b + 1) >> 1


class Sizes:
    def __init__(self, cells):
        self.cells = cells
        self.fast = np.full(cells.shape, MEAN)
        self.slow = np.full(cells.shape, MEAN)
        self.index, self.shape = MeanIndex(), 2
        self.v = np.array([0.25, 0, 0, 0.75], F)
        self.bands = 0

    def start_band(self, numbers):
        self.index.add(numbers.mean_change)
        o, e = self.index.o, self.index.e
        self.shape = min(max(self.shape + numbers.shape_change, 0), 4)
        self.v = self.v + numbers.size_changes
        w = self.v * np.array([32 * e] + 3 * [1024 * e], F)
        self.w = np.clip(w, -32767, 32767).astype(int)
        note("size weight beyond its limits", np.abs(w) > 32767)
        note("negative size weight", self.w < 0)
        note("sizes weigh the fast plane", self.w[1] != 0)
        note("sizes weigh the slow plane", self.w[2] != 0)
        self.drop = max(o - 5, 0)
        note("sizes drop bits", self.drop > 0)
        self.factor = min(2 ** (14 + self.drop - o) // e, 32767)
        note("factor at its cap", self.factor == 32767)
        self.R = np.full(self.cells.pitch, MEAN)
        self.slow_rate = max(65535 // (self.bands + 2), 2048)
        note("slowest rate of the sizes", self.slow_rate == 2048 and self.w[2] != 0)
        self.bands += 1

    def near(self):
        return avg(self.R, np.concatenate([[MEAN], self.R[:-1]]))

    def tables_and_shifts(self, t, coded):
        w = self.w
        total = w[0] + (self.fast[t] * w[1] >> 16) + (self.slow[t] * w[2] >> 16) + (self.near() * w[3] >> 16)
        note("expected size under its floor", coded & (total < 16))
        expected = np.maximum(total.astype(np.int16), 16).astype(int)
        k = np.frexp(expected)[1] - 1
        level = 4 * (k + self.index.o - 3) + (4 * expected >> k)
        note("level under its limit", coded & (level < 1))
        level = np.clip(level, 1, 111)
        smallest = coded & (level == 1)
        note("smallest table of shape 0", smallest & (self.shape == 0))
        note("smallest table of shape 1", smallest & (self.shape == 1))
        note("smallest table of shape 2", smallest & (self.shape == 2))
        note("smallest table of shape 3", smallest & (self.shape == 3))
        note("smallest table of shape 4", smallest & (self.shape == 4))
        return np.where(level < 32, level, 32 + level % 4), np.maximum(level - 28, 0) >> 2

    def update(self, t, residuals, coded):
        size, most = np.abs(residuals >> self.drop), 32767 // self.factor
        note("size over its cap", size > most)
        size = np.where(coded, np.minimum(size, most) * self.factor, self.slow[t])
        self.R = avg(self.near(), size)
        for itself, rate in (self.fast[t], 20480), (self.slow[t], self.slow_rate):
            itself += (size - itself) * rate >> 16
