"""All that an HDF5 file says, in a form that does not depend on where in the file it lies."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from cubezip.extras import require
from cubezip.formats.hdf5.chunks import filters_of
from cubezip.formats.hdf5.index import CORNER, listed_chunks
from cubezip.formats.hdf5.opening import opened
from cubezip.formats.rawfile import RawFile


def contents(file: RawFile, coded: Collection[str | None]) -> Iterator[bytes]:
    """All links, attributes and datasets, less the samples of the `coded` ones."""
    with opened(file) as root:
        yield from file.pieces(0, root.userblock_size)
        yield from _contents(root, file, coded)


def _contents(root: Any, file: RawFile, without_samples: Collection[str | None]) -> Iterator[bytes]:
    h5py = require("h5py", "hdf5")
    items = {"": root}
    root.visititems(items.__setitem__)
    names = {item.id: name for name, item in items.items()}

    def flattened(value: Any) -> Iterator[bytes]:
        if isinstance(value, h5py.Reference):
            yield _text(names.get(root[value].id) if value else None)
        elif isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject and not value.dtype.names:
            yield _text(value.dtype.str, value.shape) + value.tobytes()
        elif isinstance(value, np.ndarray | np.void):  # field by field, since padding between fields is arbitrary
            for part in [value[field] for field in value.dtype.names] if value.dtype.names else value.flat:
                yield from flattened(part)
        else:
            yield _text(value)

    for name, item in items.items():
        yield _text(name)
        for key in sorted(item.attrs, key=ascii):
            yield _text(key)
            try:
                yield from flattened(item.attrs[key])
            except (OSError, TypeError, KeyError, ValueError):  # a type that h5py lacks, or a dangling reference
                yield b"unreadable"
        if isinstance(item, h5py.Group):
            links = {key: item.get(key, getlink=True) for key in sorted(item, key=ascii)}
            yield _text(*((key, getattr(to, "filename", ""), getattr(to, "path", "")) for key, to in links.items()))
        elif isinstance(item, h5py.Dataset):
            yield _text(item.shape, item.maxshape, item.chunks, [code for code, _ in filters_of(item)], item.external)
            yield _text(item.id.get_type().get_size(), _dtype(item).str, _dtype(item).names)
            if not (name in without_samples or item.is_virtual or item.external):
                for value in _values(item, file):
                    yield from [value] if isinstance(value, bytes) else flattened(value)


def _text(*values: object) -> bytes:
    return ascii(values).encode()


def _dtype(dataset: Any) -> np.dtype:
    try:
        return dataset.dtype
    except TypeError:  # a type that numpy lacks
        return np.dtype("V")


def _values(dataset: Any, file: RawFile) -> Iterator[Any]:
    """The stored bytes of a dataset, or its values where those bytes point elsewhere in the file."""
    size = dataset.id.get_storage_size()
    if not size:
        return
    points = _dtype(dataset).hasobject
    if dataset.chunks:
        for corner in sorted(map(tuple, listed_chunks(dataset)[:, CORNER:].tolist())):
            yield _text(corner)
            part = tuple(slice(first, first + step) for first, step in zip(corner, dataset.chunks, strict=True))
            yield dataset[part] if points else dataset.id.read_direct_chunk(corner)[1]
    elif points or dataset.id.get_offset() is None:
        yield dataset[()]
    else:
        yield from file.pieces(dataset.id.get_offset(), size)
