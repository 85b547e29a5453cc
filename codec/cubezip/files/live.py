"""Input from a pipe, which cannot be had again: whatever goes wrong, what has arrived is kept."""

import itertools
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

import cubezip
from cubezip.container.description import CubeSpec, Description
from cubezip.container.verification import verify_archive
from cubezip.errors import InputError, UsageError
from cubezip.files.contents import bare_name, piped_record
from cubezip.files.progress import Meter
from cubezip.files.store import Job, store
from cubezip.files.streams import arrivals, file_path
from cubezip.files.summary import ArchiveInfo, summarise
from cubezip.formats import Options, scan
from cubezip.storage.output import check_free, create_partial, create_spool


def compress_pipe(pipe: BinaryIO, options: Options, job: Job) -> ArchiveInfo:
    layout = {name: getattr(options, name) for name in ("bands", "samples", "dtype", "interleave")}
    if 0 < len(missing := [f"--{name}" for name, value in layout.items() if value is None]) < len(layout):
        raise UsageError(f"headerless data also needs {', '.join(missing)}")
    if not options.describes_layout or str(options.interleave).lower() == "bsq":
        return _spooled(pipe, options, job)
    if job.quicklook or options.sidecars:
        raise UsageError("lines from a pipe are stored as they arrive, so they can have no quicklook or sidecar")
    return _streamed(pipe, layout | {"interleave": layout["interleave"].lower()}, options, job)


def _streamed(pipe: BinaryIO, layout: dict[str, Any], options: Options, job: Job) -> ArchiveInfo:
    pieces, record, notes = arrivals(pipe), piped_record(options.offset or 0), []
    with cubezip.Writer(
        job.output,
        **layout,
        level=job.level,
        frame_lines=job.frame_lines,
        restart_every=job.restart_every,
        threads=job.threads,
        overwrite=job.overwrite,
        progress=Meter(job.progress, None),
    ) as writer:
        writer.archive.source = record
        after_offset: list[bytes] = []
        writer.archive.write_stream(_first_bytes(pieces, record["offset"], after_offset))
        for piece in itertools.chain(after_offset, pieces):
            writer.write(piece)
        lines, leftover = writer.lines, writer.leftover
        if leftover:
            notes.append(f"the last line was cut off: its {leftover} bytes are kept after the {lines} whole lines")
        if options.lines not in (None, lines):
            notes.append(f"{lines} lines arrived, but --lines says {options.lines}")
            if lines < (options.lines or 0) and not options.allow_short:
                raise InputError(f"{notes[-1]}; --allow-short accepts that")
    if job.verify:
        verify_archive(job.output, threads=job.threads)
    spec = CubeSpec(layout["bands"], lines, layout["samples"], np.dtype(layout["dtype"]), layout["interleave"])
    description = Description((spec,), job.level, record, writer.archive.predictors)
    return replace(summarise(description, file_path(job.output), writer.archive.size), notes=tuple(notes))


def _first_bytes(pieces: Iterator[bytes], count: int, rest: list[bytes]) -> Iterator[bytes]:
    """The first `count` bytes. What is left of the last piece goes into `rest`."""
    while count and (piece := next(pieces, b"")):
        yield piece[:count]
        rest.append(piece[count:])
        count -= min(count, len(piece))


def _spooled(pipe: BinaryIO, options: Options, job: Job) -> ArchiveInfo:
    """A tile needs all bands, and most formats need seeking, so these bytes wait on disk until the pipe ends."""
    if path := file_path(job.output):
        check_free(path, job.overwrite)
        spool = create_spool(path, ".input")
    else:
        spool = create_partial(Path(tempfile.gettempdir(), "cubezip.input"), 0o600)
    try:
        meter = Meter(job.progress, None)
        with spool.open("wb") as file:
            for piece in arrivals(pipe):
                meter(file.write(piece))
        with scan(spool, options) as source:
            source.data.name = bare_name(path) if path else "stdin"
            record = source.recipe()
            cubes = record["members"][0].get("cubes")
            if source.kind == "headerless" and len(source.members) == 1 and cubes and "strides" not in cubes[0]:
                record = piped_record(options.offset or 0)
            result = store(source, record, job)
    except BaseException as error:
        if spool.stat().st_size:
            error.add_note(f"what was received is kept uncompressed in {spool}; compress it with --allow-short")
        else:
            spool.unlink()
        raise
    spool.unlink()
    return result
