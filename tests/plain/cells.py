"""format-tile.md, "Cells": the sheared grid, its repeats and its twins."""

import numpy as np
import zstandard

from .fields import require
from .stages import note

LANES = 32


def pad(n):
    return -(-n // LANES) * LANES


class Cells:
    def __init__(self, lines, samples, repeat_map):
        self.turned = 3 * samples * pad(lines) < 2 * lines * pad(samples)
        note("turned tile", self.turned)
        if self.turned:
            lines, samples = samples, lines
        self.rows, self.pitch, self.samples = lines, pad(samples), samples
        self.shape, self.count = (self.rows, self.pitch), self.rows * self.pitch
        note("padding", samples < self.pitch)

        self.repeats = read_repeats(repeat_map, self.count)
        self.live = np.zeros(self.shape, bool)
        self.live[:, :samples] = True
        self.live.flat[list(self.repeats)] = False
        self.origin = np.arange(self.count)
        for cell, source in self.repeats.items():
            self.origin[cell] = self.origin[source]
        self.twins = self.find_twins()

    def find_twins(self):
        steps, twins = dict.fromkeys(np.flatnonzero(self.live).tolist(), 0), {}
        for cell, source in self.repeats.items():
            near = cell // self.pitch - source // self.pitch <= 3
            note("repeat too far up for a twin", not near)
            note("repeat too many steps for a twin", near and steps.get(source) == 3)
            if near and steps.get(source, 3) < 3:
                note("twin 3 rows up", cell // self.pitch - source // self.pitch == 3)
                note("twin of a twin", steps[source] > 0)
                steps[cell], twins[cell] = steps[source] + 1, source
        return twins

    def copy_in_row(self, sources, t, plane):
        """Give each cell of row t that is in `sources`, in order, the value of the cell that it points to."""
        if sources:
            for cell in range(t * self.pitch, (t + 1) * self.pitch):
                if cell in sources:
                    plane.flat[cell] = plane.flat[sources[cell]]

    def to_pixels(self, plane):
        """Fill in a plane's repeats, and arrange it by line and sample."""
        line, x = np.ogrid[: self.rows, : self.samples]
        pixels = plane[self.origin].reshape(self.shape)[(line + x) % self.rows, x]
        return pixels.T if self.turned else pixels


def read_repeats(repeat_map, count):
    """For each repeat, in cell order, the cell that it points to."""
    if not repeat_map:
        return {}
    note("repeats")
    require(zstandard.get_frame_parameters(repeat_map).window_size <= 2**23, "the map's window is at most 8 MiB")
    content = np.frombuffer(zstandard.ZstdDecompressor().decompressobj().decompress(repeat_map), np.uint8)
    marked = np.flatnonzero(np.unpackbits(content[: count // 8]))
    require(len(content) == count // 8 + 3 * len(marked), "each marked cell has a distance")
    low, middle, high = content[count // 8 :].reshape(3, -1).astype(int)
    distances = low + (middle << 8) + (high << 16)
    note("repeat over 255 cells away", middle > 0)
    note("repeat over 65535 cells away", high > 0)
    require((distances <= marked).all(), "a repeat points into the grid")
    return {int(cell): int(cell - distance) for cell, distance in zip(marked, distances, strict=True) if distance}


class Plane:
    """A value for each cell, in `inside`, and one value for everything outside the grid."""

    MARGIN = 2

    def __init__(self, shape, value, dtype=np.float32):
        self.all = np.full([size + 2 * self.MARGIN for size in shape], value, dtype)
        self.inside = self.all[self.MARGIN : -self.MARGIN, self.MARGIN : -self.MARGIN]

    def at(self, t, up, left):
        """For each cell of row t, the value so many rows up and columns left."""
        return self.all[self.MARGIN + t - up, self.MARGIN - left :][: self.inside.shape[1]]
