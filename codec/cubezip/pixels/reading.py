"""Any source as a cube, and a cube in pieces of bounded size."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

import cubezip
from cubezip.cube import ArrayCube, Cube
from cubezip.errors import InputError, UsageError
from cubezip.storage.urls import NAMES, Named

Source = Cube | np.ndarray | Named

READ_BYTES = 1 << 26  # one read, unless a single chunk is larger
WINDOW_SAMPLES = 1 << 21  # 16 MiB as float64


class Window(NamedTuple):
    """A rectangle of a cube."""

    lines: range
    samples: range

    @property
    def slices(self) -> tuple[slice, slice]:
        """The index of the window in a (lines, samples) image."""
        return slice(self.lines.start, self.lines.stop), slice(self.samples.start, self.samples.stop)


@contextmanager
def as_cube(source: Source) -> Iterator[Cube]:
    """A cube, a (bands, lines, samples) array or a path as a cube. Only what is opened here is closed."""
    if isinstance(source, NAMES):
        with cubezip.open(source) as cube:
            yield cube
    elif isinstance(source, Cube):
        yield source
    else:
        if isinstance(source, np.ma.MaskedArray):
            source = np.ma.filled(source.astype(np.result_type(source, np.float32)), np.nan)
        try:
            array = np.asarray(source)
        except ValueError as error:
            raise InputError(f"a cube must be an array: {error}") from error
        if array.ndim != 3:
            raise UsageError(f"a cube is shaped (bands, lines, samples), not {array.shape}")
        yield ArrayCube(array)


def windows(cube: Cube) -> Iterator[Window]:
    """Cover the cube, in raster order, with windows of whole chunks, so that no chunk is decoded twice."""
    bands, lines, samples = cube.shape
    chunk_lines, chunk_samples = cube.chunks or (1, 1)
    pixels = READ_BYTES // (bands * cube.dtype.itemsize)
    width = min(samples, max(1, pixels // (chunk_lines * chunk_samples)) * chunk_samples)
    height = max(1, pixels // (chunk_lines * width)) * chunk_lines
    for top in range(0, lines, height):
        for left in range(0, samples, width):
            yield Window(range(top, min(top + height, lines)), range(left, min(left + width, samples)))


def walk(cube: Cube, bands: Sequence[int]) -> Iterator[tuple[Window, np.ndarray]]:
    """Every pixel once, as (bands, lines, samples) pieces small enough to convert to float64."""
    if list(bands) == list(run := range(bands[0], bands[-1] + 1)):
        bands = run  # which a cube can read without gathering
    for window in windows(cube):
        values = cube.read(bands, window.lines, window.samples)
        step = max(1, WINDOW_SAMPLES // (len(bands) * len(window.samples)))
        for top in range(0, len(window.lines), step):
            piece = np.array(values[:, top : top + step], dtype=values.dtype.newbyteorder("="), order="C")
            yield Window(window.lines[top : top + step], window.samples), piece
        del values  # or two reads would be in memory at once
