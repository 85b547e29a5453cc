"""The models of one tile, segment after segment."""

import math
from collections.abc import Iterator

import numpy as np

from cubezip.entropy import intervals
from cubezip.entropy.coder import Decoder
from cubezip.entropy.scale import MAX_MEAN, MEAN_INDEX, MIN_MEAN, Sizes
from cubezip.kernels.grid import Codes
from cubezip.network.batch import Band, new_batch
from cubezip.network.components import AXES, MOST_FRESH, absorb, new_components, renew
from cubezip.network.features import new_memory
from cubezip.network.kin import find_kin, new_kin
from cubezip.network.layers import new_net
from cubezip.network.mixture import new_mixture
from cubezip.network.numerics import F
from cubezip.network.search import MOST_INTERVALS
from cubezip.network.stages import Stages
from cubezip.network.walk import Parts, Turn, end_stretch, walk
from cubezip.network.widths import begin, find_frequency, new_widths
from cubezip.predict.predictor import Predictor
from cubezip.predict.state import take_stretch
from cubezip.prepare.repeats import Repeats
from cubezip.weights.columns import MEAN, REACH, SHAPE
from cubezip.weights.pack import Numbers

FREQUENCY = SHAPE  # the tables' columns are free, and the first of them holds the frequency of the band's comb
FIRST_RENEWAL = 3  # bands; the gaps then double


class Model:
    """Needs a fresh linear predictor of its own, which it takes through every band. `sizes` gives the first mean."""

    def __init__(self, predictor: Predictor, sizes: Sizes, repeats: Repeats, stages: Stages) -> None:
        self.has_kin = False
        self._stages, self._predictor, self._live = stages, predictor, repeats.live
        memory, cells = new_memory(predictor.grid, repeats.cells, repeats.cells - repeats.distances), len(repeats.live)
        self._parts = Parts(
            new_net(), memory, new_components(cells), new_kin(cells), new_widths(), new_batch(), new_mixture()
        )
        self._expected = np.zeros(cells, F)
        self._bands, self._mean, self._fresh, self._due = 0, int(sizes.band[MEAN_INDEX]), 0, FIRST_RENEWAL

    def encode(self, codes: Codes, numbers: Numbers, buffer: np.ndarray) -> memoryview | None:
        """Code a segment under the weights that were fitted for the tables, and put our own in `numbers`.

        The stream lies in `buffer`; None if it does not fit.
        """
        numbers.mantissas[:, SHAPE:REACH] = numbers.exponents[:, SHAPE:REACH] = 0
        for band in np.flatnonzero(codes.tops) if Stages.WIDTHS in self._stages else ():
            coded = codes.cells[band][codes.masks[codes.mask_of[band]] != 0]
            numbers.mantissas[band, FREQUENCY] = find_frequency(coded, int(codes.tops[band]))
        channel = intervals.collecting(MOST_INTERVALS * codes.cells.size)
        for _ in self._code(codes, numbers, channel):
            pass
        return intervals.encode(channel, buffer)

    def decode(self, codes: Codes, numbers: Numbers, decoder: Decoder) -> Iterator[tuple[int, np.ndarray, int]]:
        """Decode band after band. Yields each one's index, the means of its mixtures, and the bytes that it took."""
        unread = decoder.unread
        for band in self._code(codes, numbers, intervals.reading(decoder)):
            yield band, self._expected, unread - decoder.unread
            unread = decoder.unread

    def _code(self, codes: Codes, numbers: Numbers, channel: intervals.Channel) -> Iterator[int]:
        grid, state, twins = self._predictor.grid, self._predictor.state, self._predictor.twins
        for stretch, bands in self._predictor.stretches(codes, numbers):
            take_stretch(state, stretch, numbers, bands)
            for k, z in enumerate(bands.tolist()):
                self._mean = min(max(self._mean + int(numbers.mantissas[z, MEAN]), MIN_MEAN), MAX_MEAN)
                band = Band(self._bands, F(math.ldexp(1 + self._mean % 8 / 8, self._mean // 8)), int(codes.tops[z]))
                if Stages.WIDTHS in self._stages:
                    begin(self._parts.widths, band, int(numbers.mantissas[z, FREQUENCY]))
                turn = Turn(k, codes.cells[z], codes.masks[codes.mask_of[z]], self._expected)
                self._renew_if_due()
                walk(grid, state, twins, turn, band, self._parts, channel)
                absorb(self._parts.components.planes, AXES + self._fresh, turn.codes, self._live, float(band.size))
                self._bands, self._fresh = self._bands + 1, self._fresh + 1
                yield z
            end_stretch(grid, state, stretch)

    def _renew_if_due(self) -> None:
        if self._fresh == self._due:
            renew(self._parts.components, self._fresh, self._live)
            if Stages.SAMPLE_GRNN in self._stages:
                find_kin(self._predictor.grid, self._parts.kin, self._parts.components.points)
                self.has_kin = True
            self._fresh, self._due = 0, min(2 * self._due, MOST_FRESH)
