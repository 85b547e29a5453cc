"""A tile's payloads share one buffer, and a segment that does not fit its room there is stored."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cubezip.entropy.coder import LONG_STREAM, SLACK
from cubezip.prepare.repeats import Repeats
from cubezip.segment import LEVELS, Settings
from cubezip.tile import decode_tile
from cubezip.tile.cells import Cells
from cubezip.tile.chain_encoder import ChainEncoder, NetworkEncoder
from cubezip.tile.encode import EFFORTS
from cubezip.tile.payload import Mode, lead_of, split_parts
from tests.network.scenes import by_network
from tests.tile.cubes import noise, round_trip, same, smooth
from tests.tile.fuzz import short_segments

FENCE = 512


def coded(cube, size, level="default"):
    """The payload of a cube without repeats in a room of `size` bytes, or None. Bytes around the room must survive."""
    cells, fenced = Cells(*cube.shape, cube.dtype), np.full(size + 2 * FENCE, 0xA5, np.uint8)
    found = Repeats(np.zeros(len(cells.inside), np.uint32), cells.inside)
    kind = NetworkEncoder if level == "max" else ChainEncoder
    encoder = kind(cells, found, len(cube), EFFORTS[level], Settings(level))
    payload, _ = encoder.encode(cells.gather(cube), fenced[FENCE:-FENCE])
    assert {*fenced[:FENCE], *fenced[-FENCE:]} == {0xA5}
    return payload and bytes(payload)


@given(st.sampled_from(Mode), st.lists(st.sampled_from([0, 1, 127, 128, 16383, 16384]), min_size=1, max_size=4))
def test_parts_come_back_from_behind_their_lead(mode, lengths):
    parts = [noise(length, "u1", seed).tobytes() for seed, length in enumerate(lengths)]
    payload = lead_of(mode, parts[:-1]) + parts[-1]
    assert payload[0] == mode
    assert split_parts(payload, len(parts)) == parts


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(("shape", "long_lead"), [((3, 8, 32), False), ((120, 2, 32), True)])
def test_a_room_gets_the_whole_payload_or_none(shape, long_lead, level):
    cube = smooth(shape, "u2")
    payload = coded(cube, 2 * cube.nbytes, level)
    stream = len(split_parts(payload, 4)[-1])
    assert (len(payload) - stream > SLACK) == long_lead  # which decides what runs out of room first
    enough = max(len(payload), stream + SLACK)
    for size in (0, 1, *(edge + step for edge in (stream, len(payload), enough) for step in range(-2, 3))):
        allowed = [None] * (size < enough) + [payload] * (size >= len(payload))
        assert coded(cube, size, level) in allowed


def test_a_payload_as_long_as_its_samples_is_kept_and_a_longer_one_is_not():
    excesses = set()
    for seed, top in product(range(20), range(140, 160)):
        cube = np.random.default_rng(seed).integers(0, top, (4, 20, 32), np.uint8)
        payload = coded(cube, 2 * cube.nbytes)
        if abs(excess := len(payload) - cube.nbytes) <= 2:
            (segment,) = round_trip(cube, without=["repeats"]).segments
            assert segment.payload == (payload if excess <= 0 else bytes([Mode.STORED]) + cube.tobytes())
            excesses.add(excess)
    assert excesses == {-2, -1, 0, 1, 2}


@short_segments
@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("stored", list(product([False, True], repeat=4)), ids=lambda flags: str(bytes(flags).hex()))
def test_stored_segments_anywhere_among_coded_ones(stored, level):
    """A segment is tried in the buffer before it is stored, right below the payloads that are kept."""
    cube, noisy = smooth((60, 20, 45), "u2"), np.repeat(stored, 16)[:60]
    cube[noisy] = noise(cube.shape, "u2")[noisy]
    cube[:, 0, 1:3] = cube[:, 0, :1]  # each chain sends the repeats again
    tile, mode = (by_network(cube), Mode.NETWORK) if level == "max" else (round_trip(cube, level), Mode.TABLES)
    assert [segment.payload[0] for segment in tile.segments] == [Mode.STORED if flag else mode for flag in stored]


def test_payloads_keep_their_buffer_from_later_tiles():
    cubes = [smooth((16, 64, 64), "u2", seed) for seed in range(4)]
    for cube, tile in [(cube, round_trip(cube)) for cube in cubes]:
        out = np.zeros_like(cube)
        decode_tile(tile.segments, out)
        assert same(out, cube)


@pytest.mark.parametrize("width", [128, 97])
@pytest.mark.parametrize("constant_bands", [0, 1, 2])
def test_both_sides_count_the_same_cells_towards_a_second_set_of_states(width, constant_bands):
    cube = smooth((LONG_STREAM // (128 * 128) + 1, 128, width), "u2")
    cube[3 : 3 + constant_bands] = 7
    (segment,) = round_trip(cube).segments
    assert segment.payload[0] == Mode.TABLES
