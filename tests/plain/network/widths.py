"""format-max.md, "Widths". Double or integer throughout."""

import numpy as np

from ..stages import note
from .functions import F, in_order

PHASES = 32


class Widths:
    def __init__(self, stage_is_on, top, mean, frequency):
        self.active = stage_is_on and 16 <= top < 65536
        self.top, self.frequency = top, frequency
        self.drift, self.anchor = np.zeros((2, top + 2), F)
        self.r = min(int(4 + 1.5 * float(mean)), 64)
        self.count, self.seen, self.due = np.zeros(top + 1, int), 0, 64

    def blur(self, v):
        """blur(v)[c] for c from 1 - r to top + r - 1. It is 0 beyond them."""
        return np.convolve(v, self.r - np.abs(np.arange(1 - self.r, self.r)))

    def count_span(self, codes):
        if self.active:
            self.seen += len(codes)
            np.add.at(self.count, codes[(codes > 0) & (codes < self.top)], 1)
            if self.seen >= self.due:
                self.renew()

    def priors(self, S, rho):
        if self.frequency == 0:
            return np.ones(len(S))
        note("max: widths with a frequency")
        phase = (np.arange(len(S)) * self.frequency >> 11) % PHASES
        return ((np.bincount(phase, self.count, PHASES) + 4) / (np.bincount(phase, S, PHASES) * rho + 4))[phase]

    def renew(self):
        n, r, count = self.top + 1, self.r, self.count
        rho = 1 / r**2
        S = self.blur(count)[r - 1 :][:n]
        prior = self.priors(S, rho)

        m = S * rho * prior
        w = 1 / (m + 8)
        above = in_order((((count - m) * (count - m) - (1 - 4 / (3 * r)) * count) * w)[1:-1])
        V = min(max(above / (in_order((m * m * w)[1:-1]) + 10), 0), 4)

        if V < 1 / 256 and self.frequency == 0:
            note("max: widths that stay even")
            self.drift[:] = self.anchor[:] = 0
            self.due = self.seen + max(self.seen, n >> 3, 64)
            return
        note("max: widths from the histogram alone", self.frequency == 0)
        self.due = self.seen + max(self.seen >> 2, n >> 3, 64)
        u = prior * (1 + V * count) / (1 + V * S * rho * prior)
        excess = np.floor(np.minimum(u, 16) * 256 + 0.5).astype(int) - 255
        self.drift[1:] = np.cumsum(excess) / 256
        self.anchor[:] = np.cumsum(self.blur(excess))[r - 2 :][: n + 1] * rho / 256
