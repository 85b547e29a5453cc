"""The work on one input of a folder. Each job can be run again, or after one that was killed, to the same end."""

from dataclasses import dataclass
from typing import Any, Literal

from cubezip.errors import DamageError
from cubezip.files import ArchiveInfo, compress_file, decompress_file, info, restored_paths, verify
from cubezip.folders.listing import Input
from cubezip.opening import is_archive
from cubezip.storage.output import folder_for_outputs
from cubezip.storage.urls import Place

Status = Literal["done", "complete", "ignored", "failed"]


@dataclass(frozen=True)
class FileResult:
    """`complete` means that the outputs were there already, and have been decoded and compared."""

    input: str = ""
    status: Status = "done"
    outputs: tuple[Place, ...] = ()
    info: ArchiveInfo | None = None
    reason: str = ""  # why it was ignored
    error: Exception | None = None


def compress_one(
    source: Place, found: Input, archive: Place, options: dict[str, Any], overwrite: bool, threads: int
) -> FileResult:
    if not overwrite and archive.exists():
        try:
            stored = compare_one(source, found, archive, threads).info
            if stored and options.get("exact") and not stored.exact:
                raise DamageError("it does not restore the very bytes")
        except DamageError as error:
            raise _in_the_way(archive, error) from error
        return FileResult(status="complete", outputs=(archive,), info=stored)
    with folder_for_outputs(archive.parent, tidy=False):
        stored = compress_file(source, archive, opaque=found.opaque, overwrite=overwrite, threads=threads, **options)
    return FileResult(outputs=(archive,), info=stored)


def compare_one(source: Place, found: Input, archive: Place, threads: int) -> FileResult:
    if not archive.exists():
        raise DamageError(f"its archive {archive} is missing")
    stored = verify(archive, source, threads=threads)
    if lacking := set(found.members) - {file.name for file in stored.files}:
        raise DamageError(f"{archive} lacks {', '.join(sorted(lacking))}")
    return FileResult(outputs=(archive,), info=stored)


def decompress_one(archive: Place, folder: Place, overwrite: bool, threads: int) -> FileResult:
    if not is_archive(archive):
        return FileResult(status="ignored", reason="not an archive")
    paths = tuple(restored_paths(archive, folder))
    if not overwrite and paths[0].exists():  # the data file is the last to take its name
        try:
            if missing := [path for path in paths if not path.exists()]:
                raise DamageError(f"{missing[0]} is missing")
            return FileResult(status="complete", outputs=paths, info=verify(archive, paths[0], threads=threads))
        except DamageError as error:
            raise _in_the_way(paths[0], error) from error
    with folder_for_outputs(folder, tidy=False):
        try:
            decompress_file(archive, folder, overwrite=overwrite, threads=threads)
        except FileExistsError:  # another job may just have restored a header that they share
            decompress_file(archive, folder, overwrite=overwrite, threads=threads)
    return FileResult(outputs=paths, info=info(archive))


def verify_one(source: Place, opaque: bool, quick: bool, options: dict[str, Any], threads: int) -> FileResult:
    if is_archive(source):
        return FileResult(info=verify(source, quick=quick, threads=threads))
    if quick:
        return FileResult(status="ignored", reason="not an archive")
    return FileResult(info=verify(source, opaque=opaque, threads=threads, **options))


def _in_the_way(output: Place, error: DamageError) -> DamageError:
    return DamageError(f"{output} exists but does not match: {error}; -f (overwrite=True) replaces it")
