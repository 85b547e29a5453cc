"""Assertions for users' tests. They compare bits, so NaN payloads and the sign of zero count."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

import cubezip
from cubezip.arrays import plain_array
from cubezip.container.layout import Interleave, bands_first
from cubezip.cube import ArrayCube, Cube
from cubezip.errors import DamageError
from cubezip.formats.layout import first_difference
from cubezip.storage.urls import NAMES

STRIP_BYTES = 64 << 20


def assert_same_cube(actual: Any, expected: Any, *, interleave: Interleave = "bsq") -> None:
    """Fail unless two cubes have the same shape, type and bits, naming the first band, line and sample that differ.

    Each is an array with its axes in the order of `interleave`, a `Cube`, or anything that `cubezip.open` takes.
    """
    __tracebackhide__ = True
    with _opened(actual, interleave) as ours, _opened(expected, interleave) as theirs:
        if ours.shape != theirs.shape:
            raise AssertionError(f"the (bands, lines, samples) are {ours.shape}, but {theirs.shape} were expected")
        if ours.dtype.name != theirs.dtype.name:
            raise AssertionError(f"the samples are {ours.dtype.name}, but {theirs.dtype.name} was expected")
        if place := _first_difference(ours, theirs):
            found, wanted = (_shown(cube[place]) for cube in (ours, theirs))
            where = "band {}, line {}, sample {}".format(*place)
            raise AssertionError(f"the cubes first differ at {where}: {found}, but {wanted} was expected")


def assert_round_trip(source: Any, **options: Any) -> None:
    """Fail unless an array or an input file comes back the same. `options` are those of `compress` or `verify`."""
    __tracebackhide__ = True
    try:
        if isinstance(source, NAMES):
            cubezip.verify(source, **options)
        else:
            restored = cubezip.decompress(cubezip.compress(source, **options), threads=options.get("threads"))
            assert_same_cube(restored, source, interleave=options.get("interleave", "bsq"))
    except DamageError as error:
        raise AssertionError(str(error)) from None


def _opened(cube: Any, interleave: Interleave) -> AbstractContextManager[Cube]:
    if isinstance(cube, Cube):
        return nullcontext(cube)
    if isinstance(cube, (*NAMES, bytes)) or hasattr(cube, "read"):
        return cubezip.open(cube)
    return ArrayCube(bands_first(plain_array(cube, 3), interleave))


def _first_difference(ours: Cube, theirs: Cube) -> tuple[int, ...] | None:
    if not ours.size:
        return None
    bands, lines, samples = map(range, ours.shape)
    chunk = (ours.chunks or theirs.chunks or (1, 1))[0]
    height = max(1, STRIP_BYTES * len(lines) // ours.nbytes // chunk) * chunk
    firsts = []
    for top in lines[::height]:
        if index := first_difference(
            *(cube.read(bands, lines[top : top + height], samples) for cube in (ours, theirs))
        ):
            firsts.append((index[0], top + index[1], index[2]))
    return min(firsts, default=None)


def _shown(value: np.generic) -> str:
    bits = np.array(value, value.dtype.newbyteorder(">")).tobytes().hex()
    return f"{value} (0x{bits})" if value.dtype.kind in "fc" else str(value)
