"""A cube inside an archive, decoded only as far as each read needs."""

import operator
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import cached_property, partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from cubezip.container import coding
from cubezip.container.description import CubeSpec
from cubezip.container.index import Entry
from cubezip.container.layout import allocate, as_slice, band_order
from cubezip.container.pipeline import Progress, run_all, run_in_order
from cubezip.container.recycling import Empty, Recycler
from cubezip.container.store import BlockStore
from cubezip.cube import Cube
from cubezip.errors import UsageError


class Strip(NamedTuple):
    """Whole lines of a cube."""

    cube: int
    lines: range
    samples: np.ndarray  # [band, line, sample], with its memory in the cube's interleave; the caller's to keep


class StoredCube(Cube):
    lends_memory = False

    def __init__(self, store: BlockStore, number: int, spec: CubeSpec, tiles: Sequence[Entry], threads: int) -> None:
        self.spec = spec
        self.number = number
        self.shape, self.dtype, self.name, self.metadata = spec.shape, spec.dtype, spec.name, spec.metadata
        self.tiles = tiles  # in raster order
        if tiles:
            self.chunks = len(tiles[0].place.lines), len(tiles[0].place.samples)
        self._store = store
        self._threads = threads

    def read(self, bands: Sequence[int], lines: range, samples: range) -> np.ndarray:
        out, jobs = self._plan(bands, lines, samples, np.empty)
        run_all(jobs, self._threads if len(jobs) > 1 else 1)
        return out

    def read_each(self, bands: Sequence[int], windows: Iterable[range], samples: range) -> Iterator[np.ndarray]:
        # A whole window is in hand while the caller writes the one before, which takes as long as several tiles.
        across = len(samples) // self.chunks[1] if self.chunks else 0
        with closing(run_in_order(self._window_jobs(bands, windows, samples), self._threads, across + 1)) as results:
            yield from filter(partial(operator.is_not, None), results)

    def strips(self, progress: Progress | None = None) -> Iterator[Strip]:
        """The whole cube from top to bottom, while threads decode ahead."""
        lines = range(0)
        for samples in self.read_each(range(self.shape[0]), self._strip_lines(), range(self.shape[2])):
            lines = range(lines.stop, lines.stop + samples.shape[1])
            yield Strip(self.number, lines, samples)
            if progress:
                progress(samples.nbytes)
            del samples

    def close(self) -> None:
        """Close the archive that holds this cube."""
        self._store.close()

    def _window_jobs(
        self, bands: Sequence[int], windows: Iterable[range], samples: range
    ) -> Iterator[Callable[[], np.ndarray | None]]:
        empty = Recycler().empty
        for lines in windows:
            out, jobs = self._plan(bands, lines, samples, empty)
            yield from jobs
            yield out.view  # results come in order, so its tiles are done by then
            del out, jobs

    def _plan(
        self, bands: Sequence[int], lines: range, samples: range, empty: Empty
    ) -> tuple[np.ndarray, list[Callable[[], None]]]:
        """An array for the window, and the jobs that fill it."""
        wanted = np.array(bands, np.intp)
        if len(wanted) and not 0 <= wanted.min() <= wanted.max() < self.shape[0]:
            raise UsageError(f"the cube has bands 0 to {self.shape[0] - 1}")
        for window, length in (lines, self.shape[1]), (samples, self.shape[2]):
            if window and (window.step != 1 or window.start < 0 or window.stop > length):
                raise UsageError(f"{window} is not a window of a cube shaped {self.shape}")
        out = self._blank((len(wanted), len(lines), len(samples)), empty)
        return out, self._jobs(wanted, lines, samples, out) if out.size else []

    def _strip_lines(self) -> Iterator[range]:
        return (lines for lines, _ in groupby(tile.place.lines for tile in self.tiles))

    def _blank(self, shape: tuple[int, int, int], empty: Empty) -> np.ndarray:
        return allocate(shape, self.dtype, self.spec.interleave, empty)

    def _jobs(self, bands: np.ndarray, lines: range, samples: range, out: np.ndarray) -> list[Callable[[], None]]:
        first = bisect_right(self.tiles, lines.start, key=lambda tile: tile.place.lines.stop)
        stop = bisect_left(self.tiles, lines.stop, key=lambda tile: tile.place.lines.start)
        every_band = len(bands) == self.shape[0] and isinstance(as_slice(bands), slice)
        positions = self._positions[bands]
        jobs: list[Callable[[], None]] = []
        whole = []
        for tile in self.tiles[first:stop]:
            place = tile.place
            part = out[:, _overlap(lines, place.lines), _overlap(samples, place.samples)]
            if every_band and part[0].size == place.pixels:
                jobs.append(partial(self._decode_whole, tile, part))
                whole.append(range(tile.offset, tile.offset + tile.size))
            elif part.size:
                window = _overlap(place.lines, lines), _overlap(place.samples, samples)
                jobs.append(partial(self._decode_part, tile, positions, window, part))
        self._store.source.expect(whole)
        return jobs

    def _decode_whole(self, tile: Entry, out: np.ndarray) -> None:
        coding.decode_samples(*self._store.whole(tile), out)

    def _decode_part(self, tile: Entry, positions: np.ndarray, window: tuple[slice, slice], out: np.ndarray) -> None:
        """Fill `out` with a window of the bands at `positions` in the stored order."""
        runs, targets = [], []
        for run in self._store.table(tile).runs:
            inside = np.flatnonzero((positions >= run.first) & (positions < run.first + run.bands))
            if len(inside):
                runs.append(run.through(positions[inside].max()))
                targets.append(inside)
        for run, inside, decoded in zip(runs, targets, self._store.decoded(tile, runs), strict=True):
            out[as_slice(inside)] = decoded[as_slice(positions[inside] - run.first), *window]

    @cached_property
    def _positions(self) -> np.ndarray:
        """Each band's position in the stored order."""
        return np.argsort(band_order(self.spec.first_bands, self.spec.bands))


def _overlap(window: range, other: range) -> slice:
    """The part of `window` that `other` covers, counted from the window's start."""
    return slice(max(0, other.start - window.start), max(0, other.stop - window.start))
