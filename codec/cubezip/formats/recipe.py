"""How to put files together again from opaque bytes and samples. Recipes come from archives, so nothing is trusted."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, get_args

import numpy as np

from cubezip.errors import DamageError, InputError
from cubezip.formats.layout import Grid, Layout, in_cube_order
from cubezip.formats.opaque import OpaqueReader
from cubezip.formats.options import MAX_CHUNKS, MAX_COMPRESSED_CHUNK_BYTES, Axes, is_sample_type
from cubezip.formats.rawfile import Box, dense_strides

Packing = Literal["plain", "gzip", "tiff", "hdf5"]  # what has to compress the samples again
KINDS = ("envi", "npy", "tiff", "hdf5", "headerless", "opaque")

MAX_FILE_BYTES = 1 << 56  # keeps sums of offsets inside 64 bits


def is_safe_name(name: str) -> bool:
    """Whether a name stands for a file directly inside a folder."""
    try:
        name.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return False
    return name not in ("", ".", "..") and not any(character in name for character in "/\\\0")


def _check(condition: bool, what: str) -> None:
    if not condition:
        raise ValueError(what)


def _number(value: Any, least: int = 0, most: int = MAX_FILE_BYTES) -> int:
    _check(type(value) is int and least <= value <= most, "a number is out of range")
    return value


def _triple(values: Any, least: int) -> tuple[int, ...]:
    _check(len(values) == 3, "a cube has three axes")
    return tuple(_number(value, least) for value in values)


def _text(value: Any) -> str:
    _check(isinstance(value, str), "text is missing")
    return value


def _known(what: str, name: Any, names: Sequence[str]) -> Any:
    """A later release may add names, so one that is unknown is no sign of damage."""
    if _text(name) not in names:
        raise InputError(f"the archive's files are of the {what} {name!r}, which this cubezip cannot restore")
    return name


@dataclass(frozen=True)
class CubeRecipe:
    grid: Grid
    axes: Axes
    offset: int = 0  # of a lone chunk; the offsets of several are in the opaque stream
    strides: tuple[int, ...] | None = None  # of a lone chunk with gaps
    padded: bool = False
    blank: bytes = b""
    compressed: str | None = None  # for a compressed cube, its name in the file

    @classmethod
    def of(cls, layout: Layout, axes: Axes) -> Self:
        grid = layout.grid
        offset = int(layout.offsets.item()) if layout.offsets.size == 1 else 0
        dense = layout.strides == dense_strides(grid.chunk, grid.dtype.itemsize)
        return cls(grid, axes, offset, None if dense else layout.strides, layout.padded, layout.blank)

    @property
    def shape(self) -> tuple[int, int, int]:
        """Bands, lines and samples."""
        return in_cube_order(self.axes, self.grid.shape)

    def layout(self, stream: OpaqueReader) -> Layout:
        grid, count = self.grid, math.prod(self.grid.counts)
        offsets = stream.table(count) if count > 1 else np.full(count, self.offset)
        strides = self.strides or dense_strides(grid.chunk, grid.dtype.itemsize)
        return Layout(grid, offsets.reshape(grid.counts), strides, self.padded, self.blank)

    def to_json(self) -> dict[str, Any]:
        grid = self.grid
        optional = {
            "chunk": grid.chunk != grid.shape and list(grid.chunk),
            "offset": self.offset,
            "strides": list(self.strides or ()),
            "padded": self.padded,
            "blank": self.blank.hex(),
        }
        stored = {"shape": list(grid.shape), "dtype": grid.dtype.str, "axes": list(self.axes)} | _present(optional)
        return stored if self.compressed is None else stored | {"compressed": self.compressed}

    @classmethod
    def parse(cls, stored: dict[str, Any]) -> Self:
        dtype = np.dtype(_text(stored["dtype"]))
        _check(is_sample_type(dtype) and dtype.str == stored["dtype"], "the sample type is unknown")
        grid = Grid(_triple(stored["shape"], 0), dtype, _triple(stored.get("chunk", stored["shape"]), 1))
        count = math.prod(grid.counts)
        _check(max(count, *grid.counts) <= MAX_CHUNKS, "a cube has too many chunks")
        _check(max(count, 1) * grid.chunk_bytes <= MAX_FILE_BYTES, "a cube is too large")
        axes = _triple(stored["axes"], 0)
        _check(sorted(axes) == [0, 1, 2], "the axes are wrong")
        blank = bytes.fromhex(stored.get("blank", ""))
        _check(len(blank) in (0, dtype.itemsize), "the blank sample has the wrong size")
        padded, strides, compressed = bool(stored.get("padded")), None, None
        if "strides" in stored:
            strides = _triple(stored["strides"], 1)
            box = Box(0, grid.chunk, strides)
            apart = all(strides[axis] >= box.span(dtype.itemsize, axis + 1) for axis in range(3))
            _check(apart and count <= 1 and not padded, "the strides are wrong")
            _check(box.span(dtype.itemsize) <= MAX_FILE_BYTES, "a cube is too large")
        if "compressed" in stored:
            compressed = _text(stored["compressed"])
            _check(grid.chunk_bytes <= MAX_COMPRESSED_CHUNK_BYTES, "a chunk is too large")
        return cls(grid, axes, _number(stored.get("offset", 0)), strides, padded, blank, compressed)


@dataclass(frozen=True)
class MemberRecipe:
    name: str
    size: int  # for a gzipped file, once inflated
    mtime_ns: int
    cubes: tuple[CubeRecipe, ...] = ()
    packing: Packing = "plain"
    holes: int = 0
    gzip_header: bytes = b""

    @property
    def exact(self) -> bool:
        return self.packing == "plain"

    def read_tables(self, stream: OpaqueReader) -> tuple[dict[int, Layout], np.ndarray]:
        """The layouts of the uncompressed cubes, by index, and the holes."""
        layouts = {index: cube.layout(stream) for index, cube in enumerate(self.cubes) if cube.compressed is None}
        return layouts, stream.table(2 * self.holes).reshape(2, -1).T

    def to_json(self) -> dict[str, Any]:
        optional = {
            "cubes": [cube.to_json() for cube in self.cubes],
            "packing": not self.exact and self.packing,
            "holes": self.holes,
            "gzip_header": self.gzip_header.hex(),
        }
        return {"name": self.name, "size": self.size, "mtime_ns": self.mtime_ns} | _present(optional)

    @classmethod
    def parse(cls, stored: dict[str, Any]) -> Self:
        name, packing = _text(stored["name"]), _known("packing", stored.get("packing", "plain"), get_args(Packing))
        _check(is_safe_name(name), f"the name {name!r} is not safe to restore")
        cubes = tuple(CubeRecipe.parse(cube) for cube in stored.get("cubes", ()))
        holes = _number(stored.get("holes", 0), 0, MAX_CHUNKS)
        has_chunks = holes > 0 or any(cube.compressed is not None for cube in cubes)
        _check(has_chunks == (packing in ("tiff", "hdf5")), "the packing does not fit the cubes")
        mtime_ns = _number(stored["mtime_ns"], -(1 << 63), (1 << 63) - 1)
        gzip_header = bytes.fromhex(stored.get("gzip_header", ""))
        return cls(name, _number(stored["size"]), mtime_ns, cubes, packing, holes, gzip_header)


@dataclass(frozen=True)
class Recipe:
    kind: str
    members: tuple[MemberRecipe, ...]  # only the first has cubes
    doubt: str = ""

    @property
    def cubes(self) -> tuple[CubeRecipe, ...]:
        return self.members[0].cubes

    @property
    def exact(self) -> bool:
        return self.members[0].exact

    def only(self, members: Iterable[int]) -> Self:
        return replace(self, members=tuple(self.members[number] for number in members))

    def to_json(self) -> dict[str, Any]:
        members = [member.to_json() for member in self.members]
        return {"kind": self.kind, "members": members} | _present({"doubt": self.doubt})

    @classmethod
    def parse(cls, stored: Any) -> Self:
        try:
            kind = _known("kind", stored["kind"], KINDS)
            members = tuple(MemberRecipe.parse(member) for member in stored["members"])
            _check(len({member.name for member in members}) == len(members) > 0, "names are missing or repeated")
            _check(all(member.exact and not member.cubes for member in members[1:]), "a sidecar has cubes")
            return cls(kind, members, _text(stored.get("doubt", "")))
        except InputError:
            raise
        except (AttributeError, LookupError, SyntaxError, TypeError, ValueError) as error:
            raise DamageError(f"the archive's description of its files is not valid: {error}") from error


def _present(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value}
