"""Damaged and hostile tiles give a DamageError or some samples, and nothing else."""

import os
import tracemalloc

import numpy as np
import pytest
import zstandard

import cubezip
from cubezip.errors import DamageError
from cubezip.fit.planner import Planner
from cubezip.predict.history import MAX_STRETCH, Depth
from cubezip.prepare.repeats import Repeats
from cubezip.segment import LEVELS
from cubezip.tile import decode_tile
from cubezip.tile.payload import lead_of, split_parts
from cubezip.weights.columns import STRETCH
from cubezip.weights.pack import Packer
from tests.network.scenes import preferring_network
from tests.portability.child import BOUNDS_CHECKS, run_module
from tests.tile.cubes import noise, rectified, round_trip, same, smooth
from tests.tile.fuzz import write_tiles

ROUNDS = int(os.environ.get("CUBEZIP_FUZZ_ROUNDS", 1000))
SEED = int(os.environ.get("CUBEZIP_FUZZ_SEED", 0))


@pytest.mark.parametrize("settings", [{}, BOUNDS_CHECKS], ids=["as_shipped", "bounds_checked"])
def test_mutated_tiles_with_checksums_bypassed(settings, tmp_path):
    write_tiles(tmp_path / "tiles")
    lines = run_module("tests.tile.fuzz", tmp_path / "tiles", ROUNDS, SEED + bool(settings), **settings)
    print(*lines, sep="\n")
    endings = {ending: int(count) for count, ending in (line.split(" ", 1) for line in lines)}
    assert endings["samples"] > ROUNDS / 10  # else the first checks stop everything, and the kernels see nothing
    assert len(endings) > 5


def test_no_cut_or_changed_byte_gives_wrong_samples():
    cube = rectified((8, 10, 24), "u2") >> 6
    (segment,), out = round_trip(cube).segments, np.empty_like(cube)
    payload = bytes(segment.payload)
    assert len(payload) < cube.nbytes
    for at, byte in enumerate(payload):
        with pytest.raises(DamageError):
            decode_tile([segment._replace(payload=payload[:at])], out)
        try:
            decode_tile([segment._replace(payload=payload[:at] + bytes([byte ^ 1 << at % 8]) + payload[at + 1 :])], out)
        except DamageError:
            continue
        assert same(out, cube)


@pytest.mark.parametrize("level", LEVELS)
def test_a_stretch_may_have_16_coded_bands(level, monkeypatch):
    cube = smooth((MAX_STRETCH + 2, 20, 40), "u2")
    cube[[0, 7]] = 5  # bands that are not coded do not count
    monkeypatch.setattr(Planner, "cut_stretches", lambda *_: None)
    with preferring_network:
        assert round_trip(cube, level).predictors


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(("bands", "starts"), [(17, []), (17, [0]), (18, [1]), (18, [17]), (60, [16, 32])])
def test_a_longer_stretch_is_damage(bands, starts, level):
    cube = smooth((bands, 20, 40), "u2")
    with preferring_network:
        (segment,) = round_trip(cube, level).segments
    opening, side, packed, stream = split_parts(segment.payload, 4)
    taps = Depth(*opening[level == "max" :][:2]).taps
    numbers = Packer(taps).read(packed, bands)
    numbers.mantissas[:, STRETCH] = np.isin(np.arange(bands), starts)
    payload = lead_of(segment.payload[0], [opening, side, Packer(taps).write(numbers)]) + stream
    with pytest.raises(DamageError, match="too long a stretch"):
        decode_tile([segment._replace(payload=payload)], np.empty_like(cube))


def test_a_repeat_cannot_point_before_its_tile():
    distances = np.zeros(64, np.uint32)
    distances[5] = 6
    with pytest.raises(DamageError):
        Repeats(distances, np.ones(64, np.uint8))


def test_a_map_of_repeats_is_not_inflated_past_its_tile():
    with pytest.raises(DamageError):
        Repeats.from_bytes(zstandard.compress(bytes(1 << 24)), np.ones(64, np.uint8))


def test_a_map_of_repeats_cannot_claim_a_large_window():
    def read(window_log):
        parameters = zstandard.ZstdCompressionParameters(window_log=window_log)
        stream = zstandard.ZstdCompressor(compression_params=parameters).compressobj()
        return Repeats.from_bytes(stream.compress(bytes(8)) + stream.flush(), np.ones(64, np.uint8))

    assert read(21).live.all()
    with pytest.raises(DamageError):
        read(27)


def test_many_bands_of_one_pixel_take_little_memory():
    cube = noise((1 << 17, 1, 1), "u1")
    cube[len(cube) // 2 :] = 0
    archive = cubezip.compress(cube[: len(cube) // 2])  # also compiles
    assert len(archive) < 1.01 * cube.nbytes / 2 + 1024
    cubezip.decompress(cubezip.compress(cube[-1000:]))
    tracemalloc.start()
    try:
        assert same(cubezip.decompress(cubezip.compress(cube)), cube)
        assert tracemalloc.get_traced_memory()[1] < 100 << 20
    finally:
        tracemalloc.stop()
