"""Metadata in the tags of GeoTIFF and of GDAL."""

from collections import defaultdict
from contextlib import suppress
from typing import Any
from xml.etree import ElementTree

import numpy as np

from cubezip.formats.facts import described, finite_numbers, merged, numbers
from cubezip.metadata import Metadata

BandItems = defaultdict[str, dict[str, str]]  # GDAL's metadata of bands: by name, then by the band's number

_PIXEL_SCALE, _TIEPOINTS, _MATRIX, _GEO_KEYS, _GDAL_METADATA, _GDAL_NODATA = 33550, 33922, 34264, 34735, 42112, 42113
_MODEL_TYPE, _RASTER_TYPE, _GEOGRAPHIC_SYSTEM, _PROJECTED_SYSTEM = 1024, 1025, 2048, 3072  # geo keys
_GEOGRAPHIC_MODEL, _PIXEL_IS_POINT, _USER_DEFINED = 2, 2, 32767


def _nodata(page: Any) -> tuple[float, ...] | None:
    """From the tag's text. tifffile's own reading gives 0 for values that it thinks do not fit the type."""
    return numbers(page.tags.valueof(_GDAL_NODATA), 1)


def blank_sample(page: Any, dtype: np.dtype) -> bytes:
    """What a strip or tile that was never written holds."""
    with np.errstate(all="ignore"):
        return np.array(_nodata(page) or [0]).astype(dtype).tobytes()


def metadata_of(page: Any, bands: int) -> Metadata:
    items: BandItems = defaultdict(dict)
    for item in parse_xml(page.tags.valueof(_GDAL_METADATA)).iterfind("Item[@sample]"):
        items[item.get("name", "").lower()][item.attrib["sample"]] = item.text or ""
    keys = _geo_keys(page)
    code = keys.get(_GEOGRAPHIC_SYSTEM if keys.get(_MODEL_TYPE) == _GEOGRAPHIC_MODEL else _PROJECTED_SYSTEM, 0)
    placing = described(
        bands,
        fill=_nodata(page),
        transform=_transform(page, centred=keys.get(_RASTER_TYPE) == _PIXEL_IS_POINT),
        crs=f"EPSG:{code}" if 0 < code < _USER_DEFINED else None,
    )
    return merged(band_metadata(items, range(bands)), placing)


def band_metadata(items: BandItems, bands: range) -> Metadata:
    def by_band(name: str) -> list[str] | None:
        return [items[name].get(str(band), "") for band in bands] if items[name] else None

    wavelengths, fwhm = by_band("wavelength"), by_band("fwhm")
    units = next(iter(items["wavelength_units"].values()), None)
    if wavelengths is None:
        wavelengths, fwhm, units = by_band("central_wavelength_um"), by_band("fwhm_um"), "Micrometers"
    return described(len(bands), wavelengths=wavelengths, units=units, fwhm=fwhm, good_bands=by_band("bbl"))


def parse_xml(xml: object) -> ElementTree.Element:
    """An empty element for anything but plain XML. GDAL declares no entities, so none are expanded."""
    with suppress(ElementTree.ParseError, ValueError):
        if isinstance(xml, str) and "<!DOCTYPE" not in xml:
            return ElementTree.fromstring(xml)
    return ElementTree.Element("nothing")


def _geo_keys(page: Any) -> dict[int, int]:
    """The keys whose value is one number: each entry is key, tag, count, value."""
    words = page.tags.valueof(_GEO_KEYS)
    entries = zip(*[iter(words[4:] if isinstance(words, tuple) else ())] * 4, strict=False)
    return {key: value for key, tag, _, value in entries if tag == 0}


def _transform(page: Any, centred: bool) -> tuple[float, ...] | None:
    tiepoint = finite_numbers(page.tags.valueof(_TIEPOINTS), 6)
    if matrix := finite_numbers(page.tags.valueof(_MATRIX), 16):
        a, b, _, x, c, d, _, y = matrix[:8]
        sample = line = 0.0
    elif tiepoint and (scale := finite_numbers(page.tags.valueof(_PIXEL_SCALE), 3)):
        sample, line, _, x, y, _ = tiepoint
        a, b, c, d = scale[0], 0.0, 0.0, -scale[1]
    else:
        return None
    sample, line = sample + centred / 2, line + centred / 2
    return x - sample * a - line * b, a, b, y - sample * c - line * d, c, d
