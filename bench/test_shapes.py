"""Odd shapes, contents and sample types beside zstd level 3, on one thread. All are made from synthetic scenes."""

import timeit

import numpy as np
import pytest
import zstandard

import cubezip
from corpus.scenes import Scene

USUAL = Scene(200, 256, 512)
RADIANCE = Scene(200, 256, 256, "float32")
ROUNDS = 5


def mostly_fill():
    cube, (line, sample) = USUAL.array(), np.ogrid[: USUAL.lines, : USUAL.samples]
    return cube * (abs(2 * line - sample) < USUAL.samples // 20)


CUBES = {
    "3_lines": Scene(285, 3, 1280).array,
    "5_samples": Scene(200, 2048, 5).array,
    "1_band": Scene(1, 2048, 2048).array,
    "8_bands": Scene(8, 1024, 1024).array,
    "2000_bands": Scene(2000, 64, 96).array,
    "tiny": Scene(32, 32, 32).array,
    "mostly_fill": mostly_fill,
    "noise": lambda: np.random.default_rng(0).integers(0, 1 << 16, (200, 256, 256), np.uint16),
    "uint8": lambda: (USUAL.array() >> 5).astype(np.uint8),
    "uint16": USUAL.array,
    "int32": lambda: USUAL.array().astype(np.int32),
    "int64": lambda: USUAL.array().astype(np.int64),
    "float16": lambda: RADIANCE.array().astype(np.float16),
    "float32": RADIANCE.array,
    "float32_lattice": lambda: USUAL.array() / np.float32(10000),
    "float64": lambda: RADIANCE.array() * np.random.default_rng(0).normal(1, 1e-4, (200, 256, 256)),
    "complex64": lambda: RADIANCE.array().view(np.complex64),
}


@pytest.mark.parametrize("name", CUBES)
def test_beside_zstd(row, name):
    cube = np.ascontiguousarray(CUBES[name]())
    ours, theirs = cubezip.compress(cube), zstandard.compress(cube, 3)
    assert cubezip.decompress(ours).tobytes() == cube.tobytes()
    races = {
        "encode": (lambda: cubezip.compress(cube, threads=1), lambda: zstandard.compress(cube, 3)),
        "decode": (lambda: cubezip.decompress(ours, threads=1), lambda: zstandard.decompress(theirs)),
    }
    for direction, jobs in races.items():
        mine, other = np.min([[timeit.timeit(job, number=1) for job in jobs] for _ in range(ROUNDS)], axis=0)
        row[f"{direction} Msamples/s"], row[f"x zstd's {direction}"] = cube.size / mine / 1e6, other / mine
    row["of zstd's size"] = len(ours) / len(theirs)
