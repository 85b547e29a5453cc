"""The published predictors, against their formulas."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from cubezip.fit.curve import DEVIATIONS, SPREAD
from cubezip.predict.grnn import BINS
from cubezip.predictors import compare
from cubezip.predictors.published import Regression, least_squares, rizzo


def direct_grnn(inputs, targets, queries, spread):
    return softmax(-0.5 * ((queries[:, None] - inputs) / (spread * inputs.std())) ** 2, axis=1) @ targets


@pytest.mark.parametrize("spread", [0.03, 0.125, 1])
@pytest.mark.parametrize("band", [3, 30, 60, 104, 150, 190])
def test_the_binned_grnn_follows_the_direct_formula(sample_cube, band, spread):
    inputs, targets, actual = sample_cube[band - 2 : band + 1, ::2, ::2].reshape(3, -1).astype(float)
    binned, direct = Regression(inputs, targets, spread)(targets), direct_grnn(inputs, targets, targets, spread)
    covered = np.abs(targets[:, None] - inputs).min(axis=1) < spread * inputs.std()
    assert np.abs(binned - direct)[covered].max(initial=0) < 0.05 * targets.std()
    assert np.mean((actual - binned) ** 2) == pytest.approx(np.mean((actual - direct) ** 2), rel=0.02)


def test_far_from_its_inputs_the_grnn_gives_the_nearest_target():
    inputs, targets = np.array([0.0, 0, 100, 1000]), np.array([1.0, 3, 50, -7])
    queries = np.array([-1e6, -300, 400, 700, 1e6])
    assert direct_grnn(inputs, targets, queries, 0.02) == pytest.approx([2, 2, 50, -7, -7])
    assert Regression(inputs, targets, 0.02)(queries) == pytest.approx([2, 2, 50, -7, -7])


def test_the_grnn_wins_where_one_curve_leads_from_each_band_to_the_next():
    bands = [np.random.default_rng(0).random((64, 64))]
    for _ in range(5):
        bands.append(4 * bands[-1] * (1 - bands[-1]))
    result = compare(np.array(bands), ["grnn", "miguel"], spread=0.02)
    assert (result.scores["grnn"].mse < result.scores["miguel"].mse / 1000).all()


def test_the_default_spread_is_the_codecs(sample_cube):
    assert compare(sample_cube[:3], "grnn").spread == SPREAD * 2 * DEVIATIONS / BINS


@given(st.integers(1, 48), st.integers(100, 1500), st.sampled_from([1e-25, 1.0, 1e25]), st.integers(0, 99))
def test_least_squares_agrees_with_numpy(variables, pixels, scale, seed):
    rng = np.random.default_rng(seed)
    rows = scale * (1000 + 100 * rng.normal(size=pixels) + rng.normal(size=(variables + 1, pixels)))
    expected = np.linalg.lstsq(rows[1:].T, rows[0], rcond=None)[0]
    assert least_squares(rows[1:], rows[0]) == pytest.approx(expected, abs=1e-4)


def test_least_squares_takes_copies_and_zeros():
    band = np.arange(100.0)
    inputs = np.array([band, band, 0 * band])
    assert least_squares(inputs, 3 * band) @ inputs == pytest.approx(3 * band, abs=1e-3)


def test_the_linear_predictors_are_those_of_the_paper(sample_cube):
    cube = sample_cube[20:30]
    result, pixels = compare(cube, ["previous", "miguel", "mielikainen"], order=3), cube.reshape(10, -1).astype(float)

    def mse(inputs, target):
        return np.mean((target - np.rint(np.linalg.lstsq(inputs.T, target, rcond=None)[0] @ inputs)) ** 2)

    for i, z in enumerate(result.bands):
        expected = {
            "previous": np.mean((pixels[z] - pixels[z - 1]) ** 2),
            "miguel": mse(np.vstack([pixels[z - 1], np.ones(pixels.shape[1])]), pixels[z]),
            "mielikainen": mse(pixels[max(z - 3, 0) : z], pixels[z]),
        }
        assert {name: scores.mse[i] for name, scores in result.scores.items()} == pytest.approx(expected, rel=1e-3)


def test_rizzo_uses_the_valid_causal_neighbours():
    images = np.random.default_rng(0).normal(size=(2, 6, 7))
    images[:, 2, 3] = images[:, 0, 1] = np.nan
    expected = images[0].copy()
    for y, x in np.ndindex(6, 7):
        near = [(v, u) for v, u in [(y, x - 1), (y - 1, x), (y - 1, x - 1)] if min(u, v) >= 0]
        changes = [images[1][at] - images[0][at] for at in near if not np.isnan(images[0][at])]
        expected[y, x] += np.mean(changes) if changes else 0
    np.testing.assert_allclose(rizzo(1, images.__getitem__), expected)
