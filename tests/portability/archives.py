"""Archives of every sample type and level: `python -m tests.portability.archives write|read FOLDER [flush]`.

What one environment writes, another must read. "flush" first turns on flush-to-zero and denormals-are-zero.
"""

import ctypes
import sys
from pathlib import Path

import numpy as np

import cubezip
from cubezip.segment import LEVELS
from tests.network.scenes import calibrated, materials, preferring_network
from tests.tile.cubes import DTYPES, curved, light, rectified, same, smooth, spiked

SHAPE = 12, 24, 40
MXCSR, FLUSH_TO_ZERO, DENORMALS_ARE_ZERO = 7, 1 << 15, 1 << 6  # the last word of glibc's x86-64 fenv_t, and its bits


def flush_subnormals():
    """As loading a library built with -ffast-math does. Threads started later inherit it."""
    libm, environment = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
    libm.fegetenv(environment)
    environment[MXCSR] |= FLUSH_TO_ZERO | DENORMALS_ARE_ZERO
    libm.fesetenv(environment)
    assert np.float32(1e-30) * np.float32(1e-10) == 0


def cubes():
    for dtype in DTYPES:
        yield f"spiked_{np.dtype(dtype).name}", spiked(SHAPE, dtype)
    for dtype in ("f2", "f4", "f8"):
        kind, counts = np.finfo(dtype), np.rint(10 * light(SHAPE)).astype(dtype)
        yield f"lattice_{dtype}", counts / kind.dtype.type(10000)
        yield f"subnormal_lattice_{dtype}", counts * (3 * kind.smallest_subnormal)
        yield f"around_least_normal_{dtype}", ((light(SHAPE) - 60) / 8).astype(dtype) * kind.smallest_normal
        yield f"just_normal_{dtype}", light(SHAPE).astype(dtype) * kind.smallest_normal
        yield f"just_normal_lattice_{dtype}", (counts / 7 + 1) * kind.smallest_normal
        yield f"huge_{dtype}", (light(SHAPE) / 128).astype(dtype) * kind.max
    yield "rectified", rectified((70, 40, 50), "u2")
    yield "calibrated", calibrated((6, 64, 64))
    yield "materials", materials((36, 32, 64))
    yield "two_sets_of_states", smooth((16, 128, 128), "u2")
    yield "curved", curved((8, 48, 64))
    fading = smooth((2, 8000, 32), "u2")  # long enough for a running mean without a floor to go subnormal
    fading[:, 10:-10] = 5000
    yield "fading", fading
    idle = smooth((300, 60, 32), "u2")  # the same for the network's moments and weights
    idle[4:, :, 1:] = 5000
    yield "idle", idle


def save_cubes(folder):
    for name, cube in cubes():
        np.save(folder / name, cube)


@preferring_network
def write(folder):
    for path in folder.glob("*.npy"):
        for level in LEVELS:
            path.with_suffix(f".{level}").write_bytes(cubezip.compress(np.load(path), level=level))


def read(folder):
    """The names of the archives that do not give their cube back."""

    def restores(archive):
        try:
            return same(cubezip.decompress(archive.read_bytes()), np.load(archive.with_suffix(".npy")))
        except cubezip.DamageError:
            return False

    archives = [path.with_suffix(f".{level}") for path in sorted(folder.glob("*.npy")) for level in LEVELS]
    assert archives
    return [archive.name for archive in archives if not restores(archive)]


if __name__ == "__main__":
    _, action, folder, *flush = sys.argv
    if flush:
        flush_subnormals()
    for name in {"write": write, "read": read}[action](Path(folder)) or ():
        print(name)
