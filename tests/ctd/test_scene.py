"""Features and smoothing, and that neither depends on how the cube is cut up."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from cubezip import pixels
from cubezip.ctd import Settings
from cubezip.ctd.features import Projection
from cubezip.ctd.scene import Scene
from cubezip.ctd.smoothing import smooth
from cubezip.cube import ArrayCube
from tests.ctd.scenes import fields


class ChunkedCube(ArrayCube):
    def __init__(self, array, chunks):
        super().__init__(array)
        self.chunks, self.reads = chunks, np.zeros(array.shape[1:], int)

    def read(self, bands, lines, samples):
        self.reads[np.ix_(lines, samples)] += 1
        return super().read(bands, lines, samples)


def all_features(cube, **options):
    return np.concatenate([strip.features for strip in Scene(cube, Settings(**options), None).strips("test")])


@given(st.integers(1, 12), st.integers(1, 14), st.integers(1, 400), st.sampled_from([1, 3, 7]))
def test_features_do_not_depend_on_the_windows(chunk_lines, chunk_samples, piece, smoothing):
    array, _ = fields(bands=8, lines=11, samples=13)
    array[:, 4:6] = array[:, 9, 3] = np.nan
    expected = all_features(ArrayCube(array), smoothing=smoothing, components=4)
    cube = ChunkedCube(array, (chunk_lines, chunk_samples))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pixels.reading, "READ_BYTES", 1)
        patch.setattr(pixels.reading, "WINDOW_SAMPLES", piece)
        np.testing.assert_array_equal(all_features(cube, smoothing=smoothing, components=4), expected)
    assert (cube.reads == 2).all()  # the survey, and the pass


def test_components_keep_real_distances(sample_cube):
    spectra = sample_cube.reshape(len(sample_cube), -1).astype(float)
    kept = pdist(Projection.fit(spectra, "euclidean", 32)(spectra[:, ::20])) / pdist(spectra[:, ::20].T)
    assert np.median(kept) > 0.99
    assert kept.max() < 1 + 1e-9


def test_angle_features_are_chords():
    spectra = np.random.default_rng(0).random((6, 30))
    chords = pdist(Projection.fit(spectra, "angle", None)(spectra))
    np.testing.assert_allclose(2 * np.arcsin(chords / 2), np.arccos(1 - pdist(spectra.T, "cosine")))


def test_smoothing_averages_noise_but_crosses_no_edge_or_gap():
    truth = np.tile(np.repeat([0.0, 1000.0], 10), (20, 1))[..., None]
    image = truth + np.random.default_rng(0).normal(size=truth.shape)
    image[5, 5] = np.nan
    valid = np.flatnonzero(~np.isnan(image))
    errors = smooth(image, valid, 1, 10.0) - truth.reshape(-1, 1)[valid]
    assert errors.std() < 0.4
    assert np.abs(errors).max() < 1.5
