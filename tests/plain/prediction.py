"""format-tile.md, "Prediction": the list of planes, and each cell's base and guess."""

import numpy as np

from .cells import Plane
from .stages import note

F = np.float32
SIZES = [1, 2, 4, 8, 16, 32, 64]


class Predictor:
    def __init__(self, cells, singles, groups):
        self.cells, self.singles, self.groups = cells, singles, groups
        self.planes = {size: [] for size in SIZES}  # each oldest first; larger sizes are older
        self.a, self.reach = np.zeros(8, F), 0
        self.dropped = False

    def join(self, codes):
        self.planes[1].append(codes)

    def end_stretch(self):
        for size, planes in self.planes.items():
            while len(planes) > (self.singles if size == 1 else self.groups):
                if size == 64:
                    self.dropped = True
                    planes.pop(0)
                else:
                    self.planes[2 * size].append((planes.pop(0) + planes.pop(0)) * F(0.5))

    def start_band(self, numbers, top, coded):
        self.a = self.a + numbers.spatial_changes
        note("reach that falls", numbers.reach_change < 0)
        self.reach = min(max(self.reach + numbers.reach_change, 0), 2)
        note("reach 0", self.reach == 0 and self.a[:3].all())
        note("reach 1", self.reach == 1 and self.a[:4].all())
        note("reach 2", self.reach == 2 and self.a.all())
        note("spatial weight beyond the reach", self.a[(3, 4, 8)[self.reach] :] != 0)
        note("twins under spatial weights", bool(self.cells.twins) and self.a.any())
        return Prediction(self.cells, self.base(numbers), self.a, self.reach, top, coded)

    def base(self, numbers):
        planes = [plane for size in reversed(SIZES) for plane in self.planes[size]]
        note("tap on a merged plane", numbers.taps[len(self.planes[1]) :] != 0)
        note("tap on the oldest plane after a drop", self.dropped and numbers.taps[len(planes) - 1] != 0)
        weights = numbers.taps[: len(planes)][::-1]
        terms = [w * plane for w, plane in zip(weights, planes, strict=True) if w != 0]
        base = np.full(self.cells.shape, numbers.constant, F)
        for i in range(0, len(terms), 2):
            base += terms[i] + terms[i + 1] if i + 1 < len(terms) else terms[i]
        if numbers.span > 0 and planes:
            note("GRNN curve")
            p, k = (planes[-1] - numbers.start) * (F(8) / numbers.span), numbers.knots
            note("plane before the curve's start", (p < 0) & self.cells.live)
            note("plane past the curve's end", (p >= 8) & self.cells.live)
            p = np.clip(p, F(0), F(8 - 2**-10))
            i = np.floor(p).astype(int)
            base += k[i] + (k[i + 1] - k[i]) * (p - i.astype(F))
        return base


class Prediction:
    """One band, row by row."""

    def __init__(self, cells, base, a, reach, top, coded):
        self.cells, self.base, self.a, self.reach, self.top, self.coded = cells, base, a, reach, top, coded
        self.codes = np.zeros(cells.shape, F)
        self.errors, self.line_means = Plane(cells.shape, 0), Plane(cells.shape, 0)
        self.C = np.zeros(cells.pitch, F)

    def L(self, t):
        return self.line_means.at(t, 1, 1)

    def guess(self, t):
        a, E = self.a, self.errors.at
        s = a[0] * E(t, 1, 0) + a[1] * E(t, 1, 1) + a[2] * E(t, 2, 1)
        if self.reach >= 1:
            s += a[3] * self.C
        if self.reach == 2:
            s += (a[4] * E(t, 1, -1) + a[5] * E(t, 2, 0)) + (a[6] * E(t, 2, 2) + a[7] * self.L(t))
        guess = self.base[t] + s
        note("guess under 0", (guess < -1) & self.coded[t])
        note("guess over the top", (guess > self.top + 1) & self.coded[t])
        return np.clip(guess, F(0), F(self.top))

    def codes_from(self, guess, r):
        whole = np.rint(guess)
        note("guess halfway between codes", (np.abs(guess - whole) == 0.5) & (r != 0))
        return np.minimum((whole.astype(int) + np.where(guess < whole, -r, r)) % 2**32, self.top)

    def finish_row(self, t, codes):
        self.codes[t] = codes
        error = np.where(self.coded[t], self.codes[t] - self.base[t], F(0))
        e, L = error + F(2**-30), self.L(t)
        self.errors.inside[t] = error
        self.line_means.inside[t] = L + (e - L) / F(16)
        note("slowest rate of the column mean", t >= 64 and self.reach > 0 and self.a[3] != 0)
        self.C = self.C + (e - self.C) * F(max(1 / (t + 1), 1 / 64))
        self.cells.copy_in_row(self.cells.twins, t, self.errors.inside)
