import io
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cubezip
from cubezip.container import geometry, limits
from cubezip.container.archive import open_archive
from cubezip.container.description import CubeSpec
from cubezip.container.layout import SAMPLE_TYPES
from cubezip.container.verification import verify_archive
from cubezip.segment import MAX_TILE_PIXELS
from tests.container.support import archive_of, assert_same, noise, smooth

VIEWS = [np.asarray, np.asfortranarray, lambda a: a[::-1, :, ::-1], lambda a: a.repeat(2, 2)[:, :, ::2]]


@settings(max_examples=150)
@given(
    st.tuples(st.integers(0, 5), st.integers(0, 9), st.integers(0, 65)),
    st.sampled_from(SAMPLE_TYPES),
    st.sampled_from(["bsq", "bil", "bip"]),
    st.sampled_from(VIEWS),
    st.sampled_from([noise, smooth]),
)
def test_any_array_comes_back(shape, dtype, interleave, view, make):
    array = view(make(shape, dtype))
    array.flags.writeable = False
    archive = cubezip.compress(array, interleave=interleave)
    back = cubezip.decompress(archive)
    assert_same(back, array)
    assert back.flags.c_contiguous and back.flags.writeable
    verify_archive(archive)


@given(st.lists(st.integers(0, 8), unique=True), st.none() | st.integers(1, 10))
def test_band_order_and_restarts_lose_nothing(tiny_tiles, first_bands, restart_every):
    array = smooth((9, 7, 9))
    archive = cubezip.compress(array, first_bands=first_bands, restart_every=restart_every)
    assert_same(cubezip.decompress(archive), array)
    assert_same(cubezip.open(archive)[[7, 0, 3], 2:], array[[7, 0, 3], 2:])


def test_the_archive_is_the_same_for_any_thread_count():
    array = smooth((6, 600, 300))
    archives = {cubezip.compress(array, threads=threads) for threads in (1, 2, 5, 2)}
    assert len(archives) == 1
    assert_same(cubezip.decompress(archives.pop(), threads=3), array)


@pytest.mark.parametrize("restart_every", [None, 1])
@pytest.mark.parametrize(
    "shape", [(0, 0, 0), (1, 1, 1), (1, 300_000, 1), (1, 1, 300_000), (3000, 1, 1), (1, 700, 700), (400, 3, 200)]
)
def test_noise_grows_by_at_most_a_hundredth_and_a_kibibyte(shape, restart_every):
    array = noise(shape)
    assert len(cubezip.compress(array, restart_every=restart_every)) <= 1.01 * array.nbytes + 1024


def test_fixed_overhead_is_small():
    assert len(cubezip.compress(np.zeros((1, 1, 1), "u2"))) < 160


@settings(max_examples=500)
@given(st.integers(1, 3000), st.integers(1, 10**5), st.integers(1, 20000), st.sampled_from(["u1", "u2", "f8"]))
def test_tiles_cover_a_strip_within_the_limits(bands, lines, samples, dtype):
    cube = CubeSpec(bands, lines, samples, np.dtype(dtype))
    full = geometry.strip_height(cube)
    assert full == 1 or full * cube.line_bytes <= geometry.STRIP_BYTES
    for height in full, lines % full or full, geometry.strip_height(cube, 32):
        columns = geometry.tile_columns(cube, height)
        assert [0, *(tile.stop for tile in columns)] == [*(tile.start for tile in columns), samples]
        assert all(len(tile) % 32 == 0 for tile in columns[:-1])
        pixels = height * max(map(len, columns))
        assert pixels <= MAX_TILE_PIXELS and pixels * cube.pixel_bytes <= 1.5 * geometry.TILE_BYTES


@pytest.mark.parametrize(
    ("shape", "height", "widths"),
    [
        ((200, 145, 145), 145, [145]),
        ((200, 512, 192), 128, [192]),
        ((200, 2030, 580), 127, [288, 292]),
        ((64, 2048, 580), 128, [128] * 4 + [68]),
    ],
)
def test_usual_geometry(shape, height, widths):
    cube = CubeSpec(*shape, np.dtype("u2"))
    assert geometry.strip_height(cube) == height
    assert list(map(len, geometry.tile_columns(cube, height))) == widths


def test_several_cubes_streams_and_the_source_record():
    cubes = {"radiance": smooth((3, 9, 8), "f4"), "geo/angles": smooth((2, 4, 5), ">i2")}
    streams = [b"header", b"", noise((5 << 20,)).tobytes() + bytes(4 << 20)]
    data = archive_of(cubes, streams, source={"name": "caf\udce9"})
    with open_archive(data) as archive:
        assert archive.description.source == {"name": "caf\udce9"}
        assert [b"".join(archive.read_stream(number)) for number in range(3)] == streams
        assert archive.stream_size(2) == 9 << 20
    assert_same(cubezip.open(data, "angles")[:], cubes["geo/angles"])
    with pytest.raises(cubezip.UsageError, match="radiance"):
        cubezip.open(data)
    assert len(data) < 1.01 * (5 << 20)


def test_metadata_is_read_without_numba(tmp_path):
    metadata = cubezip.Metadata((400.5, 410.0), "nm", None, (1,), 2**63 + 1, (1, 2, 0, 3, 0, -2), "EPSG:4326")
    path = tmp_path / "a.cubez"
    path.write_bytes(cubezip.compress(smooth((2, 3, 4), "u8"), metadata=metadata))
    script = (
        f"import cubezip, sys; from cubezip import Metadata; assert cubezip.open(sys.argv[1]).metadata == {metadata}"
    )
    subprocess.run([sys.executable, "-c", script + "; assert 'numba' not in sys.modules", path], check=True)


@pytest.mark.parametrize(
    ("array", "options", "words"),
    [
        (np.zeros((2, 2)), {}, "3 dimensions"),
        (np.zeros((1, 1, 1), object), {}, "not object"),
        (np.zeros((1, 1, 1), "M8[s]"), {}, "not datetime"),
        (np.ma.masked_all((1, 1, 1)), {}, "mask"),
        (np.zeros((limits.MAX_BANDS + 1, 1, 1), "u1"), {}, "number of bands"),
        (np.zeros((1, 1, 1)), {"level": "best"}, "level"),
        (np.zeros((1, 1, 1)), {"interleave": "bis"}, "interleave"),
        (np.zeros((1, 1, 1)), {"threads": 0}, "threads"),
        (np.zeros((1, 1, 1)), {"restart_every": 1.5}, "restart_every"),
        (np.zeros((2, 1, 1)), {"first_bands": [1, 1]}, "distinct"),
        (np.zeros((2, 1, 1)), {"metadata": cubezip.Metadata(wavelengths=(1.0,))}, "wavelengths"),
    ],
)
def test_bad_arguments_are_named(array, options, words):
    with pytest.raises(cubezip.CubezipError, match=words):
        cubezip.compress(array, **options)


@pytest.mark.parametrize("data", [b"", b"not an archive at all", 5, io.StringIO("some text here")])
def test_what_is_no_archive_is_refused(data):
    with pytest.raises(cubezip.CubezipError):
        cubezip.decompress(data)


@pytest.mark.parametrize("reserved", [100, 1 << 20])
def test_the_room_reserved_for_an_archive_does_not_show_in_it(monkeypatch, sample_cube, reserved):
    expected = cubezip.compress(sample_cube[:9])
    monkeypatch.setattr("cubezip.container.sinks.LEAST_RESERVED", 0)
    monkeypatch.setattr("cubezip.container.sinks.MOST_RESERVED", reserved)
    assert cubezip.compress(sample_cube[:9]) == expected
