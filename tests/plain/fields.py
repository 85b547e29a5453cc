"""format.md: the field types, the hashes and packed bytes."""

import xxhash
import zstandard

from .stages import note


class Refused(Exception):
    """The archive is not what the text describes."""


def require(condition, what):
    if not condition:
        raise Refused(what)


def full_hash(data):
    return xxhash.xxh3_64_intdigest(data)


def short_hash(data):
    return full_hash(data) % 2**32


def unpack(packed, size):
    note("packed bytes: as they are", len(packed) == size > 0)
    if len(packed) == size:
        return packed
    note("packed bytes: zstandard")
    require(zstandard.frame_content_size(packed) == size, "the frame declares its size")
    return zstandard.ZstdDecompressor().decompress(packed, allow_extra_data=False)


class Fields:
    """Reads bytes from front to back."""

    def __init__(self, data):
        self.data, self.at = data, 0

    @property
    def left(self):
        return len(self.data) - self.at

    def take(self, size):
        require(size <= self.left, "a field lies within its bytes")
        self.at += size
        return self.data[self.at - size : self.at]

    def rest(self):
        return self.take(self.left)

    def unsigned(self, bits):
        return int.from_bytes(self.take(bits // 8), "little")

    def number(self):
        value = 0
        for place in range(9):
            byte = self.unsigned(8)
            value |= (byte & 127) << 7 * place
            if byte < 128:
                return value
        raise Refused("a number has at most 9 bytes")

    def list(self):
        return [self.number() for _ in range(self.number())]

    def string(self):
        return self.take(self.number())

    def names(self):
        text = self.string().decode("ascii")
        return text.split(",") if text else []
