"""Gather lines into frames, and store those on a thread of their own.

The caller only copies. So a receiver is not held up by encoding, a frame leaves as soon as it is full, and a signal,
which Python raises on the main thread, cannot cut a block in two.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from queue import SimpleQueue

import numpy as np

from cubezip.container import geometry
from cubezip.container.description import CubeSpec
from cubezip.container.layout import allocate, bands_first, interleaved
from cubezip.container.writer import ArchiveWriter

_SPARE_FRAMES = 3  # beyond one a thread, where they are small enough


@dataclass
class Frame:
    first_line: int
    array: np.ndarray  # C-ordered, lines first
    filled: int = 0  # bytes
    taken: bool = False  # an interrupted caller may hand the same frame over twice


class FrameQueue:
    def __init__(self, archive: ArchiveWriter, cube: CubeSpec, height: int, flush: Callable[[], object]) -> None:
        self.error: BaseException | None = None  # what ended the thread
        self._archive, self._cube, self._height, self._flush = archive, cube, height, flush
        self._full: SimpleQueue[Frame | None] = SimpleQueue()
        self._free: SimpleQueue[np.ndarray | None] = SimpleQueue()
        self._in_flight: deque[Frame] = deque()
        self._ending = False
        self._done = threading.Event()
        self._unmade = max(
            1, min(2 * geometry.STRIP_BYTES // (height * cube.line_bytes), archive.threads + _SPARE_FRAMES)
        )
        self._frame = self._new_frame(0)
        threading.Thread(target=self._run, name="cubezip writer", daemon=True).start()

    @property
    def received(self) -> int:
        """The bytes that have been taken in."""
        return self._frame.first_line * self._cube.line_bytes + self._frame.filled

    def put(self, data: np.ndarray) -> None:
        """Copy in whole lines, or a one-dimensional array of bytes."""
        raw = data.ndim == 1
        unit = 1 if raw else self._cube.line_bytes
        while len(data) and not self.error:
            frame = self._frame
            if frame.filled == frame.array.nbytes:
                self._frame = self._new_frame(frame.first_line + self._height)
                continue
            room = (frame.array.reshape(-1).view(np.uint8) if raw else frame.array)[frame.filled // unit :]
            part, data = data[: len(room)], data[len(room) :]
            room[: len(part)] = part
            frame.filled += len(part) * unit
            if frame.filled == frame.array.nbytes:
                self._full.put(frame)

    def drain(self) -> bytes:
        """Store every whole line, end the thread, and return the bytes of a line that was cut off."""
        self._full.put(self._frame)
        self._full.put(None)
        self._done.wait()
        stop = self._frame.filled
        return self._frame.array.reshape(-1).view(np.uint8)[stop - stop % self._cube.line_bytes : stop].tobytes()

    def on_block(self) -> None:
        """Called after each block: send off and recycle the frames that are complete."""
        while self._in_flight and self._in_flight[0].first_line < self._archive.lines_written(0):
            self._flush()
            self._free.put(self._in_flight.popleft().array)

    def _new_frame(self, first_line: int) -> Frame:
        cube = self._cube
        if self._unmade and self._free.empty():
            self._unmade -= 1
            array = allocate((cube.bands, self._height, cube.samples), cube.dtype, cube.interleave)
            return Frame(first_line, interleaved(array, cube.interleave))
        recycled = self._free.get()
        return self._frame if recycled is None else Frame(first_line, recycled)

    def _run(self) -> None:
        try:
            while not self._ending and (frame := self._full.get()):
                samples = frame.filled // self._cube.dtype.itemsize
                is_all = frame.first_line == 0 and frame.filled < frame.array.nbytes
                self._archive.write_strips(0, self._waiting_strips(frame), samples if is_all else None)
        except BaseException as error:
            self.error = error
            self._free.put(None)
        finally:
            self._done.set()

    def _waiting_strips(self, frame: Frame | None) -> Iterator[np.ndarray]:
        """This frame and those already behind it, so that threads stay busy from one frame to the next."""
        while frame:
            lines = frame.filled // self._cube.line_bytes
            if lines and not frame.taken:
                frame.taken = True
                self._in_flight.append(frame)
                yield bands_first(frame.array[:lines], self._cube.interleave)
            if self._full.empty():
                return
            frame = self._full.get()
        self._ending = True
