import subprocess
import sys

import pytest

# Prints each kernel that real and awkward cubes need beyond those that `compile_kernels` has loaded.
NOTHING_LEFT = """
import sys
import cubezip
from corpus import sample
from corpus.scenes import Scene
from cubezip.kernels.cache import KernelCache
from cubezip.precompile import compile_kernels
from tests.tile import cubes

dtype = sys.argv[1]
compile_kernels(dtypes=[dtype])
load = KernelCache.load_overload
KernelCache.load_overload = lambda self, *key: print(self._py_func.__name__, key[0]) or load(self, *key)
kinds = cubes.smooth, cubes.noise, cubes.extremes, cubes.spiked, cubes.patchy, cubes.rectified
arrays = [kind(shape, dtype) for kind in kinds for shape in [(20, 30, 50), (3, 200, 2), (1, 1, 1)]]
arrays += [sample.load().astype(dtype), Scene(20, 300, 300, fill=True).array().astype(dtype)]
for array in arrays:
    array.flags.writeable = False
    for level in ["fast", "default", "max"][: 3 if array.size < 50_000 else 2]:
        for interleave in "bsq", "bil", "bip":
            cubezip.decompress(cubezip.compress(array, level=level, interleave=interleave))
    for interleave in "bsq", "bil", "bip":
        swapped = array.astype(array.dtype.newbyteorder())
        archive = cubezip.compress(swapped, level="fast", interleave=interleave, restart_every=16)
        cubezip.decompress(archive)
        cubezip.open(archive)[1:, ::2, 1:]
"""


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "float16", "float32"])
def test_compiling_ahead_leaves_nothing_to_compile(dtype, pytestconfig):
    run = subprocess.run(
        [sys.executable, "-c", NOTHING_LEFT, dtype], capture_output=True, text=True, cwd=pytestconfig.rootpath
    )
    assert (run.returncode, run.stdout) == (0, ""), run.stderr


def test_compile_refuses_an_unknown_type(cli):
    assert cli("compile", "--dtype", "nonesuch").code == 2


@pytest.mark.parametrize(
    "words, offered",
    [
        ("decom", "decompress"),
        ("compress --sched", "--scheduler"),
        ("verify --level f", "fast"),
        ("info sc", "scene.cubez"),
    ],
)
def test_bash_completes(cli, tmp_path, words, offered):
    (tmp_path / "scene.cubez").touch()
    ask = f'COMP_WORDS=(cubezip {words}); COMP_CWORD={len(words.split())}; _shtab_cubezip; echo "${{COMPREPLY[@]}}"'
    script = f"{cli('completion', 'bash').out}\n{ask}"
    assert subprocess.run(["bash"], input=script, capture_output=True, text=True, cwd=tmp_path).stdout.split() == [
        offered
    ]
