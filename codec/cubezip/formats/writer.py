"""Writes new ENVI pairs and .npy files, window by window."""

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from cubezip.errors import UsageError
from cubezip.formats.envi import mapinfo
from cubezip.formats.envi.meaning import DATA_TYPES
from cubezip.formats.layout import Layout, in_file_order
from cubezip.formats.npy import npy_header
from cubezip.formats.options import INTERLEAVES, StrPath
from cubezip.formats.rawfile import RawFile
from cubezip.metadata import Metadata

Fields = Mapping[str, object]  # a value is a number, text, or a sequence of those

_TYPE_CODES = {name: code for code, name in DATA_TYPES.items()}
_WIDER = {"i1": "i2", "f2": "f4", "b1": "u1"}  # ENVI lacks these types, and the wider ones hold every value
_NOTHING = Metadata()


def header_path(data: StrPath) -> Path:
    """The usual name of the header of an ENVI data file."""
    return Path(data).with_suffix(".hdr")


def envi_type(dtype: np.dtype) -> np.dtype:
    """The type in which an ENVI file holds samples of this type."""
    return np.dtype(_WIDER.get(dtype.str[1:], dtype))


class CubeWriter:
    """Writes a cube of `shape` (bands, lines, samples) to `path`, replacing what is there.

    With a `header` path it is an ENVI pair, whose header also gets `fields`. Without, it is a .npy file, which has no
    place for metadata, with its axes in the order of `interleave`. Windows that are never written hold zeros.
    """

    def __init__(
        self,
        path: StrPath,
        shape: tuple[int, int, int],
        dtype: DTypeLike,
        *,
        header: StrPath | None = None,
        metadata: Metadata = _NOTHING,
        interleave: str = "bsq",
        fields: Fields | None = None,
    ) -> None:
        self.shape, self.dtype, self._axes = shape, np.dtype(dtype), INTERLEAVES[interleave]
        stored = in_file_order(self._axes, [int(size) for size in shape])
        if header is None:
            start = npy_header(stored, self.dtype)
        else:
            start, self.dtype = b"", envi_type(self.dtype)
            Path(header).write_bytes(envi_header(shape, self.dtype, interleave, metadata, fields or {}))
        self._layout = Layout.flat(stored, self.dtype, len(start))
        self._file = RawFile.create(Path(path))
        self._file.write(0, start)
        self._file.resize(len(start) + math.prod(stored) * self.dtype.itemsize)

    def write(self, line: int, sample: int, window: np.ndarray, band: int = 0) -> None:
        """Write a [band, line, sample] window with its corner there. Safe across threads."""
        ranges = [range(first, first + count) for first, count in zip((band, line, sample), window.shape, strict=True)]
        if any(part.start < 0 or part.stop > size for part, size in zip(ranges, self.shape, strict=True)):
            raise UsageError(f"a window of shape {window.shape} at {band, line, sample} is outside {self.shape}")
        self._layout.write(self._file, in_file_order(self._axes, ranges), window.transpose(self._axes))

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def envi_header(
    shape: Sequence[int], dtype: np.dtype, interleave: str, metadata: Metadata, extra: Fields, offset: int = 0
) -> bytes:
    if dtype.str[1:] not in _TYPE_CODES:
        raise UsageError(f"ENVI has no data type for {dtype.name}")
    bands, lines, samples = shape
    layout = {
        "samples": samples,
        "lines": lines,
        "bands": bands,
        "header offset": offset,
        "data type": _TYPE_CODES[dtype.str[1:]],
        "interleave": interleave,
        "byte order": int(dtype.str[0] == ">"),
    }
    bad, fill = set(metadata.bad_bands), metadata.fill
    optional = {
        "file type": "ENVI Standard",
        **mapinfo.fields(metadata.transform, metadata.crs),
        "data ignore value": int(fill) if fill is not None and abs(fill) < 2**64 and fill == int(fill) else fill,
        "wavelength units": metadata.wavelength_units,
        "wavelength": metadata.wavelengths,
        "fwhm": metadata.fwhm,
        "bbl": [int(band not in bad) for band in range(bands)] if bad else None,
    }
    for key in extra:
        if key in layout or not re.fullmatch(r"[a-z][a-z0-9]*( [a-z0-9]+)*", key):
            raise UsageError(f"{key!r} cannot be added to an ENVI header")
    fields = layout | optional | dict(extra)
    text = "".join(f"{key} = {_value(key, value)}\n" for key, value in fields.items() if value is not None)
    return f"ENVI\n{text}".encode("utf-8", "replace")


def _value(key: str, value: object) -> str:
    if isinstance(value, Sequence | np.ndarray) and not isinstance(value, str):
        items = [_plain(item).replace(",", ";") for item in value]
        # GDAL stops reading a header at a line of more than 10,000 characters.
        rows = [", ".join(items[first : first + 16]) for first in range(0, len(items), 16)]
        return "{" + ",\n ".join(rows) + "}"
    return "{" + _plain(value) + "}" if key in ("description", "coordinate system string") else _plain(value)


def _plain(value: object) -> str:
    """ENVI has no escapes, so what would end a value or start another is replaced."""
    return re.sub(r"[\s\x00-\x1f]+", " ", str(value)).strip().translate(str.maketrans("{}", "()"))
