"""`cubezip.open`: an archive or any input file, as a lazy cube."""

import weakref
from contextlib import ExitStack, closing
from typing import Any

from cubezip.container.archive import SUFFIX, open_archive
from cubezip.container.blocks import SYNC
from cubezip.container.pipeline import thread_count
from cubezip.container.sources import Readable, open_source
from cubezip.container.stored_cube import StoredCube
from cubezip.cube import Cube
from cubezip.errors import InputError, UsageError
from cubezip.storage.urls import NAMES, Named, Place, as_place


def open(source: Readable, name: str | None = None, *, threads: int | None = None, **options: Any) -> Cube:
    """Open a cube for reading, indexed as [band, line, sample]. Nothing is decoded until it is asked for.

    `source` is the path or URL of an archive or of any input format, or an archive as bytes or a seekable file object.
    `name` picks one of several cubes. `options` describe an input file: bands, lines, samples, dtype, interleave,
    offset, band_axis and allow_short.
    """
    options = {key: value for key, value in options.items() if value is not None and value is not False}
    if isinstance(source, NAMES) and not is_archive(source):
        return _open_input(as_place(source), name, thread_count(threads), options)
    archive = open_archive(source, threads=threads)
    try:
        cube = archive.cube(name)
        _check_options(cube, archive.description.source, options)
    except BaseException:
        archive.close()
        raise
    return cube


def has_archive_name(name: str) -> bool:
    return name.lower().removesuffix(".partial").endswith(SUFFIX)


def is_archive(name: Named) -> bool:
    """By its suffix, so that a damaged start misleads nobody, or else by its first bytes."""
    path = as_place(name)
    if has_archive_name(path.name):
        return True
    if not path.is_file():
        return False
    with closing(open_source(path)) as source:
        return source.read(0, len(SYNC)) == SYNC


def _open_input(place: Place, name: str | None, threads: int, options: dict[str, Any]) -> Cube:
    from cubezip import formats
    from cubezip.formats.mirror import mirrored

    layout = formats.Options.of(options | {"threads": threads})
    with ExitStack() as stack:
        cube = formats.open_cube(stack.enter_context(mirrored(place, layout)), name, layout)
        weakref.finalize(cube, stack.pop_all().close)  # a download lasts as long as its cube
    return cube


def _check_options(cube: StoredCube, record: Any, options: dict[str, Any]) -> None:
    """An archive's layout is settled. `lines` only confirms it, where the source's header was in doubt."""
    lines = options.pop("lines", None)
    if options:
        raise UsageError(f"an archive describes itself, so {', '.join(sorted(options))} cannot be given")
    if lines not in (None, cube.shape[1]):
        raise UsageError(f"the archive holds {cube.shape[1]} lines as a cube; decompress it to read it with {lines}")
    if lines is None and isinstance(record, dict) and (doubt := record.get("doubt")):
        raise InputError(f"{doubt}. For this archive, pass lines={cube.shape[1]} (--lines) or decompress it first")
