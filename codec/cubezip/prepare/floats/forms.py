"""Which of a segment's bands take which form, and in what order their data go."""

import numpy as np

from cubezip.prepare.floats import grid, grid_choice
from cubezip.prepare.floats.lattice import Lattice
from cubezip.prepare.floats.lattice_choice import LineFinder
from cubezip.prepare.head import FORM, KEYS, Coding
from cubezip.prepare.keys import Layout
from cubezip.prepare.ranges import HIGH, LOW
from cubezip.prepare.side import SideReader, SideWriter


class FloatForms:
    """For the segments of one tile, on either side."""

    def __init__(self, layout: Layout, cells: int) -> None:
        self._layout, self._lattice = layout, Lattice(layout, cells)
        self._finder, self._history = LineFinder(layout), grid_choice.new_history()

    def write(self, side: SideWriter, samples: np.ndarray, found: np.ndarray, lattices: bool, coding: Coding) -> None:
        """Split the bands that suit a lattice or a grid. The others are left to be taken as keys."""
        layout, bits = self._layout, samples.view(self._layout.word)
        bands = (found[:, LOW] != found[:, HIGH]).nonzero()[0]
        if lattices and layout.width > 16:
            for line, on_it in self._finder.runs(bands, samples, found, coding):
                self._lattice.write(side, line, on_it, samples, coding)
        bands = bands[coding.head[bands, FORM] == KEYS]
        if len(bands):
            grid_choice.choose(bands, bits, layout, found, coding, self._history)
            grid.write(side, bits, coding)

    def read(self, side: SideReader, samples: np.ndarray, coding: Coding) -> None:
        self._lattice.read(side, samples, coding)
        grid.read(side, samples.view(self._layout.word), self._layout, coding)
