"""Band selection: the accuracy of each method, the time and memory for a 2 GB cube, and what a quicklook costs."""

from functools import cache

import numpy as np
import pytest

import cubezip
from bench.peak import peak_mib
from bench.scenes import repeated, write_envi
from corpus.scenes import Scene
from cubezip.bands import MEASURES, METHODS, select
from tests.bands.accuracy import indian_pines, overall_accuracy

DECORRELATED = [f"{ranking}+{measure}" for ranking in ("mvpca", "msnrpca", "mmca") for measure in MEASURES]
STRIP, STRIPS = Scene(bands=224, lines=128, samples=1000), 35


@pytest.fixture(scope="module", params=["indian_pines", "salinas_a"])
def scene(request):
    """A cube, its labels, and how many bands to choose. On Salinas-A, 14 bands would hardly tell methods apart."""
    if request.param == "indian_pines":
        return *indian_pines(), 14
    if not (folder := request.config.getoption("cubes")):
        pytest.skip("needs --cubes FOLDER, with aviris_salinasA.npy and labels/aviris_salinasA.npy")
    return np.load(folder / "aviris_salinasA.npy"), np.load(folder / "labels" / "aviris_salinasA.npy"), 5


@pytest.mark.parametrize("name", ["all", "even", *METHODS, *DECORRELATED])
def test_accuracy(scene, name, row):
    cube, labels, k = scene
    method, _, measure = name.partition("+")

    def chosen(**known):
        return select(
            cube, 3 if method == "triplet" else k, method=method, decorrelate=measure or None, **known
        ).indices

    unsupervised = cache(chosen)

    def choose(training):
        if method in ("all", "even"):
            return np.linspace(0, len(cube) - 1, k if method == "even" else len(cube)).round().astype(int)
        if method == "mmca":
            return chosen(labels=training)
        if method == "target":
            commonest = np.bincount(training[training > 0]).argmax()
            return chosen(target=cube[:, training == commonest].mean(axis=1))
        return unsupervised()

    row["accuracy"] = overall_accuracy(cube, labels, choose)


@pytest.fixture(scope="module")
def large_files(tmp_path_factory):
    source = write_envi(tmp_path_factory.mktemp("bands") / "large.bil", repeated(STRIP, STRIPS), "bil")
    cubezip.compress_file(source)
    files = {"envi": source, "archive": source.with_name("large.bil.cubez")}
    yield files
    for path in files.values():
        path.unlink()


@pytest.mark.parametrize("kind", ["envi", "archive"])
def test_2_gb(large_files, kind, benchmark, row):
    row["peak MiB"] = benchmark.pedantic(peak_mib, ("bands", large_files[kind], "-k", "14"), rounds=2)
    if benchmark.stats:
        row["s"] = benchmark.stats.stats.min


@pytest.mark.parametrize("bands", [3, 8])
def test_quicklook_size(cube, bands, row, tmp_path):
    np.save(tmp_path / "cube.npy", cube)
    plain, ordered = tmp_path / "plain.cubez", tmp_path / "quicklook.cubez"
    cubezip.compress_file(tmp_path / "cube.npy", plain)
    cubezip.compress_file(tmp_path / "cube.npy", ordered, quicklook=bands)
    row["% larger"] = 100 * (ordered.stat().st_size / plain.stat().st_size - 1)
