"""The encoder's choice of the bands that go on a lattice, and of their lines."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from cubezip.kernels.jit import kernel
from cubezip.kernels.lanes import WIDTH
from cubezip.prepare.bits import I64, U64
from cubezip.prepare.floats.lattice import REACH
from cubezip.prepare.floats.line import Line, step_of
from cubezip.prepare.floats.line_search import is_short_mantissa, on_line, search
from cubezip.prepare.head import BASE, FORM, LATTICE, MAX_TOP, TOP, Coding
from cubezip.prepare.keys import Layout, level
from cubezip.prepare.ranges import HIGH, LOW

PROBES = 1024  # samples that a search looks at
CHECKS = 64  # and that the last band's line is checked on
PATIENCE = 2  # failures in a row after which searches get rarer
LEAST_REST, MOST_REST = 14, 112  # bands from one search to the next, which double as the failures go on


@kernel
def _probe(row: np.ndarray, mask: np.ndarray, count: int, values: np.ndarray) -> int:
    """Put about `count` unmasked samples from all over the band into `values`, at most twice that; and count them."""
    size = 0
    for stride in (row.size // count | 1, 1):
        size = 0
        for i in range(0, row.size, stride):
            if mask[U64(i)] and size < 2 * count:
                values[U64(size)], size = row[U64(i)], size + 1
        if 4 * size >= min(count, row.size):
            break
    return size


@kernel
def _follow(
    bands: np.ndarray, line: Line, sure: int, samples: Any, layout: Layout, found: Any, coding: Coding, room: Any
) -> int:
    """Set the fields of the leading bands that lie on a line, and count them. The first `sure` are known to."""
    step = step_of(line)
    for count in range(len(bands)):
        z, fields = bands[count], coding.head[bands[count]]
        values = room[: _probe(samples[z], coding.masks[coding.mask_of[z]], I64(CHECKS), room)]
        if count >= sure and (not on_line(values, line.offset, step) or is_short_mantissa(values, step)):
            return count
        first = np.rint((level(found[z, LOW], layout) - line.offset) / step)
        last = np.rint((level(found[z, HIGH], layout) - line.offset) / step)
        if not (-REACH < first < last < REACH and last - first <= MAX_TOP):
            return count
        fields[FORM], fields[BASE], fields[TOP] = LATTICE, I64(first), I64(last - first)
    return len(bands)


class LineFinder:
    """Keeps to the last band's line where it can, and seldom searches data that has had none."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._line: Line | None = None
        self._failures = 0  # bands since the last one on a line
        self._next_search = 0  # the number of failures at which the search goes on

    def runs(self, bands: Any, samples: np.ndarray, found: Any, coding: Coding) -> Iterator[tuple[Line, np.ndarray]]:
        """Each line with the next of `bands` that lie on it, whose fields are set."""
        room = np.zeros(2 * PROBES + WIDTH)
        segment = samples, self._layout, found, coding, room
        while len(bands):
            line = self._line
            count = _follow(bands, line, 0, *segment) if line else 0
            if not count and self._failures >= self._next_search:
                z = bands[0]
                line = search(room, _probe(samples[z], coding.masks[coding.mask_of[z]], PROBES, room))
                count = _follow(bands, line, 1, *segment) if line else 0
                if self._failures + 1 >= PATIENCE:
                    self._next_search = self._failures + min(max(self._failures, LEAST_REST), MOST_REST)
            if line and count:
                self._line, self._failures, self._next_search = line, 0, 0
                yield line, bands[:count]
            else:
                count = 1 if self._line else min(max(self._next_search - self._failures, 1), len(bands))
                self._failures += count
            bands = bands[count:]
