"""format-tile.md: the order in which mode 1 puts sizes, residuals and prediction together."""

import numpy as np

from .cells import LANES
from .residuals import decode_block
from .sizes import Sizes
from .tables import slots


class TableMode:
    def __init__(self, cells):
        self.cells, self.sizes = cells, Sizes(cells)

    def decode_band(self, stream, numbers, prediction):
        self.sizes.start_band(numbers)
        for t, coded in enumerate(prediction.coded):
            residuals = self.decode_row(stream, t, coded)
            self.sizes.update(t, residuals, coded)
            prediction.finish_row(t, prediction.codes_from(prediction.guess(t), residuals))

    def decode_row(self, stream, t, coded):
        table, shift = (values.tolist() for values in self.sizes.tables_and_shifts(t))
        residuals = np.zeros(self.cells.pitch, int)
        for first in range(0, self.cells.pitch, LANES):
            lanes = np.flatnonzero(coded[first : first + LANES]).tolist()
            tables = {lane: slots(self.sizes.shape, table[first + lane]) for lane in lanes}
            for lane, residual in decode_block(stream, tables, {lane: shift[first + lane] for lane in lanes}).items():
                residuals[first + lane] = residual
        return residuals
