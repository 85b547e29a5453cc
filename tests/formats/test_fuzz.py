"""Bad headers, files and recipes give a CubezipError. CUBEZIP_FUZZ_ROUNDS asks for more cases."""

import contextlib
import json
import os
import random

import numpy as np
import pytest

from cubezip.errors import CubezipError, DamageError, InputError
from cubezip.formats import Options, Recipe, Restorer, is_safe_name, scan
from tests.formats.support import header_text, noise, round_trip, write_envi

ROUNDS = int(os.environ.get("CUBEZIP_FUZZ_ROUNDS", "300"))
CUBE = noise()
HEADERS = [
    header_text(CUBE) + "description = {a\nb}\nwavelength = {1, 2, 3, 4, 5}\nbbl = {1, 1, 0, 1, 1}\nheader offset = 0\n"
    "map info = {UTM, 1, 1, 5, 4, 3, 3, 33, North, WGS-84, rotation=3}\nmajor frame offsets = {0, 0}\n"
    "data ignore value = 0\nfile compression = 0\n",
    "NROWS 3\nNCOLS 7\nNBANDS 5\nNBITS 16\nLAYOUT BIL\nTOTALROWBYTES 70\nULXMAP 1\nULYMAP 1\nXDIM 1\nYDIM 1\n",
]
TOKENS = [b"{", b"}", b"=", b";", b"\n", b",", b"-", b"0", b"1", b"9" * 17, b"nan", b"1e999", b"\xff", b"\0", b"", b"."]


def mutated(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(data))
        data[start : start + rng.choice([0, 1, 1, 8])] = rng.choice(TOKENS)
    return bytes(data)


def refused_or_restored(path, folder):
    try:
        scan(path, Options(allow_short=True)).close()
    except CubezipError:
        return False
    round_trip(path, folder, window=(64, 64), allow_short=True)
    return True


def test_a_mutated_header_is_refused_or_comes_back(tmp_path):
    data, rng, taken = write_envi(tmp_path, CUBE), random.Random(0), 0
    for _ in range(ROUNDS):
        (tmp_path / "a.hdr").write_bytes(mutated(rng.choice(HEADERS).encode(), rng))
        taken += refused_or_restored(data, tmp_path / "out")
    assert 0 < taken < ROUNDS


@pytest.mark.filterwarnings("ignore:Reading `.npy`", "ignore::DeprecationWarning", "ignore::SyntaxWarning")
def test_a_mutated_npy_header_is_refused_or_comes_back(tmp_path):
    path, rng, taken = tmp_path / "a.npy", random.Random(0), 0
    np.save(path, CUBE)
    clean = path.read_bytes()
    for _ in range(ROUNDS):
        path.write_bytes(mutated(clean[:80], rng) + clean[80:])
        taken += refused_or_restored(path, tmp_path / "out")
    assert 0 < taken < ROUNDS


def places(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def test_every_wrong_value_in_a_recipe_is_damage_or_harmless(tmp_path):
    data = write_envi(tmp_path, CUBE, extra="lines = 3\nminor frame offsets = {1, 0}\n")
    data.write_bytes(bytes(225))
    with scan(data) as source:
        recipe, opaque = source.recipe(), [b"".join(member.opaque()) for member in source.members]
    refused = 0
    for node, key in list(places(recipe)):
        right = node[key]
        for wrong in (None, -1, 0, 1, 300, 1 << 40, 1 << 70, 1.5, "", "O", "tiff", [], {}, [[]], True):
            node[key] = wrong
            with contextlib.suppress(DamageError, InputError):  # an unknown kind or packing is no damage
                refused += 1
                parsed = Recipe.parse(json.loads(json.dumps(recipe)))
                with Restorer(parsed, [tmp_path / "one", tmp_path / "two"]) as target:
                    for index, stream in enumerate(opaque):
                        target.write_opaque(index, [stream])
                    target.write(0, 0, 0, CUBE)
                    target.finish()
                refused -= 1
                assert (tmp_path / "one").stat().st_size == 225
        node[key] = right
    assert refused > 300


@pytest.mark.parametrize("name", ["", ".", "..", "../a", "/etc/a", "a/b", "..\\a", "a\0", "\ud800"])
def test_a_stored_name_cannot_leave_the_folder(name):
    assert not is_safe_name(name)
    with pytest.raises(DamageError):
        Recipe.parse({"kind": "opaque", "members": [{"name": name, "size": 0, "mtime_ns": 0}]})
