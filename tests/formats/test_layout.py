import math
import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cubezip.errors import DamageError, InputError
from cubezip.formats import Comparer, Recipe, Restorer, headerless_recipe, layout, open_cube, rawfile, scan, scan_opaque
from cubezip.formats.layout import Grid, Layout
from cubezip.formats.opaque import NO_EXTENTS, opaque_boxes
from cubezip.formats.rawfile import RawFile
from tests.formats.support import ORDER, feed, noise, same_bits, write_envi

SIDES = st.tuples(*[st.integers(1, 9)] * 3)


@settings(max_examples=150)
@given(SIDES, SIDES, st.sampled_from([0, 1 << 17]), st.sampled_from([16, 300, 1 << 20]), st.booleans(), st.randoms())
def test_any_window_of_any_chunking(shape, chunk, small_chunk, piece, joins_gaps, rng):
    grid, array = Grid(shape, np.dtype(">u2"), chunk), noise(shape, ">u2")
    count = math.prod(grid.counts)
    slots = rng.sample(range(count), count) if rng.random() < 0.5 else range(count)
    placed = Layout.chunked(grid, 3 + np.array(slots) * grid.chunk_bytes, padded=True)
    size = 5 + count * grid.chunk_bytes
    with pytest.MonkeyPatch.context() as patch, RawFile.temporary() as file:
        patch.setattr(layout, "SMALL_CHUNK_BYTES", small_chunk)
        patch.setattr(layout, "BATCH_BYTES", max(piece, grid.chunk_bytes))
        patch.setattr(rawfile, "PIECE_BYTES", piece)
        patch.setattr(rawfile, "SMALL_GAP", 1000 * joins_gaps)
        file.write(0, b"\xaa" * size)
        cut = rng.randint(0, shape[2])
        for part in (range(cut, shape[2]), range(cut)):
            placed.write(file, (range(shape[0]), range(shape[1]), part), array[:, :, part].astype("<u2"))
        window = tuple(range(*sorted(rng.sample(range(side + 1), 2))) for side in shape)
        found = np.empty([len(part) for part in window], grid.dtype)
        found = found.T.copy().T if rng.random() < 0.3 else found
        placed.simplified().read(file, window, found)
        assert same_bits(found, array[np.ix_(*window)])
        content = np.frombuffer(file.peek(0, size), np.uint8)
    opaque = np.concatenate([box.offsets(4).ravel() for box in opaque_boxes(size, [placed], NO_EXTENTS)])
    assert len(set(opaque)) == len(opaque) == size - array.nbytes
    assert (content[opaque] == 0xAA).all()


@pytest.mark.parametrize("interleave", ORDER)
@pytest.mark.parametrize("bands", [[3], [4, 0, 1, 1], range(0, 5, 2), range(4, -1, -1), np.array([1, 2]), []])
def test_reading_some_bands(tmp_path, interleave, bands):
    array = noise()
    with open_cube(write_envi(tmp_path, array, interleave)) as cube:
        assert same_bits(cube.read(bands, range(1, 3), range(2, 6)), array[list(bands), 1:3, 2:6])


@given(SIDES, st.permutations(range(3)), st.sampled_from([0, 1 << 20]), st.randoms())
def test_the_first_difference_is_the_first_in_any_order_of_memory(shape, axes, piece, rng):
    found = noise(shape).transpose(axes)
    expected = found.astype(">u2")
    assert layout.first_difference(found, expected) is None
    places = {tuple(map(rng.randrange, found.shape)) for _ in range(3)}
    for place in places:
        expected[place] ^= 1
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(layout, "PIECE_BYTES", piece)
        assert layout.first_difference(found, expected) == min(places)


def test_a_file_that_shrinks_is_an_error_and_counts_as_changed(tmp_path):
    data = write_envi(tmp_path, noise())
    with scan(data) as source:
        assert not source.data.changed()
        data.write_bytes(b"less")
        assert source.data.changed()
        with pytest.raises(InputError, match="shorter"):
            source.cubes[0].read(range(5), range(3), range(7))


@pytest.mark.parametrize(("at", "message"), [(0, "byte 0"), (2 + 70 + 28 + 7, "band 2, line 1, sample 3")])
def test_comparing_names_the_first_difference(tmp_path, at, message):
    data = write_envi(tmp_path, noise(), extra="header offset = 2\n")
    content = bytearray(b"ab" + data.read_bytes())
    data.write_bytes(content)
    content[at] ^= 1
    (tmp_path / "other").write_bytes(content)
    with scan(data) as source, pytest.raises(DamageError, match=message):
        feed(source, Comparer, [tmp_path / "other", tmp_path / "a.hdr"])


@pytest.mark.parametrize("size", [0, 5, 3 << 20])
def test_any_file_is_a_source_of_bytes(tmp_path, size):
    (tmp_path / "a").write_bytes(noise((size,), "u1").tobytes())
    with scan_opaque(tmp_path / "a") as source:
        assert all(len(chunk) <= 2 << 20 for chunk in source.data.opaque())
        feed(source, Restorer, [tmp_path / "b"])
    assert (tmp_path / "b").read_bytes() == (tmp_path / "a").read_bytes()


def test_a_piped_source_is_restored_and_must_be_whole(tmp_path):
    array = noise()
    recipe = Recipe.parse(headerless_recipe("a", array.shape, array.dtype, "bip", offset=2, tail=1, mtime_ns=0))
    with Restorer(recipe, [tmp_path / "a"]) as target:
        target.write_opaque(0, [b"a", b"", b"bc"])
        target.write(0, 0, 0, array[:, :2])
        with pytest.raises(DamageError, match="lacks"):
            target.finish()
        target.write(0, 2, 0, array[:, 2:])
        target.finish()
    assert (tmp_path / "a").read_bytes() == b"ab" + array.transpose(1, 2, 0).tobytes() + b"c"


@pytest.mark.parametrize("size", [0, 1 << 20, (1 << 63) - 1])
def test_reserving_blocks_leaves_zeros_or_nothing(tmp_path, size):
    with RawFile.create(tmp_path / "file") as file:
        file.reserve(size)
        assert file.size in (0, size)
        assert not any(file.peek(0, 1 << 20))
        assert file.size or not file.stat().st_blocks


def test_reserving_blocks_never_fills_the_disk(tmp_path, monkeypatch):
    monkeypatch.setattr("ctypes.CDLL", lambda name: pytest.fail("it asked for the blocks"))
    with RawFile.create(tmp_path / "file") as file:
        file.reserve(shutil.disk_usage(tmp_path).free)
        assert file.size == 0
