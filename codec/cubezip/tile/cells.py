"""A few bands of a tile, between the caller's array and the cells that the kernels work on."""

from itertools import pairwise

import numpy as np
import xxhash

from cubezip.kernels.grid import Grid
from cubezip.kernels.lanes import WIDTH
from cubezip.kernels.scratch import aligned
from cubezip.tile.shear import new_shear, turn
from cubezip.tile.transpose import copy

BAND_STEP = 16
MAX_SEGMENT_BANDS = 4096  # each band takes kilobytes of parameters and padding, however few its pixels
MAX_SEGMENT_SAMPLES = 1 << 22  # before the bands are rounded up to a step
SEGMENT_SAMPLES = 3 << 18  # the encoder's: few enough for the caches, and enough that fixed costs do not count
FIRST_SEGMENT_SAMPLES = 1 << 18  # for readers of the first bands


def segment_bands(lines: int, samples: int, wanted: int) -> int:
    """The bands of a segment of such a tile that holds the wanted samples."""
    return min(BAND_STEP * -(-wanted // (BAND_STEP * lines * samples)), MAX_SEGMENT_BANDS)


def cut_segments(samples: np.ndarray) -> list[np.ndarray]:
    """The encoder's segments of a tile."""
    bands, lines, width = samples.shape
    first, step = (segment_bands(lines, width, wanted) for wanted in (FIRST_SEGMENT_SAMPLES, SEGMENT_SAMPLES))
    starts = [0, *range(min(first, step) if bands > step else bands, bands, step), bands]
    return [samples[start:stop] for start, stop in pairwise(starts)]


def checksum(pixels: np.ndarray) -> int:
    digest = xxhash.xxh3_64()
    digest.update(as_stored(pixels))
    return digest.intdigest()


def as_stored(pixels: np.ndarray) -> memoryview:
    return np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("<")).reshape(-1).view(np.uint8).data


def _padded(length: int) -> int:
    return -(-length // WIDTH) * WIDTH


class Cells:
    """Room for up to `bands` bands, as pixels or as cells but not both at once.

    A complex band is two planes of cells; any other is one.
    """

    def __init__(self, bands: int, lines: int, samples: int, dtype: np.dtype) -> None:
        native = dtype.newbyteorder("=")
        self.dtype = np.dtype(np.uint8) if dtype.kind == "b" else np.empty(0, native).real.dtype
        self.planes_per_band = dtype.itemsize // self.dtype.itemsize
        word = np.dtype(f"u{self.dtype.itemsize}")
        # A narrow tile lies on its side, so that its rows are not mostly padding.
        turned = 3 * samples * _padded(lines) < 2 * lines * _padded(samples)
        rows, self._width = (samples, lines) if turned else (lines, samples)
        self.grid = Grid(rows, _padded(self._width))
        self.inside = np.frombuffer(bytearray(b"\1" * self._width).ljust(self.grid.pitch, b"\0") * rows, np.uint8)
        self._words = aligned(bands * self.planes_per_band * len(self.inside), word, zeroed=False)
        self._planes, self._shear = (
            self._words.view(self.dtype).reshape(-1, len(self.inside)),
            new_shear(self.grid, word),
        )
        unsheared = self._words[: bands * self.planes_per_band * lines * samples]
        self._crossed: tuple[np.ndarray, np.ndarray] | None = None  # where pixels are not in the order of the planes
        if self.planes_per_band == 1 and not turned:
            self.pixels = unsheared.view(native).reshape(bands, lines, samples)
        else:
            self.pixels = aligned((bands, lines, samples), native, zeroed=False)
            pixels = self.pixels[..., None].view(word).transpose((0, 3, 2, 1) if turned else (0, 3, 1, 2))
            self._crossed = pixels, unsheared.reshape(pixels.shape)

    def planes(self, bands: int) -> np.ndarray:
        return self._planes[: bands * self.planes_per_band]

    def take(self, samples: np.ndarray) -> np.ndarray:
        """Copy the bands to `pixels`, and return those."""
        pixels = self.pixels[: len(samples)]
        copy(samples, pixels)
        return pixels

    def to_planes(self, bands: int) -> np.ndarray:
        if self._crossed:
            self._crossed[1][:bands] = self._crossed[0][:bands]
        turn(self.grid, self._shear, self._words, bands * self.planes_per_band, self._width, 1)
        return self.planes(bands)

    def to_pixels(self, bands: int) -> np.ndarray:
        turn(self.grid, self._shear, self._words, bands * self.planes_per_band, self._width, -1)
        if self._crossed:
            self._crossed[0][:bands] = self._crossed[1][:bands]
        return self.pixels[:bands]

    def gather(self, samples: np.ndarray) -> np.ndarray:
        """The bands as planes of cells."""
        return self.to_planes(len(self.take(samples)))
