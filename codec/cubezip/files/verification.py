"""Checks of an archive, of an archive against its original, and of a file's round trip."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import cubezip
from cubezip.container.archive import Archive, open_archive
from cubezip.container.layout import INTERLEAVES
from cubezip.container.pipeline import thread_count
from cubezip.container.verification import verify_archive
from cubezip.errors import DamageError, UsageError
from cubezip.files.compress import compress_file, layout_options
from cubezip.files.contents import Contents
from cubezip.files.progress import Meter, Progress
from cubezip.files.streams import PathOrFile, file_path, on_disk
from cubezip.files.summary import ArchiveInfo, summarise
from cubezip.formats import Comparer, Options, claimed_files
from cubezip.formats.layout import first_difference
from cubezip.formats.mirror import mirrored
from cubezip.formats.writer import envi_type
from cubezip.opening import is_archive
from cubezip.storage.output import scratch
from cubezip.storage.urls import Named, Place, as_place


def verify(
    path: PathOrFile,
    against: Named | None = None,
    *,
    quick: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> ArchiveInfo:
    """Check every byte of an archive and decode it, or raise `DamageError`. `quick` leaves out the decoding.

    With `against`, the archive is also compared with that file and its companions. A `path` that is no archive makes
    a round trip through a temporary one, with `options` as for `compress_file`.
    """
    # Also for an archive, which a misspelt `against` would let pass uncompared.
    layout_options(options, besides="opaque")
    if (named := file_path(path)) and not is_archive(named):
        named.stat()
        if against is not None or quick:
            raise UsageError(f"{named} is not an archive, so it can only make a round trip")
        return _round_trip(named, threads, progress, options)
    if quick and against is not None:
        raise UsageError("a comparison has to decode, so it cannot be quick")
    with on_disk(path) as stored:
        if against is None:
            description = verify_archive(stored, quick=quick, threads=threads, progress=Meter(progress, None))
            return summarise(description, named, stored.stat().st_size)
        as_place(against).stat()
        verify_archive(stored, quick=True, threads=threads)
        with open_archive(stored, threads=threads) as archive:
            notes = _compare(archive, stored, as_place(against), threads, progress)
            return replace(summarise(archive.description, named, archive.size), notes=notes)


def _round_trip(path: Place, threads: int | None, progress: Progress | None, options: dict[str, Any]) -> ArchiveInfo:
    with scratch() as folder:
        result = compress_file(path, folder / "trip.cubez", verify=True, threads=threads, progress=progress, **options)
    return replace(result, path=None)


def _compare(
    archive: Archive, stored: Place, against: Place, threads: int | None, progress: Progress | None
) -> tuple[str, ...]:
    contents = Contents(archive, stored)
    alone = contents.recipe.kind == "opaque" and len(contents.recipe.members) == 1
    with mirrored(against, Options(), alone=alone, also=[member.name for member in contents.recipe.members]) as local:
        return _compare_files(contents, local if alone else claimed_files(local)[0], threads, progress)


def _compare_files(contents: Contents, data: Path, threads: int | None, progress: Progress | None) -> tuple[str, ...]:
    archive = contents.archive
    record, members = archive.description.source, contents.recipe.members
    if record is None and (len(claimed_files(data)) > 1 or data.suffix.lower() in (".npy", ".tif", ".nc", ".h5")):
        _compare_samples(archive, data, threads)
        return ()
    paths, notes = {0: data}, []
    for number, member in enumerate(members[1:] if contents.had_files else (), 1):
        if found := _companion(data, members[0].name, member.name):
            paths[number] = found
        elif member.name in record.get("named", ()):  # it may never have lain beside the data
            notes.append(f"{member.name} is not beside {data}, so it was not compared")
        else:
            raise DamageError(f"the archive holds {member.name}, which is not beside {data}")
    with Comparer(contents.recipe.only(paths), list(paths.values()), thread_count(threads)) as target:
        contents.feed(target, progress, list(paths))
    return tuple(notes)


def _companion(data: Path, stored_data: str, stored_name: str) -> Path | None:
    """A header or sidecar beside `data`, which may have been renamed together with it."""
    renamings = (stored_data, data.name), (Path(stored_data).stem, data.stem), ("", "")
    names = (new + stored_name.removeprefix(old) for old, new in renamings if stored_name.startswith(old))
    return next((data.parent / name for name in names if (data.parent / name).is_file()), None)


def _compare_samples(archive: Archive, data: Path, threads: int | None) -> None:
    """For an archive of an array, which has no bytes of a file to compare."""
    cube = archive.cube()
    band_axis = INTERLEAVES.index(cube.spec.interleave) if data.suffix.lower() == ".npy" else None
    with cubezip.open(data, threads=threads, band_axis=band_axis) as other:
        if other.shape != cube.shape or other.dtype.name not in (cube.dtype.name, envi_type(cube.dtype).name):
            raise DamageError(f"{data} holds {other.shape} of {other.dtype}, the archive {cube.shape} of {cube.dtype}")
        for strip in cube.strips():
            found = other.read(range(cube.shape[0]), strip.lines, range(cube.shape[2]))
            if (index := first_difference(found, strip.samples)) is not None:
                band, line, sample = index
                place = f"band {band}, line {strip.lines[line]}, sample {sample}"
                raise DamageError(f"{data} differs from the archive at {place}")
