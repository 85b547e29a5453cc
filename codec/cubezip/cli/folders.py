"""What compress, decompress and verify share when they are given folders or a scheduler."""

import argparse
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import cubezip
from cubezip.cli import describe, report
from cubezip.cli.options import PIPE
from cubezip.errors import UsageError
from cubezip.storage.urls import as_place

if TYPE_CHECKING:
    from cubezip.folders import FileResult


def add_scheduler(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--scheduler", metavar="ADDRESS", help="spread the files over this Dask cluster")


def wanted(args: argparse.Namespace, inputs: Sequence[str]) -> bool:
    return args.scheduler is not None or any(map(_is_folder, inputs))


def _is_folder(name: str) -> bool:
    with suppress(OSError):  # which is reported with that input
        return name != PIPE and as_place(name).is_dir()
    return False


def run(args: argparse.Namespace, job: Callable[..., object], inputs: Sequence[str], other: Any, **options: Any) -> int:
    """Run one of the library's folder functions, and report each file as it is done."""
    given = [name for name in ("output", "rm", "sidecar", "frame_lines") if getattr(args, name, None)]
    if given or PIPE in inputs:
        refused = f"--{given[0].replace('_', '-')}" if given else "standard input"
        raise UsageError(f"{refused} does not go with folders or --scheduler; -C names the folder for the outputs")
    codes, counts = [report.DONE], Counter[str]()

    def show(result: "FileResult") -> None:
        counts[result.status] += 1
        if result.error:
            codes.append(report.failure(args, result.input, result.error))
        else:
            report.success(args, result.input, outcome(result, checking=args.command == "verify"))

    with suppress(cubezip.FolderError):
        job(inputs, other, scheduler=args.scheduler, threads=args.threads, report=show, **options)
    report.note(args, ", ".join(f"{count} {status}" for status, count in counts.items()) or "no files")
    return max(codes)


def outcome(result: "FileResult", *, checking: bool) -> report.Outcome:
    record = {"status": result.status, "outputs": result.outputs}
    if result.info is None:
        return report.Outcome(record | {"reason": result.reason}, f"{result.input}: left out: {result.reason}")
    outputs = ", ".join(map(str, result.outputs))
    if checking:
        text = f"{result.input}: OK" + f", matches {outputs} {describe.promise(result.info)}" * bool(outputs)
    elif result.status == "complete":
        text = f"{result.input}: complete, matches {outputs} {describe.promise(result.info)}"
    else:
        text = f"{result.input} -> {outputs}: {describe.sizes(result.info)}, {describe.promise(result.info)}"
    return report.Outcome(record | describe.record(result.info), describe.lines(text, *result.info.notes))
