"""The measures, against scikit-image and scipy, and what they leave out."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy
from skimage.metrics import mean_squared_error, peak_signal_noise_ratio, structural_similarity

import cubezip
from corpus.scenes import Scene
from cubezip.cube import ArrayCube
from cubezip.predictors import PREDICTORS, compare

PUBLISHED = PREDICTORS[:5]


def counted_entropy(residuals):
    return entropy(np.unique(residuals, return_counts=True)[1], base=2)


def assert_same(first, second, measures=("mse", "psnr", "ssim", "entropy"), **tolerance):
    for name, scores in first.scores.items():
        for measure in measures:
            assert getattr(scores, measure) == pytest.approx(getattr(second.scores[name], measure), **tolerance)


def test_real_bands_agree_with_scikit_image(sample_cube):
    result, cube = compare(sample_cube, "previous"), sample_cube.astype(float)
    scores = result.scores["previous"]
    assert result.bands.tolist() == list(range(2, len(cube)))
    for i, z in enumerate(result.bands):
        pair, peak = (cube[z], cube[z - 1]), np.ptp(cube[z])
        assert scores.mse[i] == pytest.approx(mean_squared_error(*pair))
        assert scores.psnr[i] == pytest.approx(peak_signal_noise_ratio(*pair, data_range=peak))
        assert scores.ssim[i] == pytest.approx(structural_similarity(*pair, data_range=peak))
        assert scores.entropy[i] == pytest.approx(counted_entropy(cube[z] - cube[z - 1]), abs=0.01)


@given(st.integers(7, 40), st.integers(7, 40), st.sampled_from([1e-20, 1.0, 1e20]), st.integers(0, 99))
def test_ssim_of_any_shape_and_scale(lines, samples, scale, seed):
    cube = np.random.default_rng(seed).normal(size=(3, lines, samples)).cumsum(axis=0)
    expected = structural_similarity(cube[2], cube[1], data_range=np.ptp(cube[2]))
    assert compare(cube * scale, "previous").scores["previous"].ssim == pytest.approx([expected])


def test_an_image_smaller_than_the_window_has_no_ssim(sample_cube):
    result = compare(sample_cube[:8, :6])
    assert all(scores.ssim is None and np.isfinite(scores.mse).all() for scores in result.scores.values())


def test_an_exact_prediction(sample_cube):
    scores = compare(sample_cube[[0, 1, 1]], "previous").scores["previous"]
    assert scores.means() == pytest.approx({"mse": 0, "psnr": np.inf, "ssim": 1, "entropy": 0})


def test_one_exact_band_leaves_the_mean_psnr_finite(sample_cube):
    scores = compare(sample_cube[[0, 1, 1, 2]], "previous").scores["previous"]
    assert scores.psnr.tolist() == [np.inf, scores.means()["psnr"]]


def test_tiles_add_up_to_the_whole():
    cube = Scene(4, 600, 400).array().astype(np.int32)
    scores, image = compare(cube, "previous").scores["previous"], cube.astype(float)
    assert scores.mse[1] == pytest.approx(mean_squared_error(image[3], image[2]))
    assert scores.entropy[1] == pytest.approx(counted_entropy(cube[3] - cube[2]), abs=0.01)
    whole = structural_similarity(image[3], image[2], data_range=np.ptp(image[3]))
    assert scores.ssim[1] == pytest.approx(whole, abs=0.005)


@pytest.mark.parametrize("deviation", [3, 3e3, 3e6, 3e12])
def test_entropy_of_wide_and_shifted_residuals(deviation):
    noise = np.random.default_rng(0).normal(1000 * deviation, deviation, (3, 500, 500))
    scores = compare(np.rint(noise).astype(np.int64).cumsum(axis=0), "previous").scores["previous"]
    assert scores.entropy == pytest.approx([np.log2(deviation * np.sqrt(2 * np.pi * np.e))], abs=0.03)


@pytest.mark.parametrize(("dtype", "fill"), [("int16", -9999), ("uint16", 0), ("float32", np.nan), (">f4", -3.4e38)])
def test_a_border_of_fill_changes_nothing(sample_cube, dtype, fill):
    cube = sample_cube[115:135].astype(dtype)
    padded = np.pad(cube, ((0, 0), (9, 3), (5, 20)), constant_values=fill)
    assert_same(compare(cube, PUBLISHED), compare(padded, PUBLISHED))
    plain, bordered = compare(cube, "default"), compare(padded, "default")
    assert bordered.pixels == cube[0].size
    # The codec sees the border, and so predicts a little differently. Counting it would take a bit off the entropy.
    assert bordered.scores["default"].entropy.mean() == pytest.approx(plain.scores["default"].entropy.mean(), abs=0.1)


def test_tiles_of_nothing_but_fill():
    cube = Scene(6, 600, 400, "float32").array()
    cube[:, :320] = np.nan
    result = compare(cube)
    assert result.pixels == 280 * 400
    assert all(np.isfinite(values).all() for scores in result.scores.values() for values in scores.by_band().values())


def test_unusable_bands_are_stepped_over(sample_cube):
    cube = ArrayCube(sample_cube[:10].astype(np.float32))
    cube.array[4], cube.array[7] = np.nan, 5
    cube.metadata = cubezip.Metadata(wavelengths=tuple(range(400, 500, 10)), bad_bands=(1,))
    result = compare(cube, PUBLISHED)
    assert result.left_out == {1: "bad", 4: "missing", 7: "constant"}
    assert (result.bands.tolist(), result.wavelengths.tolist()) == ([3, 5, 6, 8, 9], [430, 450, 460, 480, 490])
    assert_same(result, compare(cube.array[[0, 2, 3, 5, 6, 8, 9]], PUBLISHED))


def test_scaled_integers_have_the_entropy_of_the_integers(sample_cube):
    names = [*PUBLISHED, "fast", "default"]  # the model of max depends on the type
    whole, scaled = compare(sample_cube[::5], names), compare(sample_cube[::5].astype(np.float32) / 10000, names)
    assert scaled.steps == pytest.approx(1e-4, rel=1e-3)
    assert_same(whole, scaled, ["entropy"], abs=0.02)


def test_a_lattice_with_no_neighbouring_values():
    cube = np.rint(7.3 * np.random.default_rng(0).integers(0, 80, (3, 30, 30))) / 592
    assert compare(cube, "previous").steps == pytest.approx([1 / 592])


@pytest.mark.parametrize("pixels", [10, 30, 1000, 32768])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_true_floats_get_twelve_bits(pixels, dtype):
    cube = np.random.default_rng(0).normal(10, 1, (12, 1, pixels)).astype(dtype)
    assert compare(cube, "previous").steps == pytest.approx(np.ptp(cube[2:], axis=(1, 2)) / 4096)


@pytest.mark.parametrize("shape", [(5, 1, 40), (5, 40, 1), (4, 1, 2), (5, 20, 20)])
@pytest.mark.parametrize("dtype", ["i1", "u1", ">i2", "u4", "i8", "u8", "f2", "f4", "f8"])
def test_every_type_over_its_whole_range(shape, dtype):
    rng, kind = np.random.default_rng(0), np.dtype(dtype)
    if kind.kind == "f":
        decades = 4 if dtype == "f2" else 25
        cube = (rng.normal(size=shape) * 10 ** rng.uniform(-decades, decades, shape)).astype(kind)
    else:
        cube = np.frombuffer(rng.bytes(np.prod(shape) * kind.itemsize), kind).reshape(shape)
    for scores in compare(cube).scores.values():
        assert np.isfinite([scores.mse, scores.entropy]).all()


def test_threads_change_no_figure():
    cube = Scene(8, 40, 1000).array()
    assert_same(compare(cube, threads=1), compare(cube, threads=3), rel=0, abs=0)


@pytest.mark.parametrize(
    "arguments",
    [
        *({"predictors": names} for names in ([], "lut", None, [["grnn"]])),
        *({"order": order} for order in (0, 2.5)),
        *({"spread": spread} for spread in (np.nan, None, "1")),
    ],
)
def test_bad_arguments(sample_cube, arguments):
    with pytest.raises(cubezip.UsageError):
        compare(sample_cube, **arguments)


def test_cubes_that_cannot_be_compared(sample_cube):
    for cube in sample_cube[:2], sample_cube[:, :0], np.full((5, 9, 9), np.nan), sample_cube.astype(np.complex64):
        with pytest.raises(cubezip.InputError):
            compare(cube)
