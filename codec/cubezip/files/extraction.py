"""A window or some bands of any cube, as an ENVI pair, a .npy file or a PNG quicklook."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import cubezip
from cubezip.container.layout import Interleave, allocate, axes_of, interleaved
from cubezip.container.recycling import Empty, Recycler
from cubezip.cube import Cube
from cubezip.errors import UsageError
from cubezip.extras import require
from cubezip.files.compress import source_files
from cubezip.files.progress import Progress
from cubezip.files.streams import PathOrFile, file_path, inherited_mode, on_disk, same_file, send
from cubezip.formats import CubeWriter, header_path
from cubezip.storage.output import DEFAULT_MODE, drafts, scratch, writing
from cubezip.storage.urls import Place

READ_BYTES = 64 << 20
KERNEL_BYTES = 16 << 20  # of a strip that repays loading a kernel
PICTURE_SIDE = 4096  # a larger window is thinned out to fit
STRETCH_PERCENTILES = (2, 98)
OTHER_FORMATS = (".tif", ".tiff", ".nc", ".h5", ".hdf5", ".jpg", ".jpeg", ".npz", ".gz", ".cubez")


class Part(NamedTuple):
    cube: Cube
    bands: Sequence[int]
    lines: range
    samples: range
    progress: Progress | None

    def strips(self) -> Iterator[tuple[int, np.ndarray]]:
        """Runs of lines with their position in the part, cut where the cube's chunks are."""
        chunk = (self.cube.chunks or (1, 1))[0]
        line_bytes = len(self.bands) * len(self.samples) * self.cube.dtype.itemsize
        height = max(1, READ_BYTES // (chunk * line_bytes)) * chunk
        first, stop = self.lines.start, self.lines.stop
        tops = range(first - first % chunk, stop, height)
        windows, done = (range(max(top, first), min(top + height, stop)) for top in tops), 0
        for strip in self.cube.read_each(self.bands, windows, self.samples):
            yield done, strip
            done += strip.shape[1]
            del strip
            if self.progress:
                self.progress(done * line_bytes, len(self.lines) * line_bytes)


def extract(
    source: PathOrFile | Cube,
    output: PathOrFile,
    *,
    bands: Iterable[int] | slice | None = None,
    lines: slice | range | None = None,
    samples: slice | range | None = None,
    interleave: Interleave = "bsq",
    name: str | None = None,
    overwrite: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> list[Place]:
    """Write a part of an archive, an input file or a `Cube`, and return the paths written. Numbers count from 0.

    The suffix of `output` picks the format: `.npy`, `.png`, or else ENVI. A binary file gets a .npy array.
    `name` and `options` are those of `cubezip.open`, whose `lines` is `total_lines` here.
    """
    axes_of(interleave)
    paths, mode = _output_paths(output), DEFAULT_MODE
    if not isinstance(source, Cube) and (path := file_path(source)):
        mode = inherited_mode(path)
        if any(same_file(out, read) for out in paths if out.exists() for read in source_files(path)):
            raise UsageError(f"{' and '.join(map(str, paths))} would replace a file of the input")
    options["lines"] = options.pop("total_lines", None)
    with (
        nullcontext() if isinstance(source, Cube) else on_disk(source) as stored,
        nullcontext(source) if stored is None else cubezip.open(stored, name, threads=threads, **options) as opened,
    ):
        cube: Any = opened
        window = _window("lines", lines, cube.shape[1]), _window("samples", samples, cube.shape[2])
        part = Part(cube, _bands(bands, cube.shape[0]), *window, progress)
        if not paths:
            with scratch() as folder, writing(output) as file:
                _write_samples(part, [folder / "part.npy"], interleave)
                send(folder / "part.npy", file)
            return []
        with drafts(paths, overwrite=overwrite, mode=mode) as hidden:
            if paths[0].suffix.lower() == ".png":
                _write_picture(part._replace(bands=_colours(cube, None if bands is None else part.bands)), hidden[0])
            else:
                _write_samples(part, hidden, interleave)
    return paths


def _output_paths(output: PathOrFile) -> list[Place]:
    if (path := file_path(output)) is None:
        return []
    suffix = path.suffix.lower()
    if suffix in OTHER_FORMATS or not path.name:
        raise UsageError(f"{path}: a part is written as ENVI (.img and the like), .npy or .png")
    if suffix in (".npy", ".png"):
        return [path]
    return [path.with_suffix(".img"), path] if suffix == ".hdr" else [path, path.parent / header_path(path.name).name]


def _window(what: str, wanted: slice | range | None, length: int, *, stepped: bool = False) -> range:
    """Unlike a slice, a window that reaches past the cube is refused."""
    wanted = slice(None) if wanted is None else wanted
    if not isinstance(wanted, slice | range) or not (stepped or wanted.step in (None, 1)):
        raise UsageError(f"{what} must be a slice or a range with no step, not {wanted!r}")
    found = range(length)[wanted.start : wanted.stop : wanted.step]
    if not found or any(abs(end or 0) > length for end in (wanted.start, wanted.stop)):
        asked = ":".join("" if end is None else str(end) for end in (wanted.start, wanted.stop))
        raise UsageError(f"{what} {asked} are none, or not all inside the cube's 0:{length}")
    return found


def _bands(wanted: Iterable[int] | slice | None, count: int) -> Sequence[int]:
    if wanted is None or isinstance(wanted, slice):
        return _window("bands", wanted, count, stepped=True)
    bands = [operator.index(band) for band in wanted]
    if not bands or not 0 <= min(bands) <= max(bands) < count:
        raise UsageError(f"choose one or more of the bands 0 to {count - 1}")
    return bands


def _write_samples(part: Part, paths: Sequence[Path], interleave: Interleave) -> None:
    cube, shape = part.cube, (len(part.bands), len(part.lines), len(part.samples))
    metadata = cube.metadata.subset(part.bands, part.lines.start, part.samples.start)
    header = paths[1] if len(paths) > 1 else None
    with CubeWriter(paths[0], shape, cube.dtype, header=header, metadata=metadata, interleave=interleave) as writer:
        empty = Recycler().empty
        for line, strip in part.strips():
            writer.write(line, 0, _rearranged(strip, interleave, empty))
            del strip  # before the next one is read


def _rearranged(strip: np.ndarray, interleave: Interleave, empty: Empty) -> np.ndarray:
    """A large strip with its memory in the order of the output. numpy would take longer over that than decoding."""
    if strip.nbytes < KERNEL_BYTES or interleaved(strip, interleave).strides[-1] == strip.itemsize:
        return strip
    from cubezip.tile.transpose import copy  # loads numba

    copy(strip, arranged := allocate(strip.shape, strip.dtype, interleave, empty))
    return arranged


def _colours(cube: Cube, chosen: Sequence[int] | None) -> Sequence[int]:
    """One or three bands are shown as they are. Otherwise the triplet comes from those chosen, or stored first."""
    if chosen is not None and len(chosen) in (1, 3):
        return chosen
    stored_first = getattr(getattr(cube, "spec", None), "first_bands", ())
    return cubezip.bands.rgb(cube, chosen or stored_first or None)


def _write_picture(part: Part, path: Path) -> None:
    """Each colour is stretched between two percentiles. Fill is transparent."""
    from cubezip.pixels import missing

    image = require("PIL.Image", "plot")
    step = -(-max(len(part.lines), len(part.samples)) // PICTURE_SIDE)
    thinned = [strip[:, -line % step :: step, ::step].copy() for line, strip in part.strips()]
    values = np.concatenate(thinned, axis=1)
    values = np.abs(values) if values.dtype.kind == "c" else values
    valid = ~missing(values, part.cube.metadata.fill).any(axis=0)
    picture = np.zeros((*valid.shape, 4), np.uint8)
    picture[valid, 3] = 255
    for colour in range(3 * valid.any()):
        shown = values[colour % len(values)][valid].astype(np.float64)
        picture[valid, colour] = np.rint(np.interp(shown, np.percentile(shown, STRETCH_PERCENTILES), (0, 255)))
    image.fromarray(picture).save(path, "PNG")
