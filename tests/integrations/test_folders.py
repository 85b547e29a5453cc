import os
import shutil
from collections import Counter
from pathlib import Path

import pytest

import cubezip

ARCHIVES = {".hidden", "scene.bil", "scene.log", "day 2/crop.npy", "day 2/deep/orphan [1].hdr"}


def statuses(run):
    return Counter(record.get("status", "failed") for record in run.records)


def test_a_folder_comes_back_whole_and_reruns_skip(cli, flight, tree):
    cubezip.compress_file(flight / "scene.bil", flight / "old.cubez")
    for command in ("compress", "flight", "-C", "out"), ("decompress", "out", "-C", "back"):
        assert statuses(cli(*command, "--json")) == {"done": 6}
        files = {path: path.stat().st_ino for path in Path(command[-1]).rglob("*")}
        assert statuses(cli(*command, "--json")) == {"complete": 6}
        assert files == {path: path.stat().st_ino for path in Path(command[-1]).rglob("*")}
    assert set(tree(Path("out"))) == {f"{name}.cubez" for name in {*ARCHIVES, "old.cubez"}}
    assert tree(Path("back")) == tree(flight)
    for command in ("out",), ("flight",), ("out", "--against", "flight"):
        assert statuses(cli("verify", *command, "--json")) == {"done": 6}


@pytest.mark.parametrize("outputs", [(), ("-C", "flight/out")])
def test_outputs_inside_the_folder_are_no_inputs(cli, flight, outputs):
    assert statuses(cli("compress", "flight", *outputs, "--json")) == {"done": 5}
    assert statuses(cli("compress", "flight", *outputs, "--json")) == {"complete": 5}
    assert statuses(cli("verify", (outputs or ["flight"])[-1], "--against", "flight", "--json")) == {"done": 5}


def flip(path):
    """Change one bit, and neither the size nor the time."""
    data, status = bytearray(path.read_bytes()), path.stat()
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize(
    "change",
    [
        lambda: flip(Path("flight/scene.bil")),
        lambda: flip(Path("flight/scene.prj")),
        lambda: flip(Path("flight/scene.log")),
        lambda: flip(Path("out/scene.bil.cubez")),
        lambda: Path("flight/scene.bil.aux.xml").write_text("<PAMDataset/>"),
    ],
    ids=["sample", "sidecar", "opaque", "archive", "new sidecar"],
)
def test_complete_means_that_it_matches(cli, flight, tree, change):
    cubezip.compress_folder("flight", "out")
    change()
    before = tree(Path("out"))
    run = cli("compress", "flight", "-C", "out", "--json")
    assert run.code == 1 and statuses(run) == {"complete": 4, "failed": 1} and tree(Path("out")) == before
    assert cli("verify", "out", "--against", "flight").code == 1
    assert cli("compress", "flight", "-C", "out", "-f").code == cli("verify", "out", "--against", "flight").code == 0


def test_a_changed_restored_file_is_kept_and_a_missing_archive_is_found(cli, flight):
    cubezip.compress_folder("flight", "out")
    (flight / "scene.log").write_text("edited")
    assert statuses(cli("decompress", "out", "-C", "flight", "--json")) == {"complete": 4, "failed": 1}
    assert (flight / "scene.log").read_text() == "edited"
    os.remove("out/scene.log.cubez")
    run = cli("verify", "out", "--against", "flight")
    assert run.code == 1 and "scene.log.cubez is missing" in run.err


def test_bad_entries_are_reported_and_stop_nothing(flight, tree):
    shutil.copy(flight / "scene.hdr", flight / "cut.hdr")
    (flight / "cut.bil").write_bytes(b"short")
    (flight / "loop").symlink_to(flight)
    (flight / "broken").symlink_to("nowhere")
    (flight / "empty").mkdir()
    os.mkfifo(flight / "pipe")
    with pytest.raises(cubezip.FolderError, match="4 of 10") as failure:
        cubezip.compress_folder("flight", "out")
    odd = {Path(result.input).name: result.status for result in failure.value.results if result.status != "done"}
    assert odd == {"empty": "ignored", **dict.fromkeys(["cut.bil", "loop", "broken", "pipe"], "failed")}
    assert set(tree(Path("out"))) == {f"{name}.cubez" for name in ARCHIVES}


def test_even_force_lets_no_input_replace_another(cli, flight):
    Path("other").mkdir()
    Path("other/scene.log").write_text("another log")
    assert statuses(cli("compress", "flight", "other", "-C", "out", "-f", "--json")) == {"done": 5, "failed": 1}
    cubezip.compress_file("other/scene.log", "out/a.cubez", opaque=True)
    cubezip.compress_file("flight/scene.log", "out/scene.log.cubez", opaque=True, overwrite=True)
    assert statuses(cli("decompress", "out", "-C", "back", "-f", "--json")) == {"done": 5, "failed": 1}


def test_a_key_cannot_lead_out_of_the_destination(cli, flight, server, bucket, monkeypatch):
    cubezip.compress_folder("flight", bucket)
    monkeypatch.setattr("cubezip.storage.urls.Url.files", lambda self, deep: {"../a.cubez": 9, "scene.log.cubez": 9})
    run = cli("decompress", bucket, "-C", "back", "--json")
    assert statuses(run) == {"done": 1, "failed": 1} and "not safe" in run.err


@pytest.mark.parametrize("option", [("--rm",), ("-o", "one.cubez"), ("--sidecar", "x"), ("--scheduler", "inproc://x")])
def test_options_that_do_not_fit_are_refused(cli, flight, tree, option):
    before = tree(flight.parent)
    assert cli("compress", "flight", *option).code == 2 and tree(flight.parent) == before
