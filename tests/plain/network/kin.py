"""format-max.md, "The sample GRNN"."""

import numpy as np

from ..cells import LANES
from ..stages import note
from .functions import F, as_float, bits, exp2, in_order, snap, total

LINKS = 16
WINDOW = 32 * LANES


def total_twice(v):
    return total(np.concatenate([v, v]))


class Kin:
    def __init__(self, cells):
        self.cells = cells
        self.links = np.zeros((cells.rows, LINKS, cells.pitch), int)
        self.weights = np.zeros(self.links.shape, F)  # a cell without links weighs nothing

    def find(self, components):
        point, length = components.point.reshape(-1, self.cells.count), components.length.ravel()
        for t in range(1, self.cells.rows):
            first = t * self.cells.pitch
            note("max: kin from a full window", first > WINDOW)
            c, p = first + np.arange(self.cells.pitch), np.arange(max(first - WINDOW, 0), first)[:, None]
            d = length[p] + length[c]
            for coordinate in point:
                d = d + coordinate[p] * (-2 * coordinate[c])
            keys = bits(d) & ~2047 | (first - p).astype(np.int32)
            key = keys.reshape(-1, LINKS, len(c)).min(axis=0)

            e = np.maximum(as_float(key & ~2047), 0) + 1 / 16
            near = np.where(e < F(2**39), exp2(np.maximum(e * (total_twice(1 / e) * (-3 / 32)), -60)), F(0))
            note("max: link to a cell that is not live", (e >= F(2**39)) & self.cells.live[t])
            self.weights[t] = np.where(self.cells.live[t], snap(near * (2 / (total_twice(near) + 1 / 64)), 16), 0)
            self.links[t] = first - (key & 2047)

    def start_band(self):
        self.planes = np.zeros((3, *self.cells.shape), F)

    def remember(self, t, codes, base, guess, coded):
        self.planes[:, t] = np.where(coded, [codes - base, codes - guess, np.abs(codes - guess)], 0)

    def values(self, t):
        """The kin's error, residual and size for row t."""
        terms = (self.planes.reshape(3, -1)[:, self.links[t]] * self.weights[t]).swapaxes(0, 1)
        return in_order(terms[0::2]) + in_order(terms[1::2])
