"""Decode damaged tiles with the checksums bypassed: `python -m tests.tile.fuzz TILES_FILE ROUNDS SEED`.

A round must end in samples or a DamageError, soon and in little memory. It runs as a process of its own, so that a
crash is reported and numba's settings can differ. The tiles come ready in a file, so only the decoder is compiled.
"""

import faulthandler
import pickle
import sys
import tracemalloc
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from unittest import mock

import numpy as np

from cubezip.entropy.coder import Decoder
from cubezip.errors import DamageError
from cubezip.prepare.repeats import Repeats
from cubezip.segment import LEVELS, Settings
from cubezip.tile import decode, decode_tile, encode_tile
from cubezip.weights.columns import WHOLE
from cubezip.weights.pack import MAX_EXPONENT, MAX_LENGTH, MIN_EXPONENT, Packer
from tests.network.scenes import calibrated, materials, preferring_network
from tests.tile.cubes import patchy, rectified, smooth, spiked

MOST_BYTES = 8 << 20  # for tiles of under 400 kB
MOST_SECONDS = 600  # a round may have to compile
DTYPES = ["u2", "i2", "f4", "f8", "c8"]

# Tiles of a few thousand samples then have several segments.
short_segments = mock.patch("cubezip.tile.cells.SEGMENT_SAMPLES", 1)
# The longer of those segments then have two sets of states.
early_second_set = mock.patch("cubezip.entropy.coder.LONG_STREAM", 10_000)


def owned(segment):
    return segment._replace(payload=bytes(segment.payload))


def write_tiles(path):
    cubes = [
        rectified((40, 20, 33), "u2"),
        smooth((70, 40, 3), "u2") >> 7 << 2,
        patchy((20, 1, 200), "u2"),
        spiked((20, 12, 32), "i2"),
        spiked((20, 12, 20), "f4"),
        rectified((20, 16, 32), "u2").astype("f4") / 10000,
        spiked((8, 12, 20), "f8"),
        rectified((8, 16, 32), "u2") / 10000,
        rectified((18, 9, 40), "c8"),
        calibrated((4, 40, 64)),
        materials((36, 16, 32)),
    ]
    with short_segments, early_second_set, preferring_network:
        tiles = [(cube, encode_tile(cube, Settings(level))) for cube in cubes for level in LEVELS]
    assert all(tile.predictors for _, tile in tiles)
    assert {"network", "sample grnn"} <= {name for _, tile in tiles for name in tile.predictors}
    path.write_bytes(pickle.dumps([(cube.shape, cube.dtype, list(map(owned, tile.segments))) for cube, tile in tiles]))


def mutated(payload, rng):
    data = bytearray(payload)
    for _ in range(rng.geometric(0.6)):
        # Lengths, repeats, side bytes and parameters come first, so early places are likelier.
        at, count = int(len(data) * rng.random() ** 3), int(rng.geometric(0.3))
        match rng.integers(8):
            case 0:
                del data[at : at + int(rng.choice([count, len(data)]))]
            case 1:
                data[at:at] = rng.bytes(count)
            case 2:
                data[at : at + count] = rng.bytes(count)
            case 3:
                data[at : at + count] = bytes([rng.choice([0, 127, 128, 255])] * count)
            case _:
                data[at : at + 1] = bytes(byte ^ 1 << rng.integers(8) for byte in data[at : at + 1])
    return bytes(data)


def wild_parameters(rng):
    """Replace some model parameters, once they are read, with any that a stream can carry."""
    read, share = Packer.read, rng.choice([0.002, 0.05, 1])

    def wild(*arguments):
        numbers = read(*arguments)
        chosen = rng.random(numbers.mantissas.shape) < share
        most = (1 << rng.integers(1, MAX_LENGTH + 1, chosen.sum())) - 1
        numbers.mantissas[chosen] = rng.integers(-most, most + 1)
        numbers.exponents[chosen] = rng.integers(MIN_EXPONENT, MAX_EXPONENT + 1, chosen.sum())
        numbers.exponents[:, WHOLE] = 0
        return numbers

    return mock.patch.object(Packer, "read", wild)


def wild_repeats(rng):
    """A map of repeats seldom survives a changed byte, so this gives any valid one: padding and all cells included."""
    share, reach = rng.choice([0.01, 0.5, 1]), rng.choice([1, 100, 1 << 24])

    def wild(_, inside):
        distances = rng.integers(0, np.minimum(np.arange(len(inside)), reach) + 1)
        return Repeats((distances * (rng.random(len(inside)) < share)).astype(np.uint32), inside)

    return mock.patch.object(Repeats, "from_bytes", wild)


def play(tiles, seed):
    """One round, and how it ended."""
    rng, patch = np.random.default_rng(seed), nullcontext()
    shape, dtype, segments = tiles[rng.integers(len(tiles))]
    segments = [segment._replace(checksum=0) for segment in segments]
    which = rng.integers(len(segments))
    match rng.integers(12):
        case 0:
            shape = tuple(max(1, length + int(rng.integers(-2, 3))) for length in shape)
        case 1:
            dtype = DTYPES[rng.integers(len(DTYPES))]
        case 2:
            segments[which] = segments[which]._replace(bands=int(rng.integers(20)))
        case 3:
            others = tiles[rng.integers(len(tiles))][2]
            segments[which] = others[rng.integers(len(others))]._replace(checksum=0)
        case 4 | 5:
            patch = wild_parameters(rng)
        case 6:
            patch = wild_repeats(rng)
        case _:
            segments[which] = segments[which]._replace(payload=mutated(segments[which].payload, rng))
    try:
        with patch:
            decode_tile(segments, np.empty(shape, dtype))
    except DamageError as error:
        return "".join(letter for letter in str(error) if not letter.isdigit())
    return "samples"


@short_segments
@early_second_set
@mock.patch.object(decode, "checksum", lambda pixels: 0)
@mock.patch.object(Decoder, "finish", lambda self: None)
def main(path, rounds, seed):
    tiles, endings = pickle.loads(Path(path).read_bytes()), Counter()
    for number in range(int(rounds)):
        print("round", number, file=sys.stderr)
        faulthandler.dump_traceback_later(MOST_SECONDS, exit=True)
        endings[play(tiles, [int(seed), number])] += 1
        tracemalloc.start()  # a second time, so that the compiler's memory does not count
        play(tiles, [int(seed), number])
        assert tracemalloc.get_traced_memory()[1] < MOST_BYTES
        tracemalloc.stop()
    for ending, count in endings.most_common():
        print(count, ending)


if __name__ == "__main__":
    faulthandler.enable()
    main(*sys.argv[1:])
