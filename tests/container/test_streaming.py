import errno
import io
import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cubezip
from cubezip.container.archive import open_archive
from cubezip.container.verification import verify_archive
from tests.container.support import assert_same, noise, smooth

LINES = smooth((100, 4, 80))  # lines, bands, samples
LAYOUT = {"bands": 4, "samples": 80, "dtype": "u2"}


class Trickle:
    """Has nothing but `write`, and takes little at a time."""

    def __init__(self, room=1 << 30):
        self.data, self.room = bytearray(), room

    def write(self, data):
        if len(self.data) > self.room:
            raise OSError(errno.ENOSPC, "full")
        self.data += data[:1000]
        return min(len(data), 1000)


def written(pieces, **options):
    sink = Trickle()
    with cubezip.Writer(sink, **(LAYOUT | options)) as writer:
        for piece in pieces:
            writer.write(piece)
    return bytes(sink.data)


@given(st.lists(st.integers(0, 100), max_size=5).map(sorted), st.sampled_from([None, 32]), st.integers(1, 3))
def test_the_archive_does_not_depend_on_how_lines_arrive(cuts, frame_lines, threads):
    archive = written(np.split(LINES, cuts), frame_lines=frame_lines, threads=threads)
    raw = [piece.tobytes() for piece in np.split(LINES.ravel().view("u1"), [cut * 333 for cut in cuts])]
    assert archive == written(raw, frame_lines=frame_lines, threads=1)
    assert_same(cubezip.decompress(archive), LINES)
    assert_same(np.concatenate(list(cubezip.read_lines(io.BytesIO(archive)))), LINES)


def test_single_lines_from_one_reused_buffer_in_bip():
    buffer = np.empty((80, 4), ">u2")

    def refilled():
        for line in LINES:
            buffer[...] = line.T
            yield buffer

    assert_same(cubezip.open(written(refilled(), interleave="bip"))[:], LINES.transpose(1, 0, 2))


def test_a_pass_without_lines():
    assert cubezip.decompress(written([])).shape == (0, 4, 80)


def test_each_frame_crosses_a_pipe_before_the_next_is_written():
    reading, writing = os.pipe()
    with open(reading, "rb", buffering=0) as source, open(writing, "wb") as sink:
        frames = cubezip.read_lines(source)
        with cubezip.Writer(sink, **LAYOUT, frame_lines=32, threads=2) as writer:
            for first in 0, 32, 64:
                writer.write(LINES[first : first + 32])
                assert_same(next(frames), LINES[first : first + 32])
        sink.close()
        assert list(frames) == []


@pytest.mark.parametrize("shape", [(100_000, 1, 1), (1000, 2, 70), (33, 1, 20_000)])
def test_short_frames_keep_the_bound_on_growth(shape):
    lines = noise(shape)
    archive = written([lines], bands=shape[1], samples=shape[2], dtype="u1", frame_lines=32)
    assert len(archive) <= 1.01 * lines.nbytes + 1024
    assert_same(cubezip.decompress(archive), lines)


def test_a_cut_off_line_is_kept_and_reported():
    with pytest.warns(UserWarning, match="635 bytes"):
        archive = written([LINES.tobytes()[:-5]])
    assert_same(cubezip.decompress(archive), LINES[:99])
    assert b"".join(open_archive(archive).read_stream(0)) == LINES[99].tobytes()[:-5]


@pytest.mark.parametrize("lines", [LINES[:, :3], LINES.astype("i2"), LINES[0, 0]])
def test_wrong_lines_are_refused_and_the_pass_goes_on(lines):
    sink = io.BytesIO()
    with cubezip.Writer(sink, **LAYOUT) as writer:
        with pytest.raises(cubezip.InputError):
            writer.write(lines)
        writer.write(LINES)
    assert_same(cubezip.decompress(sink.getvalue()), LINES)
    with pytest.raises(cubezip.UsageError, match="closed"):
        writer.write(LINES)


def test_a_path_gets_its_name_at_the_end_and_is_not_overwritten(tmp_path):
    path, handler = tmp_path / "a.cubez", signal.getsignal(signal.SIGTERM)
    with cubezip.Writer(path, **LAYOUT) as writer:
        writer.write(LINES)
        assert os.listdir(tmp_path) == ["a.cubez.partial"]
    with pytest.raises(FileExistsError):
        cubezip.Writer(path, **LAYOUT)
    assert os.listdir(tmp_path) == ["a.cubez"]
    assert verify_archive(path).cubes[0].lines == 100
    assert signal.getsignal(signal.SIGTERM) is handler


def assert_kept(folder, lines):
    assert os.listdir(folder) == ["a.cubez.partial"]
    with pytest.raises(cubezip.DamageError, match="salvage"):
        cubezip.open(folder / "a.cubez.partial")
    with cubezip.salvage(folder / "a.cubez.partial") as result:
        assert_same(result.cube()[:], lines.transpose(1, 0, 2))
        assert result.problems and not result.holes


def test_a_failure_flushes_every_line_and_keeps_the_output(tmp_path):
    with pytest.raises(KeyError) as caught, cubezip.Writer(tmp_path / "a.cubez", **LAYOUT, frame_lines=32) as writer:
        writer.write(LINES)
        raise KeyError
    assert "a.cubez.partial" in caught.value.__notes__[0]
    assert_kept(tmp_path, LINES)


PASS = """
import os, signal, sys, time, numpy, cubezip
signal.signal(signal.SIGINT, signal.default_int_handler)
writer = cubezip.Writer(sys.argv[1], bands=2, samples=5, dtype="u2")
writer.write(numpy.arange(70, dtype="u2").reshape(7, 2, 5))
"""


@pytest.mark.parametrize(
    "ending",
    [
        "with writer: os.kill(os.getpid(), signal.SIGINT); time.sleep(60)",
        "with writer: os.kill(os.getpid(), signal.SIGTERM); time.sleep(60)",
        "os.kill(os.getpid(), signal.SIGTERM); time.sleep(60)",
    ],
)
def test_a_signal_flushes_and_points_to_salvage(tmp_path, ending):
    run = subprocess.run([sys.executable, "-c", PASS + ending, tmp_path / "a.cubez"], capture_output=True, text=True)
    assert run.returncode != 0 and "salvage" in run.stderr
    assert_kept(tmp_path, np.arange(70, dtype="u2").reshape(7, 2, 5))


def test_a_full_disk_reaches_the_caller_and_leaves_no_thread():
    sink, earlier = Trickle(room=30_000), set(threading.enumerate())  # such as the Zarr codec's, which stay
    with (
        pytest.raises(OSError, match=r"(?s)full.*lines were stored.*salvage"),
        cubezip.Writer(sink, **LAYOUT, frame_lines=32, threads=2) as writer,
    ):
        for _ in range(100):
            writer.write(LINES)
    assert cubezip.salvage(sink.data).cube().shape[1] >= 32
    for thread in set(threading.enumerate()) - earlier:
        if thread.name.startswith("cubezip"):
            thread.join(30)
            assert not thread.is_alive()


def test_a_reader_gets_the_sound_frames_and_then_an_error():
    frames = cubezip.read_lines(io.BytesIO(written([LINES], frame_lines=50)[:-30]))
    assert_same(np.concatenate([next(frames), next(frames)]), LINES)
    with pytest.raises(cubezip.DamageError, match="cut off"):
        next(frames)
