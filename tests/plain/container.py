"""format.md: blocks, the description, tiles, chunks and the index."""

import json
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from .fields import Fields, full_hash, require, short_hash, unpack
from .segment import Run
from .stages import note

SYNC = bytes.fromhex("8943425A")
END = bytes.fromhex("5A424389")
HEAD, TILE, CHUNK, TAIL = range(4)
PAIRS = ["u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8", "c8", "c16"]
TYPES = [np.dtype(name) for name in ["?", "u1", "i1", *(order + name for name in PAIRS for order in "<>")]]
AXES = [(0, 1, 2), (1, 0, 2), (1, 2, 0)]


class Cube(NamedTuple):
    bands: int
    lines: int
    samples: int
    sample_type: int
    interleave: int
    first_bands: list


class Description(NamedTuple):
    level: int
    cubes: list
    notes: dict


class Segment(NamedTuple):
    bands: int
    payload: bytes
    checksum: int


class Block(NamedTuple):
    """A tile or a chunk."""

    kind: int
    owner: int
    line: int
    height: int
    sample: int
    width: int
    sample_type: int
    first_bands: list
    runs: list
    entry: tuple  # what the index must say of it


class Archive(NamedTuple):
    description: Description
    cubes: list  # arrays by band, line and sample
    streams: dict  # bytes by number; an empty stream has none


def read_frame(file):
    """The archive id, kind, fields and checksum of the next header."""
    start = file.at
    require(file.take(4) == SYNC, "a block starts with the sync word")
    identity, kind = file.unsigned(32), file.unsigned(8)
    fields = Fields(file.take(file.unsigned(32)))
    checksum = full_hash(file.data[start : file.at])
    require(file.unsigned(64) == checksum, "a header matches its checksum")
    return identity, kind, fields, checksum


def read_description(fields):
    version = fields.number()
    require(version == 1, f"version {version} is known")
    features = fields.names()
    require(not features, f"the features {features} are known")
    fields.names()  # the predictors
    level = fields.number()
    cubes = [
        Cube(fields.number(), fields.number() - 1, fields.number(), fields.number(), fields.number(), fields.list())
        for _ in range(fields.number())
    ]
    size = fields.number()
    notes = unpack(fields.string(), size)
    return Description(level, cubes, json.loads(notes.decode("ascii")) if size else {})


def read_block(file, kind, fields, header_size, checksum):
    owner, line, height, sample, width, sample_type = (fields.number() for _ in range(6))
    first_bands = fields.list()
    start, runs = file.at, []
    while fields.left:
        runs.append([read_segment(file, fields) for _ in range(fields.number())])
        require(runs[-1], "a run has a segment")
    entry = (2 * owner + (kind == CHUNK), height, width, header_size, file.at - start, checksum % 2**32)
    return Block(kind, owner, line, height, sample, width, sample_type, first_bands, runs, entry)


def read_segment(file, fields):
    bands, payload = fields.number(), file.take(fields.number())
    require(bands >= 1, "a segment has a band")
    require(fields.unsigned(32) == short_hash(payload), "a payload matches its stored checksum")
    return Segment(bands, payload, fields.unsigned(64))


def read_layout(data):
    """The tail's description, and the tiles and chunks in file order."""
    file = Fields(data)
    identity, kind, fields, _ = read_frame(file)
    require(kind == HEAD, "the head comes first")
    head, head_size, blocks = read_description(fields), file.at, []
    require(not fields.left, "the head holds only a description")
    while True:
        start = file.at
        block_identity, kind, fields, checksum = read_frame(file)
        require(block_identity == identity, "all blocks have one id")
        if kind == TAIL:
            break
        require(kind in (TILE, CHUNK), f"block kind {kind} is known")
        blocks.append(read_block(file, kind, fields, file.at - start, checksum))
    tail_size = file.at - start
    require(file.unsigned(32) == tail_size and file.rest() == END, "the trailer ends the archive")

    tail = read_description(fields)
    require(len(head.cubes) == len(tail.cubes), "the descriptions have the same cubes")
    for early, final in zip(head.cubes, tail.cubes, strict=True):
        note("lines unknown in the head", early.lines == -1)
        require(final.lines >= 0 and early._replace(lines=final.lines) == final, "the descriptions agree")
    require(fields.number() == head_size, "the index has the head's size")
    for block in blocks:
        entry = (*(fields.number() for _ in range(5)), fields.unsigned(32))
        require(entry == block.entry, "the index matches the blocks")
    require(not fields.left, "the index ends with the last block")
    return tail, blocks


def decode_tile(tile, cube):
    """The samples by band, line and sample."""
    require((tile.sample_type, tile.first_bands) == (cube.sample_type, cube.first_bands), "a tile repeats its cube")
    note("several runs", len(tile.runs) > 1)
    note("first bands", bool(cube.first_bands))
    decoded = []
    for segments in tile.runs:
        run = Run(tile.height, tile.width, TYPES[cube.sample_type].newbyteorder("<"))
        for segment in segments:
            decoded.append(run.decode(segment.payload, segment.bands))
            require(len(segment.payload) <= decoded[-1].nbytes + 1, "a payload is at most a byte over its samples")
            require(full_hash(decoded[-1].tobytes()) == segment.checksum, "samples match their decoded checksum")
    stored = np.concatenate(decoded)
    order = cube.first_bands + [band for band in range(cube.bands) if band not in cube.first_bands]
    require(len(stored) == len(order) == cube.bands, "a tile's segments add up to the cube's bands")
    return stored[np.argsort(order)]


def decode_cube(cube, tiles):
    note("cube without samples", not tiles)
    samples = np.zeros((cube.bands, cube.lines, cube.samples), TYPES[cube.sample_type])
    line = sample = 0
    for tile in tiles:
        require((tile.line, tile.sample) == (line, sample), "tiles come in raster order")
        note("several strips", line > 0)
        note("several tiles in a strip", sample > 0)
        if sample == 0:
            height = tile.height
        require(tile.height == height, "the tiles of a strip have one height")
        samples[:, line : line + height, sample : sample + tile.width] = decode_tile(tile, cube)
        sample += tile.width
        if sample == cube.samples:
            line, sample = line + height, 0
    require((line, sample) == (cube.lines if samples.size else 0, 0), "the tiles cover the cube")
    return samples


def decode_streams(chunks):
    streams = defaultdict(bytes)
    for chunk in chunks:
        note("several chunks in a stream", chunk.line > 0)
        require(chunk.line == len(streams[chunk.owner]), "chunks come in order")
        require((chunk.sample, chunk.width, chunk.sample_type, chunk.first_bands) == (0, 1, 1, []), "a chunk's fields")
        require([[segment.bands for segment in run] for run in chunk.runs] == [[1]], "a chunk is one segment")
        segment = chunk.runs[0][0]
        content = unpack(segment.payload, chunk.height)
        require(full_hash(content) == segment.checksum, "a chunk matches its decoded checksum")
        streams[chunk.owner] += content
    return dict(streams)


def decode(data):
    description, blocks = read_layout(data)
    note("several cubes", len(description.cubes) > 1)
    note("no cube", not description.cubes)
    cubes = [
        decode_cube(cube, [block for block in blocks if (block.kind, block.owner) == (TILE, number)])
        for number, cube in enumerate(description.cubes)
    ]
    return Archive(description, cubes, decode_streams(block for block in blocks if block.kind == CHUNK))
