"""Some bands of a window of a cube, read a strip at a time."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cubezip.cube import Cube
from cubezip.errors import UsageError
from cubezip.files.progress import Progress

READ_BYTES = 64 << 20


class Part(NamedTuple):
    cube: Cube
    bands: Sequence[int]
    lines: range
    samples: range
    progress: Progress | None

    def strips(self) -> Iterator[tuple[int, np.ndarray]]:
        """Runs of lines with their position in the part, cut where the cube's chunks are."""
        chunk = (self.cube.chunks or (1, 1))[0]
        line_bytes = len(self.bands) * len(self.samples) * self.cube.dtype.itemsize
        height = max(1, READ_BYTES // (chunk * line_bytes)) * chunk
        first, stop = self.lines.start, self.lines.stop
        tops = range(first - first % chunk, stop, height)
        windows, done = (range(max(top, first), min(top + height, stop)) for top in tops), 0
        for strip in self.cube.read_each(self.bands, windows, self.samples):
            yield done, strip
            done += strip.shape[1]
            del strip
            if self.progress:
                self.progress(done * line_bytes, len(self.lines) * line_bytes)


def checked_window(what: str, wanted: slice | range | None, length: int, *, stepped: bool = False) -> range:
    """Unlike a slice, a window that reaches past the cube is refused."""
    wanted = slice(None) if wanted is None else wanted
    if not isinstance(wanted, slice | range) or not (stepped or wanted.step in (None, 1)):
        raise UsageError(f"{what} must be a slice or a range with no step, not {wanted!r}")
    try:
        found = range(length)[wanted.start : wanted.stop : wanted.step]
    except (TypeError, ValueError) as error:
        raise UsageError(f"{what} cannot be {wanted!r}: {error}") from error
    if not found or any(abs(end or 0) > length for end in (wanted.start, wanted.stop)):
        asked = ":".join("" if end is None else str(end) for end in (wanted.start, wanted.stop))
        raise UsageError(f"{what} {asked} are none, or not all inside the cube's 0:{length}")
    return found


def checked_bands(wanted: Iterable[int] | slice | None, count: int) -> Sequence[int]:
    if wanted is None or isinstance(wanted, slice):
        return checked_window("bands", wanted, count, stepped=True)
    try:
        bands = [operator.index(band) for band in wanted]
    except TypeError as error:
        raise UsageError(f"bands must be a list of band numbers or a slice, not {wanted!r}") from error
    if not bands or not 0 <= min(bands) <= max(bands) < count:
        raise UsageError(f"choose one or more of the bands 0 to {count - 1}")
    return bands
