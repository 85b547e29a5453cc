"""Decode one tile."""

from collections.abc import Sequence

import numpy as np

from cubezip.errors import DamageError
from cubezip.segment import Segment
from cubezip.tile.cells import MAX_SEGMENT_SAMPLES, Cells, checksum, segment_bands
from cubezip.tile.chain_decoder import ChainDecoder
from cubezip.tile.payload import Buffer, Mode, split_parts
from cubezip.tile.trace import Observer, Trace
from cubezip.tile.transpose import copy


def _stored(payload: Buffer, like: np.ndarray) -> np.ndarray:
    if len(payload) - 1 != like.nbytes:
        raise DamageError("a stored segment has the wrong length")
    return np.frombuffer(payload, like.dtype.newbyteorder("<"), offset=1).reshape(like.shape)


def decode_tile(segments: Sequence[Segment], out: np.ndarray, observe: Observer | None = None) -> None:
    """Decode a tile's leading segments into `out`, which has their bands and any strides and byte order.

    Raises `DamageError` unless the samples match each segment's checksum.
    """
    bands, lines, width = out.shape
    most = max((segment.bands for segment in segments), default=0)
    step = min(most, segment_bands(lines, width, MAX_SEGMENT_SAMPLES), bands)
    first, cells, decoder = 0, None, None
    for segment in segments:
        if not (0 < segment.bands <= min(step, bands - first) and len(segment.payload)):
            raise DamageError("a segment does not fit its tile")
        part, mode, trace = out[first : first + segment.bands], segment.payload[0], None
        if mode == Mode.STORED:
            pixels, decoder = _stored(segment.payload, part), None
        elif mode in (Mode.TABLES, Mode.NETWORK):
            if decoder and decoder.mode != mode:
                raise DamageError("a segment is coded in another mode than the one that it continues")
            cells = cells or Cells(step, lines, width, out.dtype)
            *opening, side, packed, stream = split_parts(segment.payload, 3 if decoder else 4)
            decoder = decoder or ChainDecoder(cells, mode, opening[0], bands)
            trace = Trace(cells.planes(segment.bands)) if observe else None
            decoder.decode(side, packed, stream, cells.planes(segment.bands), trace)
            pixels = cells.to_pixels(segment.bands)
        else:
            raise DamageError(f"a segment has the unknown mode {mode}")
        if checksum(pixels) != segment.checksum:
            raise DamageError("a tile's samples do not match their checksum")
        copy(pixels, part)
        first += segment.bands
        if observe:
            observe(trace)
