"""The comparison of predictors: their scores on Indian Pines, and the time and memory for a large cube."""

import numpy as np
import pytest

from bench.peak import peak_mib
from corpus.scenes import Scene
from cubezip.predictors import PREDICTORS, compare
from tests.bands.accuracy import indian_pines

LARGE = Scene(bands=224, lines=768, samples=1000)


@pytest.mark.parametrize("name", PREDICTORS)
def test_indian_pines(name, row):
    scores = compare(indian_pines()[0], name).scores[name]
    row.update({"median mse": np.median(scores.mse), **scores.means()})


@pytest.mark.parametrize("spread", [0.01, 0.03, 0.06, 0.125, 0.25, 0.5])
def test_indian_pines_grnn_spread(spread, row):
    row.update(compare(indian_pines()[0], "grnn", spread=spread).scores["grnn"].means())


@pytest.mark.parametrize("rival", PREDICTORS[:1] + PREDICTORS[2:5])
def test_indian_pines_grnn_against(rival, row):
    scores = compare(indian_pines()[0], ["grnn", rival]).scores
    row["bands with lower mse"] = np.sum(scores["grnn"].mse < scores[rival].mse)
    row["with lower entropy"] = np.sum(scores["grnn"].entropy < scores[rival].entropy)


def test_344_mb(tmp_path, benchmark, row):
    source = LARGE.write(tmp_path / "large.bil")
    row["peak MiB"] = benchmark.pedantic(peak_mib, ("predictors", source, "-T", "2"))
    if benchmark.stats:
        row["s"] = benchmark.stats.stats.min
    source.unlink()
