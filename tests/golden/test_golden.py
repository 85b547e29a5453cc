"""Archives that were written once must decode for ever: with cubezip, and with the plain decoder."""

import io
from functools import cache

import numpy as np
import pytest

import cubezip
from tests.golden import contents, make, plainly
from tests.plain import container, files, stages

MANIFEST = contents.read_manifest()


def having(key):
    return pytest.mark.parametrize("name", [name for name, entry in MANIFEST.items() if key in entry])


@cache
def plain(name):
    """The archive as the plain decoder reads it, the files that it restores, and the stages that it met."""
    stages.met.clear()
    archive = container.decode(contents.archive_path(name).read_bytes())
    if "files" in MANIFEST[name]:
        return archive, plainly.restored(archive), set(stages.met)
    return archive, files.piped_bytes(archive), set(stages.met)


def test_the_archives_are_those_of_the_manifest():
    assert {path.stem: contents.sha256(path.read_bytes()) for path in contents.ARCHIVES.iterdir()} == {
        name: entry["sha256"] for name, entry in MANIFEST.items()
    }
    assert {name for name, _ in make.all_cases()} <= set(MANIFEST), "run python -m tests.golden.make"


@having("array")
def test_arrays(name):
    assert contents.of_array(cubezip.decompress(contents.archive_path(name).read_bytes())) == MANIFEST[name]["array"]
    assert contents.of_array(plainly.as_array(plain(name)[0])) == MANIFEST[name]["array"]


@having("metadata")
def test_metadata(name):
    assert plain(name)[0].description.notes["cubes"] == [MANIFEST[name]["metadata"]]
    with cubezip.open(contents.archive_path(name)) as cube:
        for key, value in MANIFEST[name]["metadata"].items():
            assert np.array_equal(getattr(cube.metadata, key), value)


@having("files")
def test_files(name, tmp_path):
    cubezip.decompress_file(contents.archive_path(name), tmp_path)
    expected = MANIFEST[name]["files"]
    for found in (
        {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in tmp_path.iterdir()},
        plain(name)[1],
    ):
        assert found.keys() == expected.keys()
        for file, (content, mtime_ns) in found.items():
            assert contents.of_file(content, expected[file]["packing"]) == expected[file]["sha256"]
            assert mtime_ns == expected[file]["mtime_ns"]


@having("piped")
def test_pipes(name):
    output = io.BytesIO()
    cubezip.decompress_file(io.BytesIO(contents.archive_path(name).read_bytes()), output=output)
    assert contents.sha256(output.getvalue()) == contents.sha256(plain(name)[1]) == MANIFEST[name]["piped"]


def test_every_stage_is_met():
    assert set().union(*(plain(name)[2] for name in MANIFEST)) == stages.known()


def test_every_level_sample_type_interleave_and_kind_of_file_is_met():
    descriptions = [plain(name)[0].description for name in MANIFEST]
    cubes = [(description.level, cube) for description in descriptions for cube in description.cubes]
    assert {level for level, _ in cubes} == {0, 1, 2}
    assert {cube.sample_type for _, cube in cubes} == set(range(len(container.TYPES)))
    assert {cube.interleave for _, cube in cubes} == {0, 1, 2}
    assert {d.notes["source"]["kind"] for d in descriptions if "source" in d.notes} == {*files.KINDS, "piped"}


@pytest.mark.parametrize("name", [name for name in MANIFEST if name.startswith(("type-", "max-"))])
def test_an_archive_uses_the_mode_that_it_is_named_for(name):
    _, blocks = container.read_layout(contents.archive_path(name).read_bytes())
    modes = {segment.payload[0] for block in blocks for run in block.runs for segment in run}
    assert modes == {2 if name.startswith("max-") else 1}


def test_making_adds_and_never_replaces(tmp_path, monkeypatch):
    monkeypatch.setattr(contents, "ARCHIVES", tmp_path)
    monkeypatch.setattr(contents, "MANIFEST", tmp_path / "manifest.json")
    make.add_missing([("old", lambda: (b"first", {}))])
    assert make.add_missing([("old", lambda: (b"second", {})), ("new", lambda: (b"third", {}))]) == ["new"]
    assert contents.read_manifest()["old"] == {"sha256": contents.sha256(b"first")}
    contents.MANIFEST.unlink()
    with pytest.raises(FileExistsError):
        make.add_missing([("old", lambda: (b"second", {}))])
    assert contents.archive_path("old").read_bytes() == b"first"
