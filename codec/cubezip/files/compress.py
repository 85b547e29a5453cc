"""A file and its companions, or a pipe, to an archive."""

import glob
from dataclasses import replace
from pathlib import Path
from typing import Any

from cubezip.container.archive import SUFFIX
from cubezip.container.pipeline import positive, thread_count
from cubezip.errors import InputError, UsageError
from cubezip.files.live import compress_pipe
from cubezip.files.progress import Progress
from cubezip.files.store import Job, check_unchanged, store
from cubezip.files.streams import PathOrFile, file_path, reading, same_file
from cubezip.files.summary import ArchiveInfo
from cubezip.formats import Options, Source, claimed_files, scan, scan_opaque
from cubezip.formats.mirror import claimed, mirrored
from cubezip.opening import is_archive
from cubezip.segment import Level
from cubezip.storage.urls import Named, Place, Url, as_place, names_folder

_CODING_OPTIONS = ("level", "quicklook", "restart_every")


def compress_file(
    source: PathOrFile,
    output: PathOrFile | None = None,
    *,
    level: Level = "default",
    threads: int | None = None,
    overwrite: bool = False,
    verify: bool = False,
    remove: bool = False,
    opaque: bool = False,
    quicklook: int | None = None,
    restart_every: int | None = None,
    frame_lines: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> ArchiveInfo:
    """Archive an input, given its data file or its header, with its headers and sidecars.

    `output` is a name, a folder or a binary file; by default the data file's name plus `.cubez`. `verify` decodes the
    archive from disk and compares it with the input before it takes its name. `remove` does that and then deletes the
    input. `opaque` stores any one file as plain bytes. Names may be URLs. `options` describe the input: bands, lines,
    samples, dtype, interleave, offset, band_axis, allow_short, exact and sidecars.
    """
    path, threads = file_path(source), thread_count(threads)
    layout = Options.of(options | {"threads": threads})
    if path is None and (output is None or remove):
        raise UsageError("input from a pipe needs an output (-o), and cannot be removed")
    if isinstance(path, Url) and remove:
        raise UsageError("an input at a URL is never removed: check it with `verify --against`, and delete it yourself")
    if path is None and opaque:
        raise UsageError("only a file can be stored as opaque bytes")
    if path is not None and frame_lines is not None:
        raise UsageError("frames trade size for latency, so they are for input from a pipe")
    if path is not None and (output is None or names_folder(output)):
        folder = file_path(output)
        output = archive_of_data(path, folder) if opaque else archive_path(path, folder, **options)
    assert output is not None
    if (verify or remove) and file_path(output) is None:
        raise UsageError("only an archive that is written to a file can be verified")
    quicklook = None if quicklook is None else positive("quicklook", quicklook)
    job = Job(output, level, threads, overwrite, verify or remove, quicklook, restart_every, frame_lines, progress)
    if path is None:
        with reading(source) as pipe:
            return compress_pipe(pipe, layout, job)
    path.stat()
    if not opaque and is_archive(path):
        raise InputError(f"{path} is an archive already")
    with (
        mirrored(path, layout, alone=opaque) as local,
        scan_opaque(local) if opaque else scan(local, layout) as scanned,
    ):
        _check_job(scanned, path, job, remove)
        result = store(scanned, _record(scanned, layout), job)
        return _remove(scanned, layout, result) if remove else result


def source_files(source: Named, **options: Any) -> list[Place]:
    """The files that an input stands for, the data file first. A file that is not understood stands for itself."""
    return claimed(as_place(source), Options.of(options))


def archive_path(source: Named, folder: Named | None = None, **options: Any) -> Place:
    """The usual name of an input's archive, in `folder` or beside the input."""
    return archive_of_data(source_files(source, **options)[0], folder)


def archive_of_data(data: Place, folder: Named | None) -> Place:
    return (data.parent if folder is None else as_place(folder)) / (data.name + SUFFIX)


def layout_options(options: dict[str, Any], besides: str) -> Options:
    """What keywords meant for `compress_file` say about the input. All others but coding and `besides` are refused."""
    return Options.of({name: value for name, value in options.items() if name not in (*_CODING_OPTIONS, besides)})


def _check_job(source: Source, origin: Place, job: Job, remove: bool) -> None:
    output = file_path(job.output)
    inputs = [place for member in source.members for place in (member.path, origin.parent / member.name)]
    if output and any(same_file(output, place) for place in inputs):
        raise UsageError(f"the archive would replace its own input, {output}")
    if remove and not source.exact:
        raise UsageError(
            f"{source.data.path} would come back with the same samples and metadata but other bytes, so --rm refuses; "
            "--exact keeps the bytes"
        )


def _record(source: Source, options: Options) -> dict[str, Any]:
    record = source.recipe()
    if source.data.packing == "gzip":
        record["gzipped_size"] = source.data.size
    if options.sidecars:
        record["named"] = [Path(path).name for path in options.sidecars]
    return record


def _remove(source: Source, options: Options, result: ArchiveInfo) -> ArchiveInfo:
    """Delete the input, less what others may need: sidecars that were named, and files that a neighbour claims."""
    data, stored = source.data.path, [member.path for member in source.members]
    wanted = {Path(path) for path in options.sidecars}
    for neighbour in data.parent.glob(glob.escape(data.name.partition(".")[0]) + "*"):
        if neighbour not in stored and neighbour.suffix.lower() != SUFFIX:
            claimed = claimed_files(neighbour, options)
            wanted.update(claimed if claimed[0] != data else ())
    removed = [data, *(path for path in stored[1:] if path not in wanted)]
    check_unchanged(source)
    for path in removed:
        path.unlink()
    kept = [f"{path} stays, as other data may need it" for path in stored if path not in removed]
    return replace(result, removed=tuple(removed), notes=(*result.notes, *kept))
