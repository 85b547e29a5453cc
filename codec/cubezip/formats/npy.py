"""NumPy's .npy files."""

import io
import math
import tokenize

import numpy as np
from numpy.lib import format as npy_format

from cubezip.errors import InputError
from cubezip.formats.band_axis import choose_band_axis
from cubezip.formats.flat import Geometry, add_flat_cube
from cubezip.formats.layout import Layout, in_cube_order
from cubezip.formats.options import Options, axes_with_bands_at, is_sample_type
from cubezip.formats.rawfile import RawFile
from cubezip.formats.source import PlainCube, Source

MAX_NPY_HEADER_BYTES = 1 << 16


def is_npy(file: RawFile) -> bool:
    return file.peek(0, len(npy_format.MAGIC_PREFIX)) == npy_format.MAGIC_PREFIX


def three_axes(shape: tuple[int, ...]) -> tuple[int, ...]:
    """A shape of three or more axes as three: axes of length 1 go, and then the first axes are merged."""
    sizes = list(shape)
    while len(sizes) > 3 and 1 in sizes:
        sizes.remove(1)
    return (math.prod(sizes[:-2]), *sizes[-2:])


def scan_npy(source: Source, options: Options) -> None:
    source.kind = "npy"
    data = source.data
    start = io.BytesIO(data.content.peek(0, MAX_NPY_HEADER_BYTES))
    try:
        first_version = npy_format.read_magic(start) == (1, 0)
        read = npy_format.read_array_header_1_0 if first_version else npy_format.read_array_header_2_0
        shape, fortran, dtype = read(start, max_header_size=MAX_NPY_HEADER_BYTES)
    except (ValueError, TypeError, SyntaxError, RecursionError, tokenize.TokenError) as error:
        raise InputError(f"{data.path}: the .npy header is not understood: {str(error)[:200]}") from error
    if len(shape) < 2 or min(shape) < 1 or not is_sample_type(dtype):
        source.notes.append(f"an array of shape {shape} and type {dtype.name} is not a cube, and is kept as bytes")
        return
    # Fortran order is C order with the axes reversed.
    step = -1 if fortran else 1
    stored = three_axes((1, *shape)[::step] if len(shape) == 2 else shape[::step])
    if len(shape) > 3:
        source.notes.append(f"the array of shape {shape} is taken as {stored[::step]}")
    band_axis = 0
    if len(shape) > 2:
        plane_bytes = stored[1] * stored[2] * dtype.itemsize
        present = (min(stored[0], (data.size - start.tell()) // plane_bytes), *stored[1:])
        probe = PlainCube(data.content, Layout.flat(present, dtype, start.tell()), (0, 1, 2)[::step])
        band_axis = choose_band_axis(probe, options, source.notes)
    axes = axes_with_bands_at(band_axis)[::step]
    bands, lines, samples = in_cube_order(axes, stored)
    add_flat_cube(source, Geometry(bands, lines, samples, dtype, axes, start.tell()), options, "its header")


def npy_header(shape: tuple[int, ...], dtype: np.dtype) -> bytes:
    header = io.BytesIO()
    npy_format.write_array_header_1_0(header, {"descr": dtype.str, "fortran_order": False, "shape": shape})
    return header.getvalue()
