"""Compile the kernels ahead of time, by coding small cubes that between them need every stage."""

import errno
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import numpy.typing as npt

import cubezip
from cubezip.container.layout import INTERLEAVES, SAMPLE_TYPES, interleaved, sample_type
from cubezip.kernels.cache import writable_folder
from cubezip.segment import LEVELS, Level

SHAPE = (40, 48, 64)


def compile_kernels(levels: Iterable[Level] = LEVELS, dtypes: Iterable[npt.DTypeLike] | None = None) -> Path:
    """Returns the folder under which the kernels are kept."""
    types = [sample_type(dtype) for dtype in dtypes or SAMPLE_TYPES]
    if (folder := writable_folder()) is None:
        raise OSError(errno.EROFS, f"{os.strerror(errno.EROFS)}: no folder can keep the kernels; set NUMBA_CACHE_DIR")
    levels = list(levels)
    for dtype in dict.fromkeys(dtype.newbyteorder("=") for dtype in types):
        smooth, *others = _cubes(dtype)
        for level in levels:
            _round_trip(smooth[:, :32], level)
        # Only the stages before prediction depend on the kind of data, and they are the same at every level.
        for cube in others:
            _round_trip(cube, min(levels, key=LEVELS.index))
        for interleave in INTERLEAVES:
            for ordered in dtype, dtype.newbyteorder():
                array = np.ascontiguousarray(interleaved(smooth, interleave), ordered)
                _round_trip(array, min(levels, key=LEVELS.index), interleave=interleave)
    return folder


def _round_trip(array: np.ndarray, level: Level, **options: str) -> None:
    cubezip.decompress(cubezip.compress(array, level=level, threads=1, **options), threads=1)  # type: ignore[arg-type]


def _cubes(dtype: np.dtype) -> Iterator[np.ndarray]:
    if dtype.kind == "b":  # coded as its bytes, whatever they hold
        yield from (cube.view(dtype) for cube in _cubes(np.dtype(np.uint8)))
        return
    random = np.random.default_rng(0)
    band, line, sample = np.ogrid[: SHAPE[0], : SHAPE[1], : SHAPE[2]]
    ground = (2 + np.sin(line / 7) * np.cos(sample / 5)) ** (1 + np.sin(band / 3) / 2)
    light = ground * 16 + random.normal(0, 0.5, SHAPE)  # with the gaps below, it still fits int8
    counts = np.rint(light * (1 if dtype.itemsize == 1 else 20))
    combed = np.rint(np.rint(light) * 1.4)  # calibration leaves gaps between the values
    twins = counts[np.arange(SHAPE[0]) * 4 // 5] * min(dtype.itemsize, 2) ** 3  # equal bands need a finer fit
    sparse = np.rint(np.rint(light / 8) ** 1.7)  # uneven gaps
    if dtype.kind in "iu":
        kinds = [counts, combed, sparse, twins, counts // 8 * 8, light * 2.0 ** (8 * dtype.itemsize - 8)]
    else:
        lattices = [counts, combed, sparse, twins, counts / 10000, counts * (0.0017 + band / 1e4) + band / 7]
        kinds = [light, *lattices, np.sqrt(counts // 20)]
    if dtype == np.float16:  # values of all sizes suit no grid, and their bits can have steps and gaps as integers do
        ranks = random.integers(4, 30, SHAPE)
        kinds += [bits.astype(np.uint16).view(dtype) for bits in (1000 * ranks, ranks**3)]
    noise = np.frombuffer(random.bytes(light.size * dtype.itemsize), dtype).reshape(SHAPE)
    for values in kinds:
        cube = values.astype(dtype)
        yield cube
        yield _blemished(cube, line + sample < 20, random)
    yield np.where(band % 8 == 3, noise, kinds[0].astype(dtype))
    yield noise
    yield noise[:1, :1, :16].repeat(SHAPE[0], 0)  # 8-bit samples need the finer fit only where pixels are few


def _blemished(cube: np.ndarray, corner: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """With repeated spectra, saturation, a constant band, stray values and fill."""
    cube = cube[:, np.arange(SHAPE[1]) * 4 // 5]
    cube[5:9] = np.minimum(cube[5:9], np.sort(cube[5].ravel())[cube[5].size // 2])
    cube[12] = cube[12, 0, 0]
    stray = np.nan if cube.dtype.kind in "fc" else np.iinfo(cube.dtype).max
    cube[random.random(SHAPE) < 0.001] = stray
    cube[np.broadcast_to(corner, SHAPE)] = 0
    return cube
