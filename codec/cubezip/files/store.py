"""One scanned source into one archive."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

import cubezip
from cubezip.container.archive import open_archive
from cubezip.container.description import CubeSpec, Description
from cubezip.container.verification import verify_archive
from cubezip.container.writer import ArchiveWriter
from cubezip.errors import DamageError
from cubezip.files.contents import Contents
from cubezip.files.decompress import decompress_file
from cubezip.files.progress import Meter, Progress
from cubezip.files.streams import PathOrFile, file_path, inherited_mode
from cubezip.files.summary import ArchiveInfo, summarise
from cubezip.formats import Comparer, Source, SourceCube
from cubezip.segment import Level
from cubezip.storage.output import drafts, scratch, writing
from cubezip.storage.urls import Place, Url

TRIAL_SIDE = 192  # pixels, and ...
TRIAL_BYTES = 32 << 20  # ... bytes, at most, of the window on which a quicklook's cost is measured


@dataclass(frozen=True)
class Job:
    """The choices of a `compress_file` call."""

    output: PathOrFile
    level: Level
    threads: int
    overwrite: bool
    verify: bool
    quicklook: int | None
    restart_every: int | None
    frame_lines: int | None
    progress: Progress | None


def store(source: Source, record: dict[str, Any], job: Job) -> ArchiveInfo:
    """Write the archive. It takes its name only if the source stood still and, on request, matches it."""
    if (path := file_path(job.output)) is None:
        with writing(job.output) as file:
            return _write(source, record, job, file)
    with drafts([path], overwrite=job.overwrite, mode=inherited_mode(source.data.path)) as (draft,):
        with draft.open("wb") as file:
            result = _write(source, record, job, file)
        if job.verify:
            _check_from_disk(draft, source, job)
    if job.verify and isinstance(path, Url):
        _check_upload(path, source, job)
    return result


def _write(source: Source, record: dict[str, Any], job: Job, file: BinaryIO) -> ArchiveInfo:
    firsts = [cubezip.bands.quicklook(cube, job.quicklook) if job.quicklook else () for cube in source.cubes]
    specs = tuple(CubeSpec.of(cube, cube.interleave, first) for cube, first in zip(source.cubes, firsts, strict=True))  # type: ignore[arg-type]
    total = max(sum(member.content_size for member in source.members), sum(spec.nbytes for spec in specs))
    writer = ArchiveWriter(
        file.write,
        specs,
        source=record,
        level=job.level,
        restart_every=job.restart_every,
        threads=job.threads,
        progress=Meter(job.progress, total),
    )
    for member in source.members:
        writer.write_stream(member.opaque())
    for number, cube in enumerate(source.cubes):
        writer.write_cube(number, cube)
    check_unchanged(source)
    writer.finish()
    file.flush()
    result = summarise(Description(specs, job.level, record, writer.predictors), file_path(job.output), writer.size)
    cost = _quicklook_cost(source.cubes, firsts, job) if any(firsts) else None
    return replace(result, notes=tuple(source.notes), quicklook_cost=cost)


def check_unchanged(source: Source) -> None:
    for member in source.members:
        if member.changed():
            raise DamageError(f"{member.path} changed while it was being archived")


def _check_from_disk(path: Path, source: Source, job: Job) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())
        if hasattr(os, "posix_fadvise"):  # so that what is read is the disk's copy, not the cache's
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    _compare(path, source, job)
    if not source.exact:  # compressing the samples again is a step that the comparison has not taken
        with scratch(path.parent) as folder:
            decompress_file(path, folder, threads=job.threads)


def _check_upload(url: Url, source: Source, job: Job) -> None:
    try:
        _compare(url, source, job)
    except DamageError:
        url.unlink()
        raise


def _compare(path: Place, source: Source, job: Job) -> None:
    verify_archive(path, quick=True, threads=job.threads)
    with open_archive(path, threads=job.threads) as archive:
        contents, paths = Contents(archive, path), [member.path for member in source.members]
        recipe = contents.recipe.only(range(len(paths)))  # less a made-up header
        with Comparer(recipe, paths, job.threads) as target:
            contents.feed(target, job.progress, range(len(paths)))


def _quicklook_cost(cubes: list[SourceCube], firsts: list[tuple[int, ...]], job: Job) -> float:
    """Compress the middle of the largest cube both ways."""
    cube, first = max(zip(cubes, firsts, strict=True), key=lambda pair: CubeSpec.of(pair[0]).nbytes)
    side = max(1, min(TRIAL_SIDE, int((TRIAL_BYTES / CubeSpec.of(cube).pixel_bytes) ** 0.5)))
    lines, samples = (range(length)[max(0, length - side) // 2 :][:side] for length in cube.shape[1:])
    window = cube.read(range(cube.shape[0]), lines, samples)
    options: dict[str, Any] = {"level": job.level, "threads": job.threads, "restart_every": job.restart_every}
    return len(cubezip.compress(window, first_bands=first, **options)) / len(cubezip.compress(window, **options)) - 1
