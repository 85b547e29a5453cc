"""The plain decoder reads what today's encoder writes, stands on its own, and checks what it reads."""

import ast
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.golden.arrays import compress
from tests.golden.rewrite import rewritten
from tests.plain.container import TYPES, decode
from tests.plain.fields import Refused
from tests.tile.cubes import KINDS, same, smooth


@pytest.mark.parametrize("level", ["fast", "default", "max"])
@given(
    kind=st.sampled_from(KINDS),
    shape=st.tuples(st.integers(1, 10), st.integers(1, 20), st.integers(1, 40)),
    dtype=st.sampled_from(TYPES),
    seed=st.integers(0, 2**16),
    last_band_first=st.booleans(),
)
def test_fresh_archives(level, kind, shape, dtype, seed, last_band_first):
    cube = kind(shape, dtype.newbyteorder("<"), seed).astype(dtype)
    archive = compress(cube, level, first_bands=[shape[0] - 1] * last_band_first)
    assert same(decode(archive).cubes[0], cube)


@pytest.mark.parametrize("level", ["fast", "default", "max"])
def test_real_samples(sample_cube, level):
    cube = sample_cube[20:70, :16, :32]
    assert same(decode(compress(cube, level)).cubes[0], cube)


def test_a_change_to_any_byte_is_refused():
    archive = compress(smooth((2, 8, 30), "u1"))
    for place in range(len(archive)):
        with pytest.raises(Refused):
            decode(archive[:place] + bytes([archive[place] ^ 16]) + archive[place + 1 :])


def test_the_decoded_checksum_is_checked():
    def spoil(_, blocks):
        blocks[0].runs[0][0] = blocks[0].runs[0][0]._replace(checksum=0)

    with pytest.raises(Refused, match="decoded checksum"):
        decode(rewritten(compress(smooth((2, 8, 30), "u1")), spoil))


def test_it_imports_nothing_of_the_codec():
    imported = set()
    for source in set(Path(__file__).parent.rglob("*.py")) - {Path(__file__)}:
        for node in ast.walk(ast.parse(source.read_text())):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            if isinstance(node, ast.ImportFrom) and node.level == 0:
                imported.add(node.module)
    assert imported - sys.stdlib_module_names == {"numpy", "xxhash", "zstandard"}
