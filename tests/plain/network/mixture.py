"""format-max.md, "The network". The last axis of each array runs over cells."""

from typing import NamedTuple

import numpy as np

from .functions import F, exp2, in_order, limit, noise, snap
from .learning import CUBIC, LINEAR, Schedule, Weights

LOW = np.array([-64] * 12 + [0] * 19 + [1], F)[:, None]
HIGH = np.array([64] * 31 + [1], F)[:, None]


class Network:
    def __init__(self):
        self.A = Weights(noise(np.arange(40 * 32).reshape(40, 32)) / 4)
        self.B = Weights(np.zeros((8, 32)))
        self.schedule = Schedule()

    def run(self, inputs):
        h = limit(in_order(self.A.w[:, :, None] * inputs[:, None]), LOW, HIGH)
        return h, in_order(self.B.w.T[:, :, None] * h[:, None])

    def learn(self, inputs, h, g):
        d = np.where(h > LOW, in_order(self.B.w[:, :, None] * g[:, None]), F(0))
        rate, keep = self.schedule.step(g.shape[1])
        self.A.step(in_order(d.T[:, None] * inputs.T[:, :, None]), rate, keep)
        self.B.step(in_order(h.T[:, None] * g.T[:, :, None]), rate, keep)


class Mixture(NamedTuple):
    share: np.ndarray
    centre: np.ndarray
    spread: np.ndarray
    sharp: np.ndarray

    @classmethod
    def of(cls, y, scale):
        def Y(o, m):
            return snap(limit(y[o], -m, m), 12)

        e0, e1 = exp2(Y(0, 12) + 2), exp2(Y(1, 12) + 1)
        q = 1 / (e0 + e1 + 1)
        spread = exp2(Y(slice(5, 8), 8) + np.array([[0.125], [0.5], [0.75]], F)) * scale
        return cls(np.array([e0 * q, e1 * q, q]), Y(slice(2, 5), 64) * scale, spread, 1 / spread)

    def cells(self, i):
        return Mixture(*(values[:, i] for values in self))

    def z(self, p):
        return limit((p - self.centre) * self.sharp, -16, 16)

    def below(self, p):
        """F_k(p)."""
        z = self.z(p)
        return 1 / (exp2(0 - limit(z * (CUBIC * z * z + LINEAR), -40, 40)) + 1)
