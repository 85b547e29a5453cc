"""Archives back to files."""

import io
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from cubezip.container.archive import open_archive
from cubezip.container.layout import interleaved
from cubezip.container.pipeline import thread_count
from cubezip.container.sequential import Chunk, SequentialReader
from cubezip.errors import DamageError, UsageError
from cubezip.files.contents import Contents, had_files
from cubezip.files.streams import (
    Meter,
    PathOrFile,
    Progress,
    file_path,
    inherited_mode,
    on_disk,
    reading,
    same_file,
    send,
)
from cubezip.formats import Restorer
from cubezip.output import DEFAULT_MODE, drafts, folder_for_outputs, scratch, writing
from cubezip.urls import Named, Place, as_place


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
        _refuse_to_replace(archive, filter(None, [file_path(output)]))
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
        with Restorer(contents.recipe, hidden, thread_count(threads)) as target:
            contents.feed(target, progress)
        if dated and contents.had_files:
            for draft, member in zip(hidden, members, strict=True):
                os.utime(draft, ns=(draft.stat().st_atime_ns, member.mtime_ns))
    return paths


def _holds(path: Place, contents: Contents, member: int) -> bool:
    if not path.is_file() or path.stat().st_size != contents.recipe.members[member].size:
        return False
    with reading(path) as file:
        return all(file.read(len(chunk)) == chunk for chunk in contents.opaque(member))


class _Recording(io.RawIOBase):
    """Reads a pipe, and keeps what it has read until `seen` is set to None."""

    def __init__(self, pipe: BinaryIO) -> None:
        self.pipe = pipe
        self.seen: bytearray | None = bytearray()

    def read(self, size: int = -1) -> bytes:
        data = self.pipe.read(size)
        if self.seen is not None:
            self.seen += data
        return data


def _data_alone(
    archive: PathOrFile, output: PathOrFile, overwrite: bool, threads: int | None, progress: Progress | None
) -> None:
    path = file_path(archive)
    with (
        reading(archive) as file,
        writing(output, overwrite=overwrite, mode=inherited_mode(path) if path else DEFAULT_MODE) as out,
    ):
        recording: Any = _Recording(file)
        try:
            reader = SequentialReader(recording, threads=threads)
            is_live = not had_files(reader.description) and [cube.lines for cube in reader.description.cubes] == [None]
        except DamageError:  # the tail describes the archive too
            is_live = False
        if is_live:
            recording.seen = None
            _relay(reader, out, Meter(progress, None))
            return
        with on_disk(path or file, recording.seen) as whole, scratch() as folder:
            send(folder / decompress_file(whole, folder, threads=threads, progress=progress)[0].name, out)


def _relay(reader: SequentialReader, out: BinaryIO, meter: Meter) -> None:
    """A live pass was stored in the order of its bytes, so each frame can leave as soon as it has arrived."""
    interleave = reader.description.cubes[0].interleave
    for part in reader:
        data = part.data if isinstance(part, Chunk) else np.ascontiguousarray(interleaved(part.samples, interleave))
        meter(out.write(data))  # type: ignore[arg-type]
        out.flush()
        del part, data
