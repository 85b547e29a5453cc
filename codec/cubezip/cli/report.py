"""What a command says: one result for each input, as text or JSON, and an exit code."""

import argparse
import json
import math
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple, TextIO

from cubezip.errors import CubezipError, DamageError, UsageError
from cubezip.storage.urls import redacted

DONE, DAMAGE, USAGE, BAD_INPUT, IO_FAILURE, INTERNAL, INTERRUPTED = 0, 1, 2, 3, 4, 70, 130
CODE_OF_ERROR = {
    DamageError: DAMAGE,
    UsageError: USAGE,
    CubezipError: BAD_INPUT,
    MemoryError: BAD_INPUT,
    OSError: IO_FAILURE,
}
CLEAR_LINE = "\r\x1b[K"


class Outcome(NamedTuple):
    record: Mapping[str, Any]  # for --json, after the keys "input" and "ok"
    text: str
    code: int = DONE


def add_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reporting")
    group.add_argument("--json", action="store_true", help="print one JSON object a line for each input, failures too")
    group.add_argument("-q", "--quiet", action="store_true", help="print nothing but errors and JSON")


def for_each(args: argparse.Namespace, inputs: Iterable[str], job: Callable[[str], Outcome]) -> int:
    """Run `job` on each input and report it. A failure does not stop the rest; the highest exit code is returned."""
    worst = DONE
    for name in inputs:
        try:
            outcome = job(name)
        except (Exception, KeyboardInterrupt) as error:
            code = failure(args, name, error)
            if isinstance(error, KeyboardInterrupt | BrokenPipeError):
                return code
        else:
            code = outcome.code
            success(args, name, outcome)
        worst = max(worst, code)
    return worst


def success(args: argparse.Namespace, name: str, outcome: Outcome) -> None:
    """Report a job that ran to its end."""
    if args.json:
        emit(args, {"input": name, "ok": outcome.code == DONE, **outcome.record})
    elif not args.quiet or outcome.code != DONE:
        print(printable(outcome.text), file=results_stream(args), flush=True)


def failure(args: argparse.Namespace, name: str | None, error: BaseException) -> int:
    name = name and redacted(name)
    code, message = exit_code(error), explain(error, name)
    if code == INTERNAL and sys.flags.dev_mode:
        raise error
    if not (args.json and results_stream(args) is sys.stderr):
        say(message if name is None or message.startswith(f"{name}:") else f"{name}: {message}")
    if args.json:
        emit(args, {"input": name, "ok": False, "error": message, "exit_code": code})
    return code


def fatal(args: argparse.Namespace, error: BaseException) -> int:
    """Report a failure that belongs to no one input. The streams that we report on may be what failed."""
    with suppress(OSError):
        failure(args, None, error)
    try:
        sys.stdout.flush()
    except OSError:  # Python flushes again on leaving, and would fail aloud
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return exit_code(error)


def exit_code(error: BaseException) -> int:
    if isinstance(error, KeyboardInterrupt):
        return getattr(error, "exit_code", INTERRUPTED)
    return next((code for kind, code in CODE_OF_ERROR.items() if isinstance(error, kind)), INTERNAL)


def explain(error: BaseException, name: str | None) -> str:
    if isinstance(error, OSError) and error.strerror:
        message = error.strerror if error.filename in (None, name) else f"{error.filename}: {error.strerror}"
    elif isinstance(error, MemoryError):
        message = "out of memory"
    elif exit_code(error) == INTERNAL:
        message = f"internal error ({error!r}); run `python -X dev -m cubezip ...` to see where"
    else:
        message = str(error) or "interrupted"
    return "; ".join([message, *getattr(error, "__notes__", ())])


def note(args: argparse.Namespace, message: str) -> None:
    """Tell the user something that is not a result."""
    if not args.quiet:
        say(message)


def say(message: str) -> None:
    print(f"{CLEAR_LINE * sys.stderr.isatty()}cubezip: {printable(message)}", file=sys.stderr, flush=True)


def emit(args: argparse.Namespace, record: Mapping[str, Any]) -> None:
    print(json.dumps(plain(record), allow_nan=False), file=results_stream(args), flush=True)


def results_stream(args: argparse.Namespace) -> TextIO:
    """Results make way when the data goes to standard output."""
    return sys.stderr if getattr(args, "output", None) == "-" else sys.stdout


def plain(value: Any) -> Any:
    """`value` in JSON's types. JSON has no NaN or infinity, so they become text."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value if isinstance(value, int | float | None) else redacted(str(value))


def printable(text: str) -> str:
    """File names and headers may hold terminal controls, or bytes that are no text at all; URLs, credentials."""
    return "".join(char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in redacted(text))
