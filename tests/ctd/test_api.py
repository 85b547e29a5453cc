import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

from cubezip import ctd
from cubezip.cube import ArrayCube
from cubezip.errors import InputError, LimitError, UsageError
from cubezip.metadata import Metadata
from tests.ctd.scenes import accuracy, fields


@pytest.mark.parametrize(
    "options",
    [{}, {"landmarks": 200}, {"landmarks": None}, {"exact": True}, {"metric": "angle"}, {"adaptive": False}],
    ids=str,
)
def test_materials_are_found(options):
    cube, truth = fields()
    labels = ctd.cluster(cube, 4, **options)
    assert (labels.shape, labels.dtype) == (truth.shape, np.int32)
    assert accuracy(labels, truth) == 1


def test_scene_without_spatial_order():
    cube, truth = fields(noise=50)
    order = np.random.default_rng(0).permutation(truth.size).reshape(truth.shape)
    assert accuracy(ctd.cluster(cube.reshape(len(cube), -1)[:, order], 4), truth.ravel()[order]) == 1


def test_rings_that_k_means_cannot_part():
    rng = np.random.default_rng(0)
    truth = np.repeat([1, 2], 600).reshape(40, 30)
    angle = rng.uniform(0, 2 * np.pi, truth.shape)
    cube = 10 + truth * np.stack([np.cos(angle), np.sin(angle)]) + rng.normal(0, 0.03, (2, *truth.shape))
    assert accuracy(KMeans(2, random_state=0).fit_predict(cube.reshape(2, -1).T), truth.ravel()) < 0.7
    assert accuracy(ctd.cluster(cube, 2, smoothing=1), truth) == 1


def test_angle_ignores_brightness():
    cube, truth = fields(noise=2)
    lit = cube * np.random.default_rng(0).uniform(0.05, 1, truth.shape)
    assert accuracy(ctd.cluster(lit, 4, metric="angle"), truth) == 1


@pytest.mark.parametrize("scale", [1e-20, 1e20])
def test_units_do_not_matter(scale):
    cube, truth = fields()
    assert accuracy(ctd.cluster(cube.astype(float) * scale, 4), truth) == 1
    np.testing.assert_allclose(ctd.anomaly(cube.astype(float) * scale), ctd.anomaly(cube), rtol=1e-3)


def test_one_wild_pixel_spoils_nothing():
    cube, truth = fields()
    cube[:, 3, 3], truth[3, 3] = np.linspace(1e20, 1e25, len(cube)), 0
    assert accuracy(ctd.cluster(cube, 4), truth) == 1


def test_landmarks_agree_with_the_whole_graph_on_real_data(sample_cube):
    whole = ctd.cluster(sample_cube, 3)
    assert accuracy(ctd.cluster(sample_cube, 3, landmarks=2500), whole + 1) > 0.9


def test_a_seed_repeats_and_another_differs(sample_cube):
    first, again, other = (ctd.embed(sample_cube, landmarks=1500, seed=seed) for seed in (1, 1, 2))
    assert (first.shape, first.dtype) == ((20, 72, 72), np.float32)
    assert first.tobytes() == again.tobytes() != other.tobytes()
    np.testing.assert_array_equal(*(ctd.cluster(sample_cube, 7, landmarks=500, seed=1) for _ in range(2)))


def test_fill_and_nan_pixels_have_no_label_and_no_influence():
    clean, truth = fields()
    dirty = np.concatenate([clean, np.full_like(clean[:, :3], 15000)], axis=1)
    dirty[:, -1], dirty[:, -2, :5] = -9999, clean[:, 0, :5]
    dirty[7, -2, :5] = [np.nan, np.inf, -np.inf, np.nan, np.nan]
    cube = ArrayCube(dirty)
    cube.metadata = Metadata(fill=15000)
    labels, embedding, score = ctd.cluster(cube, 4), ctd.embed(cube), ctd.anomaly(cube)
    assert (labels[-3:] == -1).all()
    assert np.isnan(embedding[:, -3:]).all()
    assert np.isnan(score[-3:]).all()
    assert accuracy(labels[:-3], truth) == 1
    np.testing.assert_array_equal(embedding[:, :-3], ctd.embed(clean))


def test_a_dead_band_costs_no_pixels():
    cube, truth = fields()
    cube[5] = np.nan
    assert accuracy(ctd.cluster(cube, 4), truth) == 1


@pytest.mark.parametrize("materials", [2, 3, 30])
def test_as_many_clusters_as_distinct_spectra(materials):
    cube, truth = fields(materials, samples=60, noise=0)
    assert accuracy(ctd.cluster(cube, materials), truth) == 1
    with pytest.raises(InputError, match=f"{materials + 1} distinct spectra.* only {materials}"):
        ctd.cluster(cube, materials + 1)


