"""`compress_folder`, `decompress_folder` and `verify_folder`: which job each file gets."""

from collections import Counter
from contextlib import suppress
from itertools import chain
from typing import Any

from cubezip.container.archive import SUFFIX
from cubezip.errors import CubezipError, UsageError
from cubezip.files import restored_paths
from cubezip.files.compress import layout_options
from cubezip.files.streams import same_file
from cubezip.folders import jobs
from cubezip.folders.jobs import FileResult
from cubezip.folders.plan import Plan, Report, Sources, places
from cubezip.formats import Options
from cubezip.opening import has_archive_name, is_archive
from cubezip.storage.urls import Named, Place, as_place


def compress_folder(
    source: Sources,
    destination: Named | None = None,
    *,
    overwrite: bool = False,
    scheduler: str | None = None,
    threads: int | None = None,
    report: Report | None = None,
    **options: Any,
) -> list[FileResult]:
    """Archive every file under `source`, to the same relative path under `destination`, or beside itself.

    `source` may also be a file, or a list of folders and files. Files that are no cubes are stored as opaque bytes.
    An archive that exists is compared with its source. `scheduler` is the address of a Dask cluster, `report` is told
    each result as it comes, and `options` are those of `compress_file`. If any file fails, `FolderError` ends the run.
    """
    plan, layout, target = Plan(), _layout(options), _place(destination)
    planned = []
    for listing, found in plan.inputs(source, target, layout):
        if has_archive_name(found.name) and _is_same(listing.root, target or listing.root):
            listing.ignored[found.name] = "an archive already"
        else:
            planned.append((listing.root, found, (target or listing.root) / (found.name + SUFFIX)))
    uses = Counter(archive.absolute() for *_, archive in planned)
    for root, found, archive in planned:
        replacing = overwrite and uses[archive.absolute()] == 1  # one input's archive must not replace another's
        plan.add(root / found.name, found.size, jobs.compress_one, found, archive.absolute(), options, replacing)
    return plan.run(scheduler, threads, report, accounted={archive.absolute() for archive in uses})


def decompress_folder(
    source: Sources,
    destination: Named | None = None,
    *,
    overwrite: bool = False,
    scheduler: str | None = None,
    threads: int | None = None,
    report: Report | None = None,
) -> list[FileResult]:
    """Restore every archive under `source`, as `compress_folder` stores them. Files that exist are compared."""
    plan, target = Plan(), _place(destination)
    planned = [
        (listing.root / name, size, ((target or listing.root) / name).parent.absolute())
        for listing in plan.listings(source, target)
        for name, size in listing.sizes.items()
    ]
    outputs = {archive: _outputs(archive, folder) if overwrite else [] for archive, _, folder in planned}
    uses = Counter(
        chain([archive.absolute() for archive in outputs if has_archive_name(archive.name)], *outputs.values())
    )
    for archive, size, folder in planned:
        replacing = overwrite and all(uses[path] == 1 for path in outputs[archive])
        plan.add(archive, size, jobs.decompress_one, folder, replacing)
    return plan.run(scheduler, threads, report)


def verify_folder(
    source: Sources,
    against: Named | None = None,
    *,
    quick: bool = False,
    scheduler: str | None = None,
    threads: int | None = None,
    report: Report | None = None,
    **options: Any,
) -> list[FileResult]:
    """Do as `verify` for every file under `source`. Every file in the folder `against` must have a matching archive."""
    plan, layout, compared = Plan(), _layout(options), set()
    if against is not None:
        folders = places(source)
        if quick or len(folders) != 1 or not (folders[0].is_dir() and as_place(against).is_dir()):
            raise UsageError("a folder of originals is compared with one folder of archives, and never quickly")
        in_place = _is_same(folders[0], as_place(against))
        for listing, found in plan.inputs(against, folders[0], layout):
            if not (in_place and has_archive_name(found.name)):
                archive = (folders[0] / (found.name + SUFFIX)).absolute()
                plan.add(listing.root / found.name, found.size, jobs.compare_one, found, archive)
                compared |= {archive, (listing.root / found.name).absolute()}
    for listing, found in plan.inputs(source, _place(against), layout):
        if (place := listing.root / found.name).absolute() not in compared:
            plan.add(place, found.size, jobs.verify_one, found.opaque, quick, options)
    return plan.run(scheduler, threads, report)


def _place(name: Named | None) -> Place | None:
    return None if name is None else as_place(name)


def _is_same(one: Place, other: Place) -> bool:
    return one == other or same_file(one, other)


def _layout(options: dict[str, Any]) -> Options:
    if options.get("sidecars"):
        raise UsageError("sidecars can be named for single files only")
    return layout_options(options, besides="verify")


def _outputs(archive: Place, folder: Place) -> list[Place]:
    with suppress(CubezipError, OSError):  # its job reports that
        return restored_paths(archive, folder) if is_archive(archive) else []
    return []
