"""Finds the datasets of an HDF5 file that are cubes."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from cubezip.errors import InputError
from cubezip.extras import require
from cubezip.formats.band_axis import choose_band_axis
from cubezip.formats.compressed import add_cubes, matching_cube
from cubezip.formats.hdf5.chunks import Hdf5Cube, filters_of
from cubezip.formats.hdf5.index import OFFSET, check_index, kept_axes, stored_chunks
from cubezip.formats.hdf5.metadata import metadata_of, named_band_axis
from cubezip.formats.hdf5.opening import opened
from cubezip.formats.layout import Grid, Layout, Window, as_slices, first_difference
from cubezip.formats.options import INTERLEAVES, MAX_CHUNKS, Options, axes_with_bands_at, is_sample_type
from cubezip.formats.rawfile import RawFile
from cubezip.formats.source import Member, PlainCube, Source, SourceCube

AS_STORED = INTERLEAVES["bsq"]  # until the band axis is known
MAX_SPARSENESS = 64  # chunks of a dataset for each that was written; beyond this, coding the blanks is a waste


def _datasets(root: Any) -> dict[str, Any]:
    """By name, those that hold their data in this file. Links are not followed, so no other file is touched."""
    h5py, found = require("h5py", "hdf5"), {}

    def visit(name: str | bytes, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and isinstance(name, str) and not (item.is_virtual or item.external):
            found[name] = item

    root.visititems(visit)
    return found


class _LibraryCube(SourceCube):
    """A dataset that only the HDF5 library can read."""

    def __init__(self, file: RawFile, grid: Grid, name: str, obstacle: str) -> None:
        super().__init__(file, grid, AS_STORED, name)
        self.obstacle = obstacle

    def read_into(self, window: Window, out: np.ndarray) -> None:
        with opened(self.file) as root:
            out[...] = _read(root[self.name], window)


def _read(dataset: Any, window: Window) -> np.ndarray:
    parts = dict(zip(kept_axes(dataset), as_slices(window), strict=True))
    return dataset[tuple(parts.get(axis, 0) for axis in range(dataset.ndim))]


def _cube(file: RawFile, name: str, dataset: Any) -> SourceCube | None:
    if dataset.ndim < 3 or not dataset.size or len(axes := kept_axes(dataset)) != 3:
        return None
    try:
        dtype = np.dtype(dataset.dtype.str)
    except TypeError:  # a type that numpy lacks
        return None
    if not is_sample_type(dtype) or not dataset.id.get_storage_size():
        return None
    shape, chunk = (tuple(sizes[axis] for axis in axes) for sizes in (dataset.shape, dataset.chunks or dataset.shape))
    grid = Grid(shape, dtype, chunk)
    if dataset.id.get_type() != require("h5py", "hdf5").h5t.py_create(dtype):
        return _LibraryCube(file, grid, name, "its type of sample is not a standard one")
    if dataset.chunks is None:
        if (offset := dataset.id.get_offset()) is None:
            return _LibraryCube(file, grid, name, "it is stored inside the file's metadata")
        return PlainCube(file, Layout.flat(shape, dtype, offset), AS_STORED, name)
    if math.prod(grid.counts) > min(MAX_CHUNKS, MAX_SPARSENESS * dataset.id.get_num_chunks()):
        return _LibraryCube(file, grid, name, "it has too many chunks, or hardly any of them were written")
    chunks = stored_chunks(dataset, grid)
    blank = np.array(dataset.fillvalue, dtype).tobytes()
    if filters_of(dataset):
        return Hdf5Cube(file, grid, AS_STORED, name, chunks, blank, dataset)
    return PlainCube(file, Layout.chunked(grid, chunks[:, OFFSET].copy(), padded=True, blank=blank), AS_STORED, name)


def _checked_cube(file: RawFile, name: str, dataset: Any) -> SourceCube | None:
    cube = _cube(file, name, dataset)
    if isinstance(cube, Hdf5Cube) and (cube.obstacle or not _reads_like_the_library(cube, dataset)):
        return _LibraryCube(file, cube.grid, name, cube.obstacle or "its chunks cannot be read one by one")
    return cube


def _reads_like_the_library(cube: Hdf5Cube, dataset: Any) -> bool:
    """Tries the last chunk, since a file may leave the chunks at its edges unfiltered without marking them."""
    last = int(cube.stored[-1])
    try:
        found = cube.chunk(last)
        expected = _read(dataset, cube.grid.window_of(last))
    except InputError:
        return False
    except OSError:  # the library lacks a filter that runs here
        return True
    return first_difference(expected, found[tuple(map(slice, expected.shape))]) is None


def scan_hdf5(source: Source, options: Options) -> None:
    source.kind = "hdf5"
    data = source.data
    with opened(data.content) as root:
        datasets = _datasets(root)
        cubes = [cube for name in datasets if (cube := _checked_cube(data.content, name, datasets[name]))]
        add_cubes(source, cubes, "hdf5", options)
        for cube in cubes:
            _describe(cube, datasets, source, options)
    if not cubes:
        source.notes.append("the file holds no three-dimensional array of numbers, and is kept as bytes")
    if data.packing == "hdf5":
        data.checks.append(_check_indexes)


def _check_indexes(member: Member) -> None:
    with opened(member.content) as root:
        for cube in member.cubes:
            if isinstance(cube, Hdf5Cube):
                check_index(root[cube.name])


def _describe(cube: SourceCube, datasets: dict[str, Any], source: Source, options: Options) -> None:
    dataset = datasets[cube.name]
    named = named_band_axis(dataset)
    # A cube that stays bytes may not be readable at all, and that must not keep its file from being archived.
    with suppress(*[InputError] if cube.obstacle else []):
        cube.arrange(axes_with_bands_at(choose_band_axis(cube, options, source.notes, named)))
    cube.metadata = metadata_of(dataset, datasets, cube.axes)


def compressed_cubes(file: RawFile) -> dict[str, Hdf5Cube]:
    with opened(file) as root:
        cubes = {name: _cube(file, name, dataset) for name, dataset in _datasets(root).items()}
    return {name: cube for name, cube in cubes.items() if isinstance(cube, Hdf5Cube)}


def write_chunks(file: RawFile, spools: Mapping[str, PlainCube], threads: int) -> None:
    """Put the samples into a file that has zeros where its compressed chunks were."""
    cubes = compressed_cubes(file)
    with opened(file, "r+") as root:
        datasets = _datasets(root)
        for name, spool in spools.items():
            matching_cube(cubes, name, spool.grid).write_chunks(datasets[name], spool, threads)
