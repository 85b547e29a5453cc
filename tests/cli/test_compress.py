import gzip
import os
import shutil

import h5py
import numpy as np
import pytest

import cubezip
from corpus.scenes import Scene

SMALL = Scene(12, 20, 30)
HEADERLESS = ["--bands", 12, "--samples", 30, "--dtype", "uint16", "--interleave", "bil"]


@pytest.fixture(autouse=True)
def pair(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return SMALL.write(tmp_path / "a.img")


def listing(folder="."):
    return sorted(os.listdir(folder))


def test_an_output_that_ends_with_a_slash_is_never_a_file(cli):
    assert cli("compress", "a.img", "-o", "new/").code == 0
    assert listing("new") == ["a.img.cubez"]
    for command in "decompress", "extract":
        run = cli(command, "new/a.img.cubez", "-o", "other/")
        assert run.code == 4 and "is a folder" in run.err
    assert listing() == ["a.hdr", "a.img", "new"]


def test_the_real_sample_comes_back_with_its_names_and_times(cli, sample_file, tmp_path):
    header = sample_file.with_suffix(".hdr")
    os.utime(sample_file, ns=(0, 1_234_567_890_123_456_789))
    (record,) = cli("compress", header, "--json").records
    assert record["output"] == f"{sample_file}.cubez"
    assert record["ratio"] > 2.5
    assert cli("decompress", record["output"], "-C", "new/folder").code == 0
    for original in sample_file, header:
        restored = tmp_path / "new/folder" / original.name
        assert restored.read_bytes() == original.read_bytes()
        assert restored.stat().st_mtime_ns == original.stat().st_mtime_ns


def test_info_describes_the_archive(cli, sample_file):
    cli("compress", sample_file, "-o", "s.cubez")
    (record,) = cli("info", "s.cubez", "--json").records
    assert (record["shape"], record["dtype"], record["exact"]) == ([200, 72, 72], "uint16", True)
    assert record["predictors"] == ["linear", "grnn"]
    assert record["bits_per_sample"] == 8 * os.path.getsize("s.cubez") / (200 * 72 * 72)
    assert record["cubes"][0]["wavelengths"][0] == 400.02
    assert "200 bands x 72 lines x 72 samples" in cli("info", "s.cubez").out


def test_a_wildcard_takes_each_input_once_and_lists_sidecars(cli, tmp_path):
    (tmp_path / "a.prj").write_text("a projection")
    np.save("b.npy", SMALL.array())
    for force in [], ["-f"]:  # the second run also names the archives
        run = cli("compress", *listing(), "--json", *force)
        assert run.code == 0
        stored = [[file["name"] for file in record["files"]] for record in run.records]
        assert stored == [["a.img", "a.hdr", "a.prj"], ["b.npy"]]


def test_one_failure_does_not_stop_the_rest(cli, tmp_path):
    (tmp_path / "junk").write_bytes(b"junk")
    run = cli("compress", "junk", "missing", "a.img", "--json")
    assert [record.get("exit_code") for record in run.records] == [3, 4, None]
    assert [record["ok"] for record in run.records] == [False, False, True]
    assert "--bands" in run.records[0]["error"]
    assert run.code == 4


def test_nothing_is_replaced_unasked(cli, pair, tmp_path):
    (tmp_path / "a.img.cubez").write_bytes(b"precious")
    assert cli("compress", "a.img").code == 4
    assert (tmp_path / "a.img.cubez").read_bytes() == b"precious"
    assert cli("compress", "a.img", "-f").code == 0
    pair.unlink()
    (tmp_path / "a.hdr").write_text("edited")
    assert cli("decompress", "a.img.cubez").code == 4
    assert listing() == ["a.hdr", "a.img.cubez"]
    assert cli("decompress", "a.img.cubez", "-f").code == 0
    assert (tmp_path / "a.hdr").read_text().startswith("ENVI")


@pytest.mark.parametrize("output", ["a.img", "a.hdr"])
def test_an_input_is_never_the_output(cli, tmp_path, output):
    before = (tmp_path / output).read_bytes()
    assert cli("compress", "a.img", "-f", "-o", output).code == 2
    assert (tmp_path / output).read_bytes() == before


def test_inputs_that_share_an_output_are_refused_even_by_force(cli, tmp_path):
    (tmp_path / "other").mkdir()
    Scene(3, 4, 5).write(tmp_path / "other/a.img")
    for where in ["-C", "out"], ["-o", "out"]:
        run = cli("compress", "a.img", "other/a.img", "-f", *where)
        assert (run.code, "share" in run.err, os.path.exists("out")) == (2, True, False)
    cli("compress", "a.img", "other/a.img")
    assert cli("decompress", "a.img.cubez", "other/a.img.cubez", "-f", "-C", "out").code == 2
    assert (tmp_path / "out/a.img").read_bytes() == SMALL.array("bil").tobytes()


def test_rm_deletes_the_pair_but_not_what_a_neighbour_needs(cli, pair):
    shutil.copy(pair, "a.dat")
    assert cli("compress", "a.img", "--rm").code == 0
    assert listing() == ["a.dat", "a.hdr", "a.img.cubez"]
    assert cli("compress", "a.dat", "--rm").code == 0
    assert listing() == ["a.dat.cubez", "a.img.cubez"]
    assert cli("decompress", *listing()).code == 0
    assert listing() == ["a.dat", "a.dat.cubez", "a.hdr", "a.img", "a.img.cubez"]


def test_a_named_sidecar_is_stored_and_kept(cli, tmp_path):
    (tmp_path / "log.txt").write_text("pass 7")
    assert "log.txt" in cli("compress", "a.img", "--sidecar", "log.txt", "--rm").out
    assert listing() == ["a.img.cubez", "log.txt"]
    cli("decompress", "a.img.cubez", "-C", "out")
    assert (tmp_path / "out/log.txt").read_text() == "pass 7"


def test_a_compressed_source_states_its_promise(cli, pair, tmp_path):
    with h5py.File("c.h5", "w") as file:
        file.create_dataset("radiance", data=SMALL.array(), compression="gzip", compression_opts=9)
    assert "not byte for byte" in cli("compress", "c.h5").out
    assert "not byte for byte" in cli("info", "c.h5.cubez").out
    assert cli("verify", "c.h5.cubez", "--against", "c.h5").code == 0
    assert cli("verify", "c.h5").code == 0
    assert cli("compress", "c.h5", "-f", "--rm").code == 2
    before = (tmp_path / "c.h5").read_bytes()
    assert cli("compress", "c.h5", "-f", "--rm", "--exact").code == 0
    assert cli("decompress", "c.h5.cubez").code == 0
    assert (tmp_path / "c.h5").read_bytes() == before


def test_a_gzipped_file_is_measured_as_it_lies_on_disk(cli, pair, tmp_path):
    pair.write_bytes(gzip.compress(pair.read_bytes()))
    with open("a.hdr", "a") as header:
        header.write("file compression = 1\n")
    (record,) = cli("compress", "a.img", "--json").records
    assert record["original_bytes"] == pair.stat().st_size + os.path.getsize("a.hdr")


def test_a_cut_off_capture_needs_allow_short(cli, pair):
    pair.write_bytes(short := pair.read_bytes()[:-100])
    run = cli("compress", "a.img")
    assert (run.code, "--allow-short" in run.err, listing()) == (3, True, ["a.hdr", "a.img"])
    assert "19 of 20 lines" in cli("compress", "a.img", "--allow-short", "--rm").out
    cli("decompress", "a.img.cubez")
    assert pair.read_bytes() == short


def test_headerless_data(cli, pair):
    os.unlink("a.hdr")
    assert cli("compress", "a.img", *HEADERLESS, "--verify").code == 0
    with cubezip.open("a.img.cubez") as cube:
        assert np.array_equal(cube[:], SMALL.array())


def test_the_band_axis_is_printed_and_can_be_overridden(cli, sample_cube):
    np.save("b.npy", sample_cube[:40, :30, :20].transpose(1, 2, 0).copy())
    assert "axis 2" in cli("compress", "b.npy").out
    assert cli("compress", "b.npy", "-f", "--band-axis", 0, "--json").records[0]["shape"] == [30, 20, 40]


def test_a_quicklook_is_stored_first_and_its_cost_is_reported(cli, sample_file):
    plain = cli("compress", sample_file, "--json").records[0]
    record = cli("compress", sample_file, "-f", "--quicklook", 5, "--verify", "--json").records[0]
    assert len(record["cubes"][0]["quicklook_bands"]) == 5
    assert record["quicklook_cost"] == pytest.approx(record["archive_bytes"] / plain["archive_bytes"] - 1, abs=0.002)


def test_a_private_file_gives_private_outputs(cli, pair):
    pair.chmod(0o600)
    cli("compress", "a.img")
    cli("decompress", "a.img.cubez", "-C", "out")
    cli("extract", "a.img.cubez", "-o", "part.npy")
    assert {os.stat(name).st_mode & 0o777 for name in ("a.img.cubez", "out/a.img", "part.npy")} == {0o600}


def test_a_name_cannot_steer_the_terminal(cli):
    np.save(name := "b\x1b[2J\udcff.npy", SMALL.array())
    run = cli("compress", name)
    assert (run.code, "\x1b" in run.out) == (0, False)
    assert cli("decompress", f"{name}.cubez", "-C", "out").code == 0
    assert listing("out") == [name]


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["compress", "a.img", "--level", "best"],
        ["compress", "a.img", "--threads", "0"],
        ["compress", "a.img", "--dtype", "words"],
        ["compress", "a.img", "--frame-lines", "32"],
        ["compress", "a.img", "-o", "-", "--rm"],
        ["verify", "a.img", "--against", "a.img"],
    ],
)
def test_wrong_usage_is_exit_2(cli, arguments):
    assert cli(*arguments).code == 2
    assert listing() == ["a.hdr", "a.img"]
