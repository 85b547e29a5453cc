import os
import tempfile

import fsspec
import numpy as np
import pytest

import cubezip
from corpus.scenes import Scene
from cubezip.storage.urls import Url, redacted


def is_upload(environ):
    return environ["REQUEST_METHOD"] == "PUT"


@pytest.fixture(autouse=True)
def temporary(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("temporary")
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.fixture(params=["s3", "memory"])
def remote(request, bucket):
    return bucket.replace("s3", request.param)


def test_every_command_reads_and_writes_urls(cli, remote, flight, sample_cube, temporary):
    archive = f"{remote}/a/scene.bil.cubez"
    for command in [
        ("compress", flight / "scene.hdr", "-C", f"{remote}/a", "--verify"),
        ("info", archive),
        ("verify", archive),
        ("decompress", archive),
        ("verify", archive, "--against", f"{remote}/a/scene.hdr"),
        ("verify", f"{remote}/a/scene.bil"),
        ("compress", f"{remote}/a/scene.hdr", "-o", "again.cubez"),
        ("verify", "again.cubez", "--against", flight / "scene.bil"),
        ("extract", archive, "--bands", "3:9", "-o", f"{remote}/part.img"),
        ("decompress", archive, "-o", f"{remote}/alone.bil"),
        ("salvage", archive),
        ("bands", archive, "-k", "3", "-o", f"{remote}/bands.json"),
        ("extract", archive, "--bands", f"{remote}/bands.json", "-o", "chosen.npy"),
    ]:
        run = cli(*command)
        assert run.code == 0, (command, run.err)
    assert [file.name for file in cubezip.info("again.cubez").files] == ["scene.bil", "scene.hdr", "scene.prj"]
    assert np.array_equal(cubezip.open(f"{remote}/part.hdr"), sample_cube[3:9])
    for name in "alone.bil", "a/scene.bil.salvaged/scene.bil":
        with fsspec.open(f"{remote}/{name}") as file:
            assert file.read() == (flight / "scene.bil").read_bytes()
    assert sorted(os.listdir()) == ["again.cubez", "chosen.npy", "flight"] and not os.listdir(temporary)


def test_partial_reads_fetch_merged_ranges(server, bucket):
    array = Scene(64, 512, 512).array()
    data = cubezip.compress(array, level="fast")
    server.files.pipe_file(f"{bucket}/a.cubez", data)
    server.fetched()
    with cubezip.open(f"{bucket}/a.cubez") as cube:
        (height, width), tiles = cube.chunks, cube.tiles
        assert len(tiles) >= 8 and server.fetched() == [4096]
        assert np.array_equal(cube[:, -1, -1], array[:, -1, -1])
        assert len(sizes := server.fetched()) == 2 and sum(sizes) == tiles[-1].size
        assert np.array_equal(cube[3, :9, :9], array[3, :9, :9])
        first_segment = cube._store.table(tiles[0]).runs[0].through(3).span
        assert server.fetched() == [tiles[0].header_size, len(first_segment)] and first_segment.stop < tiles[0].size
        assert np.array_equal(cube[:, :height, width:], array[:, :height, width:])
        assert server.fetched() == [sum(tile.size for tile in tiles[1 : 512 // width])]
        assert np.array_equal(cube, array)
        assert len(sizes := server.fetched()) == 2 and sum(sizes) == sum(tile.size for tile in tiles)


def test_nothing_is_overwritten_unasked(cli, remote, sample_file):
    with fsspec.open(f"{remote}/a.cubez", "wb") as file:
        file.write(b"precious")
    assert cli("compress", sample_file, "-o", f"{remote}/a.cubez").code == 4
    with pytest.raises(FileExistsError):  # as if the object had appeared after the check
        Url(f"{remote}/a.cubez").upload(sample_file, overwrite=False)
    assert Url(remote).files(deep=True) == {"a.cubez": 8}
    assert cli("compress", sample_file, "-o", f"{remote}/a.cubez", "-f").code == 0
    assert cli("decompress", f"{remote}/a.cubez", "-o", f"{remote}/a.cubez", "-f").code == 2
    cubezip.verify(f"{remote}/a.cubez", sample_file)


def test_a_failed_upload_leaves_no_object_and_keeps_the_input(cli, server, bucket, sample_file, temporary):
    server.refuse = is_upload
    assert cli("compress", sample_file, "-C", bucket, "--rm").code == 4
    assert not server.files.find(bucket) and sample_file.exists() and not os.listdir(temporary)


def test_an_upload_that_fails_half_way_leaves_nothing(server, bucket, sample_file, monkeypatch):
    monkeypatch.setattr("s3fs.core.calculate_chunksize", lambda size, chunksize=None: 200_000)
    server.refuse = lambda environ: "partNumber=3" in environ["QUERY_STRING"]
    with pytest.raises(PermissionError):
        cubezip.compress_file(sample_file, f"{bucket}/a.cubez")
    assert not server.files.find(bucket) and not server.files.list_multipart_uploads(bucket[5:])


def test_a_store_without_atomic_uploads_keeps_the_old_file(sample_file, monkeypatch):
    def cut_off(self, local, path):
        self.pipe_file(path, b"half")
        raise ConnectionResetError

    store = fsspec.filesystem("memory")
    store.pipe_file("/cut/a.cubez", b"old")
    monkeypatch.setattr(type(store), "put_file", cut_off)
    with pytest.raises(OSError, match="ConnectionResetError"):
        cubezip.compress_file(sample_file, "memory://cut/a.cubez", overwrite=True)
    assert store.cat("/cut/*") == {"/cut/a.cubez": b"old"}


def test_a_live_pass_outlives_a_failed_upload(server, bucket, sample_cube, temporary):
    server.refuse = is_upload
    with (
        pytest.raises(PermissionError) as failure,
        cubezip.Writer(f"{bucket}/pass.cubez", bands=200, samples=72, dtype="u2") as writer,
    ):
        writer.write(sample_cube.transpose(1, 0, 2))
    (kept,) = temporary.iterdir()
    assert str(kept) in failure.value.__notes__[0] and not server.files.find(bucket)
    assert np.array_equal(cubezip.open(kept), sample_cube)


def test_credentials_are_neither_printed_nor_stored(cli, server, bucket, flight):
    cubezip.compress_file(flight / "scene.bil", f"{bucket}/a.cubez")
    signed = server.files.url(f"{bucket}/a.cubez") + "&token=SECRET"
    folder = "memory://me:SECRET@host/keep"
    missing = f"{server.endpoint.replace('//', '//me:SECRET@')}/{bucket[5:]}/none.cubez"
    for code, *command in [
        (0, "info", signed),
        (0, "compress", flight, "-C", folder),
        (0, "decompress", folder),
        (0, "compress", f"{folder}/scene.hdr", "-o", "b.cubez", "-f"),
        (4, "info", missing),
        (4, "info", "s3://me:SEC/SECRET@bucket/a.cubez"),
        (2, "info", "nonesuch://me:SECRET@host/a.cubez"),
        (4, "compress", flight / "scene.bil", "--sidecar", missing),
        (2, "extract", "a.cubez", "-o", "b.npy", missing),
    ]:
        for run in cli(*command), cli(*command, "--json"):
            assert run.code == code and "SECRET" not in run.out + run.err, (command, run)
    assert "SECRET" not in repr(cubezip.info("b.cubez")) + repr(cubezip.info(signed))
    with pytest.raises(OSError) as failure:
        cubezip.open(missing)
    assert "SECRET" not in str(failure.value) and failure.value.__suppress_context__


@pytest.mark.parametrize(
    "text, shown",
    [
        ("ftp://me:p@ss/w@host/a.cubez", "ftp://host/a.cubez"),
        ("https://host:8080/a@b.cubez?sig=1&x=2: gone", "https://host:8080/a@b.cubez: gone"),
        ("a://token@h/x -> b://u:p@h/y, ok?", "a://h/x -> b://h/y, ok?"),
    ],
)
def test_redaction(text, shown):
    assert redacted(text) == shown


def test_urls_that_print_alike_are_still_two_inputs(cli, server, bucket):
    server.files.pipe_file(f"{bucket}/a.cubez", cubezip.compress(np.ones((2, 3, 4), "u2")))
    signed = server.files.url(f"{bucket}/a.cubez")
    assert len(cli("verify", signed, f"{signed}&copy=2", "--json").records) == 2
    assert Url("ftp://me:secret@host/a@b.img").name == "a@b.img"
