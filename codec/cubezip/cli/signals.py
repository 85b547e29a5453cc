"""Signals become exceptions, so that outputs are cleaned up or kept as after any other failure."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
WAKE_SECONDS = 0.5


class Stopped(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        super().__init__(f"stopped by {signal.Signals(number).name}")
        self.exit_code = 128 + number


def stop(number: int, frame: object) -> None:
    raise Stopped(number)


@contextmanager
def interrupting() -> Iterator[None]:
    """A signal that the caller ignores, as `nohup` does, stays ignored."""
    previous = {n: signal.signal(n, stop) for n in STOPPING if signal.getsignal(n) != signal.SIG_IGN}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextmanager
def watchful() -> Iterator[None]:
    """Wake the main thread now and then. It would sleep on an idle pipe through a signal that another thread took."""
    previous = signal.signal(signal.SIGALRM, lambda number, frame: None)
    signal.setitimer(signal.ITIMER_REAL, WAKE_SECONDS, WAKE_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
