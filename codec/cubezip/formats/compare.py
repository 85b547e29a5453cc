"""Compares what an archive holds with files, without changing them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import ModuleType

import numpy as np

from cubezip.errors import DamageError, InputError
from cubezip.formats import gzipped
from cubezip.formats.compressed import matching_cube
from cubezip.formats.hollow import same_contents
from cubezip.formats.layout import Window, first_difference, in_cube_order
from cubezip.formats.opaque import read_bytes
from cubezip.formats.options import StrPath
from cubezip.formats.rawfile import RawFile
from cubezip.formats.recipe import Recipe
from cubezip.formats.restore import CHUNKED_FORMATS, Contents, Target, fill_image


@contextmanager
def _unreadable_differs() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise DamageError(f"the file differs from the archive: {error}") from error


class Comparer(Target):
    """Raises `DamageError` where the files at `paths` differ from the members, as far as the recipe promises.

    The metadata of a compressed TIFF or HDF5 file may lie anywhere in it. So the member's image is put together in a
    temporary file, and one release of one library reads both.
    """

    def __init__(self, recipe: Recipe, paths: Sequence[StrPath], threads: int = 1) -> None:
        super().__init__(recipe, paths, threads)
        self._image: RawFile | None = None

    def _take_opaque(self, member: int, contents: Contents) -> None:
        with _unreadable_differs():
            self._compare_opaque(member, contents)

    def _compare_opaque(self, member: int, contents: Contents) -> None:
        stored, path = self.recipe.members[member], self.paths[member]
        file = self._files[member] = gzipped.inflate(path) if stored.packing == "gzip" else RawFile.open(path)
        if format_ := CHUNKED_FORMATS.get(stored.packing):
            self._match_cubes(format_)
            self._image = RawFile.temporary()
            fill_image(self._image, stored.size, contents)
            return
        if file.size != stored.size:
            raise DamageError(f"{path} holds {file.size} bytes, but the archive has {stored.size}")
        for box, data in contents:
            found = np.frombuffer(read_bytes(file, box), np.uint8).reshape(box.shape)
            if (index := first_difference(found, data)) is not None:
                raise DamageError(f"{path} differs from the archive at byte {box.offset + np.dot(index, box.strides)}")

    def _match_cubes(self, format_: ModuleType) -> None:
        self._compressed = format_.compressed_cubes(self._files[0])
        for cube in self.recipe.cubes:
            if cube.compressed is not None:
                found = matching_cube(self._compressed, cube.compressed, cube.grid)
                found.arrange(cube.axes)
                found.threads = self.threads

    def _take_window(self, cube: int, window: Window, samples: np.ndarray) -> None:
        stored = self.recipe.cubes[cube]
        found = np.empty(samples.shape, stored.grid.dtype)
        if stored.compressed is not None:
            with _unreadable_differs():
                self._compressed[stored.compressed].read_into(window, found)
        elif self._image:
            self._layouts[cube].write(self._image, window, samples)
            return
        else:
            self._layouts[cube].read(self._files[0], window, found)
        if (index := first_difference(found, samples)) is not None:
            place = [part[at] for part, at in zip(window, index, strict=True)]
            band, line, sample = in_cube_order(stored.axes, place)
            raise DamageError(f"{self.paths[0]} differs from the archive at band {band}, line {line}, sample {sample}")

    def finish(self) -> None:
        super().finish()
        if self._image:
            format_ = CHUNKED_FORMATS[self.recipe.members[0].packing]
            coded = [cube.compressed for cube in self.recipe.cubes]
            with _unreadable_differs():
                if not same_contents(format_, self._files[0], self._image, coded):
                    raise DamageError(f"{self.paths[0]} differs from the archive in its metadata or its other data")

    def close(self) -> None:
        super().close()
        if self._image:
            self._image.close()
