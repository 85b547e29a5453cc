"""format-files.md, "Chunks" and "From a stream to an image"."""

from itertools import accumulate, product
from math import prod

import numpy as np

from .fields import Fields, require
from .stages import note

ABSENT = -1


class Layout:
    """Where a file holds one cube."""

    def __init__(self, record, cube):
        self.A = cube.transpose(record["axes"]).astype(record["dtype"], order="C")
        require(list(self.A.shape) == record["shape"], "a cube's shape agrees with the record")
        self.z, self.chunk = self.A.itemsize, record.get("chunk", record["shape"])
        self.s = record.get("strides", [self.chunk[1] * self.chunk[2] * self.z, self.chunk[2] * self.z, self.z])
        self.padded, self.compressed = record.get("padded", False), record.get("compressed")
        self.offsets = [record.get("offset", 0)]

    def chunks(self):
        """The valid samples of each chunk, in order."""
        cuts = [[slice(i, i + n) for i in range(0, size, n)] for size, n in zip(self.A.shape, self.chunk, strict=True)]
        return [self.A[window] for window in product(*cuts)]

    def present(self):
        note("file: absent chunk", ABSENT in self.offsets)
        return [(o, samples) for o, samples in zip(self.offsets, self.chunks(), strict=True) if o != ABSENT]

    def spans(self, v):
        span = [0, 0, 0, self.z]
        for k in 2, 1, 0:
            require(self.s[k] >= span[k + 1], "a stride is at least the next span")
            span[k] = span[k + 1] + (v[k] - 1) * self.s[k]
        return span

    def length(self, v):
        return prod(self.chunk) * self.z if self.padded else self.spans(v)[0]

    def padding(self, o, v):
        """The offset and size of each place, in parts a to d."""
        s, z, span = self.s, self.z, self.spans(v)
        a = [(o + i * s[0] + span[1], s[0] - span[1]) for i in range(v[0] - 1)]
        b = [(o + i * s[0] + j * s[1] + span[2], s[1] - span[2]) for i, j in np.ndindex(v[0], v[1] - 1)]
        c = [(o + i * s[0] + j * s[1] + k * s[2] + z, s[2] - z) for i, j, k in np.ndindex(v[0], v[1], v[2] - 1)]
        d = [(o + span[0], self.length(v) - span[0])]
        note("file: padding a", any(size for _, size in a))
        note("file: padding b", any(size for _, size in b))
        note("file: padding c", any(size for _, size in c))
        note("file: padding d", any(size for _, size in d))
        return a + b + c + d


def read_table(stream, n):
    return list(accumulate(np.frombuffer(stream.take(8 * n), "<i8").tolist()))


def gaps(taken, size):
    """The offset and size of each stretch of the image that is in none of the places `taken`."""
    end = 0
    for offset, length in [*sorted(taken), (size, 0)]:
        require(offset >= end, "chunks and holes lie inside the image and do not overlap")
        yield end, offset - end
        end = offset + length


def build_image(member, layouts, opaque):
    image, stream = bytearray(member["size"]), Fields(opaque)
    layouts = [layout for layout in layouts if layout.compressed is None]
    for layout in layouts:
        if len(layout.chunks()) > 1:
            note("file: table of offsets")
            layout.offsets = read_table(stream, len(layout.chunks()))
    count = member.get("holes", 0)
    note("file: holes", count > 0)
    table = read_table(stream, 2 * count)
    holes = list(zip(table[:count], table[count:], strict=True))

    chunks = [(layout, o, samples) for layout in layouts for o, samples in layout.present()]
    places = list(gaps(holes + [(o, layout.length(samples.shape)) for layout, o, samples in chunks], len(image)))
    for layout, o, samples in chunks:
        places += layout.padding(o, samples.shape)
    for offset, size in places:
        image[offset : offset + size] = stream.take(size)
    require(not stream.left, "the stream ends with the padding")

    for layout, o, samples in chunks:
        np.ndarray(samples.shape, samples.dtype, image, o, layout.s)[...] = samples
    return bytes(image)
