"""Restore the files in archives.

Files get their own names and modification times. An archive of an array or a pipe becomes an ENVI pair. From standard
input (-), the data file goes to standard output unless -C or -o is given.

A folder is restored archive by archive, and a rerun skips the files that match. Any name may be a URL.
"""

import argparse
import os

import cubezip
from cubezip.cli import folders, options, report
from cubezip.cli.options import PIPE
from cubezip.cli.progress import progress
from cubezip.errors import UsageError
from cubezip.storage.urls import Named, Url, as_place


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("archives", nargs="+", metavar="ARCHIVE")
    options.add_directory(parser, "beside each archive")
    parser.add_argument("-o", "--output", metavar="FILE", help="restore the data file alone; - is standard output")
    options.add_force(parser)
    options.add_threads(parser)
    folders.add_scheduler(parser)


def identity(name: Named) -> str | Url:
    return found if isinstance(found := as_place(name), Url) else os.path.realpath(found)


def run(args: argparse.Namespace) -> int:
    from cubezip.files import restored_paths

    if folders.wanted(args, args.archives):
        return folders.run(args, cubezip.decompress_folder, args.archives, args.directory, overwrite=args.force)
    if PIPE in args.archives and not (args.output or args.directory):
        args.output = PIPE
    archives = list({identity(name): name for name in args.archives}.values())
    if args.output and len(archives) > 1:
        raise UsageError(f"{' and '.join(archives)} would share the output {args.output}")
    written: dict[str | Url, str] = {}

    def job(name: str) -> report.Outcome:
        planned = restored_paths(name, args.directory) if written and as_place(name).is_file() else []
        taken = [path for path in planned if identity(path) in written]
        if taken and taken[0] == planned[0]:
            raise UsageError(f"{written[identity(taken[0])]} and {name} would share the output {taken[0]}")
        with progress(args, name) as show:
            paths = cubezip.decompress_file(
                options.source(name),
                args.directory,
                output=args.output and options.target(args.output),
                overwrite=args.force and not taken,  # a shared header passes only if it is the same
                threads=args.threads,
                progress=show,
            )
        written.update({identity(path): name for path in paths})
        return report.Outcome({"files": paths}, f"{name} -> {', '.join(map(str, paths)) or args.output}")

    return report.for_each(args, archives, job)
