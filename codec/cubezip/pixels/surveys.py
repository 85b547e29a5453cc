"""A first pass over a cube: its usable bands, and a sample of its valid pixels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cubezip.cube import Cube
from cubezip.errors import InputError
from cubezip.pixels.fill import flat_fill, missing
from cubezip.pixels.reading import Window, walk
from cubezip.pixels.reservoir import Reservoir

SAMPLE_SAMPLES = 1 << 23  # the most that a survey keeps, however many bands there are
BAND_PREFERENCE = 0.9  # a gappy band stays unless that costs a tenth of the samples that could be kept


class NothingValidError(InputError):
    """A cube has no samples that can be analysed."""


@dataclass(frozen=True)
class Survey:
    """What one pass over a cube found. A valid pixel is not fill and has a value in every usable band."""

    cube: Cube
    bands: np.ndarray  # the usable bands, ascending
    left_out: dict[int, str]  # the others: "bad", "missing" or "constant"
    low: np.ndarray  # bounds of each usable band over the valid pixels
    high: np.ndarray
    sample: np.ndarray  # float64 (usable bands, pixels): valid pixels drawn evenly, in raster order
    positions: np.ndarray  # line * samples + sample, for each of those

    def valid(self, values: np.ndarray) -> np.ndarray:
        """Which pixels are valid, given their usable bands along the first axis."""
        return ~(missing(values, self.cube.metadata.fill).any(axis=0) | flat_fill(values))

    def walk(self) -> Iterator[tuple[Window, np.ndarray, np.ndarray]]:
        """Another pass: each piece's window, its usable bands in the cube's type, and its valid pixels."""
        for window, values in walk(self.cube, self.bands.tolist()):
            yield window, values, self.valid(values)


def survey(cube: Cube, sample_size: int = 1 << 15, seed: int = 0, among: Sequence[int] | None = None) -> Survey:
    """Find the usable bands, and draw up to `sample_size` valid pixels: all of them, if the cube has no more.

    The result depends on the samples and the seed alone, not on how the cube is stored. Only the bands `among` are
    read, if it is given.
    """
    if cube.dtype.kind not in "iuf":
        raise NothingValidError(f"only integer and real samples can be analysed, not {cube.dtype}")
    left_out = dict.fromkeys(cube.metadata.bad_bands, "bad")
    bands = np.array(sorted(set(range(cube.shape[0]) if among is None else among) - set(left_out)), int)
    if 0 in cube.shape or not len(bands):
        raise NothingValidError("the cube has no samples outside its bad bands")

    low, high = np.full(len(bands), np.inf), np.full(len(bands), -np.inf)
    reservoir = Reservoir(min(sample_size, max(1, SAMPLE_SAMPLES // len(bands))), seed)
    for window, piece in walk(cube, bands.tolist()):
        values = piece.reshape(len(bands), -1)
        positions = np.add.outer(np.array(window.lines) * cube.shape[2], np.array(window.samples)).ravel()
        gaps = missing(values, cube.metadata.fill)
        live = ~(gaps.all(axis=0) | flat_fill(values))
        if not live.any():
            continue
        if not live.all():
            values, gaps, positions = values.compress(live, 1), gaps.compress(live, 1), positions[live]
        present = np.where(gaps, np.nan, values) if gaps.any() else values
        low, high = np.fmin(low, np.fmin.reduce(present, 1)), np.fmax(high, np.fmax.reduce(present, 1))
        reservoir.offer(values, positions)
    if not reservoir.parts:
        raise NothingValidError("the cube has no valid pixels: every one is fill or NaN")

    sample, positions = reservoir.drawn()
    gaps = missing(sample, cube.metadata.fill)
    usable = _worth_keeping(gaps, np.flatnonzero(low < high))
    if not len(usable):
        raise NothingValidError("the cube has no usable bands: every one is constant, missing or marked bad")
    for row in np.setdiff1d(np.arange(len(bands)), usable):
        left_out[int(bands[row])] = "constant" if low[row] == high[row] else "missing"
    valid = ~(gaps[usable].any(axis=0) | flat_fill(sample[usable]))
    if not valid.any():
        raise NothingValidError("the cube has no valid pixels: every one is fill or NaN")
    sample = sample[usable].compress(valid, 1).astype(np.float64)
    return Survey(
        cube, bands[usable], dict(sorted(left_out.items())), low[usable], high[usable], sample, positions[valid]
    )


def _worth_keeping(gaps: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A gap costs either its pixel or its band. Give up the gappiest of `rows` where that keeps clearly more."""
    if not gaps[rows].any():
        return rows
    rows = rows[np.argsort(gaps[rows].sum(axis=1), kind="stable")]
    whole_pixels = (~np.logical_or.accumulate(gaps[rows])).sum(axis=1)
    kept = whole_pixels * np.arange(1, len(rows) + 1)
    return np.sort(rows[: np.flatnonzero(kept >= BAND_PREFERENCE * kept.max())[-1] + 1])
