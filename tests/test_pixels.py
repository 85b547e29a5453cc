"""Walking a cube, and telling its valid bands and pixels."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cubezip import pixels
from cubezip.errors import InputError
from tests.bands.cubes import described, mixed


def valid_image(survey):
    image = np.zeros(survey.cube.shape[1:], bool)
    for window, _, valid in survey.walk():
        image[window.slices] = valid
    return image


@given(st.tuples(st.integers(1, 30), st.integers(1, 30)), st.integers(1, 20000))
def test_a_walk_reads_each_chunk_once(chunks, budget):
    array = mixed(5).astype(">f4")
    cube, copy, touched = described(array, chunks), np.zeros_like(array), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pixels.reading, "READ_BYTES", budget)
        patch.setattr(pixels.reading, "WINDOW_SAMPLES", 100)
        for window, values in pixels.reading.walk(cube, range(5)):
            copy[:, *window.slices] += values
        for lines, samples in pixels.reading.windows(cube):
            touched += {(line // chunks[0], sample // chunks[1]) for line in lines for sample in samples}
            assert 20 * len(lines) * len(samples) <= max(budget, 20 * chunks[0] * chunks[1])
    assert np.array_equal(copy, array)
    assert len(touched) == len(set(touched))


@pytest.mark.parametrize(
    ("dtype", "value", "declared"),
    [
        ("f4", np.nan, None),
        ("f4", -np.inf, None),
        ("f4", -3.4028235e38, None),
        ("f4", 9.96921e36, None),
        ("f4", -0.01, -0.01),  # declared as a float64 that float32 cannot hold
        ("i2", -9999, None),
        ("i2", -32768, np.nan),
        ("u2", 15000, 15000.0),
    ],
)
def test_one_missing_sample_costs_its_pixel(dtype, value, declared):
    array = (mixed() + 500).astype(dtype)
    array[4, 2, 3] = value
    survey = pixels.survey(described(array, fill=declared))
    assert len(survey.bands) == 12
    assert np.argwhere(~valid_image(survey)).tolist() == [[2, 3]]
    assert 0 < survey.low.min() < survey.high.max() < 2000


@pytest.mark.parametrize(("value", "is_fill"), [(0, True), (-50, True), (32767, True), (700, False)])
def test_flat_spectra(value, is_fill):
    array = (mixed() + 500).astype("i2")
    array[:, :9] = value
    array[5, 12, 3] = 0  # a dark sample is data
    assert (~valid_image(pixels.survey(described(array)))).sum() == is_fill * 9 * 18


def test_a_band_that_is_mostly_gaps_goes_and_a_shorter_swath_stays():
    array = mixed()
    array[1, :12] = np.nan
    array[6:, :, :4] = np.nan
    survey = pixels.survey(described(array))
    assert survey.left_out == {1: "missing"}
    assert valid_image(survey).sum() == 14 * 14


def test_masked_samples_are_missing():
    array = np.ma.array(mixed().astype(int))
    array[3, 1, 1] = np.ma.masked
    with pixels.as_cube(array) as cube:
        assert np.argwhere(~valid_image(pixels.survey(cube))).tolist() == [[1, 1]]


def test_the_sample_is_even_seeded_and_blind_to_storage(monkeypatch):
    array = mixed(4, lines=100, samples=100)
    array[:, :50] = np.nan
    whole = pixels.survey(described(array), 400)
    assert np.array_equal(whole.sample, array.reshape(4, -1)[:, whole.positions])
    assert np.bincount(whole.positions // 2500).tolist() == pytest.approx([0, 0, 200, 200], abs=40)
    assert not np.array_equal(pixels.survey(described(array), 400, seed=1).positions, whole.positions)
    monkeypatch.setattr(pixels.reading, "READ_BYTES", 5000)
    assert np.array_equal(pixels.survey(described(array, (16, 8)), 400).positions, whole.positions)


def test_a_masked_complex_array_is_refused_like_any_other():
    with pixels.as_cube(np.ma.masked_array(mixed(5) * (1 + 1j))) as cube, pytest.raises(InputError, match="complex"):
        pixels.survey(cube)
