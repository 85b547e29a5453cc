"""Writes an archive again with a change that the encoder would not make, and with every checksum right."""

import json
import struct

from tests.plain.container import CHUNK, END, HEAD, SYNC, TAIL, read_layout
from tests.plain.fields import full_hash, short_hash


def numbers(*values):
    data = bytearray()
    for value in values:
        while value >= 128:
            data.append(value & 127 | 128)
            value >>= 7
        data.append(value)
    return bytes(data)


def string(data):
    return numbers(len(data)) + data


def header(kind, fields):
    framed = SYNC + struct.pack("<IBI", 0, kind, len(fields)) + fields
    return framed + struct.pack("<Q", full_hash(framed))


def describe(description, version, features):
    fields = numbers(version) + string(features.encode()) + string(b"")
    fields += numbers(description.level, len(description.cubes))
    for cube in description.cubes:
        fields += numbers(cube.bands, cube.lines + 1, cube.samples, cube.sample_type, cube.interleave)
        fields += numbers(len(cube.first_bands), *cube.first_bands)
    notes = json.dumps(description.notes).encode() if description.notes else b""
    return fields + numbers(len(notes)) + string(notes)


def block_parts(block):
    """The header, the payloads and the entry in the index."""
    fields = numbers(block.owner, block.line, block.height, block.sample, block.width, block.sample_type)
    fields += numbers(len(block.first_bands), *block.first_bands)
    for run in block.runs:
        fields += numbers(len(run))
        for bands, payload, checksum in run:
            fields += numbers(bands, len(payload)) + struct.pack("<IQ", short_hash(payload), checksum)
    framed, payloads = header(block.kind, fields), b"".join(segment.payload for run in block.runs for segment in run)
    entry = numbers(2 * block.owner + (block.kind == CHUNK), block.height, block.width, len(framed), len(payloads))
    return framed, payloads, entry + framed[-8:-4]


def rewritten(archive, change=lambda description, blocks: None, version=1, features=""):
    """`change` may alter the lists and dictionaries of the description and the blocks."""
    description, blocks = read_layout(archive)
    change(description, blocks)
    described, parts = describe(description, version, features), [block_parts(block) for block in blocks]
    head = header(HEAD, described)
    tail = header(TAIL, described + numbers(len(head)) + b"".join(entry for _, _, entry in parts))
    return (
        head + b"".join(framed + payloads for framed, payloads, _ in parts) + tail + struct.pack("<I", len(tail)) + END
    )
