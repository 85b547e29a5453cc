"""Every interface beside the plain array call, on one scene of 1 GB in the page cache.

Each case runs in turn with the array call, and reports its speed as a share of that call's. Syncing is left out.
"""

import os
import shutil
from functools import partial

import h5py
import numpy as np
import pytest
import tifffile
import zarr

import cubezip
from bench.clock import timed
from bench.scenes import repeated, write_envi
from corpus.scenes import Scene
from cubezip.cli import main
from cubezip.container.layout import interleaved
from cubezip.integrations.zarr import CubezipCodec

PART, COPIES = Scene(200, 256, 1024), 10
ROUNDS = 3

pytestmark = [pytest.mark.parametrize("threads", [1, 2]), pytest.mark.parametrize("level", ["fast", "default"])]


@pytest.fixture(scope="module")
def array():
    return repeated(PART, COPIES)


@pytest.fixture
def race(array, level, threads, row, monkeypatch):
    """Time a way to encode and, if given, one to decode its result. `tidy` runs before each round, untimed."""
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    cubezip.decompress(cubezip.compress(array[:, :256, :128], level=level))
    plain = (
        lambda _: cubezip.compress(array, level=level, threads=threads),
        lambda data: cubezip.decompress(data, threads=threads),
    )

    def seconds(steps):
        result = None
        for step in steps:
            spent, result = timed(partial(step, result), 3 * array.nbytes // 2)
            yield spent

    def run(*steps, tidy=lambda: None):
        rounds = [tidy() or [list(seconds(way)) for way in (steps, plain[: len(steps)])] for _ in range(ROUNDS)]
        for name, ours, arrays in zip(("encode", "decode"), *np.min(rounds, axis=0), strict=False):
            row[f"{name} Msamples/s"], row[f"of the array's {name}"] = array.size / ours / 1e6, arrays / ours

    return run


@pytest.mark.parametrize(("interleave", "dtype"), [("bil", "<u2"), ("bip", "<u2"), ("bsq", ">u2")])
def test_array(race, array, level, threads, interleave, dtype):
    arranged = np.ascontiguousarray(interleaved(array, interleave), dtype)
    race(
        lambda _: cubezip.compress(arranged, interleave=interleave, level=level, threads=threads),
        lambda data: cubezip.decompress(data, threads=threads),
    )


def test_writer(race, array, level, threads):
    lines = np.ascontiguousarray(interleaved(array, "bil"))
    layout = {"bands": PART.bands, "samples": PART.samples, "dtype": array.dtype}

    def write(_):
        with cubezip.Writer(os.devnull, **layout, level=level, threads=threads) as writer:
            for line in lines:
                writer.write(line)

    race(write)


def test_zarr(race, array, level, threads):
    layout = {"chunks": (PART.bands, 256, 256), "serializer": CubezipCodec(level), "compressors": None}
    with zarr.config.set({"async.concurrency": threads}):
        race(lambda _: zarr.create_array({}, data=array, **layout), lambda stored: stored[:])


def write_hdf5(path, array):
    with h5py.File(path, "w") as file:
        file.create_dataset("cube", data=interleaved(array, "bip"), chunks=True)


FILES = {
    "bsq": lambda path, array: write_envi(path, array, "bsq"),
    "bil": lambda path, array: write_envi(path, array, "bil"),
    "bip": lambda path, array: write_envi(path, array, "bip"),
    "tiff": lambda path, array: tifffile.imwrite(path, array, planarconfig="separate", photometric="minisblack"),
    "hdf5": write_hdf5,
}


@pytest.fixture(scope="module", params=FILES)
def path(request, array, tmp_path_factory):
    path = tmp_path_factory.mktemp("scene") / "scene"
    FILES[request.param](path, array)
    yield path
    shutil.rmtree(path.parent)


def test_command(race, path, level, threads):
    folder = path.parent / "out"

    def command(*arguments):
        assert main([*arguments, "-q", f"-T{threads}", "-C", str(folder)]) == 0

    race(
        lambda _: command("compress", str(path), "--level", level),
        lambda _: command("decompress", str(folder / "scene.cubez")),
        tidy=lambda: shutil.rmtree(folder, ignore_errors=True),
    )
