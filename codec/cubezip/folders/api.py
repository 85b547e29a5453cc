"""Plan the jobs of `compress_folder`, `decompress_folder` and `verify_folder`."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any

from cubezip.container.archive import SUFFIX
from cubezip.errors import CubezipError, UsageError
from cubezip.files import restored_paths
from cubezip.files.compress import input_options
from cubezip.files.streams import same_file
from cubezip.folders import jobs
from cubezip.folders.jobs import FileResult
from cubezip.folders.listing import Input, Listing, inputs_in, list_folder
from cubezip.folders.running import Task, run
from cubezip.formats import Options
from cubezip.formats.mirror import claimed
from cubezip.opening import has_archive_name, is_archive
from cubezip.storage.urls import NAMES, Named, Place, as_place

Sources = Named | Sequence[Named]
Report = Callable[[FileResult], object]

_JOB_OPTIONS = ("level", "verify", "quicklook", "restart_every")  # the others describe the inputs


class FolderError(CubezipError):
    """Some files failed; all the others were done. `results` has one entry for each."""

    def __init__(self, results: list[FileResult]) -> None:
        failed = [result for result in results if result.error]
        super().__init__(f"{len(failed)} of {len(results)} inputs failed, first {failed[0].input}: {failed[0].error}")
        self.results = results

    def __reduce__(self) -> tuple[type, tuple]:
        return FolderError, (self.results,)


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
    plan, layout, target = _Plan(), _layout(options), _place(destination)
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
    plan, target = _Plan(), _place(destination)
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
    plan, layout, compared = _Plan(), _layout(options), set()
    if against is not None:
        folders = _places(source)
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


class _Plan:
    def __init__(self) -> None:
        self._listings: list[Listing] = []
        self._named: set[int] = set()  # the listings that stand for a single file
        self._tasks: dict[Place, Task] = {}

    def inputs(self, source: Sources, outputs: Place | None, layout: Options) -> Iterator[tuple[Listing, Input]]:
        for listing in self.listings(source, outputs):
            if id(listing) not in self._named:
                yield from ((listing, found) for found in inputs_in(listing, layout))
                continue
            for name, size in listing.sizes.items():
                places = [listing.root / name] if has_archive_name(name) else claimed(listing.root / name, layout)
                members = tuple(place.name for place in places)
                yield listing, Input(members[0], members, False, size)

    def add(self, place: Place, size: int, job: Callable[..., FileResult], *arguments: Any) -> None:
        """Workers do not share our working folder, so they get absolute paths."""
        self._tasks[place.absolute()] = Task(str(place), size, partial(job, place.absolute(), *arguments))

    def run(
        self, scheduler: str | None, threads: int | None, report: Report | None, accounted: Iterable[Place] = ()
    ) -> list[FileResult]:
        results = []
        for result in chain(self._unplanned(set(accounted)), run([*self._tasks.values()], scheduler, threads)):
            results.append(result)
            if report:
                report(result)
        if any(result.error for result in results):
            raise FolderError(results)
        return results

    def _unplanned(self, accounted: set[Place]) -> Iterator[FileResult]:
        for listing in self._listings:
            for name, error in listing.failed.items():
                yield FileResult(str(listing.root / name), "failed", error=error)
            for name, reason in listing.ignored.items():
                if (listing.root / name).absolute() not in accounted:
                    yield FileResult(str(listing.root / name), "ignored", reason=reason)

    def listings(self, source: Sources, outputs: Place | None) -> Iterator[Listing]:
        for place in _places(source):
            listing = Listing(place.parent)
            try:
                if place.is_dir():
                    listing = list_folder(place, outputs)
                else:
                    listing.sizes[place.name] = place.stat().st_size
                    self._named.add(id(listing))
            except OSError as error:
                listing.failed[place.name] = error
            self._listings.append(listing)
            yield listing


def _places(source: Sources) -> list[Place]:
    return [as_place(name) for name in ([source] if isinstance(source, NAMES) else source)]


def _place(name: Named | None) -> Place | None:
    return None if name is None else as_place(name)


def _is_same(one: Place, other: Place) -> bool:
    return one == other or same_file(one, other)


def _layout(options: dict[str, Any]) -> Options:
    if options.get("sidecars"):
        raise UsageError("sidecars can be named for single files only")
    return input_options({name: value for name, value in options.items() if name not in _JOB_OPTIONS})


def _outputs(archive: Place, folder: Place) -> list[Place]:
    with suppress(CubezipError, OSError):  # its job reports that
        return restored_paths(archive, folder) if is_archive(archive) else []
    return []
