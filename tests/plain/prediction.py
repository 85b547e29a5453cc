"""format-tile.md, "Prediction": the list of planes, and each cell's base and guess."""

import numpy as np

from .cells import Plane
from .fields import require
from .stages import note

F = np.float32
SIZES = [1, 2, 4, 8, 16, 32, 64]


class Predictor:
    def __init__(self, cells, singles, groups):
        self.cells, self.singles, self.groups = cells, singles, groups
        self.planes = {size: [] for size in SIZES}  # each oldest first; larger sizes are older
        self.a = np.zeros(8, F)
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
        note("all spatial weights at once", self.a.all())
        note("twins under spatial weights", bool(self.cells.twins) and self.a.any())
        return Prediction(self.cells, self.base(numbers), self.a, top, coded)

    def base(self, numbers):
        one = np.ones(self.cells.shape, F)
        planes = [plane for size in reversed(SIZES) for plane in self.planes[size]]
        require(not numbers.taps[len(planes) :].any(), "only planes of the list have weights")
        note("tap on a merged plane", numbers.taps[len(self.planes[1]) :] != 0)
        note("tap on the oldest plane after a drop", self.dropped and numbers.taps[len(planes) - 1] != 0)
        weights = [numbers.constant, *numbers.taps[: len(planes)][::-1]]
        terms = [w * plane for w, plane in zip(weights, [one, *planes], strict=True) if w != 0]
        base = np.zeros(self.cells.shape, F)
        for i in range(0, len(terms), 2):
            base += terms[i] + terms[i + 1] if i + 1 < len(terms) else terms[i]
        if numbers.span > 0:
            note("GRNN curve")
            newest, k = planes[-1] if planes else one, numbers.knots
            p = np.clip((newest - numbers.start) * (F(8) / numbers.span), F(0), F(8 - 2**-10))
            i = np.floor(p).astype(int)
            base += k[i] + (k[i + 1] - k[i]) * (p - i.astype(F))
        return base


class Prediction:
    """One band, row by row."""

    def __init__(self, cells, base, a, top, coded):
        self.cells, self.base, self.a, self.top, self.coded = cells, base, a, top, coded
        self.codes = np.zeros(cells.shape, F)
        self.errors, self.line_means = Plane(cells.shape, 0), Plane(cells.shape, 0)
        self.C = np.zeros(cells.pitch, F)

    def L(self, t):
        return self.line_means.at(t, 1, 1)

    def guess(self, t):
        a, E = self.a, self.errors.at
        first = a[0] * E(t, 1, 0) + a[1] * E(t, 1, 1) + a[2] * E(t, 2, 1) + a[3] * E(t, 1, -1)
        second = a[4] * E(t, 2, 0) + a[5] * E(t, 2, 2) + a[6] * self.L(t) + a[7] * self.C
        return np.clip(self.base[t] + (first + second), F(0), F(self.top))

    def codes_from(self, guess, r):
        whole = np.rint(guess)
        return np.clip(whole.astype(int) + np.where(guess < whole, -r, r), 0, self.top)

    def finish_row(self, t, codes):
        self.codes[t] = codes
        error = np.where(self.coded[t], self.codes[t] - self.base[t], F(0))
        e, L = error + F(2**-30), self.L(t)
        self.errors.inside[t] = error
        self.line_means.inside[t] = L + (e - L) / F(16)
        note("slowest rate of the column mean", t >= 64 and self.a[7] != 0)
        self.C = self.C + (e - self.C) * F(max(1 / (t + 1), 1 / 64))
        self.cells.copy_in_row(self.cells.twins, t, self.errors.inside)
