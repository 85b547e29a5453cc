"""Time and peak memory of the commands on a file, and on one with ten times the lines. Syncing is not timed."""

import shutil
from functools import partial

import pytest

from bench.clock import timed
from bench.peak import peak_mib
from bench.scenes import repeated, write_envi
from corpus.scenes import Scene
from cubezip.cli import main

PART = Scene(200, 256, 512)
COPIES = {"210 MB": 4, "2.1 GB": 40}
ROUNDS = 3


@pytest.fixture
def folder(tmp_path):
    yield tmp_path
    shutil.rmtree(tmp_path)


def test_ten_times_the_data(folder, row, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    source, archive, restored = folder / "scene.bil", folder / "scene.cubez", folder / "restored.bil"
    figures = {}
    for size, copies in COPIES.items():
        write_envi(source, repeated(PART, copies), "bil")
        for command, read, written in ("compress", source, archive), ("decompress", archive, restored):
            arguments, times = [command, "-qf", "-T2", str(read), "-o", str(written)], []
            peak = peak_mib(*arguments)
            for _ in range(ROUNDS):
                written.unlink()
                spent, code = timed(partial(main, arguments), 3 * source.stat().st_size // 2)
                assert code == 0
                times.append(spent)
            figures[command, size] = min(times), peak
    for command in "compress", "decompress":
        (short, small), (long, large) = (figures[command, size] for size in COPIES)
        row[f"times as long to {command}"], row[f"times the MiB to {command}"] = long / short, large / small
