"""Write lines as they arrive."""

import importlib
import logging
import os
import threading
import warnings
from collections.abc import Iterable
from contextlib import ExitStack
from typing import BinaryIO, Literal, Self

import numpy as np
import numpy.typing as npt

from cubezip.arrays import band_numbers, plain_array
from cubezip.container import geometry
from cubezip.container.description import CubeSpec
from cubezip.container.fields import Buffer
from cubezip.container.layout import sample_type
from cubezip.container.pipeline import Progress, positive
from cubezip.container.sinks import write_fully
from cubezip.container.writer import ArchiveWriter
from cubezip.errors import InputError, UsageError
from cubezip.metadata import Metadata
from cubezip.segment import Level
from cubezip.storage.output import writing
from cubezip.storage.urls import NAMES, Named
from cubezip.streaming import shutdown
from cubezip.streaming.frames import FrameQueue

LineOrder = Literal["bil", "bip"]


class Writer:
    """Compresses a pass of unknown length to a path, a pipe or any object with `write`. It never seeks.

    `frame_lines` sends lines off in frames of that many, for less latency and a lower ratio. After any failure the
    lines received so far are flushed, and the output is left unfinished, under a `.partial` name, for `salvage`.
    """

    def __init__(
        self,
        target: Named | BinaryIO,
        *,
        bands: int,
        samples: int,
        dtype: npt.DTypeLike,
        interleave: LineOrder = "bil",
        level: Level = "default",
        frame_lines: int | None = None,
        restart_every: int | None = None,
        first_bands: Iterable[int] = (),
        metadata: Metadata | None = None,
        threads: int | None = None,
        overwrite: bool = False,
        progress: Progress | None = None,
    ) -> None:
        if interleave not in ("bil", "bip"):
            raise UsageError(f"lines arrive as bil or bip, not {interleave!r}")
        if not isinstance(target, NAMES) and not hasattr(target, "write"):
            raise UsageError(f"the target is a path or a writable object, not {type(target).__name__}")
        bands, samples = positive("bands", bands), positive("samples", samples)
        metadata, first_bands = metadata or Metadata(), band_numbers(first_bands)
        self._cube = CubeSpec(bands, None, samples, sample_type(dtype), interleave, "", metadata, first_bands)
        self._line_shape = (bands, samples) if interleave == "bil" else (samples, bands)
        height = geometry.strip_height(
            self._cube, None if frame_lines is None else positive("frame_lines", frame_lines)
        )
        self.archive = ArchiveWriter(
            self._put, [self._cube], level=level, restart_every=restart_every, threads=threads, progress=self._on_block
        )
        importlib.import_module("cubezip.tile")  # before any line is taken: at exit it is too late to load numba
        self.closed = self._kept_cut_off = False
        self._progress = progress
        self._process = os.getpid()
        self._lock = threading.RLock()
        self._output = ExitStack()
        self._file = self._output.enter_context(writing(target, overwrite=overwrite, live=True))
        self._frames = FrameQueue(self.archive, self._cube, height, self._flush)
        shutdown.watch(self._abandon_at_exit)

    @property
    def lines(self) -> int:
        """The whole lines received so far."""
        return self._frames.received // self._cube.line_bytes

    @property
    def leftover(self) -> int:
        """The bytes received of a line that is not whole. If the pass ends there, they are kept beside the cube."""
        return self._frames.received % self._cube.line_bytes

    def write(self, lines: npt.ArrayLike | Buffer) -> None:
        """Copy in a (lines, bands, samples) array, a single line, or any number of raw bytes in that order.

        With interleave "bip", an array is (lines, samples, bands).
        """
        with self._lock:
            if self.closed or self._process != os.getpid():
                raise UsageError("the writer is closed, or belongs to another process")
            self._frames.put(self._checked(lines))
            if error := self._frames.error:
                self._abandon(error)
                raise error

    def close(self) -> None:
        """Finish the archive, and give it its name."""
        with self._lock:
            if self.closed or self._process != os.getpid():
                return
            try:
                self._store_the_rest()
                self.archive.finish()
                self._flush()
            except BaseException as error:
                self._abandon(error)
                raise
            self.closed = True
            shutdown.forget(self._abandon_at_exit)
            self._output.close()
        if self.leftover and self.archive.source is None:
            warnings.warn(f"the last line is cut off; its {self.leftover} bytes are kept beside the cube", stacklevel=2)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None:
            self.close()
        else:
            self._abandon(error)

    def _checked(self, lines: npt.ArrayLike | Buffer) -> np.ndarray:
        if isinstance(lines, bytes | bytearray) or (isinstance(lines, memoryview) and lines.format in "Bbc"):
            return np.frombuffer(lines if memoryview(lines).c_contiguous else bytes(lines), np.uint8)
        array = plain_array(lines, 2, 3)
        if array.shape[-2:] != self._line_shape:
            raise InputError(f"a line is shaped {self._line_shape}, not {array.shape[-2:]}")
        if not np.can_cast(array.dtype, self._cube.dtype, "equiv"):
            raise InputError(f"the writer takes samples of {self._cube.dtype}, not {array.dtype}")
        if self.leftover:
            raise UsageError("an array cannot follow raw bytes that end in the middle of a line")
        return array if array.ndim == 3 else array[np.newaxis]

    def _store_the_rest(self) -> None:
        cut_off = self._frames.drain()
        if self._frames.error:
            raise self._frames.error
        if cut_off and not self._kept_cut_off:
            self._kept_cut_off = True
            self.archive.write_stream([cut_off])

    def _abandon(self, error: BaseException) -> None:
        """Flush what can be flushed, and leave the archive without the tail that would make it pass for complete."""
        with self._lock:
            if self.closed or self._process != os.getpid():
                return
            self.closed = True
            try:
                self._store_the_rest()
                self.archive.start()
                self._flush()
            except Exception as failure:  # the first error is the one to raise
                stored = f"only {self.archive.lines_written(0)} of {self.lines} lines were stored"
                error.add_note(stored if failure is error else f"{stored}: {failure!r}")
            finally:
                shutdown.forget(self._abandon_at_exit)
                self._close_unfinished(error)

    def _close_unfinished(self, error: BaseException) -> None:
        before = len(getattr(error, "__notes__", ()))
        try:
            self._output.__exit__(type(error), error, error.__traceback__)
        except OSError as again:  # a full disk fails once more as the file is closed
            for note in getattr(again, "__notes__", ()):
                error.add_note(note)
        if len(getattr(error, "__notes__", ())) == before:
            error.add_note("the output is unfinished; `cubezip salvage` recovers the lines that it holds")
        if isinstance(error, SystemExit):  # Python prints nothing for it
            logging.getLogger("cubezip").warning("cubezip: the pass was cut short: %s", "; ".join(error.__notes__))

    def _abandon_at_exit(self) -> None:
        self._abandon(SystemExit())

    def _put(self, piece: Buffer) -> None:
        write_fully(self._file, piece)

    def _flush(self) -> None:
        if hasattr(self._file, "flush"):
            self._file.flush()

    def _on_block(self, size: int) -> None:
        self._frames.on_block()
        if self._progress:
            self._progress(size)
