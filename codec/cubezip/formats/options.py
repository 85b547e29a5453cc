"""What a user can say about an input, and the limits on inputs."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from cubezip.errors import UsageError

MAX_HEADER_BYTES = 8 << 20
MAX_BANDS = 65535
MAX_CHUNKS = 1 << 24  # strips, tiles or chunks of one cube
MAX_COMPRESSED_CHUNK_BYTES = 128 << 20  # once decompressed

StrPath = str | os.PathLike[str]
Axes = tuple[int, ...]  # for each axis of a file, outermost first: 0 if it holds bands, 1 lines, 2 samples

INTERLEAVES: dict[str, Axes] = {"bsq": (0, 1, 2), "bil": (1, 0, 2), "bip": (1, 2, 0)}
_LEAST = {"bands": 1, "samples": 1, "lines": 0, "offset": 0, "threads": 1}


def axes_with_bands_at(band_axis: int) -> Axes:
    return list(INTERLEAVES.values())[band_axis]


def is_sample_type(dtype: np.dtype) -> bool:
    """Whether cubes of this type exist. Long doubles differ from one machine to the next, so they do not."""
    return dtype.kind in "iufc" and dtype.char not in "gG"


def _paths(given: StrPath | Iterable[StrPath] | None) -> tuple[StrPath, ...]:
    return (given,) if isinstance(given, str | os.PathLike) else tuple(given or ())


@dataclass(frozen=True)
class Options:
    """How to read an input. The first six describe headerless data, or override an ENVI header."""

    bands: int | None = None
    lines: int | None = None
    samples: int | None = None
    dtype: DTypeLike | None = None
    interleave: str | None = None
    offset: int | None = None
    band_axis: int | None = None  # of a .npy array, an HDF5 dataset or a stack of TIFF pages
    allow_short: bool = False  # take a cut-off capture
    exact: bool = False  # keep a compressed source as opaque bytes, so that it comes back byte for byte
    sidecars: Sequence[StrPath] = ()  # files to store besides the usual sidecars
    threads: int = 1  # for decompressing a compressed source

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        """From a caller's keywords, of which a misspelt one is refused."""
        if unknown := keywords.keys() - {field.name for field in fields(cls)}:
            raise UsageError(f"there is no option {', '.join(sorted(unknown))}")
        return cls(**keywords)

    def __post_init__(self) -> None:
        for name, least in _LEAST.items():
            if (value := getattr(self, name)) is not None:
                if not isinstance(value, Integral) or int(value) < least:
                    raise UsageError(f"{name} must be a whole number of at least {least}, not {value!r}")
                object.__setattr__(self, name, int(value))  # numpy's integers overflow, and are no JSON
        object.__setattr__(self, "sidecars", _paths(self.sidecars))
        if self.interleave is not None and str(self.interleave).lower() not in INTERLEAVES:
            raise UsageError(f"interleave must be bsq, bil or bip, not {self.interleave!r}")
        axis = self.band_axis
        if axis is not None and not (isinstance(axis, Integral) and axis in range(-3, 3)):
            raise UsageError(f"the band axis must be 0, 1 or 2, not {axis!r}")
        if self.dtype is not None:
            try:
                known = is_sample_type(np.dtype(self.dtype))
            except (TypeError, ValueError, SyntaxError):
                known = False
            if not known:
                raise UsageError(f"dtype must be a type of number such as uint16, '>i2' or float32, not {self.dtype!r}")

    @property
    def describes_layout(self) -> bool:
        return all(value is not None for value in (self.bands, self.samples, self.dtype, self.interleave))
