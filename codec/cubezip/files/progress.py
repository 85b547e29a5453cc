"""Counting the work done on a file."""

from collections.abc import Callable

Progress = Callable[[int, int | None], object]  # told the bytes done so far, and their total where it is known


class Meter:
    """Adds up the container's increments for a `Progress`."""

    def __init__(self, progress: Progress | None, total: int | None) -> None:
        self.progress, self.total, self.done = progress, total, 0

    def __call__(self, more: int) -> None:
        self.done += more
        if self.progress:
            self.progress(min(self.done, self.total or self.done), self.total)
