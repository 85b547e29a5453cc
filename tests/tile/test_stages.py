"""Each stage of the model removes the redundancy that it is there for. Bounds come from the noise that was put in."""

import numpy as np
import pytest

from cubezip.prepare import repeats
from cubezip.segment import LEVELS
from cubezip.tile import decode_tile
from cubezip.tile.cells import cut_segments
from cubezip.tile.payload import Mode
from tests.tile.cubes import bits, curved, light, noise, rectified, round_trip, same, size, smooth

both_levels = pytest.mark.parametrize("level", ["fast", "default"])


def entropy(deviation):
    """Of Gaussian noise, in bits, after rounding."""
    return np.log2(2 * np.pi * np.e * (deviation**2 + 1 / 12)) / 2


def counts(signal, deviation):
    return np.rint(20000 + signal + deviation * np.random.default_rng(7).normal(size=signal.shape)).astype(np.uint16)


@both_levels
@pytest.mark.parametrize("deviation", [1, 7, 100, 3000])
def test_white_noise_costs_its_entropy(deviation, level):
    assert bits(counts(np.zeros((16, 128, 128)), deviation), level) == pytest.approx(entropy(deviation), abs=0.08)


@both_levels
def test_spectral_taps_remove_what_bands_share(level):
    ground = np.random.default_rng(0).normal(0, 1000, (64, 64))
    cube = counts(np.linspace(1, 2, 96)[:, None, None] * ground, 5)
    assert bits(cube, level) < entropy(5) + 0.4  # a band alone takes 7.6 more


@both_levels
def test_the_spatial_filter_removes_what_neighbours_share(level):
    steps = np.random.default_rng(0).normal(0, 10, (8, 128, 128))
    assert bits(counts(steps.cumsum(1).cumsum(2), 0), level) < entropy(10) + 1  # one neighbour alone leaves 3 more


@both_levels
def test_column_means_remove_detector_bias(level):
    bias = np.random.default_rng(0).normal(0, 5, (8, 1, 128)) + np.zeros((256, 1))
    assert bits(counts(bias, 5), level) < entropy(5) + 0.1  # the two pixels above alone leave 0.21


@both_levels
def test_the_size_model_follows_each_pixels_noise(level):
    deviations = np.random.default_rng(0).choice([2, 60], (64, 64))
    assert bits(counts(np.zeros((96, 64, 64)), deviations), level) < entropy(deviations).mean() + 0.35


def test_the_grnn_learns_a_curved_map_between_bands():
    assert "grnn" in round_trip(curved()).predictors
    assert bits(curved()) < bits(curved(), without=["grnn"]) - 1


def test_the_grnn_is_absent_at_fast_and_when_left_out():
    assert round_trip(curved(), "fast").predictors == {"linear"}
    assert round_trip(curved(), without=["grnn"]).predictors == {"linear"}


def test_the_grnn_costs_nothing_where_the_map_is_straight():
    cube = smooth((32, 64, 64), "u2")
    assert bits(cube) < 1.001 * bits(cube, without=["grnn"])


@both_levels
def test_repeated_spectra_cost_only_their_pointers(level):
    distinct = smooth((64, 32, 64), "u2")
    order = np.random.default_rng(0).permutation(4096) % 2048
    cube = distinct.reshape(64, -1)[:, order].reshape(64, 64, 64)
    assert size(round_trip(cube, level)) < 1.02 * size(round_trip(distinct, level)) + 2 * 2048
    assert bits(cube, level) < 0.6 * bits(cube, level, without=["repeats"])


@pytest.mark.parametrize("band", range(24))
def test_a_pixel_that_differs_in_one_band_is_no_repeat(band):
    cube = np.repeat(smooth((24, 16, 32), "u2"), 2, axis=2)
    cube[band, ::2, ::2] ^= 1
    round_trip(cube)


def test_floats_repeat_only_if_their_bits_do():
    cube = np.repeat(smooth((12, 16, 32), "f4"), 2, axis=2)
    cube[3, :, 0::2], cube[3, :, 1::2] = 0.0, -0.0
    round_trip(cube)


def test_false_hash_matches_are_dropped(monkeypatch):
    mix = repeats._mix

    def few_hashes(hashes, cells):
        mix(hashes, cells)
        hashes &= 63

    monkeypatch.setattr(repeats, "_mix", few_hashes)
    assert round_trip(rectified((24, 40, 50), "u2")).predictors


@both_levels
def test_constant_bands_cost_almost_nothing(level):
    assert bits(np.arange(50, dtype="u2")[:, None, None] + np.zeros((64, 64), "u2"), level) < 0.02


@pytest.mark.parametrize("level", LEVELS)
def test_a_stored_segment_between_coded_ones(level):
    cube = smooth((264, 64, 64), "u1")
    _, middle, _ = cut_segments(cube)
    middle[:] = noise(middle.shape, "u1")
    cube[:, 0, 1:9] = cube[:, 0, :1]  # the repeats must be sent again after the stored segment
    segments = round_trip(cube, level).segments
    assert [segment.payload[0] == Mode.STORED for segment in segments] == [False, True, False]


@both_levels
def test_leading_segments_decode_without_the_rest(level):
    cube = rectified((96, 128, 128), "u2")
    segments = round_trip(cube, level).segments
    assert len(segments) == 3
    for count in (1, 2):
        out = np.empty_like(cube[: sum(segment.bands for segment in segments[:count])])
        decode_tile(segments[:count], out)
        assert same(out, cube[: len(out)])


@both_levels
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_very_clean_floats_are_predicted_to_near_their_noise(dtype, level):
    """Noise of a part in 30,000 is lost in single-precision sums, unless the fit notices."""
    rng = np.random.default_rng(0)
    spectra = 1 + 0.3 * np.sin(np.arange(64)[:, None] / [5, 9] + [0, 2])
    signal = np.tensordot(spectra, rng.uniform(0.3, 0.9, (2, 64, 64)), 1)
    cube = (signal + rng.normal(0, 4e-5, signal.shape)).astype(dtype)
    assert bits(cube, level) < entropy(4e-5 / np.spacing(cube).astype(float)).mean() + 2


@both_levels
def test_bands_that_copy_each_other_cost_little(level):
    cube = np.rint(100 * light((1, 64, 64))).astype("u2").repeat(40, 0)
    assert bits(cube, level, without=["repeats"]) < 0.5  # 0.3 of it is the first band
