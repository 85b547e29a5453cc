"""format-files.md, "TIFF": writing compressed cubes into an image. New chunks go after its end."""

import lzma
import struct
import zlib

import numpy as np
import zstandard

from .fields import require
from .stages import note

SUBFILE_TYPE, COMPRESSION, SAMPLES_PER_PIXEL, PLANAR, PREDICTOR = 254, 259, 277, 284, 317
STRIP_OFFSETS, STRIP_COUNTS, TILE_OFFSETS, TILE_COUNTS = 273, 279, 324, 325
# Width, length, depth, sample type, bits a sample, compression, predictor, and the shape of a strip or tile.
ALIKE = [256, 257, 32997, 339, 258, COMPRESSION, PREDICTOR, 278, 322, 323]
INTEGERS = {1: "u1", 3: "u2", 4: "u4", 16: "u8"}
COG_MARK = b"BLOCK_LEADER=SIZE_AS_UINT4\nBLOCK_TRAILER=LAST_4_BYTES_REPEATED"


def directories(image):
    """Along the main chain, each directory's integer tags, as arrays that write through to the image."""
    order = "<" if image[:2] == b"II" else ">"
    big = struct.unpack_from(order + "H", image, 2) == (43,)
    note("TIFF: BigTIFF", big)
    note("TIFF: big-endian", order == ">")
    count, word = (struct.Struct(order + code) for code in ("QQ" if big else "HI"))
    entry = struct.Struct(order + ("HHQQ" if big else "HHII"))
    (at,) = word.unpack_from(image, word.size)
    while at:
        tags, first = {}, at + count.size
        end = first + count.unpack_from(image, at)[0] * entry.size
        for place in range(first, end, entry.size):
            tag, kind, n, offset = entry.unpack_from(image, place)
            if kind in INTEGERS:
                dtype = np.dtype(order + INTEGERS[kind])
                inline = n * dtype.itemsize <= word.size
                tags[tag] = np.ndarray(n, dtype, image, place + entry.size - word.size if inline else offset)
        yield tags
        (at,) = word.unpack_from(image, end)


def value(tags, tag, default=1):
    return int(tags[tag][0]) if tag in tags else default


def pictures(image):
    """The directories of each picture, by its name."""
    named, last = {}, None
    for tags in directories(image):
        overview = value(tags, SUBFILE_TYPE, 0) & 0b101
        alike = None if overview or value(tags, SAMPLES_PER_PIXEL) > 1 else [value(tags, tag) for tag in ALIKE]
        if alike is None or alike != last:
            name = f"{'overview' if overview else 'image'} {len(named)}" if named else ""
            named[name] = []
        named[name].append(tags)
        last = alike
    return named


def differences(rows):
    """Along the second axis."""
    return np.concatenate([rows[:, :1], rows[:, 1:] - rows[:, :-1]], axis=1).astype(rows.dtype)


def predicted(pixels, predictor):
    """The bytes of each row, from samples by row, column and sample of a pixel."""
    rows, _, per_pixel = pixels.shape
    if predictor == 2:
        note("TIFF: differences")
        pixels = differences(pixels.view(f"{pixels.dtype.str[0]}u{pixels.itemsize}"))
    if predictor == 3:
        note("TIFF: floating-point predictor")
        highest_first = pixels.astype(pixels.dtype.newbyteorder(">")).view("u1").reshape(rows, -1, pixels.itemsize)
        pixels = differences(highest_first.swapaxes(1, 2).reshape(rows, -1, per_pixel))
    return [row.tobytes() for row in pixels]


def pieces(data, size):
    return [data[i : i + size] for i in range(0, len(data), size)]


def lzw(data):
    """Literals only, with the table cleared before its codes outgrow 9 bits."""
    codes = [*(code for piece in pieces(data, 250) for code in (256, *piece)), 257]
    return np.packbits(np.array(codes)[:, None] >> np.arange(8, -1, -1) & 1).tobytes()


def compressed(rows, compression):
    note("TIFF: LZW", compression == 5)
    note("TIFF: zlib", compression in (8, 32946))
    note("TIFF: PackBits", compression == 32773)
    note("TIFF: xz", compression == 34925)
    note("TIFF: Zstandard", compression == 50000)
    if compression == 32773:
        return b"".join(bytes([len(piece) - 1]) + piece for row in rows for piece in pieces(row, 128))
    compressors = {5: lzw, 8: zlib.compress, 32946: zlib.compress, 34925: lzma.compress, 50000: zstandard.compress}
    require(compression in compressors, f"compression {compression} is known")
    return compressors[compression](b"".join(rows))


def entries(picture):
    """For each chunk, its directory and its offset and length as arrays of one element."""
    for tags in picture:
        offsets, counts = (TILE_OFFSETS, TILE_COUNTS) if TILE_OFFSETS in tags else (STRIP_OFFSETS, STRIP_COUNTS)
        for i in range(len(tags[offsets])):
            yield tags, tags[offsets][i : i + 1], tags[counts][i : i + 1]


def write_compressed_cubes(image, layouts):
    image, appended = bytearray(image), bytearray()
    named, cloud_optimised = pictures(image), COG_MARK in image[:512]
    note("TIFF: cloud-optimised", cloud_optimised)
    for layout in layouts:
        picture = named[layout.compressed]
        note("TIFF: overview", layout.compressed.startswith("overview"))
        note("TIFF: picture of several directories", len(picture) > 1)
        for samples, (tags, offset, count) in zip(layout.chunks(), entries(picture), strict=True):
            if not (offset[0] and count[0]):
                note("TIFF: chunk that was never written")
                offset[0] = count[0] = 0
                continue
            if TILE_OFFSETS in tags:
                samples = np.pad(samples, [(0, n - v) for n, v in zip(layout.chunk, samples.shape, strict=True)])
            together = value(tags, SAMPLES_PER_PIXEL) > 1 and value(tags, PLANAR) == 1
            pixels = np.ascontiguousarray(samples if together else samples[0, :, :, None])
            data = compressed(predicted(pixels, value(tags, PREDICTOR)), value(tags, COMPRESSION))
            leader, trailer = (struct.pack("<I", len(data)), data[-4:]) if cloud_optimised else (b"", b"")
            offset[0], count[0] = len(image) + len(appended) + len(leader), len(data)
            appended += leader + data + trailer
    return bytes(image + appended)
