"""The xarray backend `cubezip`: an archive as a lazy dataset."""

from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from xarray.backends import BackendArray, BackendEntrypoint, CachingFileManager
from xarray.core import indexing

from cubezip.container.archive import SUFFIX, Archive, open_archive
from cubezip.container.blocks import SYNC
from cubezip.container.sources import can_seek
from cubezip.container.stored_cube import StoredCube
from cubezip.errors import InputError
from cubezip.storage.urls import NAMES, as_place

DIMENSIONS = ("band", "line", "sample")


class CubeArray(BackendArray):
    """It pickles as the archive's name, so that Dask's workers open the archive for themselves."""

    def __init__(self, manager: CachingFileManager, cube: StoredCube) -> None:
        self.manager, self.number = manager, cube.number
        self.shape, self.dtype = cube.shape, cube.dtype.newbyteorder("=")

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.OUTER_1VECTOR, self._read)

    def _read(self, key: tuple) -> np.ndarray:
        # Beside an index array, numpy would let an integer move the axes about.
        dropped = tuple(axis for axis, part in enumerate(key) if isinstance(part, int | np.integer))
        kept = tuple(slice(part, part + 1 or None) if axis in dropped else part for axis, part in enumerate(key))
        with self.manager.acquire_context() as archive:
            return archive.cubes[self.number][kept].squeeze(dropped).astype(self.dtype, copy=False)


class CubezipBackend(BackendEntrypoint):
    description = "Open cubezip archives (.cubez) of hyperspectral cubes"
    open_dataset_parameters = ("filename_or_obj", "drop_variables", "mask_and_scale", "threads")

    def guess_can_open(self, filename_or_obj: Any) -> bool:
        if isinstance(filename_or_obj, NAMES):
            return as_place(filename_or_obj).name.lower().endswith(SUFFIX)
        if hasattr(filename_or_obj, "read") and can_seek(filename_or_obj):
            position = filename_or_obj.tell()
            start = filename_or_obj.read(len(SYNC))
            filename_or_obj.seek(position)
            return start == SYNC
        return isinstance(filename_or_obj, bytes | memoryview) and filename_or_obj[: len(SYNC)] == SYNC

    def open_dataset(
        self,
        filename_or_obj: Any,
        *,
        drop_variables: str | Iterable[str] | None = None,
        mask_and_scale: bool = False,
        threads: int | None = None,
    ) -> xr.Dataset:
        """Samples keep their type and bits, unless `mask_and_scale` asks for NaN in place of the fill value."""
        named = isinstance(filename_or_obj, NAMES)
        source = filename_or_obj
        if named:
            source = as_place(source)
            source = source.expanduser().absolute() if isinstance(source, Path) else source
        manager = CachingFileManager(_open, source, threads, mode="r")
        with manager.acquire_context() as archive:
            if isinstance(record := archive.description.source, dict) and (doubt := record.get("doubt")):
                raise InputError(f"{doubt}. Decompress this archive first")
            dataset = _dataset(manager, archive.cubes, "_FillValue" if mask_and_scale else "nodata")
        if mask_and_scale:
            dataset = xr.decode_cf(dataset, decode_times=False, decode_coords=False)
        dataset = dataset.drop_vars(drop_variables or [], errors="ignore")
        if named:
            dataset.encoding["source"] = str(source)  # xarray's own would keep a URL's credentials
        dataset.set_close(manager.close)
        return dataset


def _open(source: Any, threads: int | None, mode: str) -> Archive:
    """A manager that has been pickled always passes a mode."""
    return open_archive(source, threads=threads)


def _dataset(manager: CachingFileManager, cubes: Iterable[StoredCube], fill_name: str) -> xr.Dataset:
    """Cubes share a dimension where its length and coordinates agree. Others get band_2, line_2 and so on."""
    variables: dict[str, xr.Variable] = {}
    coordinates: dict[str, xr.Variable] = {}
    variants: dict[str, list[xr.Dataset]] = {dimension: [] for dimension in DIMENSIONS}
    for cube in cubes:
        dimensions = []
        for dimension, length, along in zip(DIMENSIONS, cube.shape, _coordinates(cube), strict=True):
            variant, known = xr.Dataset(coords=along, attrs={"length": length}), variants[dimension]
            number = next((number for number, other in enumerate(known) if other.identical(variant)), len(known))
            known[number : number + 1] = [variant]
            ending = f"_{number + 1}" * bool(number)
            dimensions.append(dimension + ending)
            for name, (_, values, attributes) in along.items():
                coordinates[name + ending] = xr.Variable(dimensions[-1], values, attributes)
        facts = {fill_name: cube.metadata.fill, "crs": cube.metadata.crs, "transform": cube.metadata.transform}
        variable = xr.Variable(
            dimensions,
            indexing.LazilyIndexedArray(CubeArray(manager, cube)),
            {name: value for name, value in facts.items() if value is not None},
            {"preferred_chunks": dict(zip(dimensions, _tile_sizes(cube), strict=False))},
        )
        variables[_free_name(cube.name.replace("/", "_") or "cube", variables)] = variable
    taken = {*coordinates, *(dimension for variable in variables.values() for dimension in variable.dims)}
    return xr.Dataset(
        {f"{name}_cube" if name in taken else name: each for name, each in variables.items()}, coordinates
    )


def _free_name(name: str, taken: dict[str, Any]) -> str:
    return _free_name(f"{name}_", taken) if name in taken else name


def _coordinates(cube: StoredCube) -> list[dict[str, tuple]]:
    """Those along each dimension. `x` and `y` are at the pixels' centres, and a rotated map has none."""
    known, (bands, lines, samples) = cube.metadata, cube.shape
    units = {"units": known.wavelength_units} if known.wavelength_units else {}
    spectral: dict[str, tuple] = {
        name: ("band", np.array(values), units)
        for name, values in (("wavelength", known.wavelengths), ("fwhm", known.fwhm))
        if values
    }
    if known.bad_bands:
        spectral["good_band"] = ("band", ~np.isin(np.arange(bands), known.bad_bands), {})
    if not known.transform or known.transform[2] or known.transform[4]:
        return [spectral, {}, {}]
    x, width, _, y, _, height = known.transform
    northings, eastings = y + height * (np.arange(lines) + 0.5), x + width * (np.arange(samples) + 0.5)
    return [spectral, {"y": ("line", northings, {})}, {"x": ("sample", eastings, {})}]


def _tile_sizes(cube: StoredCube) -> list[tuple[int, ...]]:
    """Along each dimension. A last, lower strip may be cut differently; the first strip's columns stand for all."""
    strips = [list(tiles) for _, tiles in groupby((tile.place for tile in cube.tiles), lambda place: place.lines)]
    if not strips:
        return []
    return [
        cube.shape[:1],
        tuple(len(strip[0].lines) for strip in strips),
        tuple(len(tile.samples) for tile in strips[0]),
    ]
