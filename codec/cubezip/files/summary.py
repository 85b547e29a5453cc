"""What an archive holds, read from its description alone."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from cubezip.container.archive import open_archive
from cubezip.container.description import CubeSpec, Description
from cubezip.files.contents import PIPED, had_files
from cubezip.files.streams import PathOrFile, file_path, on_disk
from cubezip.formats import Recipe
from cubezip.storage.urls import Place


class StoredFile(NamedTuple):
    name: str
    size: int  # for a gzipped file, once inflated
    exact: bool  # it comes back byte for byte; otherwise with the same samples and metadata


@dataclass(frozen=True)
class ArchiveInfo:
    path: Place | None  # None for a pipe
    kind: str  # envi, npy, tiff, hdf5, headerless, opaque, piped or array
    level: str
    predictors: tuple[str, ...]
    cubes: tuple[CubeSpec, ...]
    files: tuple[StoredFile, ...]  # the data file first; empty if the samples came from memory or a pipe
    original_bytes: int
    archive_bytes: int
    notes: tuple[str, ...] = ()
    removed: tuple[Place, ...] = ()  # by `compress_file`
    quicklook_cost: float | None = None  # from `compress_file`: the share by which the quicklook grew the archive

    @property
    def exact(self) -> bool:
        return all(file.exact for file in self.files)

    @property
    def ratio(self) -> float:
        return self.original_bytes / self.archive_bytes

    @property
    def bits_per_sample(self) -> float | None:
        """Of the whole archive, headers and sidecars included."""
        samples = sum(math.prod(cube.shape) for cube in self.cubes)
        return 8 * self.archive_bytes / samples if samples else None


def summarise(description: Description, path: Place | None, archive_bytes: int) -> ArchiveInfo:
    record, notes = description.source, ()
    files: tuple[StoredFile, ...] = ()
    kind, original = PIPED if record else "array", sum(cube.nbytes for cube in description.cubes)
    if had_files(description):
        recipe = Recipe.parse(record)
        files = tuple(StoredFile(member.name, member.size, member.exact) for member in recipe.members)
        kind, original = recipe.kind, sum(file.size for file in files)
        notes = (recipe.doubt,) if recipe.doubt else ()  # type: ignore[assignment]
        if type(record.get("gzipped_size")) is int:
            original += record["gzipped_size"] - files[0].size
    predictors = tuple(sorted(description.predictors, key=lambda name: (name != "linear", name)))
    return ArchiveInfo(
        path, kind, description.level, predictors, description.cubes, files, original, archive_bytes, notes
    )


def info(archive: PathOrFile) -> ArchiveInfo:
    """Describe an archive without decoding or checking its samples."""
    with on_disk(archive) as path, open_archive(path, threads=1) as opened:
        return summarise(opened.description, file_path(archive), opened.size)
