"""Files that hold one array from some offset on, and what to do when their size is not the expected one."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from cubezip.errors import InputError, LimitError
from cubezip.formats.layout import Layout, in_file_order
from cubezip.formats.options import INTERLEAVES, Axes, Options
from cubezip.formats.rawfile import Box
from cubezip.formats.recipe import MAX_FILE_BYTES, CubeRecipe, MemberRecipe, Recipe
from cubezip.formats.source import PlainCube, Source, check_bands

NO_FRAMING = (0, 0)
UNKNOWN = "is not an ENVI, .npy, TIFF, HDF5 or netCDF-4 file, and has no header beside it"


class UndescribedError(InputError):
    """A file is of no known kind, and the options do not describe it."""


@dataclass(frozen=True)
class Geometry:
    """A major frame is one step along the file's first axis, and a minor frame one step along its second."""

    bands: int
    lines: int
    samples: int
    dtype: np.dtype
    axes: Axes
    offset: int = 0
    major: tuple[int, int] = NO_FRAMING  # bytes before and after each major frame
    minor: tuple[int, int] = NO_FRAMING

    @property
    def box(self) -> Box:
        shape = in_file_order(self.axes, (self.bands, self.lines, self.samples))
        row = shape[2] * self.dtype.itemsize + sum(self.minor)
        strides = (shape[1] * row + sum(self.major), row, self.dtype.itemsize)
        return Box(self.offset + self.major[0] + self.minor[0], shape, strides)

    @property
    def end(self) -> int:
        """Where the last sample ends."""
        box = self.box
        return box.offset + box.span(self.dtype.itemsize) if all(box.shape) else self.offset

    @property
    def size(self) -> int:
        """Of the whole file."""
        box = self.box
        return self.offset + box.shape[0] * box.strides[0]

    @property
    def line_bytes(self) -> int:
        return replace(self, lines=1).size - replace(self, lines=0).size

    def with_lines_for(self, size: int) -> "Geometry":
        """The geometry with as many lines as a file of this size has room for."""
        return replace(self, lines=max(0, size - replace(self, lines=0).size) // self.line_bytes)

    def whole_part(self, size: int) -> Box:
        """The whole lines in a cut-off file. A file that is not in line order may give whole planes instead."""
        box = self.box

        def cut(axis: int) -> Box:
            missing = -(-max(0, self.end - size) // box.strides[axis])
            shape = tuple(max(0, count - missing) if at == axis else count for at, count in enumerate(box.shape))
            return box._replace(shape=shape)

        line_axis = self.axes.index(1)
        lines = cut(line_axis)
        return lines if 2 * lines.shape[line_axis] >= self.lines else cut(0)


def add_flat_cube(source: Source, geometry: Geometry, options: Options, described_by: str) -> PlainCube | None:
    """Give the data file its cube, unless it has no whole line."""
    data, box = source.data, geometry.box
    check_bands(geometry.bands, data.path)
    if max(geometry.size, geometry.line_bytes) > MAX_FILE_BYTES:
        raise LimitError(f"{data.path} holds {data.content_size} bytes, but {described_by} describes over 2**56")
    if data.content_size < geometry.end:
        sizes = f"{data.path} holds {data.content_size} bytes, but {described_by} describes {geometry.size}"
        if not options.allow_short:
            raise InputError(f"{sizes}; if it was cut off, --allow-short takes the whole lines and keeps the rest")
        box = geometry.whole_part(data.content_size)
        axis = 0 if box.shape[0] != geometry.box.shape[0] else geometry.axes.index(1)
        unit = ("bands", "lines", "samples")[geometry.axes[axis]]
        source.notes.append(f"{sizes}: {box.shape[axis]} of {geometry.box.shape[axis]} {unit} are whole")
    if not all(box.shape):
        return None
    cube = PlainCube(data.content, Layout.flat(box.shape, geometry.dtype, box.offset, box.strides), geometry.axes)
    data.cubes.append(cube)
    return cube


def scan_headerless(source: Source, options: Options) -> None:
    data = source.data
    if not (options.bands and options.samples and options.interleave) or options.dtype is None:
        missing = [name for name in ("bands", "samples", "dtype", "interleave") if getattr(options, name) is None]
        raise UndescribedError(
            f"{data.path} {UNKNOWN}; describe headerless data with --bands, --samples, --dtype and --interleave, and "
            "if needed --lines and --offset" + (f" (missing: {', '.join(missing)})" if len(missing) < 4 else "")
        )
    source.kind = "headerless"
    axes, offset = INTERLEAVES[options.interleave.lower()], options.offset or 0
    geometry = Geometry(options.bands, options.lines or 0, options.samples, np.dtype(options.dtype), axes, offset)
    if options.lines is None:
        geometry = geometry.with_lines_for(data.size)
        if geometry.size != data.size:  # a cut-off last line, or wrong options
            if axes[0] == 0:
                raise InputError(
                    f"{data.path} holds {data.size} bytes, which is not a whole number of lines of "
                    f"{geometry.line_bytes} bytes, so its bands cannot be found: check the options, or give --lines"
                )
            geometry = replace(geometry, lines=geometry.lines + 1)
    add_flat_cube(source, geometry, options, "the layout given")
    if data.size > geometry.size:
        source.notes.append(f"the {data.size - geometry.size} bytes after the last line are kept as bytes")


def headerless_recipe(
    name: str, shape: tuple[int, int, int], dtype: DTypeLike, interleave: str, *, offset: int, tail: int, mtime_ns: int
) -> dict[str, Any]:
    """The recipe of data that came through a pipe. Its opaque bytes are the `offset` first and the `tail` last."""
    geometry = Geometry(*shape, np.dtype(dtype), INTERLEAVES[interleave], offset)
    cube = CubeRecipe.of(Layout.flat(geometry.box.shape, geometry.dtype, offset), geometry.axes)
    return Recipe("headerless", (MemberRecipe(name, geometry.size + tail, mtime_ns, (cube,)),)).to_json()
