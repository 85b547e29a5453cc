"""format-max.md, "Learning"."""

import math

import numpy as np

from .functions import F, as_float, bits, limit, snap

LINEAR = np.array([[2.3049], [2.3049], [2.5]], F)
CUBIC = np.array([[0.1018], [0.1018], [0]], F)


def output_gradients(mixture, scale, lower, upper):
    """g, from read(edge(t)) and read(edge(t + 1))."""
    z0, z1 = mixture.z(lower), mixture.z(upper)
    F0, F1 = mixture.below(lower), mixture.below(upper)
    D0, D1 = (Fk * (1 - Fk) * (3 * CUBIC * z * z + LINEAR) * mixture.share for Fk, z in [(F0, z0), (F1, z1)])
    mass = np.maximum(F1 - F0, 0) * mixture.share
    v = 1 / (2**-22 + mass[0] + mass[1] + mass[2])
    g = [(mixture.share - mass * v)[:2], (D1 - D0) * mixture.sharp * scale * v, (D1 * z1 - D0 * z0) * 0.6931472 * v]
    return snap(limit(np.concatenate(g), -4, 4), 16)


class Schedule:
    def __init__(self):
        self.N = self.W = 0.0

    def step(self, c):
        self.N += c
        self.W += (1 - self.W) / 256
        rate = (1 / 256 + (1 / 256) / (1 + self.N / 2**17)) * math.sqrt(self.W * c / 128)
        return F(rate), F(1 - rate / 64)


class Weights:
    def __init__(self, w):
        self.w = w.astype(F)
        self.m, self.s = np.zeros((2, *w.shape), F)

    def step(self, gradient, rate, keep):
        G = snap(gradient, 16)
        self.m = snap(self.m + (G - self.m) * 0.5, 16)
        self.s += (G * G + 2**-20 - self.s) * (1 / 256)
        self.w = snap(limit(self.w * keep - self.m * rate * as_float(0x5F3759DF - (bits(self.s) >> 1)), -8, 8), 24)
