"""The filtered chunks of an HDF5 dataset.

h5py holds one lock around every call, so the usual filters run here, where threads can share the work.
"""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import zstandard

from cubezip.errors import InputError
from cubezip.extras import require
from cubezip.formats.compressed import CompressedCube
from cubezip.formats.hdf5.index import MASK, kept_axes
from cubezip.formats.layout import Grid
from cubezip.formats.options import Axes
from cubezip.formats.rawfile import RawFile, bytes_of
from cubezip.formats.source import PlainCube

DEFLATE, SHUFFLE, FLETCHER32, SZIP, LZF, ZSTANDARD = 1, 2, 3, 4, 32000, 32015
_RUN_HERE = {DEFLATE, SHUFFLE, ZSTANDARD}
_LOSSLESS = _RUN_HERE | {FLETCHER32, SZIP, LZF}


def filters_of(dataset: Any) -> list[tuple[int, tuple[int, ...]]]:
    """The code and the parameters of each filter, in the order of writing."""
    properties = dataset.id.get_create_plist()
    return [properties.get_filter(index)[:3:2] for index in range(properties.get_nfilters())]


class Hdf5Cube(CompressedCube):
    def __init__(
        self, file: RawFile, grid: Grid, axes: Axes, name: str, chunks: np.ndarray, blank: bytes, dataset: Any
    ) -> None:
        super().__init__(file, grid, axes, name, chunks[:, :MASK], blank)
        self._h5py = h5py = require("h5py", "hdf5")
        self._codecs = require("imagecodecs", "hdf5")  # its deflate is over twice as fast as zlib
        self._masks = chunks[:, MASK]
        self._filters = filters_of(dataset)
        self._properties = dataset.id.get_create_plist()
        codes = {code for code, _ in self._filters}
        self._runs_here = codes <= _RUN_HERE
        available = all(
            h5py.h5z.filter_avail(code) and h5py.h5z.get_filter_info(code) & h5py.h5z.FILTER_CONFIG_ENCODE_ENABLED
            for code in codes
        )
        if not codes <= _LOSSLESS:
            self.obstacle = f"its filter {min(codes - _LOSSLESS)} is not known to be lossless"
        elif not (self._runs_here or available):
            self.obstacle = "this build of h5py lacks one of its filters"

    def decode(self, data: memoryview, number: int) -> np.ndarray:
        mask = int(self._masks[number])
        if not self._runs_here:
            image = io.BytesIO()
            with self._one_chunk(image) as scratch:
                scratch.id.write_direct_chunk((0,) * scratch.ndim, data, mask)
            with self._h5py.File(image) as root:  # the library heeds the mask only once the file is opened again
                return root["chunk"][...].reshape(self.grid.chunk)
        buffer: Any = data
        for index, (code, _) in reversed(list(enumerate(self._filters))):
            if not mask >> index & 1:
                buffer = self._undo(code, buffer)
        return np.frombuffer(buffer, self.dtype).reshape(self.grid.chunk)

    def _undo(self, code: int, data: Any) -> Any:
        size = self.grid.chunk_bytes
        if code == SHUFFLE:
            planes = np.frombuffer(data, np.uint8).reshape(self.dtype.itemsize, -1)
            items = np.empty(planes.shape[::-1], np.uint8)
            for byte, plane in enumerate(planes):  # several times faster than copying the transpose
                items[:, byte] = plane
            return bytes_of(items)
        if code == ZSTANDARD:
            return zstandard.ZstdDecompressor().stream_reader(data).read(size + 1)
        return self._codecs.deflate_decode(data, out=size)

    def _encode(self, spool: PlainCube, number: int) -> tuple[int, bytes]:
        """The mask of the filters that were skipped, and the filtered chunk."""
        samples = np.ascontiguousarray(self.padded(self.spooled_chunk(spool, number), self.blank))
        if not self._runs_here:
            with self._one_chunk(io.BytesIO()) as scratch:
                scratch[...] = samples.reshape(scratch.shape)
                return scratch.id.read_direct_chunk((0,) * scratch.ndim)
        data: Any = bytes_of(samples)
        for code, parameters in self._filters:
            if code == SHUFFLE:
                data = np.frombuffer(data, np.uint8).reshape(-1, self.dtype.itemsize).T.copy().reshape(-1).data
            elif code == DEFLATE:
                data = self._codecs.deflate_encode(data, min(parameters[0], 9) if parameters else None)
            else:
                data = zstandard.compress(data, parameters[0] if parameters and parameters[0] <= 22 else 3)
        return 0, bytes(data)

    @contextmanager
    def _one_chunk(self, image: io.BytesIO) -> Iterator[Any]:
        """A dataset in memory that has the same filters and a single chunk."""
        h5py = self._h5py
        with h5py.File(image, "w", rdcc_nbytes=0) as root:
            kind, space = h5py.h5t.py_create(self.dtype), h5py.h5s.create_simple(self._properties.get_chunk())
            yield h5py.Dataset(h5py.h5d.create(root.id, b"chunk", kind, space, dcpl=self._properties))

    def write_chunks(self, dataset: Any, spool: PlainCube, threads: int) -> None:
        """In the order of the file, so that the library can use the space of each old chunk for the next new ones."""
        if self.obstacle:
            raise InputError(f"{self.name} cannot be written, since {self.obstacle}")
        numbers, axes = self.stored[np.argsort(self.extents[self.stored, 0])].tolist(), kept_axes(dataset)
        encoded = self.map_chunks(partial(self._encode, spool), numbers, threads)
        for number, (mask, data) in zip(numbers, encoded, strict=True):
            window = dict(zip(axes, self.grid.window_of(number), strict=True))
            corner = tuple(window[axis].start if axis in window else 0 for axis in range(dataset.ndim))
            dataset.id.write_direct_chunk(corner, data, mask)
