import numpy as np
import pytest
import rasterio
import spectral
from PIL import Image

import cubezip
from corpus.scenes import Scene

SCENE = Scene(9, 40, 50, "int16", fill=True)


@pytest.fixture(autouse=True)
def archive(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SCENE.write(tmp_path / "a.img")
    with open("a.hdr", "a") as header:
        header.write("map info = {UTM, 1, 1, 500000, 4000000, 30, 30, 16, North, WGS-84}\n")
    cubezip.compress_file("a.img", "a.cubez")


@pytest.mark.parametrize("source", ["a.cubez", "a.hdr"])
def test_a_window_keeps_its_wavelengths_and_place(cli, source):
    assert cli("extract", source, "-o", "p.img", "--bands", "8,0:2", "--lines", "10:", "--samples", "5:25").code == 0
    with rasterio.open("p.img") as part:
        assert np.array_equal(part.read(), SCENE.array()[[8, 0, 1], 10:, 5:25])
        assert (part.transform.c, part.transform.f, part.nodata) == (500150, 3999700, -9999)
    assert spectral.envi.open("p.hdr").bands.centers == [2500, 400, 662.5]


def test_a_selection_is_a_band_list(cli):
    (selection,) = cli("bands", "a.cubez", "-k", 3, "-o", "chosen.json", "--json").records
    assert cli("extract", "a.cubez", "--bands", "chosen.json", "--interleave", "bip", "-o", "p.npy").code == 0
    assert np.array_equal(np.load("p.npy"), SCENE.array("bip")[..., selection["indices"]])


def test_a_picture_shows_the_triplet_and_hides_fill(cli):
    assert cli("extract", "a.cubez", "-o", "p.png").code == 0
    picture, cube = np.asarray(Image.open("p.png")), SCENE.array()
    valid = cube[0] != -9999
    assert np.array_equal(picture[..., 3] == 255, valid)
    for colour, band in enumerate(cubezip.bands.rgb("a.cubez")):
        assert np.corrcoef(picture[valid, colour], cube[band, valid])[0, 1] > 0.95


@pytest.mark.parametrize(
    "arguments",
    [
        ["--bands", "9"],
        ["--bands", "3-5"],
        ["--bands", "0,5:99999999999"],
        ["--lines", "0:41"],
        ["--lines", "7:7"],
        ["--samples", "3"],
        ["-o", "p.tif"],
        ["-o", "a.dat", "-f"],  # its header would be the input's
    ],
)
def test_a_wrong_request_writes_nothing(cli, tmp_path, arguments):
    assert cli("extract", "a.img", "-o", "p.img", *arguments).code == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.cubez", "a.hdr", "a.img"]


def test_headerless_input_is_not_sent_to_options_that_mean_the_part(cli, tmp_path):
    (tmp_path / "raw.bin").write_bytes(bytes(100))
    run = cli("extract", "raw.bin", "-o", "p.npy")
    assert (run.code, "compress headerless data first" in run.err, "--dtype" in run.err) == (3, True, False)
