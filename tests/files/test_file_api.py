import io
import os
import sys

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cubezip
from corpus.scenes import Scene
from cubezip.container.writer import ArchiveWriter
from cubezip.storage.output import drafts, writing

SCENE = Scene(5, 20, 30)


@pytest.fixture
def pair(tmp_path):
    return SCENE.write(tmp_path / "a.img")


def test_the_library_replaces_nothing_unasked(pair):
    archive = cubezip.compress_file(pair).path
    for call in lambda: cubezip.compress_file(pair), lambda: cubezip.decompress_file(archive):
        with pytest.raises(FileExistsError):
            call()


def test_numpy_integers_describe_an_input(pair):
    layout = {"bands": np.uint8(5), "lines": np.int64(20), "samples": np.uint8(30), "offset": np.int32(0)}
    with cubezip.open(cubezip.compress_file(pair, verify=True, **layout).path) as cube:
        assert np.array_equal(cube, SCENE.array())


@pytest.mark.parametrize("spelling", [str, lambda path: path, lambda path: iter([path])], ids=["text", "path", "once"])
def test_a_named_sidecar_is_stored_and_stays(pair, tmp_path, spelling):
    (notes := tmp_path / "notes.txt").write_text("cloudy")
    result = cubezip.compress_file(pair, sidecars=spelling(notes), remove=True)
    assert [file.name for file in result.files] == ["a.img", "a.hdr", "notes.txt"]
    assert sorted(os.listdir(tmp_path)) == ["a.img.cubez", "notes.txt"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cubezip.verify("a.cubez", agianst="a.img"), "no option agianst"),
        (lambda: cubezip.verify("a.img", remove=True), "no option remove"),
        (lambda: cubezip.compress_file("a.img", bands="5"), "whole number"),
        (lambda: cubezip.compress_file("a.img", interleave=3), "interleave"),
        (lambda: cubezip.open("a.img", band_axis=1.0), "band axis"),
        (lambda: cubezip.compress_file(SCENE.array(), "b.cubez"), "not ndarray"),
        (lambda: cubezip.compress_file("a.img", 42), "not int"),
        (lambda: cubezip.info(b"bytes"), "not bytes"),
        (lambda: cubezip.decompress_file(b"bytes"), "not bytes"),
        (lambda: cubezip.extract("a.img", "p.npy", bands=3), "band numbers"),
        (lambda: cubezip.extract("a.img", "p.npy", lines=slice(0, 2.5)), "lines"),
        (lambda: cubezip.compress(SCENE.array(), metadata={"fill": 0}), "cubezip.Metadata"),
        (lambda: cubezip.compress(SCENE.array(), metadata=cubezip.Metadata(transform=range(9))), "six"),
        (lambda: cubezip.compress(SCENE.array(), metadata=cubezip.Metadata(bad_bands=[5])), "between 0 and 4"),
    ],
)
def test_wrong_arguments_are_usage_errors(pair, tmp_path, monkeypatch, call, message):
    monkeypatch.chdir(tmp_path)
    cubezip.compress_file(pair, "a.cubez")
    with pytest.raises(cubezip.UsageError, match=message):
        call()
    assert sorted(os.listdir()) == ["a.cubez", "a.hdr", "a.img"]


def test_a_source_that_changes_is_not_removed(pair, tmp_path):
    def append(done, total):
        with pair.open("ab") as file:
            file.write(b"more")

    with pytest.raises(cubezip.DamageError, match="changed"):
        cubezip.compress_file(pair, remove=True, progress=append)
    assert sorted(os.listdir(tmp_path)) == ["a.hdr", "a.img"]


def test_an_archive_that_does_not_verify_is_not_kept(pair, tmp_path, monkeypatch):
    put = ArchiveWriter._put
    monkeypatch.setattr(ArchiveWriter, "_put", lambda self, piece: put(self, bytes(piece)[::-1]))
    with pytest.raises(cubezip.DamageError):
        cubezip.compress_file(pair, remove=True)
    assert sorted(os.listdir(tmp_path)) == ["a.hdr", "a.img"]


def test_an_interruption_leaves_nothing(pair, tmp_path):
    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cubezip.compress_file(pair, progress=interrupt)
    assert sorted(os.listdir(tmp_path)) == ["a.hdr", "a.img"]


@pytest.mark.parametrize("dtype", ["int8", "uint16", ">i4", "float16", "complex64"])
@pytest.mark.parametrize("interleave", ["bsq", "bip"])
def test_an_array_becomes_an_envi_pair(tmp_path, dtype, interleave):
    array, archive = (SCENE.array(interleave) % 100).astype(dtype), tmp_path / "x.cubez"
    archive.write_bytes(cubezip.compress(array, interleave=interleave))
    assert cubezip.decompress_file(archive) == [tmp_path / f"x.{interleave}", tmp_path / "x.hdr"]
    with cubezip.open(tmp_path / "x.hdr") as cube:
        assert np.array_equal(cube[:], SCENE.array() % 100)
    assert cubezip.verify(archive, tmp_path / "x.hdr").kind == "array"
    np.save(tmp_path / "x.npy", array)
    cubezip.verify(archive, tmp_path / "x.npy")
    array[1, 2, 3] += 1
    np.save(tmp_path / "x.npy", array)
    with pytest.raises(cubezip.DamageError, match="differs"):
        cubezip.verify(archive, tmp_path / "x.npy")


