"""format-tile.md, "Framing": from the payloads of a run to its samples."""

import numpy as np

from .cells import Cells
from .fields import Fields, require
from .mode_tables import TableMode
from .network.mode import NetworkMode
from .numbers import Numbers
from .prediction import Predictor
from .samples import Preparation
from .stages import note

STORED, TABLES, NETWORK = range(3)
STRETCH = 16


class Run:
    def __init__(self, lines, samples, dtype):
        self.lines, self.samples, self.dtype = lines, samples, dtype
        self.chain = None
        self.segments = 0

    def decode(self, payload, bands):
        """The run's next segment, by band, line and sample."""
        fields = Fields(payload)
        mode = fields.unsigned(8)
        require(mode in (STORED, TABLES, NETWORK), f"mode {mode} is known")
        self.segments += 1
        most = min(16 * -(-(2**22) // (16 * self.lines * self.samples)), 4096)
        require(bands <= most, "a segment has no more bands than its limit")
        note("segment with the most bands for its tile", bands == most < 4096)
        note("segment of 4096 bands", bands == 4096)
        if mode == STORED:
            note("stored segment")
            self.chain = None
            require(fields.left == bands * self.lines * self.samples * self.dtype.itemsize, "a stored segment's size")
            return np.frombuffer(fields.rest(), self.dtype).reshape(bands, self.lines, self.samples)

        note("chain after a stored segment", not self.chain and self.segments > 1)
        note("several segments in a chain", bool(self.chain) and mode == TABLES)
        note("max: several segments in a chain", bool(self.chain) and mode == NETWORK)
        lengths = [fields.number() for _ in range(2 if self.chain else 3)]
        parts = [*map(fields.take, lengths), fields.rest()]
        is_complex = self.dtype.kind == "c"
        real = np.dtype(f"<f{self.dtype.itemsize // 2}") if is_complex else self.dtype
        if not self.chain:
            self.chain = Chain(mode, Fields(parts.pop(0)), self.lines, self.samples, real)
        require(mode == self.chain.mode, "the segments of a chain have one mode")
        planes = self.chain.decode(2 * bands if is_complex else bands, *parts)
        if is_complex:
            note("complex planes")
            planes = np.stack([planes[0::2], planes[1::2]], axis=-1)
        return np.frombuffer(planes.tobytes(), self.dtype).reshape(bands, self.lines, self.samples)


class Chain:
    def __init__(self, mode, opening, lines, samples, dtype):
        self.mode = mode
        switches = opening.unsigned(8) if mode == NETWORK else None
        singles, groups = opening.unsigned(8), opening.unsigned(8)
        require(1 <= singles <= 13 and 1 <= groups <= 3, "singles and groups are within their limits")
        self.cells = Cells(lines, samples, opening.rest())
        self.preparation = Preparation(dtype, self.cells.live.ravel())
        self.numbers = Numbers(singles, groups)
        self.predictor = Predictor(self.cells, singles, groups)
        self.model = NetworkMode(self.cells, switches) if mode == NETWORK else TableMode(self.cells)

    def decode(self, count, side_bytes, numbers, residual_stream):
        """The bits of `count` planes, by line and sample."""
        bands = self.preparation.read_bands(side_bytes, count)
        rows = self.numbers.read(numbers, count)
        stream = self.model.open_stream(residual_stream, sum(band.top > 0 for band in bands))
        codes, in_stretch = [], 0
        for band, row in zip(bands, rows, strict=True):
            if band.top == 0:
                note("band that is not coded")
                codes.append(np.zeros(self.cells.count, int))
                continue
            note("first stretch without its number", not row.starts_stretch and in_stretch == 0)
            if row.starts_stretch:
                note("stretch after a shorter one", 0 < in_stretch < STRETCH)
                note("stretch after one of 16 bands", in_stretch == STRETCH)
                self.predictor.end_stretch()
                in_stretch = 0
            require(in_stretch < STRETCH, "a stretch has at most 16 bands")
            prediction = self.predictor.start_band(row, band.top, band.coded.reshape(self.cells.shape))
            self.model.decode_band(stream, row, prediction)
            self.predictor.join(prediction.codes)
            codes.append(prediction.codes.ravel().astype(int))
            in_stretch += 1
        self.predictor.end_stretch()
        stream.finish()
        return np.stack([self.cells.to_pixels(plane) for plane in self.preparation.restore(bands, codes)])
