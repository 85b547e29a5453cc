"""Local copies of remote inputs. The format libraries need real files; archives are read where they are."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from cubezip.container.pipeline import run_all
from cubezip.errors import CubezipError
from cubezip.formats.companions import data_of, is_header, may_belong_with
from cubezip.formats.detect import claimed_files
from cubezip.formats.options import MAX_HEADER_BYTES, Options
from cubezip.storage.output import scratch
from cubezip.storage.urls import Place, Url

SIGNATURE_BYTES = (64 << 10) + 8  # HDF5's may follow a user block
REQUESTS_AT_ONCE = 8


@contextmanager
def outline(folder: Url, sizes: Mapping[str, int]) -> Iterator[Path]:
    """A local folder of sparse files that hold only what tells their kinds and companions: headers and signatures."""

    def sketch(name: str) -> None:
        wanted = MAX_HEADER_BYTES if is_header(local / name) else SIGNATURE_BYTES
        with (local / name).open("wb") as file:
            file.write((folder / name).read(0, min(sizes[name], wanted)))
            file.truncate(sizes[name])

    with scratch() as local:
        try:
            run_all((partial(sketch, name) for name in sizes), REQUESTS_AT_ONCE if folder.serves_threads else 1)
            yield local
        except CubezipError as error:
            error.args = (str(error).replace(str(local), str(folder)),)
            raise


@contextmanager
def _outline_around(url: Url) -> Iterator[Path]:
    size, related = url.stat().st_size, may_belong_with(url.name)
    near = {name: size for name, size in url.parent.files(deep=False).items() if related(name)}
    with outline(url.parent, near | {url.name: size}) as local:
        yield local / url.name


def claimed(place: Place, options: Options) -> list[Place]:
    """`claimed_files`, wherever they are."""
    if isinstance(place, Path):
        return list(claimed_files(place, options))
    with _outline_around(place) as local:
        return [place.parent / path.name for path in claimed_files(local, options)]


@contextmanager
def mirrored(place: Place, options: Options, *, alone: bool = False, also: Collection[str] = ()) -> Iterator[Path]:
    """An input as a local path: a remote one is downloaded, with its companions unless `alone`.

    `also` names neighbours that count as companions.
    """
    if isinstance(place, Path):
        yield place
        return
    with _outline_around(place) as local:
        if is_header(local) and not alone:
            data_of(local)  # says why, if it has none
        wanted = {local, *(() if alone else claimed_files(local, options))}
        for path in local.parent.iterdir():
            if path in wanted or path.name in also:
                (place.parent / path.name).download(path)
            elif not is_header(path):  # a header's outline is all of it
                path.unlink()
        yield local
