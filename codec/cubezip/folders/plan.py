"""The jobs of one run over folders, and the account of every entry in them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

from cubezip.errors import CubezipError
from cubezip.folders.jobs import FileResult
from cubezip.folders.listing import Input, Listing, inputs_in, list_folder
from cubezip.folders.running import Task, run
from cubezip.formats import Options
from cubezip.formats.mirror import claimed
from cubezip.opening import has_archive_name
from cubezip.storage.urls import NAMES, Named, Place, as_place

Sources = Named | Sequence[Named]
Report = Callable[[FileResult], object]


class FolderError(CubezipError):
    """Some files failed; all the others were done. `results` has one entry for each."""

    def __init__(self, results: list[FileResult]) -> None:
        failed = [result for result in results if result.error]
        super().__init__(f"{len(failed)} of {len(results)} inputs failed, first {failed[0].input}: {failed[0].error}")
        self.results = results

    def __reduce__(self) -> tuple[type, tuple]:
        return FolderError, (self.results,)


class Plan:
    def __init__(self) -> None:
        self._listings: list[Listing] = []
        self._tasks: dict[Place, Task] = {}

    def inputs(self, source: Sources, outputs: Place | None, layout: Options) -> Iterator[tuple[Listing, Input]]:
        for listing in self.listings(source, outputs):
            if not listing.single:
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
        for place in places(source):
            listing = Listing(place.parent)
            try:
                if place.is_dir():
                    listing = list_folder(place, outputs)
                else:
                    listing.sizes[place.name] = place.stat().st_size
                    listing.single = True
            except OSError as error:
                listing.failed[place.name] = error
            self._listings.append(listing)
            yield listing


def places(source: Sources) -> list[Place]:
    return [as_place(name) for name in ([source] if isinstance(source, NAMES) else source)]
