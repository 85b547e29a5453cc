"""format-tile.md: the order in which mode 1 puts sizes, residuals and prediction together."""

import numpy as np

from .cells import LANES
from .residuals import TWO_SETS, Stream, decode_block
from .sizes import Sizes
from .stages import note
from .tables import slots


class TableMode:
    def __init__(self, cells):
        self.cells, self.sizes = cells, Sizes(cells)

    def open_stream(self, part, bands):
        """The stream of a segment with so many coded bands."""
        cells, odd_row = bands * self.cells.count, self.cells.pitch // LANES % 2 == 1
        two = cells >= TWO_SETS
        note("one set, even blocks a row", not two and not odd_row)
        note("one set, odd blocks a row", not two and odd_row)
        note("two sets, even blocks a row", two and not odd_row)
        note("two sets, odd blocks a row", two and odd_row)
        note("two sets, odd blocks a band", two and bands > 1 and self.cells.count // LANES % 2 == 1)
        note("two sets for the fewest cells", cells == TWO_SETS)
        note("one set, a band short of two", TWO_SETS - self.cells.count <= cells < TWO_SETS)
        return Stream(part, sets=2 if two else 1)

    def decode_band(self, stream, numbers, prediction):
        self.sizes.start_band(numbers)
        for t, coded in enumerate(prediction.coded):
            residuals = self.decode_row(stream, t, coded)
            self.sizes.update(t, residuals, coded)
            prediction.finish_row(t, prediction.codes_from(prediction.guess(t), residuals))

    def decode_row(self, stream, t, coded):
        table, shift = (values.tolist() for values in self.sizes.tables_and_shifts(t, coded))
        residuals = np.zeros(self.cells.pitch, int)
        for first in range(0, self.cells.pitch, LANES):
            lanes = np.flatnonzero(coded[first : first + LANES]).tolist()
            tables = {lane: slots(self.sizes.shape, table[first + lane]) for lane in lanes}
            for lane, residual in decode_block(stream, tables, {lane: shift[first + lane] for lane in lanes}).items():
                residuals[first + lane] = residual
            stream.next_set()
        return residuals
