"""An archive keeps all bytes of a TIFF or HDF5 file but its compressed chunks, so nothing else may lie in those.

In a damaged file, a chunk can reach over a directory, and a tag can point into a chunk.
"""

from collections.abc import Collection
from contextlib import closing
from io import FileIO
from itertools import zip_longest
from types import ModuleType

import numpy as np

from cubezip.errors import InputError
from cubezip.formats.compressed import CompressedCube
from cubezip.formats.rawfile import RawFile
from cubezip.formats.source import Member


class _Hollow(RawFile):
    """A file in which `peek` finds zeros in the holes, which are sorted."""

    def __init__(self, member: Member) -> None:
        super().__init__(FileIO(member.path), member.content.name)
        self._starts, self._stops = member.holes[:, 0].copy(), member.holes.sum(axis=1)

    def peek(self, offset: int, count: int) -> bytes:
        data = np.frombuffer(super().peek(offset, count), np.uint8).copy()
        for hole in range(self._stops.searchsorted(offset, "right"), self._starts.searchsorted(offset + len(data))):
            data[max(self._starts[hole] - offset, 0) : self._stops[hole] - offset] = 0
        return data.tobytes()


def same_contents(format_: ModuleType, one: RawFile, other: RawFile, coded: Collection[str | None]) -> bool:
    """Whether two files say the same, apart from the samples of the `coded` cubes."""
    with closing(format_.contents(one, coded)) as ours, closing(format_.contents(other, coded)) as theirs:
        return all(part == twin for part, twin in zip_longest(ours, theirs))


def check_hollow(format_: ModuleType, member: Member) -> None:
    """The file must say the same, and list the same chunks, once these are zeros."""
    coded = {cube.name: cube.extents for cube in member.cubes if isinstance(cube, CompressedCube)}
    with _Hollow(member) as hollow:
        same = same_contents(format_, member.content, hollow, coded)
        listed = {name: cube.extents for name, cube in format_.compressed_cubes(hollow).items()}
    if not (same and all(np.array_equal(extents, listed.get(name, ())) for name, extents in coded.items())):
        raise InputError("its compressed samples overlap other data")
