"""The codec's own predictions: a tile is encoded, and its decoder is watched."""

from collections.abc import Callable

import numpy as np

from cubezip.predictors.tiles import HISTORY, Tile
from cubezip.segment import Settings
from cubezip.tile import decode_tile, encode_tile
from cubezip.tile.cells import Cells
from cubezip.tile.trace import Trace

ON_LINE = 0.75  # codes: the samples of a uniform grid lie within half a code of a line, which we only estimate

Report = Callable[[int, np.ndarray], None]  # takes a usable band's position among them, and its predicted image


def run_level(tile: Tile, settings: Settings, discrete: np.ndarray, report: Report) -> np.ndarray:
    """Report each band's prediction, and return the bytes that each band of the tile takes.

    Those are its residuals' bytes and an equal share of the rest of its segment. `discrete` marks the usable bands
    whose samples lie whole steps apart.
    """
    segments = encode_tile(tile.samples, settings).segments
    ends = np.cumsum([segment.bands for segment in segments]).tolist()
    pending, spent = zip(segments, ends, strict=True), np.zeros(len(tile.samples))
    lines, samples = tile.valid.shape
    numbers = np.arange(lines * samples, dtype=np.uint32).reshape(1, lines, samples)
    pixel_of = Cells(1, lines, samples, numbers.dtype).gather(numbers)[0]

    def observe(trace: Trace | None) -> None:
        segment, end = next(pending)
        first = end - segment.bands
        own = trace.residual_bytes if trace else np.zeros(segment.bands)
        spent[first:end] = own + (len(segment.payload) - own.sum()) / segment.bands
        start, stop = np.searchsorted(tile.usable, [first, end])
        for position in range(max(start, HISTORY), stop) if tile.valid.any() else ():
            image = tile.image(position)
            if trace:
                plane = tile.usable[position] - first
                _predict(image.ravel(), trace, plane, pixel_of, discrete[position])
            else:  # a stored segment has no predictor
                image[:] = np.nanmean(image)
            report(position, image)

    decode_tile(segments, np.empty_like(tile.samples), observe)
    return spent


def _predict(samples: np.ndarray, trace: Trace, plane: int, pixel_of: np.ndarray, discrete: bool) -> None:
    """Replace the samples that the codec predicts. The others are repeated, flagged or constant, and so exact."""
    codes = trace.codes
    cells = np.flatnonzero(codes.masks[codes.mask_of[plane]].view(bool) & ~np.isnan(samples[pixel_of]))
    if codes.tops[plane] and len(cells):
        pixels, guesses = pixel_of[cells], trace.guesses[plane, cells].astype(float)
        convert = _by_table if discrete else _by_line
        samples[pixels] = convert(guesses, codes.cells[plane, cells], samples[pixels])


def _by_table(guesses: np.ndarray, codes: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """Guessed codes in the samples' units. Codes rise with their samples, so the band's own pairs give the map."""
    counts = np.bincount(codes)
    used = np.flatnonzero(counts)
    table = np.interp(np.arange(len(counts)), used, np.bincount(codes, samples)[used] / counts[used])
    return table.take(np.rint(guesses).astype(np.intp), mode="clip")


def _by_line(guesses: np.ndarray, codes: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """The same for true floats. A code covers many values, and a table would give away which one a rare code has."""
    centre, mean = codes.mean(), samples.mean()
    offsets = codes - centre
    slope = (offsets * (samples - mean)).sum() / ((offsets * offsets).sum() or 1.0)
    if np.abs(mean + slope * offsets - samples).max() > ON_LINE * slope:
        return _by_table(guesses, codes, samples)
    return mean + slope * (guesses - centre)
