"""The framing of a segment's payload: a mode byte, then parts, each but the last after its length."""

from enum import IntEnum

from cubezip.errors import DamageError

Buffer = bytes | memoryview


class Mode(IntEnum):
    STORED = 0
    TABLES = 1
    NETWORK = 2


def lead_of(mode: Mode, parts: list[Buffer]) -> bytes:
    """All of a payload that comes before its last part, from the other parts."""
    lengths = bytearray([mode])
    for part in parts:
        length = len(part)
        while length > 127:
            lengths.append(length & 127 | 128)
            length >>= 7
        lengths.append(length)
    return b"".join([lengths, *parts])


def split_parts(payload: Buffer, count: int) -> list[memoryview]:
    data, at, lengths = memoryview(payload), 1, list[int]()
    length = shift = 0
    while len(lengths) < count - 1 and at < len(data) and shift < 64:
        length |= (data[at] & 127) << shift
        shift += 7
        if data[at] < 128:
            lengths.append(length)
            length = shift = 0
        at += 1
    if len(lengths) < count - 1 or at + sum(lengths) > len(data):
        raise DamageError("a segment's parts do not fit in it")
    parts = []
    for length in lengths:
        parts.append(data[at : at + length])
        at += length
    return [*parts, data[at:]]
