"""Take a chain's segments back through the stages, from the parts of a payload to planes of cells."""

import numpy as np

from cubezip.entropy.coder import Decoder, sets_for
from cubezip.entropy.scale import walk
from cubezip.errors import DamageError
from cubezip.kernels.grid import Codes
from cubezip.kernels.scratch import aligned
from cubezip.predict.history import Depth
from cubezip.prepare import Joiner
from cubezip.prepare.repeats import Repeats
from cubezip.tile.cells import Cells
from cubezip.tile.chain import Chain
from cubezip.tile.payload import Buffer, Mode
from cubezip.tile.trace import Trace
from cubezip.weights.pack import Numbers


class ChainDecoder:
    def __init__(self, cells: Cells, mode: int, opening: memoryview, bands: int) -> None:
        self.mode = mode
        stages, opening = (opening[:1], opening[1:]) if mode == Mode.NETWORK else (None, opening)
        if len(opening) < 2:
            raise DamageError("a tile's first segment is cut short")
        found = Repeats.from_bytes(opening[2:], cells.inside)
        self._chain = Chain(cells, Depth(*opening[:2]), found, bands)
        self._network = self._chain.network(stages[0]) if stages else None
        self._joiner = Joiner(cells.dtype, found.live)
        self._contexts = aligned((1, cells.grid.pitch), np.uint16)

    def decode(self, side: Buffer, packed: Buffer, stream: Buffer, planes: np.ndarray, trace: Trace | None) -> None:
        chain, values = self._chain, self._chain.codes[: len(planes)]
        codes, numbers = Codes(values, *self._joiner.begin(side, len(planes))), chain.packer.read(packed, len(planes))
        decoder = Decoder(stream, 1 if self._network else sets_for(np.count_nonzero(codes.tops) * values.shape[1]))
        if self._network:
            for band, guesses, size in self._network.decode(codes, numbers, decoder):
                if trace:
                    trace.guesses[band], trace.residual_bytes[band] = guesses, size
        else:
            self._decode_by_tables(codes, numbers, decoder, trace)
        decoder.finish()
        if trace:
            trace.codes = codes
        self._joiner.join(values, planes)
        chain.repeats.restore(planes)

    def _decode_by_tables(self, codes: Codes, numbers: Numbers, decoder: Decoder, trace: Trace | None) -> None:
        chain = self._chain
        coded = codes.tops.nonzero()[0]
        for bands in coded[:, None] if trace else [coded]:  # a trace counts each band's bytes
            unread = decoder.unread if trace else 0
            walk(chain.grid, chain.sizes, codes, numbers, bands, self._contexts, decoder.source)
            if trace:
                trace.residual_bytes[bands] = unread - decoder.unread
        chain.predictor.decode(codes, numbers, trace.guesses if trace else None)
