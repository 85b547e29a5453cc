"""Puts the files of a source together again."""

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Self

import numpy as np

from cubezip.errors import DamageError, InputError
from cubezip.formats import gzipped, hdf5, tiff
from cubezip.formats.compressed import matching_cube, new_spool
from cubezip.formats.layout import Layout, Window, in_file_order
from cubezip.formats.opaque import OpaqueReader
from cubezip.formats.options import StrPath
from cubezip.formats.rawfile import Box, RawFile
from cubezip.formats.recipe import Recipe

Contents = Iterable[tuple[Box, np.ndarray]]  # opaque bytes, and where they belong

# Each has `compressed_cubes`, `write_chunks` and `contents`.
CHUNKED_FORMATS = {"tiff": tiff, "hdf5": hdf5}


class Target(ABC):
    """Takes what an archive holds of a source: the opaque bytes of each member, and then windows of the cubes."""

    def __init__(self, recipe: Recipe, paths: Sequence[StrPath], threads: int = 1) -> None:
        self.recipe = recipe
        self.paths = [Path(path) for path, _ in zip(paths, recipe.members, strict=True)]
        self.threads = threads
        self._files: dict[int, RawFile] = {}
        self._layouts: dict[int, Layout] = {}  # of the uncompressed cubes
        self._samples_left = [math.prod(cube.shape) for cube in recipe.cubes]
        self._lock = threading.Lock()

    def write_opaque(self, member: int, chunks: Iterable[bytes | memoryview]) -> None:
        stream, stored = OpaqueReader(chunks), self.recipe.members[member]
        layouts, holes = stored.read_tables(stream)
        self._layouts.update(layouts)
        self._take_opaque(member, stream.contents(stored.size, list(layouts.values()), holes))

    def write(self, cube: int, line: int, sample: int, window: np.ndarray) -> None:
        """Take all bands of a window whose corner is at `line` and `sample`."""
        if cube >= len(self.recipe.cubes):
            raise DamageError("the archive has more cubes than its files")
        stored = self.recipe.cubes[cube]
        ranges = [range(first, first + count) for first, count in zip((0, line, sample), window.shape, strict=True)]
        inside = all(part.stop <= size for part, size in zip(ranges, stored.shape, strict=True))
        if not inside or len(window) != stored.shape[0] or not np.can_cast(window.dtype, stored.grid.dtype, "equiv"):
            raise DamageError("the archive's cubes do not fit its files")
        self._take_window(cube, in_file_order(stored.axes, ranges), window.transpose(stored.axes))
        with self._lock:
            self._samples_left[cube] -= window.size

    def finish(self) -> None:
        if any(self._samples_left) or len(self._files) < len(self.paths):
            raise DamageError("the archive lacks a part of its files")

    @abstractmethod
    def _take_opaque(self, member: int, contents: Contents) -> None: ...

    @abstractmethod
    def _take_window(self, cube: int, window: Window, samples: np.ndarray) -> None: ...

    def close(self) -> None:
        for file in self._files.values():
            file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Assembler(Target):
    """Writes the members' images to `paths`: nothing is compressed again, and compressed chunks are left as zeros."""

    def _create(self, member: int) -> RawFile:
        return RawFile.create(self.paths[member])

    def _take_opaque(self, member: int, contents: Contents) -> None:
        file = self._files[member] = self._create(member)
        stored = self.recipe.members[member]
        if stored.exact:  # else its compressed chunks are holes
            file.reserve(stored.size)
        fill_image(file, stored.size, contents)

    def _take_window(self, cube: int, window: Window, samples: np.ndarray) -> None:
        if layout := self._layouts.get(cube):
            layout.write(self._files[0], window, samples)


def fill_image(file: RawFile, size: int, contents: Contents) -> None:
    file.resize(size)
    for box, data in contents:
        file.write_box(box, data, data.dtype)


class Restorer(Assembler):
    """Writes the members to `paths`, replacing what is there.

    Samples that must be compressed again wait in a nameless file beside the output. That bounds memory for any shape
    of chunk, and makes the result independent of the order of the windows.
    """

    def __init__(self, recipe: Recipe, paths: Sequence[StrPath], threads: int = 1) -> None:
        super().__init__(recipe, paths, threads)
        self._spools = {
            index: new_spool(cube.grid, cube.axes, cube.compressed, self.paths[0].parent)
            for index, cube in enumerate(recipe.cubes)
            if cube.compressed is not None
        }

    def _create(self, member: int) -> RawFile:
        if self.recipe.members[member].packing == "gzip":
            return RawFile.temporary(self.paths[member].parent)
        return super()._create(member)

    def _take_window(self, cube: int, window: Window, samples: np.ndarray) -> None:
        if spool := self._spools.get(cube):
            spool.layout.write(spool.file, window, samples)
        else:
            super()._take_window(cube, window, samples)

    def finish(self) -> None:
        super().finish()
        data = self.recipe.members[0]
        if data.packing == "gzip":
            gzipped.deflate(self._files[0], self.paths[0], data.gzip_header, self.threads)
        elif not data.exact:
            self._write_chunks(CHUNKED_FORMATS[data.packing])
        self.close()

    def _write_chunks(self, format_: ModuleType) -> None:
        file, spools = self._files[0], {spool.name: spool for spool in self._spools.values()}
        try:
            format_.write_chunks(file, spools, self.threads)
            restored = format_.compressed_cubes(file)
            for name, spool in spools.items():
                matching_cube(restored, name, spool.grid).check_against(spool, self.threads)
        except InputError as error:
            advice = "`cubezip salvage` gives the cubes and the rest of the file apart"
            raise DamageError(f"the samples cannot be compressed into their file again ({error}); {advice}") from error

    def close(self) -> None:
        super().close()
        for spool in self._spools.values():
            spool.close()
