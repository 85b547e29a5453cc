"""The command line as a process of its own: pipes, signals, terminals and start-up."""

import io
import os
import pty
import resource
import signal
import subprocess
import sys

import numpy as np
import pytest

import cubezip
from corpus.scenes import Scene

SCENE = Scene(16, 150, 64)
LINE_BYTES = 16 * 64 * 2
COMMAND = [sys.executable, "-m", "cubezip"]


@pytest.fixture(autouse=True)
def pair(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return SCENE.write(tmp_path / "a.img")


def layout(interleave="bil"):
    return ["--bands", "16", "--samples", "64", "--dtype", "uint16", "--interleave", interleave]


def run(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    done = subprocess.run([*COMMAND, *arguments], timeout=300, **options)
    assert b"Traceback" not in (done.stderr or b"")
    return done


@pytest.mark.parametrize("interleave", ["bil", "bsq"])
def test_pipes_both_ways(interleave):
    data = b"sync" + SCENE.array(interleave).tobytes()
    packed = run("compress", "-", "--offset", "4", *layout(interleave), input=data)
    assert packed.returncode == 0
    assert np.array_equal(cubezip.decompress(packed.stdout), SCENE.array(interleave))
    assert run("decompress", "-", input=packed.stdout).stdout == data


def test_a_cut_off_last_line_is_kept_and_reported(pair, tmp_path):
    data = b"sync" + pair.read_bytes()[:-100]
    done = run("compress", "-", "-o", "pass.cubez", "--offset", "4", "--verify", *layout(), input=data)
    assert (done.returncode, b"1948 bytes" in done.stdout) == (0, True)
    assert [path.name for path in cubezip.decompress_file("pass.cubez")] == ["pass.bil", "pass.hdr"]
    assert (tmp_path / "pass.bil").read_bytes() == data
    with cubezip.open("pass.hdr") as cube:
        assert np.array_equal(cube[:], SCENE.array()[:, :149])


def test_a_file_through_standard_output_and_input(pair):
    packed = run("compress", "a.img", "-o", "-", "--json")
    assert b'"ok": true' in packed.stderr
    assert run("verify", "-", input=packed.stdout).returncode == 0
    assert run("decompress", "-", input=packed.stdout).stdout == pair.read_bytes()
    part = run("extract", "-", "-o", "-", "--bands", "3", input=packed.stdout).stdout
    assert np.array_equal(np.load(io.BytesIO(part)), SCENE.array()[3:4])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_keeps_the_pass_as_partial(pair, number):
    arguments = ["compress", "-", "-o", "pass.cubez", *layout()]
    with subprocess.Popen(
        [*COMMAND, *arguments],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
    ) as process:
        process.stdin.write(pair.read_bytes())  # returns once all but a pipe's worth has been read
        process.stdin.flush()
        process.send_signal(number)
        message = process.stderr.read()
    assert (process.returncode, b"salvage" in message, b"Traceback" in message) == (128 + number, True, False)
    assert not os.path.exists("pass.cubez")
    found = cubezip.salvage_file("pass.cubez.partial")
    assert found.problems
    with cubezip.open(found.paths[0]) as cube:
        assert cube.shape[1] >= 150 - 2 * (1 << 16) // LINE_BYTES
        assert np.array_equal(cube[:], SCENE.array()[:, : cube.shape[1]])


def test_a_signal_that_another_thread_takes_ends_an_idle_pass():
    program = f"""
import os, signal, threading, time
from cubezip.cli import main

def signal_this_thread():
    while not os.path.exists("pass.cubez.partial"):
        time.sleep(0.05)
    time.sleep(0.3)
    signal.pthread_kill(threading.get_ident(), signal.SIGTERM)

threading.Thread(target=signal_this_thread).start()
raise SystemExit(main({["compress", "-", "-o", "pass.cubez", *layout()]}))
"""
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE) as process:
        assert process.wait(120) == 128 + signal.SIGTERM


def test_spooled_input_survives_a_refusal(pair, tmp_path):
    data = pair.read_bytes()[:-1]
    done = run("compress", "-", "-o", "pass.cubez", *layout("bsq"), input=data)
    assert (done.returncode, b"pass.cubez.input.partial" in done.stderr) == (3, True)
    assert (tmp_path / "pass.cubez.input.partial").read_bytes() == data


def test_a_full_disk_is_exit_4_and_leaves_nothing():
    def tiny_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    cubezip.compress_file("a.img", "b.cubez", verify=True)  # so that no kernel has to be cached on that disk
    assert run("compress", "a.img", "--rm", preexec_fn=tiny_disk).returncode == 4
    assert run("decompress", "b.cubez", "-C", "out", preexec_fn=tiny_disk).returncode == 4
    assert sorted(os.listdir()) == ["a.hdr", "a.img", "b.cubez"]


@pytest.mark.parametrize("arguments", [["compress", "a.img", "-o", "-"], ["info", "a.img.cubez", "--json"]])
def test_a_closed_pipe_is_exit_4(arguments):
    cubezip.compress_file("a.img")
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed:
        done = run(*arguments, stdout=closed)
    assert (done.returncode, b"Exception" in done.stderr) == (4, False)


@pytest.mark.parametrize("arguments", [["--help"], ["info", "a.img.cubez"], ["verify", "--quick", "a.img.cubez"]])
def test_numba_is_not_imported(arguments):
    cubezip.compress_file("a.img")
    done = run(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert (done.returncode, b" cubezip.cli" in done.stderr, b"numba" in done.stderr) == (0, True, False)


def test_progress_shows_only_on_a_terminal():
    assert b"%" not in run("compress", "a.img").stderr
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as shown, open(terminal, "wb") as stderr:
        run("compress", "a.img", "-f", stderr=stderr)
        assert b"%" in shown.read(4096)
        assert run("compress", "a.img", "-o", "-", stdout=stderr).returncode == 2


KERNEL = """
import argparse
from cubezip.cli.compiling import announced
with announced(argparse.Namespace(quiet=False)):
    import numba
    @numba.njit(cache=True)
    def one():
        return 1
    one()
"""


def test_only_the_first_run_says_that_it_is_compiling(tmp_path):
    (tmp_path / "kernel.py").write_text(KERNEL)
    said = [subprocess.run([sys.executable, "kernel.py"], capture_output=True, check=True).stderr for _ in range(2)]
    assert [text.count(b"compiling") for text in said] == [1, 0]
