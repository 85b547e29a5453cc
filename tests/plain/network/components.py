"""format-max.md, "Components"."""

import numpy as np

from ..stages import note
from .functions import F, in_order, limit, noise, snap, total_of_lanes

AXES = 8
CHUNK = 256


class Components:
    def __init__(self, cells):
        self.live = cells.live
        self.X = list(np.zeros((AXES, *cells.shape), F))
        self.point, self.factor = np.zeros((AXES, *cells.shape), F), np.zeros(AXES, F)
        self.due = 3

    def absorb(self, codes, mean):
        mu = F(codes[self.live].astype(int).sum() / (self.live.sum() + 1))
        plane = snap((codes - mu) * F(1 / (float(mean) + 0.25)), 10)
        self.X.append(np.where(self.live, plane, F(0)))

    def renew_if_due(self):
        if len(self.X) - AXES < self.due:
            return False
        note("max: renewal after 32 planes", self.due == 32)
        self.due = min(2 * self.due, 32)
        X = np.array(self.X)
        q, E = find_axes(products(X.reshape(len(X), -1).T))
        self.factor = (1 / np.sqrt(np.sqrt(E / (self.live.sum() + 1) + 1))).astype(F)
        score = limit(in_order(X[:, None] * q.T.astype(F)[:, :, None, None]), -(2**24), 2**24)
        self.X = list(snap(score * 0.75, 10))
        self.point = snap(score * self.factor[:, None, None], 10)
        self.length = np.where(self.live, in_order(self.point * self.point), F(2**40))
        return True


def products(X):
    """M, from the planes by cell."""
    chunks = np.split(X, range(CHUNK, len(X), CHUNK))
    return in_order(np.array([total_of_lanes(chunk[:, :, None] * chunk[:, None]) for chunk in chunks], float))


def find_axes(M):
    V = len(M)
    q = noise(np.arange(AXES * V).reshape(AXES, V)) / 64 + np.eye(AXES, V)
    E = np.zeros(AXES)
    for _ in range(6):
        for a in range(AXES):
            w = in_order((M * q[a]).T) + q[a]
            for e in range(a):
                w -= in_order(w * q[e]) * q[e]
            E[a] = np.sqrt(in_order(w * w) + 1)
            q[a] = np.rint(w / E[a] * 2**20) / 2**20
    return q, E
