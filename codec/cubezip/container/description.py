"""What an archive says about itself, at its start and again at its end."""

import dataclasses
import json
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cubezip.container import limits, opaque
from cubezip.container.fields import Fields, pack_list, pack_names, pack_numbers, pack_string
from cubezip.container.layout import INTERLEAVES, SAMPLE_TYPES, Interleave, axes_of, sample_type
from cubezip.container.limits import check_limit
from cubezip.cube import Cube
from cubezip.errors import DamageError, InputError, LimitError, UsageError
from cubezip.metadata import Metadata
from cubezip.segment import LEVELS, Level

VERSION = 1
KNOWN_FEATURES: frozenset[str] = frozenset()  # a later addition that readers must understand gets a name here


@dataclass(frozen=True)
class CubeSpec:
    """One cube of an archive."""

    bands: int
    lines: int | None  # None while a live pass is being written
    samples: int
    dtype: np.dtype
    interleave: Interleave = "bsq"  # the axis order of the source, and the memory order of what is read back
    name: str = ""
    metadata: Metadata = field(default_factory=Metadata)
    first_bands: tuple[int, ...] = ()  # stored ahead of the others, in this order

    def __post_init__(self) -> None:
        sample_type(self.dtype)
        axes_of(self.interleave)
        check_limit("the number of bands", self.bands, limits.MAX_BANDS)
        check_limit("the number of lines", self.lines or 0, limits.MAX_LINES)
        check_limit("the number of samples in a line", self.samples, limits.MAX_SAMPLES)
        check_limit("the size of a line in bytes", self.line_bytes, limits.MAX_STRIP_BYTES)
        extent = math.prod(max(length, 1) for length in self.shape) * self.dtype.itemsize
        check_limit("the size of the cube in bytes", extent, limits.MAX_CUBE_BYTES)
        if not isinstance(self.metadata, Metadata):
            raise UsageError(f"metadata must be a cubezip.Metadata, not {type(self.metadata).__name__}")
        for what, values in ("wavelengths", self.metadata.wavelengths), ("fwhm", self.metadata.fwhm):
            if values is not None and len(values) != self.bands:
                raise UsageError(f"the metadata has {len(values)} {what} for {self.bands} bands")
        first = self.first_bands
        if len(set(first)) < len(first) or not all(0 <= band < self.bands for band in first):
            raise UsageError(f"the bands to store first must be distinct and between 0 and {self.bands - 1}")

    @classmethod
    def of(cls, cube: Cube, interleave: Interleave = "bsq", first_bands: tuple[int, ...] = ()) -> "CubeSpec":
        bands, lines, samples = map(int, cube.shape)
        return cls(bands, lines, samples, cube.dtype, interleave, cube.name, cube.metadata, first_bands)

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.bands, self.lines or 0, self.samples

    @property
    def pixel_bytes(self) -> int:
        return self.bands * self.dtype.itemsize

    @property
    def line_bytes(self) -> int:
        return self.samples * self.pixel_bytes

    @property
    def nbytes(self) -> int:
        return (self.lines or 0) * self.line_bytes


@dataclass(frozen=True)
class Description:
    cubes: tuple[CubeSpec, ...]
    level: Level = "default"
    source: Any = None  # the record of the source files, as JSON holds it; None if the samples came from memory
    predictors: frozenset[str] = frozenset()  # known only at the end
    features: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        if self.level not in LEVELS:
            raise UsageError(f"level must be one of {', '.join(LEVELS)}, not {self.level!r}")
        check_limit("the number of cubes", len(self.cubes), limits.MAX_CUBES)


def pack_description(description: Description) -> bytes:
    parts = [pack_numbers(VERSION), pack_names(description.features), pack_names(description.predictors)]
    parts.append(pack_numbers(LEVELS.index(description.level), len(description.cubes)))
    for cube in description.cubes:
        lines = 0 if cube.lines is None else cube.lines + 1
        codes = SAMPLE_TYPES.index(cube.dtype), INTERLEAVES.index(cube.interleave)
        parts += pack_numbers(cube.bands, lines, cube.samples, *codes), pack_list(cube.first_bands)
    notes = _pack_notes(description)
    check_limit("the size of the description in bytes", len(notes), limits.MAX_HEADER_BYTES)
    return b"".join([*parts, pack_numbers(len(notes)), pack_string(opaque.shrink(notes, description.level))])


