"""What a salvaged archive lacks, and the cube that fills it in."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from cubezip.container import geometry
from cubezip.container.description import CubeSpec
from cubezip.container.index import Entry
from cubezip.container.layout import band_order
from cubezip.container.recycling import Empty
from cubezip.container.store import BlockStore
from cubezip.container.stored_cube import StoredCube
from cubezip.errors import UsageError


class Hole(NamedTuple):
    """Samples that were lost, and hold the fill value."""

    cube: int
    bands: range
    lines: range
    samples: range

    def __str__(self) -> str:
        return f"cube {self.cube}: bands {_ends(self.bands)}, lines {_ends(self.lines)}, samples {_ends(self.samples)}"


class LostBytes(NamedTuple):
    """Opaque bytes that were lost, and read as zeros."""

    stream: int
    offsets: range

    def __str__(self) -> str:
        return f"stream {self.stream}: bytes {_ends(self.offsets)}"


class SalvagedCube(StoredCube):
    """Some tiles are missing, and the store's tables list only the runs that decode."""

    def __init__(self, cube: StoredCube, store: BlockStore, threads: int, fill: float | None) -> None:
        super().__init__(store, cube.number, cube.spec, cube.tiles, threads)
        self.fill = _fill_value(cube.spec, fill)

    def holes(self) -> Iterator[Hole]:
        bands, lines, samples = self.shape
        if not self.spec.nbytes:
            return
        rows = {row: list(tiles) for row, tiles in groupby(self.tiles, key=lambda tile: tile.place.lines)}
        for gap in gaps(list(rows), lines):
            yield Hole(self.number, range(bands), gap, range(samples))
        for row, tiles in rows.items():
            for gap in gaps([tile.place.samples for tile in tiles], samples):
                yield Hole(self.number, range(bands), row, gap)
            for tile in tiles:
                for gap in self._lost_bands(tile):
                    yield Hole(self.number, gap, row, tile.place.samples)

    def _lost_bands(self, tile: Entry) -> list[range]:
        order, runs = band_order(self.spec.first_bands, self.spec.bands), self._store.table(tile).runs
        kept = sorted(band for run in runs for band in order[run.first : run.first + run.bands].tolist())
        return gaps([range(band, band + 1) for band in kept], self.spec.bands)

    def _blank(self, shape: tuple[int, int, int], empty: Empty) -> np.ndarray:
        out = super()._blank(shape, empty)
        out[...] = self.fill
        return out

    def _decode_whole(self, tile: Entry, out: np.ndarray) -> None:
        self._decode_part(tile, self._positions, np.s_[:, :], out)

    def _strip_lines(self) -> Iterator[range]:
        if not self.spec.nbytes:
            return
        present, height = list(super()._strip_lines()), geometry.strip_height(self.spec)
        missing = set(gaps(present, self.shape[1]))
        for lines in sorted([*present, *missing], key=lambda lines: lines.start):
            step = height if lines in missing else len(lines)
            yield from (lines[first : first + step] for first in range(0, len(lines), step))


def gaps(present: Sequence[range], length: int) -> list[range]:
    """What ascending, disjoint ranges leave of `range(length)`."""
    starts, stops = [0, *(part.stop for part in present)], [*(part.start for part in present), length]
    return [gap for gap in map(range, starts, stops) if gap]


def _fill_value(cube: CubeSpec, asked: float | None) -> np.generic:
    """The value asked for, or else the cube's own fill value, or else NaN or 0."""
    for fill in asked, cube.metadata.fill:
        if fill is not None and (typed := _typed(fill, cube.dtype)) is not None:
            return typed
        if asked is not None:
            raise UsageError(f"samples of {cube.dtype} cannot hold the fill value {asked}")
    return cube.dtype.type(np.nan if cube.dtype.kind in "fc" else 0)


def _typed(fill: float, dtype: np.dtype) -> np.generic | None:
    try:
        with np.errstate(all="raise"):
            typed = dtype.type(fill)
    except (ArithmeticError, TypeError, ValueError):
        return None
    return typed if dtype.kind in "fc" or typed.item() == fill else None


def _ends(indices: range) -> str:
    return f"{indices.start}-{indices.stop - 1}"
