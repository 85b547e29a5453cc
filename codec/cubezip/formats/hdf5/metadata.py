"""Band axes and metadata in HDF5 files: the CF conventions, and the names that EMIT, PACE and NEON use."""

import posixpath
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from cubezip.formats.envi import mapinfo
from cubezip.formats.envi.header import Header
from cubezip.formats.facts import described, finite_numbers, text
from cubezip.formats.hdf5.index import kept_axes
from cubezip.formats.layout import in_cube_order
from cubezip.formats.options import Axes
from cubezip.metadata import Metadata

_SPECTRAL = re.compile(r"band|wave|wvl|lambda|spectr|chan|freq|^wl$")
_SPATIAL = re.compile(r"line|sample|row|col|track|pixel|scan|^lat|^lon|east|north|^[xy](dim)?$")
_EASTWARD, _NORTHWARD = re.compile(r"x(dim)?|lon(gitude)?|easting"), re.compile(r"y(dim)?|lat(itude)?|northing")
_WAVELENGTHS = re.compile(r"(\w+_)?(?<!good_)(?<!bad_)(wavelengths?|wvl|wl|lambda)(_3d)?")
_NO_VARIABLE = "This is a netCDF dimension but not a netCDF variable"
_UNREADABLE = (OSError, RuntimeError, TypeError, KeyError, ValueError)  # what h5py raises for odd attributes


def _attribute(item: Any, *names: str) -> Any:
    try:
        keys = {str(key).lower(): key for key in item.attrs} if item is not None else {}
        return next((item.attrs[keys[name]] for name in names if name in keys), None)
    except _UNREADABLE:
        return None


def _values(dataset: Any) -> Any:
    try:
        return None if dataset is None else dataset[()]
    except _UNREADABLE:
        return None


def _last_name(item: Any) -> str:
    return str(item.name).rpartition("/")[2].lower()


def _dimensions(dataset: Any) -> list[tuple[str, Any]]:
    """For each of the three axes its name, and the dataset of its coordinates or None."""
    listed = (text(_attribute(dataset, "dimension_labels", "dimensionnames")) or "").lower().split(",")
    found = []
    for axis in kept_axes(dataset):
        name, scale = listed[axis].strip() if len(listed) == dataset.ndim else "", None
        try:
            # Not `dataset.dims`, which crashes the library on attributes that are not what it expects.
            labels, scales = dataset.attrs.get("DIMENSION_LABELS"), dataset.attrs.get("DIMENSION_LIST")
            if isinstance(labels, np.ndarray):
                name = (text(labels[axis]) or "").lower()
            if scales is not None and len(scales[axis]):
                scale = dataset.file[scales[axis][0]]
                name = name or _last_name(scale)
                real = scale.shape == (dataset.shape[axis],)
                scale = scale if real and _NO_VARIABLE not in (text(_attribute(scale, "name")) or "") else None
        except (*_UNREADABLE, IndexError, AttributeError):
            scale = None
        found.append((name, scale))
    return found


def named_band_axis(dataset: Any) -> int | None:
    names = [name for name, _ in _dimensions(dataset)]
    spectral = [axis for axis, name in enumerate(names) if _SPECTRAL.search(name)]
    if len(spectral) != 1:
        spectral = [axis for axis, name in enumerate(names) if not _SPATIAL.search(name)]
    return spectral[0] if len(spectral) == 1 else None


def metadata_of(dataset: Any, datasets: Mapping[str, Any], axes: Axes) -> Metadata:
    bands = dataset.shape[kept_axes(dataset)[axes.index(0)]]
    (_, band_scale), line, sample = in_cube_order(axes, _dimensions(dataset))

    def nearest(pattern: str | re.Pattern[str], size: int = bands) -> Any:
        """The small dataset with such a name whose path is most like the cube's."""
        named = [item for item in datasets.values() if re.fullmatch(pattern, _last_name(item)) and item.size == size]
        return max(named, key=lambda item: len(posixpath.commonpath([item.name, dataset.name])), default=None)

    def per_band(found: Any, *attributes: str) -> Any:
        return _attribute(dataset, *attributes) if found is None else _values(found)

    # Coordinates of the band axis may be mere band numbers.
    measured = band_scale is not None and (_attribute(band_scale, "units") is not None or "wave" in band_scale.name)
    centres = band_scale if measured else nearest(_WAVELENGTHS)
    grid_mapping = text(_attribute(dataset, "grid_mapping"))
    placing = nearest(re.escape(grid_mapping.lower()), 1) if grid_mapping else None
    if placing is None and "track" not in line[0]:  # for a swath, EMIT's transform is that of a grid to resample to
        placing = dataset.file
    transform, crs = _from_map_info(text(_values(nearest("map_info", 1))))
    return described(
        bands,
        wavelengths=per_band(centres, "wavelength", "wavelengths"),
        units=_attribute(centres, "units") or _attribute(dataset, "wavelength_units"),
        fwhm=per_band(nearest("fwhm"), "fwhm"),
        good_bands=per_band(nearest("good_wavelengths|bbl"), "bbl"),
        fill=_attribute(dataset, "_fillvalue", "missing_value", "data_ignore_value", "nodata"),
        transform=_from_coordinates(line, sample) or transform or _attribute(placing, "geotransform"),
        crs=text(_attribute(placing, "crs_wkt", "spatial_ref")) or crs,
    )


def _from_map_info(value: str | None) -> tuple[tuple[float, ...] | None, str | None]:
    return mapinfo.parse(Header(Path(), {"map info": [value or ""]}))


def _from_coordinates(line: tuple[str, Any], sample: tuple[str, Any]) -> tuple[float, ...] | None:
    if not (_NORTHWARD.fullmatch(line[0]) and _EASTWARD.fullmatch(sample[0])):
        return None
    northward, eastward = _edge_and_step(line[1]), _edge_and_step(sample[1])
    return (*eastward, 0.0, northward[0], 0.0, northward[1]) if northward and eastward else None


def _edge_and_step(scale: Any) -> tuple[float, float] | None:
    """Of evenly spaced pixel centres."""
    centres = finite_numbers(_values(scale), scale.size) if scale is not None and scale.size > 1 else None
    if not centres:
        return None
    step = (centres[-1] - centres[0]) / (len(centres) - 1)
    return (centres[0] - step / 2, step) if step and np.allclose(np.diff(centres), step, rtol=0.05, atol=0) else None
