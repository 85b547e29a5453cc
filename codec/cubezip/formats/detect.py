"""Finds out what an input is, and hands it to its format."""

import os
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from cubezip.cube import choose_cube
from cubezip.errors import InputError, UsageError
from cubezip.formats import companions, hdf5, npy, sidecars, tiff
from cubezip.formats.compressed import damage_as_bytes
from cubezip.formats.envi.header import Header
from cubezip.formats.envi.meaning import describes_tiff, scan_envi
from cubezip.formats.flat import scan_headerless
from cubezip.formats.hollow import check_hollow
from cubezip.formats.options import Options, StrPath
from cubezip.formats.rawfile import RawFile
from cubezip.formats.restore import CHUNKED_FORMATS
from cubezip.formats.source import Member, Source, SourceCube, check_bands

_DEFAULTS = Options()


def _locate(path: Path) -> tuple[list[Path], Header | None]:
    """The data file, its headers and its sidecars, and the header to go by."""
    path.stat()
    data = companions.data_of(path) if companions.is_header(path) else path
    headers = companions.headers_of(data)
    return [data, *(header.path for header in headers), *companions.sidecars_of(data)], next(iter(headers), None)


def claimed_files(path: StrPath, options: Options = _DEFAULTS) -> list[Path]:
    """The files that `scan` would store by default, the data file first. Only headers are read.

    A file of no known kind, or a header that has no data file, claims only itself.
    """
    return recognised_files(path, options) or [Path(path)]


def recognised_files(path: StrPath, options: Options = _DEFAULTS) -> list[Path]:
    """Like `claimed_files`, but empty for a file of no known kind."""
    with suppress(InputError, OSError):
        paths, header = _locate(Path(path))
        with RawFile.open(paths[0]) as file:
            if header or options.describes_layout or tiff.is_tiff(file) or npy.is_npy(file) or hdf5.is_hdf5(file):
                return paths
    return []


def scan(path: StrPath, options: Options = _DEFAULTS) -> Source:
    """Open an input, given its data file or its header, and find its cubes."""
    paths, header = _locate(Path(path))
    for named in map(Path, options.sidecars):
        twin = next((known for known in paths if known.name == named.name), None)
        if twin is None:
            paths.append(named)
        elif not os.path.samefile(twin, named):
            raise UsageError(f"{named} and {twin} cannot both be stored under the name {named.name}")
    source = Source([Member(member) for member in paths])
    try:
        _find_cubes(source, header, options)
        if format_ := CHUNKED_FORMATS.get(source.data.packing):
            source.data.checks.append(partial(check_hollow, format_))
        for cube in source.cubes:
            check_bands(cube.shape[0], paths[0])
        for cube in source.cubes + source.data.uncoded:
            if not cube.name:
                cube.metadata = sidecars.completed(cube.metadata, source.members[1:], cube.shape[0])
    except BaseException:
        source.close()
        raise
    return source


def _find_cubes(source: Source, header: Header | None, options: Options) -> None:
    content = source.data.content
    if header and not describes_tiff(header):
        scan_envi(source, header, options)
    elif options.describes_layout:  # a downlink may start with anything
        scan_headerless(source, options)
    elif tiff.is_tiff(content):
        with damage_as_bytes(source, options):
            tiff.scan_tiff(source, header, options)
    elif header:  # the header of a raw copy may still say TIFF
        scan_envi(source, header, options)
    elif npy.is_npy(content):
        npy.scan_npy(source, options)
    elif hdf5.is_hdf5(content):
        with damage_as_bytes(source, options):
            hdf5.scan_hdf5(source, options)
    else:
        scan_headerless(source, options)


def scan_opaque(path: StrPath) -> Source:
    """Any one file, as opaque bytes alone."""
    return Source([Member(Path(path))])


def open_cube(path: StrPath, name: str | None = None, options: Options = _DEFAULTS) -> SourceCube:
    """One cube of an input. Closing it closes the file."""
    source = scan(path, replace(options, exact=False, sidecars=()))
    try:
        if source.doubt:
            raise InputError(source.doubt)
        cubes = source.cubes + source.data.uncoded
        if not cubes:
            raise InputError("; ".join([f"{source.data.path} holds no cube", *source.notes]))
        cube = cubes[choose_cube([cube.name for cube in cubes], name)]
    except BaseException:
        source.close()
        raise
    for member in source.members[1:]:
        member.close()
    return cube