def parse_description(fields: Fields) -> Description:
    if (version := fields.number()) != VERSION:
        raise InputError(f"the archive has format version {version}, and this cubezip reads version {VERSION}")
    features = fields.names()
    if unknown := features - KNOWN_FEATURES:
        raise InputError(f"the archive needs features that this cubezip lacks: {', '.join(sorted(unknown))}")
    predictors, level, count = fields.names(), LEVELS[fields.choice(len(LEVELS))], fields.number()
    check_limit("the number of cubes", count, limits.MAX_CUBES)
    try:
        cubes = [_parse_cube(fields) for _ in range(count)]
        notes = _parse_notes(fields)
        for number, facts in enumerate(notes.get("cubes", ())):
            cubes[number] = _with_facts(cubes[number], facts)
    except LimitError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError, OverflowError) as error:
        raise DamageError(f"the archive's description makes no sense: {error}") from error
    return Description(tuple(cubes), level, notes.get("source"), predictors, features)


def _parse_cube(fields: Fields) -> CubeSpec:
    bands, lines, samples = fields.number(), fields.number(), fields.number()
    dtype, interleave = SAMPLE_TYPES[fields.choice(len(SAMPLE_TYPES))], INTERLEAVES[fields.choice(len(INTERLEAVES))]
    return CubeSpec(bands, lines - 1 if lines else None, samples, dtype, interleave, first_bands=fields.numbers())


def _pack_notes(description: Description) -> bytes:
    """Names, metadata and the source record as JSON. A plain array has none, and pays nothing."""
    notes: dict[str, Any] = {}
    if any(facts := [_facts(cube) for cube in description.cubes]):
        notes["cubes"] = facts
    if description.source is not None:
        notes["source"] = description.source
    return json.dumps(notes, separators=(",", ":")).encode("ascii") if notes else b""


def _parse_notes(fields: Fields) -> dict[str, Any]:
    size = fields.number()
    check_limit("the size of the description in bytes", size, limits.MAX_HEADER_BYTES)
    return dict(json.loads(bytes(opaque.expand(fields.string(), size)) or b"{}"))


def _facts(cube: CubeSpec) -> dict[str, Any]:
    facts = {"name": cube.name or None, **vars(cube.metadata)}
    try:
        plain = {key: _FACT_TYPES[key](value) for key, value in facts.items() if value is not None}
    except (TypeError, ValueError) as error:
        raise UsageError(f"the metadata holds a value of the wrong type: {error}") from error
    if len(plain.get("transform", ())) not in (0, 6):
        raise UsageError(f"the metadata's transform has {len(plain['transform'])} numbers, and not GDAL's six")
    if not all(0 <= band < cube.bands for band in plain.get("bad_bands", ())):
        raise UsageError(f"the metadata's bad bands must be between 0 and {cube.bands - 1}")
    return {key: value for key, value in plain.items() if value != ()}


def _with_facts(cube: CubeSpec, facts: dict[str, Any]) -> CubeSpec:
    known = {key: _FACT_TYPES[key](value) for key, value in facts.items() if key in _FACT_TYPES}
    return dataclasses.replace(cube, name=known.pop("name", ""), metadata=Metadata(**known))


def _floats(values: Any) -> tuple[float, ...]:
    return tuple(map(float, values))


# Each fact passes through its function on the way in and out, so that readers get the declared type.
_FACT_TYPES: dict[str, Any] = {
    "name": str,
    "wavelengths": _floats,
    "wavelength_units": str,
    "fwhm": _floats,
    "bad_bands": lambda bands: tuple(map(int, bands)),
    "fill": lambda fill: int(fill) if isinstance(fill, int | np.integer) else float(fill),  # 64-bit integers stay exact
    "transform": _floats,
    "crs": str,
}
