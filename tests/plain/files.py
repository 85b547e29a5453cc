"""format-files.md: the record, the step from an image to a file, and archives of no file."""

import struct
import zlib
from typing import NamedTuple

from .container import AXES
from .fields import require
from .images import Layout, build_image
from .stages import note
from .tiff import write_compressed_cubes

KINDS = ["envi", "npy", "tiff", "hdf5", "headerless", "opaque"]


class File(NamedTuple):
    name: str
    content: bytes
    mtime_ns: int
    unwritten: list  # the layouts of the datasets that an HDF5 library has still to write into `content`


def piped_bytes(archive):
    source = archive.description.notes.get("source", {"offset": 0})
    opaque = archive.streams.get(0, b"") + archive.streams.get(1, b"")
    note("pipe: bytes before the cube", source["offset"] > 0)
    note("pipe: bytes after the cube", len(opaque) > source["offset"])
    samples = archive.cubes[0].transpose(AXES[archive.description.cubes[0].interleave])
    return opaque[: source["offset"]] + samples.tobytes() + opaque[source["offset"] :]


def restore(archive):
    source = archive.description.notes["source"]
    require(source["kind"] in KINDS, f"the kind {source['kind']} is known")
    return [restore_member(archive, number, member) for number, member in enumerate(source["members"])]


def restore_member(archive, number, member):
    name, packing = member["name"], member.get("packing", "plain")
    require(name not in ("", ".", "..") and not set(name) & set("/\\\0"), "a name leads nowhere else")
    require(packing in ("plain", "gzip", "tiff", "hdf5"), f"the packing {packing} is known")
    layouts = [Layout(record, archive.cubes[i]) for i, record in enumerate(member.get("cubes", []))]
    compressed = [layout for layout in layouts if layout.compressed is not None]
    content = build_image(member, layouts, archive.streams.get(number, b""))
    if packing == "gzip":
        note("file: gzip")
        trailer = struct.pack("<2I", zlib.crc32(content), len(content) % 2**32)
        content = bytes.fromhex(member.get("gzip_header", "")) + zlib.compress(content, wbits=-15) + trailer
    if packing == "tiff":
        content = write_compressed_cubes(content, compressed)
    note("file: compressed HDF5", packing == "hdf5")
    return File(name, content, member["mtime_ns"], compressed if packing == "hdf5" else [])
