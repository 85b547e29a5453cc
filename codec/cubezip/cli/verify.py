"""Check archives, or that files survive a round trip.

verify ARCHIVE                  check every byte and decode every sample
verify ARCHIVE --quick          check every byte without decoding
verify ARCHIVE --against FILE   also compare with the original and its headers
verify FILE                     compress, decode and compare, leaving nothing behind
verify FOLDER                   do that for every archive and file in it
verify FOLDER --against FOLDER  every original must have an archive that matches
"""

import argparse

import cubezip
from cubezip.cli import describe, folders, options, report
from cubezip.cli.progress import progress
from cubezip.errors import UsageError
from cubezip.storage.urls import as_place


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="ARCHIVE_OR_FILE")
    parser.add_argument("--against", metavar="FILE", help="the original: its data file or its header")
    parser.add_argument("--quick", action="store_true", help="check the checksums of the stored bytes only")
    options.add_level(parser)
    parser.add_argument("--exact", action="store_true", help="make the round trip as `compress --exact` would")
    options.add_threads(parser)
    folders.add_scheduler(parser)
    options.add_input_options(parser, one_cube=False)


def run(args: argparse.Namespace) -> int:
    if args.against and len(args.inputs) > 1:
        raise UsageError("--against compares one archive")
    layout = options.input_options(args)
    if folders.wanted(args, args.inputs):
        choices = {"quick": args.quick, "level": args.level, "exact": args.exact, **layout}
        return folders.run(args, cubezip.verify_folder, args.inputs, args.against, **choices)

    def job(name: str) -> report.Outcome:
        with progress(args, name) as show:
            result = cubezip.verify(
                options.source(name),
                args.against,
                quick=args.quick,
                threads=args.threads,
                progress=show,
                level=args.level,
                exact=args.exact,
                **layout,
            )
        if args.against:
            check, found = "against", f"matches {args.against} {describe.promise(result)}"
        elif result.path is None and as_place(name).is_file():
            check, found = "round trip", f"comes back {describe.promise(result)}; {describe.sizes(result)}"
        else:
            check, found = ("quick", "the stored bytes are intact") if args.quick else ("full", "intact, and decodes")
        text = describe.lines(f"{name}: OK, {found}", *result.notes)
        return report.Outcome({"check": check, **describe.record(result)}, text)

    return report.for_each(args, options.distinct({name: options.files_of(name, layout) for name in args.inputs}), job)
