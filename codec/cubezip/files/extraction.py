"""A window or some bands of any cube, as an ENVI pair, a .npy file or a PNG quicklook."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

import cubezip
from cubezip.container.layout import Interleave, allocate, axes_of, interleaved
from cubezip.container.recycling import Empty, Recycler
from cubezip.cube import Cube
from cubezip.errors import InputError, UsageError
from cubezip.files.compress import source_files
from cubezip.files.part import Part, checked_bands, checked_window
from cubezip.files.picture import colours, write_picture
from cubezip.files.progress import Progress
from cubezip.files.streams import PathOrFile, file_path, inherited_mode, on_disk, output_path, same_file, send
from cubezip.formats import CubeWriter, header_path
from cubezip.formats.flat import UNKNOWN, UndescribedError
from cubezip.storage.output import DEFAULT_MODE, drafts, scratch, writing
from cubezip.storage.urls import Place

KERNEL_BYTES = 16 << 20  # of a strip that repays loading a kernel
OTHER_FORMATS = (".tif", ".tiff", ".nc", ".h5", ".hdf5", ".jpg", ".jpeg", ".npz", ".gz", ".cubez")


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
        nullcontext(source) if stored is None else _open(stored, name, threads, options) as opened,
    ):
        cube: Any = opened
        window = checked_window("lines", lines, cube.shape[1]), checked_window("samples", samples, cube.shape[2])
        part = Part(cube, checked_bands(bands, cube.shape[0]), *window, progress)
        if not paths:
            with scratch() as folder, writing(output) as file:
                _write_samples(part, [folder / "part.npy"], interleave)
                send(folder / "part.npy", file)
            return []
        with drafts(paths, overwrite=overwrite, mode=mode) as hidden:
            if paths[0].suffix.lower() == ".png":
                write_picture(part._replace(bands=colours(cube, None if bands is None else part.bands)), hidden[0])
            else:
                _write_samples(part, hidden, interleave)
    return paths


def _open(path: Place, name: str | None, threads: int | None, options: dict[str, Any]) -> Cube:
    try:
        return cubezip.open(path, name, threads=threads, **options)
    except UndescribedError as error:  # the options that it would ask for pick the part here
        raise InputError(f"{path} {UNKNOWN}; compress headerless data first, and extract from the archive") from error


def _output_paths(output: PathOrFile) -> list[Place]:
    if (path := output_path(output)) is None:
        return []
    suffix = path.suffix.lower()
    if suffix in OTHER_FORMATS or not path.name:
        raise UsageError(f"{path}: a part is written as ENVI (.img and the like), .npy or .png")
    if suffix in (".npy", ".png"):
        return [path]
    return [path.with_suffix(".img"), path] if suffix == ".hdr" else [path, path.parent / header_path(path.name).name]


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
