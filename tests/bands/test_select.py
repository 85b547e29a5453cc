"""What holds for every method: invalid data, storage, odd cubes and wrong arguments."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from cubezip import pixels
from cubezip.bands import METHODS, quicklook, rgb, select
from cubezip.bands.methods import RANKINGS
from cubezip.errors import CubezipError, InputError, LimitError, UsageError
from tests.bands.cubes import arguments, described, mixed

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
every_method = pytest.mark.parametrize("method", METHODS)
small_cubes = st.sampled_from(["u1", ">i2", "i8", "f2", "f4", "f8"]).flatmap(
    lambda dtype: (
        arrays(dtype, array_shapes(min_dims=3, max_dims=3, max_side=7), fill=st.nothing())
        | arrays(dtype, array_shapes(min_dims=3, max_dims=3, max_side=9))
    )
)


@every_method
def test_invalid_bands_and_pixels_change_nothing(method):
    clean = mixed()
    options = arguments(method, clean)
    wavelengths = 400.0 + 10 * np.arange(12)
    expected = select(described(clean, wavelengths=tuple(wavelengths)), **options)

    def with_bands(values):
        return np.insert(values, [0, 5, 12], 7, axis=0)

    dirty = np.pad(with_bands(clean), ((0, 0), (0, 4), (0, 0)), constant_values=55)
    dirty[6] = np.nan
    dirty[14] = 1e6 * np.random.default_rng(0).random(dirty.shape[1:])
    dirty[:, -1], dirty[:, -2], dirty[:, -3] = 123, -9999, np.inf
    dirty[:, -4] = 0
    if "labels" in options:
        options["labels"] = np.pad(options["labels"], ((0, 4), (0, 0)), constant_values=1)
    if "target" in options:
        options["target"] = with_bands(options["target"])
    cube = described(dirty, bad_bands=(14,), fill=123, wavelengths=tuple(with_bands(wavelengths)))
    selection = select(cube, **options)
    assert selection.wavelengths == expected.wavelengths
    assert selection.indices == tuple(band + 1 + (band >= 5) for band in expected.indices)
    assert selection.scores == pytest.approx(expected.scores)
    assert selection.left_out == {0: "constant", 6: "missing", 14: "bad"}
    assert selection.pixels == clean[0].size


@every_method
def test_windows_change_nothing(method, monkeypatch):
    array = mixed(lines=23, samples=31)
    array[3, 4, 5] = np.nan
    expected = select(array, **arguments(method, array))
    monkeypatch.setattr(pixels.reading, "READ_BYTES", 8000)
    monkeypatch.setattr(pixels.reading, "WINDOW_SAMPLES", 300)
    selection = select(described(array, chunks=(8, 8)), **arguments(method, array))
    assert selection.indices == expected.indices
    assert selection.scores == pytest.approx(expected.scores)


@every_method
@given(array=small_cubes)
def test_any_cube_gives_distinct_bands_or_a_clear_error(method, array):
    options = arguments(method, array)
    try:
        selection = select(array, **options)
    except CubezipError:
        return
    assert len(set(selection.indices) - set(selection.left_out)) == options["k"]
    assert np.isfinite(selection.scores).all()


@every_method
@pytest.mark.parametrize("shape", [(1, 9, 9), (2, 9, 9), (40, 4, 5), (6, 1, 50), (6, 50, 8)])
def test_few_bands_few_pixels_and_exact_copies(method, shape):
    array = mixed(shape[0], 0, *shape[1:]).repeat(3, axis=0)
    options = arguments(method, array)
    assert len(set(select(array, **options).indices)) == options["k"]


@pytest.mark.parametrize("measure", ["kl", "mi"])
@pytest.mark.parametrize("method", RANKINGS)
def test_any_ranking_can_be_decorrelated(method, measure):
    array = mixed()
    options = arguments(method, array)
    assert select(array, **options, decorrelate=measure, threshold=0).indices == select(array, **options).indices
    assert select(array, **options | {"k": 12}, decorrelate=measure).indices == tuple(range(12))


@given(st.lists(st.floats(1e-6, 1e6), min_size=12, max_size=12), st.integers(1, 12))
def test_default_ignores_each_band_s_gain_and_offset(gains, k):
    array = mixed()
    assert select((array + 1e5) * np.reshape(gains, (12, 1, 1)), k).indices == select(array, k).indices


def test_a_band_that_varies_only_in_invalid_pixels_is_constant():
    array = mixed()
    array[2] = 0.1
    array[2, 0, 0], array[7, 0, 0] = 5, np.nan
    assert select(array, 11).left_out == {2: "constant"}


def test_a_wild_pixel_does_not_move_the_default(sample_cube):
    array = sample_cube.copy()
    array[:, 5, 5] = 0
    expected = select(array, 10)
    array[:, 5, 5] = np.random.default_rng(0).integers(0, 65536, 200)
    assert select(array, 10).indices == expected.indices


@pytest.mark.parametrize("dtype", ["u2", "f4"])
def test_interpolated_bands_do_not_pass_for_clean_ones(sample_cube, dtype):
    array = sample_cube.astype(float)
    array[101:108] = np.linspace(array[101], array[107], 7)
    array = (array.round() if dtype == "u2" else array).astype(dtype)
    assert len(set(select(array, 14).indices) & set(range(101, 108))) <= 1
    assert not set(select(array, 14, method="msnrpca").indices) & set(range(101, 108))


def test_memory_is_bounded():
    line = np.random.default_rng(0).integers(1, 4000, (32, 1, 2048), np.int16)
    cube = np.broadcast_to(line, (32, 2048, 2048))  # 1 GiB as float64
    tracemalloc.start()
    selection = select(cube, 5, method="mvpca")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert selection.pixels == 2048 * 2048
    assert peak < 100 << 20


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"k": 0}, UsageError, "at least 1"),
        ({"k": 2.5}, UsageError, "whole number"),
        ({"k": 13}, UsageError, "the cube has 12"),
        ({"method": "pca"}, UsageError, "mvpca"),
        ({"method": "triplet"}, UsageError, "3 bands"),
        ({"method": "mmca"}, UsageError, "needs labels"),
        ({"method": "target"}, UsageError, "needs a target"),
        ({"method": "ocf", "labels": np.ones((14, 18))}, UsageError, "does not use labels"),
        ({"labels": np.ones((18, 14))}, InputError, r"shaped \(14, 18\)"),
        ({"labels": np.ones((14, 18))}, InputError, "two classes"),
        ({"labels": np.zeros((14, 18))}, InputError, "two classes"),
        ({"labels": np.full((14, 18), 0.5)}, InputError, "whole numbers"),
        ({"target": np.ones(11)}, InputError, r"shaped \(12,\)"),
        ({"target": np.full(12, np.nan)}, InputError, "no value for band 0"),
        ({"target": np.ma.masked_equal(np.arange(12), 2)}, InputError, "no value for band 2"),
        ({"target": [[1, 2], [3]]}, InputError, "must be an array"),
        ({"labels": [[1, 2], [3]]}, InputError, "must be an array"),
        ({"method": "mvpca", "decorrelate": "kl", "threshold": "1"}, UsageError, "0 or more"),
        ({"decorrelate": "kl"}, UsageError, "only a ranking"),
        ({"method": "mvpca", "decorrelate": "sam"}, UsageError, "kl, mi"),
        ({"method": "mvpca", "threshold": 1}, UsageError, "goes with"),
        ({"method": "mvpca", "decorrelate": "mi", "threshold": 2}, UsageError, "only 1 bands"),
        ({"cube": np.ones((5, 5))}, UsageError, "bands, lines, samples"),
        ({"cube": [[[1, 2], [3]]]}, InputError, "must be an array"),
        ({"cube": np.ones((5, 5, 5))}, InputError, "no usable bands"),
        ({"cube": np.ones((5, 0, 5))}, InputError, "no samples"),
        ({"cube": np.full((5, 5, 5), np.nan)}, InputError, "no valid pixels"),
        ({"cube": np.ones((5, 5, 5), complex)}, InputError, "complex"),
        ({"cube": np.ones((4097, 1, 1))}, LimitError, "4096"),
        ({"cube": described(mixed(), bad_bands=tuple(range(9)))}, InputError, "all but 3"),
    ],
)
def test_refusals(options, error, message):
    with pytest.raises(error, match=message):
        select(**{"cube": mixed(), "k": 4} | options)


def test_masked_labels_are_unlabelled():
    labels = np.ma.masked_equal(np.arange(14 * 18).reshape(14, 18) % 3 + 1, 3)
    assert select(mixed(), 4, labels=labels) == select(mixed(), 4, labels=labels.filled(0))


@pytest.mark.parametrize("n", [0, 2.5, "2"])
def test_a_quicklook_takes_a_whole_number(n):
    with pytest.raises(UsageError, match="whole number of at least 1"):
        quicklook(mixed(), n)


@pytest.mark.parametrize("among", [[], [-1], [12], [1.5, 2, 7], ["red"], {1, 2, 7}])
def test_colours_take_a_list_of_the_cubes_bands(among):
    with pytest.raises(UsageError, match="bands 0 to 11"):
        rgb(mixed(), among=among)


@given(small_cubes, st.integers(1, 10))
def test_any_cube_has_a_quicklook_with_colours(array, n):
    bands = quicklook(array, n)
    assert len(bands) == len(set(bands) & set(range(len(array)))) == min(n, len(array))
    assert set(rgb(array, among=bands)) <= set(bands)


def test_quicklook_is_the_default_selection_and_its_colours_the_triplet(sample_cube):
    assert quicklook(sample_cube, 6) == select(sample_cube, 6).indices
    assert rgb(sample_cube) == select(sample_cube, 3, method="triplet").indices[::-1]


def test_red_is_the_longest_wavelength():
    assert rgb(described(mixed(3), wavelengths=(650, 550, 450))) == (0, 1, 2)
