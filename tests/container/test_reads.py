from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import cubezip
from cubezip.container.archive import open_archive
from cubezip.cube import ArrayCube
from tests.container.support import CountingFile, archive_of, assert_same, noise, smooth

SHAPE = (5, 13, 14)


def items(length):
    index = st.integers(-length, length - 1)
    lists = st.lists(index, min_size=3, max_size=3)
    columns = st.lists(st.tuples(index).map(list), max_size=2)
    return index | st.slices(length) | lists | columns | arrays.arrays(bool, length) | index.map(np.array)


@st.composite
def mixed_keys(draw):
    key = [draw(items(length)) for length in SHAPE][: draw(st.integers(1, 3))]
    for extra in draw(st.lists(st.sampled_from([None, Ellipsis, True]), max_size=2)):
        key.insert(draw(st.integers(0, len(key))), extra)
    return tuple(key)


KEYS = st.one_of(
    mixed_keys(),
    mixed_keys(),
    arrays.basic_indices(SHAPE, allow_newaxis=True),
    arrays.integer_array_indices(SHAPE),
    arrays.arrays(bool, SHAPE),
    st.tuples(st.slices(SHAPE[0]), arrays.arrays(bool, SHAPE[1:])),
)


def test_indexing_follows_numpy(tiny_tiles):
    array = noise(SHAPE, ">u2")
    cubes = [ArrayCube(array), cubezip.open(cubezip.compress(array, restart_every=2, first_bands=[3]), threads=1)]

    @settings(max_examples=10 * settings.default.max_examples)
    @given(KEYS, st.sampled_from(cubes))
    def check(key, cube):
        try:
            expected = array[key]
        except IndexError:
            with pytest.raises(IndexError):
                cube[key]
        else:
            assert type(cube[key]) is type(expected)
            assert_same(cube[key], expected)

    check()


@pytest.mark.parametrize(
    "key", [5, (0, -14), (0, 0, 0, 0), 1.5, "a", (..., ...), [True], (0, [0, 1], [0, 1, 2]), 2**70]
)
def test_a_bad_index_is_an_index_error_of_ours(key):
    with pytest.raises(IndexError) as caught:
        ArrayCube(noise(SHAPE))[key]
    assert isinstance(caught.value, cubezip.CubezipError)


def test_results_belong_to_the_caller():
    array = smooth(SHAPE)
    for cube in ArrayCube(array.copy()), cubezip.open(cubezip.compress(array)):
        cube[1:3, 2:][...] = 0
        assert_same(cube[1:3, 2:], array[1:3, 2:])
        assert_same(np.asarray(cube), array)


def bytes_for(archive, key):
    file = CountingFile(archive)
    cubezip.open(file)[key]
    return file.bytes_read / len(archive)


def test_a_pixel_costs_its_tile():
    archive = cubezip.compress(noise((8, 2030, 580)), level="fast")  # fewer bands get larger tiles
    assert bytes_for(archive, np.s_[:, 1000, 300]) < 0.035
    assert bytes_for(archive, np.s_[:, [0, 2029], [0, 579]]) < 0.06
    assert bytes_for(archive, np.s_[:, ::2000, ::550]) < 0.11


def test_a_band_costs_the_segments_up_to_it():
    array = smooth((128, 128, 256))  # one tile of the usual size
    assert bytes_for(cubezip.compress(array), 3) < 0.2
    assert bytes_for(cubezip.compress(array, restart_every=8), 100) < 0.08
    assert bytes_for(cubezip.compress(array, first_bands=[100, 9, 50]), [9, 50, 100]) < 0.05


def test_opening_takes_two_reads_and_a_whole_tile_one(tiny_tiles):
    file = CountingFile(cubezip.compress(noise((2, 100, 100)), restart_every=1))
    cube = cubezip.open(file)
    assert file.reads == 2
    cube[:, :4, :4]
    assert file.reads == 3
    for sample in range(4):
        cube[:, 5, sample]
    assert file.reads == 5  # the header, then both runs at once; the rest comes from the cache


def test_reads_are_safe_across_threads(tiny_tiles, tmp_path):
    array, path = smooth((4, 24, 24)), tmp_path / "any name"
    path.write_bytes(cubezip.compress(array))
    with path.open("rb") as file, ThreadPoolExecutor(4) as pool:
        for source in path, file:
            with cubezip.open(source) as cube:
                lines = list(pool.map(lambda line, cube=cube: cube[:, line], range(24)))
            assert_same(np.stack(lines, 1), array)
        assert not file.closed


def test_strips_cover_the_cube_and_report_progress(tiny_tiles):
    array, done = smooth((3, 18, 10)), []
    strips = list(open_archive(cubezip.compress(array), threads=2).cube().strips(done.append))
    assert_same(np.concatenate([strip.samples for strip in strips], 1), array)
    assert sum(done) == array.nbytes


def test_other_inputs_are_opened_too(sample_file, sample_cube):
    with cubezip.open(sample_file) as cube:
        assert np.array_equal(cube[::7, 3, [1, 5]], sample_cube[::7, 3, [1, 5]])
    with pytest.raises(cubezip.UsageError, match="colour"):
        cubezip.open(sample_file, colour=3)


def test_a_doubtful_source_needs_its_lines_confirmed():
    array = smooth((2, 3, 4))
    archive = archive_of({"": array}, source={"doubt": "the header may be stale"})
    with pytest.raises(cubezip.InputError, match=r"stale.*lines=3"):
        cubezip.open(archive)
    assert_same(cubezip.open(archive, lines=3)[:], array)
