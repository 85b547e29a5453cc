"""See to it that a live pass is flushed when the process is told to end.

SIGINT already raises an exception. SIGTERM is made to raise one too while a pass is open, unless the program handles
that signal itself.
"""

import atexit
import os
import signal
import threading
from collections.abc import Callable

_open_passes: set[Callable[[], None]] = set()


def watch(flush: Callable[[], None]) -> None:
    """Call `flush` at exit, unless it is forgotten before."""
    _open_passes.add(flush)
    if _can_handle_signals() and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
        signal.signal(signal.SIGTERM, _terminate)


def forget(flush: Callable[[], None]) -> None:
    _open_passes.discard(flush)
    if not _open_passes and _can_handle_signals() and signal.getsignal(signal.SIGTERM) is _terminate:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _can_handle_signals() -> bool:
    return threading.current_thread() is threading.main_thread()


def _terminate(number: int, frame: object) -> None:
    if _open_passes:
        raise SystemExit(128 + number)
    signal.signal(number, signal.SIG_DFL)  # a forked child, or the last pass was closed on another thread
    signal.raise_signal(number)


@atexit.register
def _flush_all() -> None:
    for flush in list(_open_passes):
        flush()


os.register_at_fork(after_in_child=_open_passes.clear)
