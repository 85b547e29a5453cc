"""What a later cubezip might write is refused by name."""

import pytest

import cubezip
from tests.golden import contents
from tests.golden.rewrite import rewritten
from tests.plain import container, files
from tests.plain.fields import Fields, Refused


def golden(name):
    return contents.archive_path(name).read_bytes()


def in_payload(change):
    def change_first_segment(_, blocks):
        run = blocks[0].runs[0]
        payload = bytearray(run[0].payload)
        change(payload)
        run[0] = run[0]._replace(payload=bytes(payload))

    return change_first_segment


def other_mode(payload):
    payload[0] = 7


def other_stage(payload):
    fields = Fields(payload)
    for _ in ["mode", "opening", "side bytes", "numbers"]:
        fields.number()
    payload[fields.at] |= 4


def other_kind(description, _):
    description.notes["source"]["kind"] = "fits"


def other_packing(description, _):
    description.notes["source"]["members"][0]["packing"] = "bzip2"


UNKNOWN = {
    "version 2": ("envi-bsq", {"version": 2}),
    "wavelets": ("envi-bsq", {"features": "wavelets"}),
    "mode 7": ("type-uint16", {"change": in_payload(other_mode)}),
    "stage": ("max-type-uint16", {"change": in_payload(other_stage)}),
    "fits": ("envi-bsq", {"change": other_kind}),
    "bzip2": ("envi-gzip", {"change": other_packing}),
}
# A later encoder declares a new mode or stage as a feature, so one that comes without is damage.
DAMAGE = {"mode 7", "stage"}


@pytest.fixture(params=UNKNOWN)
def words(request):
    return request.param


@pytest.fixture
def path(words, tmp_path):
    name, options = UNKNOWN[words]
    (tmp_path / "a.cubez").write_bytes(rewritten(golden(name), **options))
    return tmp_path / "a.cubez"


def test_rewriting_alone_leaves_a_sound_archive(tmp_path):
    for name, _ in UNKNOWN.values():
        (tmp_path / "a.cubez").write_bytes(rewritten(golden(name)))
        assert cubezip.verify(tmp_path / "a.cubez").cubes


@pytest.mark.parametrize("read", [cubezip.decompress_file, cubezip.verify])
def test_the_library_names_it(path, words, read):
    with pytest.raises(cubezip.DamageError if words in DAMAGE else cubezip.InputError) as error:
        read(path)
    assert words in str(error.value).replace(str(path), "")
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("command", ["decompress", "verify"])
def test_the_command_line_names_it(path, words, command, cli):
    run = cli(command, path)
    assert run.code == (1 if words in DAMAGE else 3)
    assert words in run.err.replace(str(path), "")
    assert list(path.parent.iterdir()) == [path]


def test_the_plain_decoder_names_it(path, words):
    with pytest.raises(Refused, match=words):
        files.restore(container.decode(path.read_bytes()))


def test_unknown_keys_of_the_notes_are_skipped(tmp_path):
    def add_keys(description, _):
        source = description.notes["source"]
        member = source["members"][0]
        for record in description.notes, description.notes["cubes"][0], source, member, member["cubes"][0]:
            record["later"] = {"any": ["value"]}

    (tmp_path / "a.cubez").write_bytes(rewritten(golden("envi-bsq"), add_keys))
    restored = {path.name: contents.sha256(path.read_bytes()) for path in cubezip.decompress_file(tmp_path / "a.cubez")}
    assert restored == {name: file["sha256"] for name, file in contents.read_manifest()["envi-bsq"]["files"].items()}
