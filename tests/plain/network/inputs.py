"""format-max.md, "Inputs" and "Remembering"."""

from typing import NamedTuple

import numpy as np

from ..cells import LANES, Plane, pad
from .functions import F, in_order, lg, limit, snap, squash, total_of_lanes

NEAR = [(1, 0), (1, 1), (2, 1), (1, -1), (2, 0), (2, 2)]
AROUND = [(1, 0), (1, 1), (-1, 0), (-1, -1), (0, -1)]
LEVEL_INPUT = 28


class Row(NamedTuple):
    inputs: np.ndarray
    scale: np.ndarray
    own: np.ndarray


class Memory:
    def __init__(self, cells):
        self.cells, self.b = cells, 0
        self.miss, self.code, self.coded = (Plane(cells.shape, 0) for _ in range(3))
        self.surprise, self.surprise_1, self.surprise_2 = (Plane(cells.shape, 0) for _ in range(3))
        self.size, self.fast, self.slow = (Plane(cells.shape, 1) for _ in range(3))
        self.column = np.ones(cells.pitch, F)
        self.filter = np.zeros((8, *cells.shape), F)

    def start_band(self, mean):
        self.mean, self.level = mean, np.ones(1, F)

    def end_band(self):
        self.surprise, self.surprise_1, self.surprise_2 = Plane(self.cells.shape, 0), self.surprise, self.surprise_1
        self.b += 1

    def inputs(self, t, prediction, guess, kin, components):
        kin_error, kin_residual, kin_size = kin
        fast, slow = self.fast.inside[t], self.slow.inside[t]
        around = [self.fast.at(t, *a) for a in AROUND]
        size = [self.size.at(t, *n) for n in NEAR]
        ring = (around[0] + around[1] + around[2] + around[3]) * 0.25
        close = (size[0] + size[1]) * 0.5
        far = (size[2] + size[3] + size[4] + size[5]) * 0.25
        ratio = (fast + ring) * 0.15 + slow * 0.4 + (close + far + 1) * 0.1
        scale = ratio * self.mean + 0.05
        u = 1 / scale

        inputs = np.zeros((40, self.cells.pitch), F)
        inputs[0:6] = squash(np.array([self.miss.at(t, *n) for n in NEAR]) * u)
        inputs[6:8] = self.surprise_1.inside[t], self.surprise_2.inside[t]
        own = in_order(self.filter[:, t] * inputs[:8])
        inputs[8] = squash(own * 8)
        inputs[9:14] = [self.surprise_1.at(t, *a) for a in AROUND]
        inputs[14:18] = squash(np.array([prediction.L(t), prediction.C, kin_error, kin_residual]) * u * 3)
        inputs[18] = squash((guess - prediction.base[t]) * u * 2)
        inputs[19:21] = [squash((self.code.at(t, *n) - guess) * u * self.coded.at(t, *n)) * 0.5 for n in NEAR[:2]]
        inputs[21:26] = lg(np.array([fast, slow, close, far, self.column])) - lg(ratio)
        inputs[23] *= 0.5
        inputs[26] = np.where(kin_size > 0, lg(kin_size / scale), 0)
        inputs[27] = lg(ratio)
        inputs[29] = squash(2 / scale)
        inputs[30] = snap(guess * F(2 / prediction.top), 16) - 1
        inputs[31] = 1
        inputs[32:40] = squash(components.point[:, t] * components.factor[:, None])
        return Row(inputs, scale, own)

    def with_level(self, inputs):
        inputs[LEVEL_INPUT] = lg(self.level)
        return inputs

    def update_level(self, x, miss, scale):
        """After a span whose coded cells are in the columns x."""
        terms = np.zeros(pad(x[-1] + 1), F)
        terms[x] = limit(np.abs(miss / scale), 2**-10, 24)
        self.level = (self.level * 256 + total_of_lanes(terms[x[0] // LANES * LANES :])) / F(len(x) + 256)

    def remember(self, t, row, codes, expected, coded):
        fast, slow = self.fast.inside[t], self.slow.inside[t]
        miss = np.where(coded, codes - expected, F(0))
        size = np.where(coded, limit(np.abs(miss) * (F(1) / self.mean), 2**-10, 24), slow)
        surprise = squash(miss / row.scale)
        fast += (size - fast) * (5 / 16)
        self.column += (size - self.column) * (1 / 16)
        slow += (size - slow) * F(max(1 / (self.b + 2), 1 / 32))
        learned = snap(limit(self.filter[:, t] + (surprise - row.own) * (3 / 256) * row.inputs[:8], -1, 1), 16)
        self.filter[:, t, coded] = learned[:, coded]

        self.code.inside[t], self.coded.inside[t] = codes, coded
        self.miss.inside[t], self.size.inside[t], self.surprise.inside[t] = miss, size, surprise
        for plane in self.miss, self.size, self.fast, self.surprise:
            self.cells.copy_in_row(self.cells.repeats, t, plane.inside)
