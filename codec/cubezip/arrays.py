"""Arrays to archives in memory, and back."""

import operator
from collections.abc import Iterable

import numpy as np
import numpy.typing as npt

from cubezip.container.archive import open_archive
from cubezip.container.description import CubeSpec
from cubezip.container.fields import Buffer
from cubezip.container.layout import Interleave, bands_first, interleaved
from cubezip.container.sinks import MemorySink
from cubezip.container.writer import THOROUGH_SAMPLES, ArchiveWriter
from cubezip.cube import ArrayCube
from cubezip.errors import InputError, UsageError
from cubezip.metadata import Metadata
from cubezip.segment import Level


def compress(
    array: npt.ArrayLike,
    *,
    level: Level = "default",
    interleave: Interleave = "bsq",
    threads: int | None = None,
    restart_every: int | None = None,
    first_bands: Iterable[int] = (),
    metadata: Metadata | None = None,
) -> bytes:
    """Compress a three-dimensional array, losslessly.

    `interleave` names its axes: "bsq" is (bands, lines, samples), "bil" (lines, bands, samples) and "bip"
    (lines, samples, bands). For readers who want only some bands, `restart_every` restarts prediction every so many,
    and `first_bands` stores those bands ahead of the rest.
    """
    cube = ArrayCube(bands_first(plain_array(array, 3), interleave))
    cube.metadata = metadata or Metadata()
    return archive_of(cube, CubeSpec.of(cube, interleave, band_numbers(first_bands)), level, threads, restart_every)


def decompress(data: Buffer, *, threads: int | None = None, name: str | None = None) -> np.ndarray:
    """The array that was compressed: the same shape, axis order, dtype and bits. `name` picks one of several cubes."""
    with open_archive(data, threads=threads) as archive:
        cube = archive.cube(name)
        bands, lines, samples = map(range, cube.shape)
        return interleaved(cube.read(bands, lines, samples), cube.spec.interleave)


def archive_of(
    cube: ArrayCube,
    spec: CubeSpec,
    level: Level,
    threads: int | None,
    restart_every: int | None = None,
    without: frozenset[str] = frozenset(),
    total_samples: int | None = None,
) -> bytes:
    archive = MemorySink(spec.nbytes)
    writer = ArchiveWriter(
        archive.write, [spec], level=level, threads=threads, restart_every=restart_every, without=without
    )
    writer.write_cube(0, cube, total_samples)
    writer.finish()
    return archive.finish()


def compress_without(
    array: np.ndarray, stages: Iterable[str], *, level: Level = "default", threads: int | None = None
) -> bytes:
    """`compress` with stages of the model left out, so that benchmarks can tell what each saves."""
    cube = ArrayCube(array)
    return archive_of(cube, CubeSpec.of(cube), level, threads, without=frozenset(stages))


def compress_chunk(chunk: np.ndarray, level: Level, interleave: Interleave) -> bytes:
    """`compress` on one thread, for a part of a large array: it does without the slower fit that small cubes get."""
    cube = ArrayCube(bands_first(chunk, interleave))
    return archive_of(cube, CubeSpec.of(cube, interleave), level, 1, total_samples=THOROUGH_SAMPLES)


def plain_array(array: npt.ArrayLike, *dimensions: int) -> np.ndarray:
    """`array` as numpy holds it, refused if that would lose anything or it has other dimensions."""
    if type(array) is not np.ndarray and isinstance(array, np.ma.MaskedArray) and np.ma.is_masked(array):
        raise InputError("an archive cannot hold a mask: pass array.filled() or array.data")
    try:
        plain = np.asarray(array)
    except ValueError as error:
        raise InputError(f"this is not an array: {error}") from error
    if plain.ndim not in dimensions:
        raise InputError(f"the array must have {' or '.join(map(str, dimensions))} dimensions, not {plain.ndim}")
    return plain


def band_numbers(bands: Iterable[int]) -> tuple[int, ...]:
    try:
        return tuple(map(operator.index, bands))
    except TypeError as error:
        raise UsageError(f"first_bands must be a list of band numbers, not {bands!r}") from error
