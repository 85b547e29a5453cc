"""What the manifest records of samples and files, in a form that no library's version changes."""

import gzip
import hashlib
import io
import json
from pathlib import Path

import h5py
import numpy as np
import tifffile

ARCHIVES = Path(__file__).with_name("archives")
MANIFEST = Path(__file__).with_name("manifest.json")
CHUNK_PLACES = {"StripOffsets", "StripByteCounts", "TileOffsets", "TileByteCounts"}


def read_manifest():
    return json.loads(MANIFEST.read_text()) if MANIFEST.exists() else {}


def archive_path(name):
    return ARCHIVES / f"{name}.cubez"


def sha256(*parts):
    return hashlib.sha256(b"".join(parts)).hexdigest()


def of_array(array):
    return f"{array.dtype.str} {'x'.join(map(str, array.shape))} {sha256(array.tobytes())}"


def gzip_parts(content):
    yield content[:10]
    yield gzip.decompress(content)


def tiff_parts(content):
    with tifffile.TiffFile(io.BytesIO(content)) as file:
        for page in file.pages:
            yield page.asarray().astype(page.dtype.newbyteorder("<")).tobytes()
            for tag in page.tags:
                if tag.name not in CHUNK_PLACES:
                    yield content[tag.valueoffset : tag.valueoffset + tag.valuebytecount]


def hdf5_parts(content):
    with h5py.File(io.BytesIO(content)) as file:
        names = ["/"]
        file.visit(names.append)
        for name in sorted(names):
            item = file[name]
            yield " ".join([name, *sorted(item.attrs)]).encode()
            if isinstance(item, h5py.Dataset):
                creation = item.id.get_create_plist()
                filters = [creation.get_filter(i)[0] for i in range(creation.get_nfilters())]
                yield np.array([*(item.chunks or ()), *filters], "<i8").tobytes() + item[...].tobytes()


PARTS = {"plain": lambda content: [content], "gzip": gzip_parts, "tiff": tiff_parts, "hdf5": hdf5_parts}


def of_file(content, packing):
    """The format fixes the bytes of a plain file, but only the content of one that is compressed again."""
    return sha256(*PARTS[packing](content))