@given(
    size=st.integers(0, 400),
    offset=st.integers(0, 30),
    dtype=st.sampled_from(["int8", ">u2", "float32"]),
    interleave=st.sampled_from(["bil", "bip"]),
)
def test_any_piped_bytes_come_back(tmp_path, size, offset, dtype, interleave):
    data, archive, restored = np.random.default_rng(size).bytes(size), tmp_path / "x.cubez", io.BytesIO()
    layout = {"bands": 3, "samples": 5, "dtype": dtype, "interleave": interleave, "offset": offset}
    assert cubezip.compress_file(io.BytesIO(data), archive, overwrite=True, **layout).original_bytes <= size
    cubezip.decompress_file(archive, output=restored)
    assert restored.getvalue() == data
    assert cubezip.decompress_file(archive, overwrite=True)[0].read_bytes() == data


def test_a_pass_with_too_few_lines_stays_partial(tmp_path):
    layout = {"bands": 5, "samples": 30, "dtype": "uint16", "interleave": "bil", "lines": 21}
    for _ in range(2):
        with pytest.raises(cubezip.InputError, match="20 lines arrived"):
            cubezip.compress_file(io.BytesIO(SCENE.array("bil").tobytes()), tmp_path / "x.cubez", **layout)
    assert sorted(os.listdir(tmp_path)) == ["x.cubez.1.partial", "x.cubez.partial"]


def test_a_npy_file_through_a_pipe(tmp_path):
    np.save(pipe := io.BytesIO(), SCENE.array())
    pipe.seek(0)
    cubezip.compress_file(pipe, tmp_path / "x.npy.cubez", verify=True)
    assert os.listdir(tmp_path) == ["x.npy.cubez"]
    assert cubezip.decompress_file(tmp_path / "x.npy.cubez")[0].read_bytes() == pipe.getvalue()


@pytest.mark.parametrize("interleave", ["bsq", "bil", "bip"])
@pytest.mark.parametrize("stored", ["bsq", "bip"])
def test_extracting_into_any_interleave(tmp_path, monkeypatch, stored, interleave):
    monkeypatch.setattr("cubezip.files.extraction.KERNEL_BYTES", 0)
    monkeypatch.setattr("cubezip.files.part.READ_BYTES", 1)
    scene = Scene(17, 300, 200)
    with cubezip.open(cubezip.compress(scene.array(stored), interleave=stored), threads=2) as cube:
        cubezip.extract(cube, tmp_path / "x.img", lines=slice(5, None), interleave=interleave)
    with cubezip.open(tmp_path / "x.img") as part:
        assert np.array_equal(part[:], scene.array()[:, 5:])


def test_a_stored_name_cannot_leave_the_folder(tmp_path):
    record = {"kind": "opaque", "members": [{"name": "../escaped", "size": 1, "mtime_ns": 0}]}
    with writing(tmp_path / "x.cubez") as file:
        writer = ArchiveWriter(file.write, [], source=record)
        writer.write_stream([b"x"])
        writer.finish()
    with pytest.raises(cubezip.DamageError):
        cubezip.decompress_file(tmp_path / "x.cubez", tmp_path / "out")
    assert os.listdir(tmp_path) == ["x.cubez"]


def test_a_file_that_appears_meanwhile_is_not_replaced(tmp_path):
    with pytest.raises(FileExistsError), drafts([tmp_path / "a", tmp_path / "b"]):
        (tmp_path / "b").write_text("theirs")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("b", "theirs")]


@pytest.mark.parametrize(
    ("record", "name"),
    [
        ({"kind": "hdf9", "parts": []}, "hdf9"),
        ({"kind": "envi", "members": [{"name": "a", "size": 0, "mtime_ns": 0, "packing": "bzip9"}]}, "bzip9"),
    ],
)
def test_files_of_a_later_release_are_refused_by_name(tmp_path, record, name):
    with writing(tmp_path / "x.cubez") as file:
        ArchiveWriter(file.write, [], source=record).finish()
    with pytest.raises(cubezip.InputError, match=name):
        cubezip.decompress_file(tmp_path / "x.cubez")


@pytest.fixture
def deflated(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("cube", data=SCENE.array(), compression="gzip")
        file["other"], file.attrs["title"] = np.arange(9), "scene"
    return tmp_path / "a.h5"


def test_salvage_gives_everything_without_the_library_of_the_format(deflated, tmp_path):
    archive = cubezip.compress_file(deflated, band_axis=0).path
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "h5py", None)
        image, cube, _ = cubezip.salvage_file(archive, tmp_path / "out").paths
    with h5py.File(image) as file, cubezip.open(cube) as found:
        assert (file.attrs["title"], list(file["other"])) == ("scene", list(range(9)))
        assert np.array_equal(found[:], SCENE.array())


def test_verifying_tries_to_compress_the_samples_again(deflated, tmp_path, monkeypatch):
    monkeypatch.setattr("cubezip.formats.hdf5.write_chunks", lambda *arguments: None)
    with pytest.raises(cubezip.DamageError, match="salvage"):
        cubezip.compress_file(deflated, verify=True)
    assert os.listdir(tmp_path) == ["a.h5"]