def test_copies_share_a_place():
    cube, _ = fields()
    embedding = ctd.embed(cube.repeat(3, axis=1), smoothing=1)
    np.testing.assert_array_equal(embedding[:, ::3], embedding[:, 2::3])


@pytest.mark.parametrize(
    ("cube", "message"),
    [
        (np.full((5, 4, 4), 7), "constant"),
        (np.arange(1, 6).reshape(5, 1, 1), "constant"),
        (np.full((5, 4, 4), np.nan), "no valid pixels"),
        (np.zeros((5, 0, 4)), "no samples"),
        (np.ones((5, 4, 4), complex), "complex"),
    ],
)
def test_cubes_with_nothing_to_embed(cube, message):
    with pytest.raises(InputError, match=message):
        ctd.embed(cube)


@given(
    arrays(np.float32, st.tuples(*[st.integers(1, 5)] * 3), elements=st.sampled_from([0, 1, 2, 2.5, 1e9, np.nan])),
    st.sampled_from(["euclidean", "angle"]),
)
def test_any_small_cube_gets_a_result_or_a_reason(cube, metric):
    try:
        labels = ctd.cluster(cube, 2, metric=metric)
    except InputError:
        return
    assert set(labels.ravel()) - {-1} == {0, 1}
    np.testing.assert_array_equal(np.isfinite(ctd.anomaly(cube, metric=metric)), labels >= 0)


@pytest.mark.parametrize(
    ("count", "clusterer"),
    [
        (4, AgglomerativeClustering()),
        (None, GaussianMixture(4)),
        (None, DBSCAN(eps=30)),
        (None, make_pipeline(Normalizer(), KMeans(4))),
    ],
)
def test_other_clusterers(count, clusterer):
    cube, truth = fields()
    before = repr(clusterer)
    assert accuracy(ctd.cluster(cube, count, clusterer=clusterer, landmarks=400, dimensions=3), truth) == 1
    assert repr(clusterer) == before


def test_a_clusterer_that_fails_is_named():
    with pytest.raises(InputError, match="DBSCAN cannot cluster"):
        ctd.cluster(fields()[0], clusterer=DBSCAN(eps=-1))


@pytest.mark.parametrize("landmarks", [None, 300])
def test_anomalies_outscore_every_background_material(landmarks):
    cube, truth = fields(lines=48)
    planted = np.zeros(truth.shape, bool)
    planted[5, 5] = planted[30:34, 20:24] = True
    cube[:, 5, 5] += np.random.default_rng(1).normal(0, 300, len(cube))
    cube[::2, 30:34, 20:24] += 600
    score = ctd.anomaly(cube, landmarks=landmarks)
    assert score[planted].min() > 1.5 * score[~planted].max()


def test_targets_smaller_than_a_pixel_stand_out_of_real_data(sample_cube):
    cube = sample_cube.astype(np.float32)
    cube[:, 10::25, 10::25] += 0.15 * (3000 - cube[:, 10::25, 10::25])  # a grey panel
    score = ctd.anomaly(cube, landmarks=2000)
    assert score[10::25, 10::25].min() > np.quantile(score, 0.95)


def test_progress_reaches_the_last_line():
    seen = []
    ctd.embed(fields()[0], progress=lambda *state: seen.append(state))
    assert seen[-1] == ("embedding", 24, 24)


@pytest.mark.parametrize(
    "options",
    [
        {"n_clusters": None},
        {"n_clusters": 0},
        {"n_clusters": 2.5},
        {"clusterer": DBSCAN()},
        {"clusterer": KMeans},
        {"clusterer": "kmeans"},
        {"metric": "cosine"},
        {"smoothing": 4},
        {"neighbors": 0},
        {"landmarks": 1},
        {"seed": -1},
        {"exact": True, "dimensions": 5},
    ],
    ids=str,
)
def test_wrong_arguments(options):
    with pytest.raises(UsageError):
        ctd.cluster(fields()[0], **{"n_clusters": 4, **options})


@pytest.mark.parametrize("options", [{"exact": True}, {"landmarks": None}, {"landmarks": 10**6}, {"dimensions": 999}])
def test_limits(options):
    with pytest.raises(LimitError, match="limited to"):
        ctd.embed(fields(bands=4, lines=400, samples=300)[0], **options)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_anomaly_scores_are_numbers_where_distances_underflow():
    cube = np.random.default_rng(0).uniform(1, 2, (6, 12, 12)) * 1e-200
    assert np.isfinite(ctd.anomaly(cube)).all()
