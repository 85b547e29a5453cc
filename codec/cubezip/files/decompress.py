"""Archives back to files."""

import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from cubezip.container.archive import open_archive
from cubezip.container.pipeline import thread_count
from cubezip.errors import UsageError
from cubezip.files.contents import Contents
from cubezip.files.progress import Meter, Progress
from cubezip.files.relay import open_pass, relay
from cubezip.files.streams import PathOrFile, file_path, inherited_mode, on_disk, output_path, reading, same_file, send
from cubezip.formats import Restorer
from cubezip.storage.output import DEFAULT_MODE, check_free, drafts, folder_for_outputs, scratch, writing
from cubezip.storage.urls import Named, Place, as_place


def decompress_file(
    archive: PathOrFile,
    directory: Named | None = None,
    *,
    output: PathOrFile | None = None,
    overwrite: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> list[Place]:
    """Restore an archive's files under their own names in `directory`, by default beside it. Returns their paths.

    With `output`, a name or a binary file, only the data file is restored, and goes there.
    """
    if output is not None:
        if directory is not None:
            raise UsageError("give either a folder for all the files or an output for the data file, not both")
        _data_alone(archive, output, overwrite, threads, progress)
        return [path] if (path := file_path(output)) else []
    with on_disk(archive) as path, open_archive(path, threads=threads) as opened:
        contents = Contents(opened, path)
        return restore_members(contents, path, output_folder(archive, directory), overwrite, threads, progress)


def restored_paths(archive: Named, directory: Named | None = None) -> list[Place]:
    """What `decompress_file` would write, the data file first."""
    with open_archive(archive, threads=1) as opened:
        return [
            output_folder(archive, directory) / member.name
            for member in Contents(opened, as_place(archive)).recipe.members
        ]


def output_folder(archive: PathOrFile, directory: Named | None) -> Place:
    if directory is not None:
        return as_place(directory)
    return path.parent if (path := file_path(archive)) else Path()


def _refuse_to_replace(archive: PathOrFile, outputs: Iterable[Place]) -> None:
    if (path := file_path(archive)) and any(same_file(output, path) for output in outputs):
        raise UsageError("the output would replace the archive itself")


def restore_members(
    contents: Contents,
    archive: Place,
    folder: Place,
    overwrite: bool,
    threads: int | None,
    progress: Progress | None,
    *,
    dated: bool = True,
) -> list[Place]:
    members = contents.recipe.members
    paths = [folder / member.name for member in members]
    _refuse_to_replace(archive, paths)
    # Two data files may share a header or a sidecar. Writing the same bytes again loses nothing.
    same = [path for number, path in enumerate(paths) if number and _holds(path, contents, number)]
    with (
        folder_for_outputs(folder),
        drafts(paths, overwrite=overwrite or same, mode=inherited_mode(archive)) as hidden,
    ):
        _restore_to(contents, hidden, threads, progress)
        if dated and contents.had_files:
            for draft, member in zip(hidden, members, strict=True):
                os.utime(draft, ns=(draft.stat().st_atime_ns, member.mtime_ns))
    return paths


def _holds(path: Place, contents: Contents, member: int) -> bool:
    if not path.is_file() or path.stat().st_size != contents.recipe.members[member].size:
        return False
    with reading(path) as file:
        return all(file.read(len(chunk)) == chunk for chunk in contents.opaque(member))


def _data_alone(
    archive: PathOrFile, output: PathOrFile, overwrite: bool, threads: int | None, progress: Progress | None
) -> None:
    path, target = file_path(archive), output_path(output)
    if target:
        _refuse_to_replace(archive, [target])
        check_free(target, overwrite)  # before a pipe is read
    with reading(archive) as file:
        start = open_pass(file, threads)
        if not isinstance(start, bytes):
            with writing(output, overwrite=overwrite, mode=inherited_mode(path) if path else DEFAULT_MODE) as out:
                relay(start, out, Meter(progress, None))
            return
        with on_disk(path or file, start) as whole, open_archive(whole, threads=threads) as opened:
            restore = partial(_restore_to, Contents(opened, whole), threads=threads, progress=progress)
            if target:
                with drafts([target], overwrite=overwrite, mode=inherited_mode(whole)) as hidden:
                    restore(hidden)
                return
            with writing(output) as out, scratch() as folder:
                restore([folder / "data"])
                send(folder / "data", out)


def _restore_to(contents: Contents, paths: list[Path], threads: int | None, progress: Progress | None) -> None:
    """Write as many members as there are paths."""
    members = range(len(paths))
    with Restorer(contents.recipe.only(members), paths, thread_count(threads)) as target:
        contents.feed(target, progress, members)
