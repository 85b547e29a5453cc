"""What an ENVI or ESRI header means: the layout of its data file, and metadata."""

import re
from dataclasses import replace

import numpy as np

from cubezip.errors import InputError
from cubezip.formats import gzipped
from cubezip.formats.envi import mapinfo
from cubezip.formats.envi.header import Header, whole_number
from cubezip.formats.facts import described
from cubezip.formats.flat import NO_FRAMING, Geometry, add_flat_cube
from cubezip.formats.options import INTERLEAVES, Options
from cubezip.formats.source import Source
from cubezip.metadata import Metadata

DATA_TYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 6: "c8", 9: "c16", 12: "u2", 13: "u4", 14: "i8", 15: "u8"}
_ESRI_BYTE_ORDERS = {"i": "<", "intel": "<", "lsbfirst": "<", "m": ">", "motorola": ">", "msbfirst": ">"}
_ESRI_KINDS = {"unsignedint": "u", "signedint": "i", "float": "f"}
_NO_OVERRIDES = Options()


def describes_tiff(header: Header) -> bool:
    return header.text("interleave").lower().startswith("tif") or "tif" in header.text("file type").lower()


def _positive(text: str) -> int:
    if not (number := whole_number(text)):
        raise ValueError(text)
    return number


def _pair(text: str) -> tuple[int, int]:
    before, after = map(whole_number, text.replace(",", " ").split())
    return before, after


def geometry_of(header: Header, options: Options = _NO_OVERRIDES) -> Geometry:
    """The layout of the data file. A key that an option overrides may be missing or wrong."""
    lines_key, samples_key, bands_key, offset_key, interleave_key = (
        ("nrows", "ncols", "nbands", "skipbytes", "layout")
        if header.esri
        else ("lines", "samples", "bands", "header offset", "interleave")
    )
    samples = options.samples or header.setting(samples_key, _positive)
    lines = header.setting(lines_key, whole_number) if options.lines is None else options.lines
    bands = options.bands or header.setting(bands_key, _positive, 1 if header.esri else None)
    offset = header.setting(offset_key, whole_number, 0) if options.offset is None else options.offset
    if options.interleave:
        axes = INTERLEAVES[options.interleave.lower()]
    else:  # with one band, every interleave is the same
        usual = INTERLEAVES["bil"] if header.esri or bands == 1 else None
        axes = header.setting(interleave_key, INTERLEAVES.__getitem__, usual)
    dtype = _sample_type(header) if options.dtype is None else np.dtype(options.dtype)
    geometry = Geometry(bands, lines, samples, dtype, axes, offset)
    if header.esri:
        return _with_esri_gaps(header, geometry)
    major, minor = (header.setting(f"{kind} frame offsets", _pair, NO_FRAMING) for kind in ("major", "minor"))
    return replace(geometry, major=major, minor=minor)


def _sample_type(header: Header) -> np.dtype:
    if header.esri:
        order = header.setting("byteorder", _ESRI_BYTE_ORDERS.__getitem__, "<")
        kind = header.setting("pixeltype", _ESRI_KINDS.__getitem__, "u")
        sizes = {"16": 2, "32": 4, "64": 8} | ({} if kind == "f" else {"8": 1})
        return np.dtype(f"{order}{kind}{header.setting('nbits', sizes.__getitem__, 4 if kind == 'f' else 1)}")
    order = header.setting("byte order", lambda text: {0: "<", 1: ">"}[whole_number(text)], "<")
    return np.dtype(order + header.setting("data type", lambda text: DATA_TYPES[whole_number(text)]))


def _with_esri_gaps(header: Header, geometry: Geometry) -> Geometry:
    def surplus(key: str, needed: int) -> int:
        stated = header.setting(key, whole_number, needed)
        if stated < needed:
            raise InputError(f"{header.path}: '{key}' is {stated}, but the samples need {needed} bytes")
        return stated - needed

    if geometry.axes == INTERLEAVES["bsq"]:
        return replace(geometry, major=(0, header.setting("bandgapbytes", whole_number, 0)))
    if geometry.axes == INTERLEAVES["bil"]:
        geometry = replace(geometry, minor=(0, surplus("bandrowbytes", geometry.box.strides[1])))
    return replace(geometry, major=(0, surplus("totalrowbytes", geometry.box.strides[0])))


def metadata_of(header: Header, bands: int) -> Metadata:
    wavelengths, units = header.numbers("wavelength", "wavelengths"), header.text("wavelength units")
    if wavelengths is None:  # GDAL keeps them only as names, such as "376.44 Nanometers"
        named = re.findall(
            r"(?i)(?<![\d.])(\d+(?:\.\d*)?) ?(nm|nanometers|um|micrometers)\b", header.text("band names")
        )
        wavelengths, units = [float(number) for number, _ in named], named[0][1] if named else units
    transform, crs = mapinfo.parse(header)
    return described(
        bands,
        wavelengths=wavelengths,
        units=units,
        fwhm=header.numbers("fwhm"),
        good_bands=header.numbers("bbl"),
        fill=header.numbers("data ignore value", "no data value", "nodata", "nodata_value"),
        transform=transform,
        crs=crs,
    )


def scan_envi(source: Source, header: Header, options: Options) -> None:
    source.kind = "envi"
    data, geometry = source.data, geometry_of(header, options)
    # The file decides, since users gzip and gunzip data without telling its header.
    declared = header.setting("file compression", whole_number, 0) or data.name.lower().endswith(".gz")
    if data.content.peek(0, len(gzipped.MAGIC)) == gzipped.MAGIC and (declared or data.size < geometry.end):
        if options.exact:
            source.notes.append("the gzipped data is kept as bytes, so that it comes back exactly")
            return
        gzipped.unpack(data)
    elif declared and data.size != geometry.size and not options.allow_short:
        raise InputError(f"{header.path}: 'file compression' or the name says gzip, but {data.path} is not gzipped")
    if cube := add_flat_cube(source, geometry, options, header.path.name):
        cube.metadata = metadata_of(header, geometry.bands).subset(range(cube.shape[0]))
    if data.content_size - geometry.size >= geometry.line_bytes:
        sizes = f"{data.name} holds {data.content_size} bytes, but {header.path.name} describes {geometry.size}"
        source.notes.append(f"{sizes}: if the header is stale, --lines codes the rest too; now it is kept as bytes")
        if all(getattr(options, name) is None for name in ("bands", "lines", "samples", "dtype", "offset")):
            source.doubt = (
                f"{sizes}, so the header may be stale; say how many lines there are with --lines or lines= "
                f"({geometry.lines} by the header, {geometry.with_lines_for(data.content_size).lines} by the size)"
            )
