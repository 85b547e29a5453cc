"""An input as the archive sees it: member files, each made of opaque bytes and cubes."""

import itertools
import os
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from cubezip.container.recycling import Empty, Recycler
from cubezip.cube import Cube
from cubezip.errors import DamageError, InputError, LimitError
from cubezip.formats.layout import Grid, Layout, Window, in_cube_order, in_file_order
from cubezip.formats.opaque import NO_EXTENTS, opaque_stream
from cubezip.formats.options import INTERLEAVES, MAX_BANDS, Axes
from cubezip.formats.rawfile import PIECE_BYTES, RawFile
from cubezip.formats.recipe import CubeRecipe, MemberRecipe, Packing, Recipe, is_safe_name


class SourceCube(Cube):
    """A cube in an input file. Windows come back as transposed views of arrays in the file's axis order."""

    obstacle = ""  # why the file could not be restored from these samples

    def __init__(self, file: RawFile, grid: Grid, axes: Axes, name: str = "") -> None:
        self.file = file
        self.grid = grid
        self.dtype = grid.dtype
        self.name = name
        self.arrange(axes)

    def arrange(self, axes: Axes) -> None:
        """Say what the axes of the file hold."""
        self.axes = axes
        self.shape = in_cube_order(axes, self.grid.shape)

    @property
    def interleave(self) -> str:
        """The interleave that has its bands where the file does."""
        return list(INTERLEAVES)[self.axes.index(0)]

    @abstractmethod
    def read_into(self, window: Window, out: np.ndarray) -> None:
        """Read a window that is given in the file's axis order."""

    def read(self, bands: Sequence[int], lines: range, samples: range, empty: Empty = np.empty) -> np.ndarray:
        runs = _consecutive_runs(bands)
        if len(runs) == 1:
            window = in_file_order(self.axes, (runs[0], lines, samples))
            out = empty([len(part) for part in window], self.dtype)
            if out.size:
                self.read_into(window, out)
            return out.transpose(in_cube_order(self.axes, range(3)))
        out = empty((len(bands), len(lines), len(samples)), self.dtype)
        if out.size and self.axes[-1] == 0:  # the bands of a pixel lie together, so read them once and pick
            between = range(min(bands), max(bands) + 1)
            picked = np.subtract(bands, between.start)
            step = max(1, 8 * PIECE_BYTES // (len(between) * len(samples) * out.itemsize))
            for first in range(0, len(lines), step):
                out[:, first : first + step] = self.read(between, lines[first : first + step], samples)[picked]
        elif out.size:
            np.concatenate([self.read(run, lines, samples) for run in runs], out=out)
        return out

    def read_each(self, bands: Sequence[int], windows: Iterable[range], samples: range) -> Iterator[np.ndarray]:
        empty = Recycler().empty
        return (self.read(bands, lines, samples, empty) for lines in windows)

    def close(self) -> None:
        self.file.close()


def _consecutive_runs(bands: Sequence[int]) -> list[range]:
    if isinstance(bands, range) and bands.step == 1:
        return [bands]
    groups = (list(group) for _, group in itertools.groupby(enumerate(map(int, bands)), lambda at: at[1] - at[0]))
    return [range(group[0][1], group[-1][1] + 1) for group in groups]


class PlainCube(SourceCube):
    """A cube whose samples are stored as they are."""

    def __init__(self, file: RawFile, layout: Layout, axes: Axes, name: str = "") -> None:
        super().__init__(file, layout.grid, axes, name)
        self.layout = layout

    def read_into(self, window: Window, out: np.ndarray) -> None:
        self.layout.read(self.file, window, out)


class Member:
    """One file of a source. A format module fills in where its cubes are."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = path.name
        self.content = RawFile.open(path)  # for a gzipped file, what it inflates to
        self._stat = self.content.stat()
        self.size = self.content_size = self._stat.st_size
        self.mtime_ns = self._stat.st_mtime_ns
        self.cubes: list[SourceCube] = []
        self.uncoded: list[SourceCube] = []  # cubes that can be read, but stay among the opaque bytes
        self.packing: Packing = "plain"
        self.holes = NO_EXTENTS  # where the compressed chunks of `cubes` lie
        self.gzip_header = b""
        self.checks: list[Callable[[Member], None]] = []  # that it can be restored; too slow for mere reading

    @property
    def exact(self) -> bool:
        """Whether the file comes back byte for byte. If not, it comes back with the same samples and metadata."""
        return self.packing == "plain"

    def opaque(self) -> Iterator[bytes]:
        layouts = [cube.layout for cube in self.cubes if isinstance(cube, PlainCube)]
        return opaque_stream(self.content, self.content_size, layouts, self.holes)

    def changed(self) -> bool:
        """Whether the file was written to, replaced or removed since it was opened."""
        try:
            return _version(self.path.stat()) != _version(self._stat)
        except FileNotFoundError:
            return True

    def recipe(self) -> MemberRecipe:
        if not is_safe_name(self.name):
            raise InputError(f"the name {self.name!r} would not be safe to restore: rename the file")
        try:
            for check in self.checks:
                check(self)
        except InputError as error:
            raise InputError(f"{self.path} is damaged ({error}); --exact archives the file as it is") from error
        cubes = tuple(
            CubeRecipe.of(cube.layout, cube.axes)
            if isinstance(cube, PlainCube)
            else CubeRecipe(cube.grid, cube.axes, compressed=cube.name)
            for cube in self.cubes
        )
        return MemberRecipe(
            self.name, self.content_size, self.mtime_ns, cubes, self.packing, len(self.holes), self.gzip_header
        )

    def close(self) -> None:
        for cube in self.cubes + self.uncoded:
            cube.close()
        self.content.close()


def _version(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@dataclass
class Source:
    members: list[Member]  # the data file, its headers, then sidecars
    kind: str = "opaque"  # one of `recipe.KINDS`
    notes: list[str] = field(default_factory=list)
    doubt: str = ""  # why the pixels should not be shown without an override

    @property
    def data(self) -> Member:
        return self.members[0]

    @property
    def cubes(self) -> list[SourceCube]:
        return self.data.cubes

    @property
    def exact(self) -> bool:
        return self.data.exact

    def recipe(self) -> dict[str, Any]:
        stored = Recipe(self.kind, tuple(member.recipe() for member in self.members), self.doubt).to_json()
        try:
            Recipe.parse(stored)  # what could not be restored must never be archived
        except DamageError as error:
            raise LimitError(f"{self.data.path} cannot be archived: {error.__cause__}") from error
        return stored

    def close(self) -> None:
        for member in self.members:
            member.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def check_bands(bands: int, path: Path) -> None:
    if bands > MAX_BANDS:
        raise LimitError(f"{path}: {bands} bands are more than the limit of {MAX_BANDS}")
