"""What the container's options cost in size, and what verifying and a partial read take."""

import io

import numpy as np
import pytest

import cubezip
from corpus.scenes import Scene
from cubezip.container.layout import interleaved
from cubezip.container.verification import verify_archive


@pytest.mark.parametrize("frame_lines", [None, 64, 32])
def test_writer(measure, cube, frame_lines):
    lines, (bands, _, samples) = np.ascontiguousarray(interleaved(cube, "bil")), cube.shape

    def write():
        file = io.BytesIO()
        layout = {"bands": bands, "samples": samples, "dtype": cube.dtype}
        with cubezip.Writer(file, **layout, frame_lines=frame_lines, threads=1) as writer:
            for line in lines:
                writer.write(line)
        return file.getvalue()

    measure(write, cube.size)


@pytest.mark.parametrize("restart_every", [None, 64, 32, 16, 8])
def test_restarts(measure, cube, restart_every):
    measure(lambda: cubezip.compress(cube, restart_every=restart_every, threads=1), cube.size)


def test_first_bands(measure, cube):
    first = np.unique(np.arange(1, 4) * len(cube) // 4)
    measure(lambda: cubezip.compress(cube, first_bands=first, threads=1), cube.size)


@pytest.mark.parametrize("quick", [False, True])
def test_verify(measure, cube, quick):
    archive = cubezip.compress(cube)
    measure(lambda: verify_archive(archive, quick=quick, threads=1), cube.size)


def test_one_spectrum(row):
    class Counting(io.BytesIO):
        total = 0

        def read(self, size):
            self.total += size
            return super().read(size)

    archive = cubezip.compress(Scene(200, 2030, 580).array())
    file = Counting(archive)
    cubezip.open(file)[:, 1000, 300]
    row["% read"] = 100 * file.total / len(archive)
    assert row["% read"] < 7
