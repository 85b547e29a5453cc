"""What is intact of a damaged archive, as files."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import cubezip
from cubezip.errors import CubezipError, UsageError
from cubezip.files.contents import Contents, bare_name, had_files
from cubezip.files.decompress import output_folder, restore_members
from cubezip.files.extraction import extract
from cubezip.files.progress import Progress
from cubezip.files.streams import PathOrFile, inherited_mode, on_disk
from cubezip.formats import Assembler
from cubezip.storage.output import drafts, folder_for_outputs
from cubezip.storage.urls import Named, Place, as_place

if TYPE_CHECKING:
    from cubezip.container.holes import Hole


@dataclass(frozen=True)
class Salvaged:
    paths: list[Place]
    holes: "list[Hole]"  # windows that were lost
    fill: list[Any]  # what the holes of each cube hold
    problems: list[str]  # everything that is wrong with the archive, the holes included


def _restore_images(contents: Contents, folder: Place, overwrite: bool, mode: int) -> list[Place]:
    """All of a TIFF or HDF5 file but its compressed cubes. This needs no library that knows the format."""
    data, *others = (member.name for member in contents.recipe.members)
    paths = [folder / name for name in (f"without-cubes.{data}", *others)]
    with (
        folder_for_outputs(folder),
        drafts(paths, overwrite=overwrite, mode=mode) as hidden,
        Assembler(contents.recipe, hidden) as target,
    ):
        contents.feed(target, None)
    return paths


def salvage_file(
    archive: PathOrFile,
    directory: Named | None = None,
    *,
    fill: float | None = None,
    overwrite: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Salvaged:
    """Restore what is intact of an archive, by default into a folder of its own, so that none takes it for whole.

    Where bytes other than samples are lost, or the files cannot be put together, each cube is written as an ENVI pair.
    """
    with on_disk(archive) as path, cubezip.salvage(path, fill=fill, threads=threads) as found:
        folder = (
            output_folder(archive, None) / f"{bare_name(path)}.salvaged" if directory is None else as_place(directory)
        )
        paths, problems = [], list(found.problems)
        recipe = None
        try:
            contents = Contents(found, path)
            recipe = contents.recipe
            paths = restore_members(contents, path, folder, overwrite, threads, progress, dated=not problems)
        except CubezipError as error:
            if not found.cubes or isinstance(error, UsageError):
                raise
            problems.append(f"the original files cannot be put together: {error}")
        apart = not paths or (found.lost_bytes and had_files(found.description))
        if not paths and recipe and not recipe.exact and not found.lost_bytes:
            paths = _restore_images(contents, folder, overwrite, inherited_mode(path))
        if apart:
            with folder_for_outputs(folder):
                for number, cube in enumerate(found.cubes):
                    paths += extract(cube, folder / f"{bare_name(path)}.cube{number}.img", overwrite=overwrite)
        return Salvaged(paths, list(found.holes), [cube.fill for cube in found.cubes], problems)
