"""format-max.md, "Framing" and "Order"."""

import numpy as np

from ..cells import LANES
from ..fields import require
from ..residuals import TWO_SETS, Stream
from ..sizes import MeanIndex
from ..stages import note
from .blocks import Reading, decode_block
from .components import Components
from .functions import snap
from .inputs import Memory
from .kin import Kin
from .learning import output_gradients
from .mixture import Mixture, Network
from .widths import Widths

SPAN = 96


class NetworkMode:
    def __init__(self, cells, switches):
        require(switches < 4, f"the stages {switches:#b} are known")
        self.with_kin, self.with_widths = bool(switches & 1), bool(switches & 2)
        self.cells, self.mean_index = cells, MeanIndex()
        self.memory, self.network = Memory(cells), Network()
        self.components, self.kin = Components(cells), Kin(cells)

    def open_stream(self, part, bands):
        note("max: one set where mode 1 has two", bands * self.cells.count >= TWO_SETS)
        return Stream(part, sets=1)

    def decode_band(self, stream, numbers, prediction):
        self.mean_index.add(numbers.mean_change)
        mean = self.mean_index.mean
        note("max: repeats", bool(self.cells.repeats))
        if self.components.renew_if_due() and self.with_kin:
            self.kin.find(self.components)
        self.widths = Widths(self.with_widths, prediction.top, mean, numbers.shape_change % 2**16)
        self.memory.start_band(mean)
        self.kin.start_band()
        self.seen = 0
        for t in range(self.cells.rows):
            self.decode_row(stream, t, prediction)
        self.components.absorb(prediction.codes, mean)
        self.memory.end_band()

    def decode_row(self, stream, t, prediction):
        # No cell depends on the planes of its own row, so all but `level` is found and remembered a row at a time.
        guess, coded = prediction.guess(t), prediction.coded[t]
        row = self.memory.inputs(t, prediction, guess, self.kin.values(t), self.components)
        codes, expected = snap(guess, 0), guess.copy()
        for first in range(0, self.cells.pitch, SPAN):
            note("max: several spans in a row", first > 0)
            x = first + np.flatnonzero(coded[first : first + SPAN])
            note("max: span without a coded cell", len(x) == 0)
            if len(x):
                inputs = self.memory.with_level(row.inputs[:, x])
                codes[x], expected[x] = self.decode_span(stream, t, x, inputs, row.scale[x], guess[x], prediction.top)
                self.memory.update_level(x, codes[x] - expected[x], row.scale[x])
        prediction.finish_row(t, codes)
        self.memory.remember(t, row, codes, expected, coded)
        self.kin.remember(t, codes, prediction.base[t], guess, coded)

    def decode_span(self, stream, t, x, inputs, scale, guess, top):
        """The codes and expected values of a span's coded cells, which are in the columns x."""
        h, y = self.network.run(inputs)
        mixture = Mixture.of(y, scale)
        reading = Reading.of(mixture, guess, top)
        tokens, codes = np.zeros((2, len(x)), int)
        for block in np.unique(x // LANES):
            i = np.flatnonzero(x // LANES == block)
            tokens[i], codes[i] = decode_block(stream, x[i] % LANES, mixture.cells(i), reading.cells(i), self.widths)

        skipped = t % 2 == 1 and self.seen >= 4096
        note("max: span that is not learned", skipped)
        if not skipped:
            edges = [reading.read(reading.edge(token), self.widths) for token in (tokens, tokens + 1)]
            self.network.learn(inputs, h, output_gradients(mixture, scale, *edges))
        self.seen += len(x)
        self.widths.count_span(codes)
        return codes, reading.expected
