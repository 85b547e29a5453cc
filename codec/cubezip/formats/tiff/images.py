"""Finds the images of a TIFF file that are cubes."""

import io
import itertools
import logging
import math
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from cubezip.cube import OVERVIEW
from cubezip.errors import CubezipError, InputError
from cubezip.extras import require
from cubezip.formats.band_axis import choose_band_axis
from cubezip.formats.compressed import add_cubes, is_system_failure, matching_cube
from cubezip.formats.envi.header import Header
from cubezip.formats.envi.meaning import metadata_of
from cubezip.formats.facts import merged
from cubezip.formats.layout import ABSENT, Grid, Layout
from cubezip.formats.options import INTERLEAVES, MAX_CHUNKS, Options, axes_with_bands_at, is_sample_type
from cubezip.formats.rawfile import RawFile, Reader
from cubezip.formats.source import PlainCube, Source, SourceCube
from cubezip.formats.tiff import chunks, geotiff
from cubezip.formats.tiff.chunks import COUNT_TAGS, OFFSET_TAGS, TiffCube
from cubezip.metadata import Metadata

_REDUCED_OR_MASK = 0b101  # bits of NewSubfileType
_POINTER_TAGS = (34665, 34853, 40965)  # to the EXIF, GPS and interoperability directories
_SUB_IFDS = 330

# tifffile logs what it cannot make of tags that are not used here. Without any handler, Python would print that.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def is_tiff(file: RawFile) -> bool:
    return file.peek(0, 4) in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


@contextmanager
def _opened(file: RawFile) -> Iterator[Any]:
    tifffile = require("tifffile", "tiff")
    with io.BufferedReader(Reader(file)) as handle:
        try:
            yield tifffile.TiffFile(handle, is_lsm=False, is_ndpi=False, is_scanimage=False)
        except Exception as error:  # a damaged directory can raise nearly anything
            if isinstance(error, CubezipError) or is_system_failure(error):
                raise
            raise InputError(f"not a readable TIFF file: {error!r}") from error


def _images(tif: Any) -> Iterator[tuple[str, list[Any]]]:
    """The names and pages of a file's images. Like pages of one band each make one image."""

    def likeness(page: Any) -> object:
        if page.samplesperpixel > 1 or page.subfiletype & _REDUCED_OR_MASK:
            return page.offset
        return page.shaped, page.dtype, page.chunks, page.compression, page.predictor, page.bitspersample

    for number, (_, group) in enumerate(itertools.groupby(tif.pages, likeness)):
        pages = list(group)
        kind = OVERVIEW if pages[0].subfiletype & _REDUCED_OR_MASK else "image "
        yield f"{kind}{number}" if number else "", pages


def _cube(file: RawFile, name: str, pages: list[Any]) -> SourceCube | None:
    page = pages[0]
    planes, depth, lines, samples, together = page.shaped
    if depth != 1 or page.dtype is None or not is_sample_type(page.dtype) or not lines * samples:
        return None
    dtype = page.dtype.newbyteorder(page.parent.byteorder)
    chunk = (page.tilelength, page.tilewidth) if page.is_tiled else (min(page.rowsperstrip, lines) or lines, samples)
    if together > 1:
        grid, axes = Grid((lines, samples, together), dtype, (*chunk, together)), INTERLEAVES["bip"]
    else:
        grid, axes = Grid((planes * len(pages), lines, samples), dtype, (1, *chunk)), INTERLEAVES["bsq"]
    extents = np.concatenate([np.array([page.dataoffsets, page.databytecounts], np.int64).T for page in pages])
    if len(extents) != math.prod(grid.counts):
        raise InputError(f"it lists {len(extents)} strips or tiles, but needs {math.prod(grid.counts)}")
    if len(extents) > MAX_CHUNKS:
        return None
    extents[(extents == 0).any(axis=1)] = ABSENT, 0
    blank = geotiff.blank_sample(page, dtype)
    if page.compression == 1 and page.predictor == 1 and chunks.has_plain_samples(page):
        layout = Layout.chunked(grid, extents[:, 0].copy(), padded=page.is_tiled, blank=blank)
        if (extents[:, 1] >= layout.lengths.ravel())[extents[:, 0] != ABSENT].all():
            return PlainCube(file, layout.simplified(), axes, name)
    return TiffCube(file, grid, axes, name, extents, blank, pages)


def _cubes(tif: Any, file: RawFile) -> list[tuple[SourceCube, list[Any]]]:
    found = [(cube, pages) for name, pages in _images(tif) if (cube := _cube(file, name, pages))]
    # Pages outlive the file, and would keep 80 bytes for each of what can be millions of strips.
    for page in itertools.chain.from_iterable(pages for _, pages in found):
        page.dataoffsets = page.databytecounts = ()
        for code in (*OFFSET_TAGS, *COUNT_TAGS):
            if code in page.tags:
                del page.tags[code]
    return found


def scan_tiff(source: Source, header: Header | None, options: Options) -> None:
    source.kind = "tiff"
    data = source.data
    with _opened(data.content) as tif:
        if not tif.pages:
            raise InputError("it has no directory of tags")
        found = _cubes(tif, data.content)
        for cube, pages in found:
            cube.metadata = geotiff.metadata_of(pages[0], cube.shape[0])
    add_cubes(source, [cube for cube, _ in found], "tiff", options)
    for cube, pages in found:
        if len(pages) > 1:
            axis = choose_band_axis(cube, options, source.notes, 0 if cube.metadata.transform else None)
            if axis:  # the pages are frames of a line scan, and their tags describe no band
                cube.arrange(axes_with_bands_at(axis))
                cube.metadata = Metadata(fill=cube.metadata.fill)
        if header and not cube.name:
            cube.metadata = merged(cube.metadata, metadata_of(header, cube.shape[0]))
    if not found:
        source.notes.append("the TIFF file holds no image of numbers that cubezip can locate, and is kept as bytes")


def compressed_cubes(file: RawFile) -> dict[str, TiffCube]:
    with _opened(file) as tif:
        return {cube.name: cube for cube, _ in _cubes(tif, file) if isinstance(cube, TiffCube)}


def write_chunks(file: RawFile, spools: Mapping[str, PlainCube], threads: int) -> None:
    """Put the samples into a file that has holes where its compressed strips or tiles were."""
    cubes = compressed_cubes(file)
    pairs = [(matching_cube(cubes, name, spool.grid), spool) for name, spool in spools.items()]
    chunks.write_chunks(file, pairs, threads)


def contents(file: RawFile, coded: Collection[str | None]) -> Iterator[bytes]:
    """All tags, and all images but the `coded` ones, wherever in the file they lie."""

    def of_page(page: Any, with_samples: bool) -> Iterator[bytes]:
        for tag in page.tags:
            yield f"tag {tag.code} {tag.count}".encode()
            if tag.code in _POINTER_TAGS:
                yield ascii(tag.value).encode()
            elif tag.code not in (*OFFSET_TAGS, *COUNT_TAGS, _SUB_IFDS):
                yield from file.pieces(tag.valueoffset, tag.valuebytecount)
        for offset, length in zip(page.dataoffsets, page.databytecounts, strict=True) if with_samples else ():
            yield from file.pieces(offset, length)

    with _opened(file) as tif:
        for name, pages in _images(tif):
            for page in pages:
                yield from of_page(page, name not in coded)
                for child in page.pages or ():
                    yield from of_page(child, True)
