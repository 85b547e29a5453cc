"""Compress cube files, or a pipe, into archives.

An input is an ENVI pair (either file), a .npy, GeoTIFF, HDF5 or netCDF-4 file, headerless data, or - for standard
input. Its archive is named <data file>.cubez, and holds its headers and sidecars too. Inputs are kept.

A folder is stored file by file, whatever the files are, and a rerun skips the archives that match their source.
Any name may be a URL, such as s3://bucket/key.
"""

import argparse
from collections import defaultdict
from contextlib import nullcontext
from typing import Any

import cubezip
from cubezip.cli import describe, folders, options, report, signals
from cubezip.cli.options import PIPE, place, positive
from cubezip.cli.progress import progress
from cubezip.errors import UsageError
from cubezip.storage.output import folder_for_outputs
from cubezip.storage.urls import Named, as_place, names_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT")
    add("-o", "--output", metavar="OUT.cubez", help="- is standard output, the default for standard input")
    options.add_directory(parser, "beside each input")
    options.add_level(parser)
    options.add_force(parser)
    options.add_threads(parser)
    folders.add_scheduler(parser)
    add("--verify", action="store_true", help="decode the archive from disk and compare it with the input")
    add("--rm", action="store_true", help="verify, and then delete the input")
    add("--exact", action="store_true", help="keep the very bytes of an input that is compressed already")
    add("--sidecar", action="append", default=[], metavar="FILE", help="store this file too; may be repeated")
    add("--quicklook", type=positive, metavar="N", help="store N well-chosen bands first, to be read on their own")
    add("--restart-every", type=positive, metavar="N", help="restart prediction every N bands, for reading a few")
    add("--frame-lines", type=positive, metavar="N", help="from a pipe: write every N lines, for lower latency")
    options.add_input_options(parser, one_cube=False)


def run(args: argparse.Namespace) -> int:
    if args.output and args.directory:
        raise UsageError("give either -o or -C")
    if args.output and args.output != PIPE and names_folder(args.output):
        args.output, args.directory = None, as_place(args.output)
    layout = options.input_options(args)
    if folders.wanted(args, args.inputs):
        names = ("level", "verify", "exact", "quicklook", "restart_every")
        choices = {name: getattr(args, name) for name in names} | layout
        return folders.run(args, cubezip.compress_folder, args.inputs, args.directory, overwrite=args.force, **choices)
    if PIPE in args.inputs and not (args.output or args.directory):
        args.output = PIPE
    outputs = plan(args, layout)
    sharers = defaultdict(list)
    for name, output in outputs.items():
        sharers[place(output)].append(name)

    def job(name: str) -> report.Outcome:
        if len(rivals := sharers[place(outputs[name])]) > 1:
            raise UsageError(f"{' and '.join(rivals)} would share the output {outputs[name]}")
        with folder_for_outputs(args.directory) if args.directory else nullcontext():
            return compress(args, name, outputs[name], layout)

    return report.for_each(args, outputs, job)


def plan(args: argparse.Namespace, layout: dict[str, Any]) -> dict[str, Named]:
    """Each input's output. `compress *` also names the archives of an earlier run, which are no inputs."""
    from cubezip.files import archive_of_data

    claims = {name: options.files_of(name, layout) for name in args.inputs}
    outputs = {name: args.output or archive_of_data(files[0], args.directory) for name, files in claims.items()}
    others = [*args.sidecar, *(() if args.output else outputs.values())]
    return {name: outputs[name] for name in options.distinct(claims, others)}


def compress(args: argparse.Namespace, name: str, output: Named, layout: dict[str, Any]) -> report.Outcome:
    with progress(args, name) as show, signals.watchful() if name == PIPE else nullcontext():
        result = cubezip.compress_file(
            options.source(name),
            options.target(output),
            level=args.level,
            threads=args.threads,
            overwrite=args.force,
            verify=args.verify,
            remove=args.rm,
            quicklook=args.quicklook,
            restart_every=args.restart_every,
            frame_lines=args.frame_lines,
            progress=show,
            exact=args.exact,
            sidecars=args.sidecar,
            **layout,
        )
    verified = args.verify or args.rm
    stored = ", ".join(file.name for file in result.files) or "the input"
    details = [f"restores {stored} {describe.promise(result)}" + " (verified)" * verified, *result.notes]
    if result.quicklook_cost is not None:
        chosen = "; ".join(", ".join(map(str, cube.first_bands)) for cube in result.cubes)
        details.append(f"quicklook bands {chosen} (from 0) cost about {result.quicklook_cost:.1%} in size")
    if result.removed:
        details.append(f"removed {', '.join(map(str, result.removed))}")
    extras = {"verified": verified, "removed": result.removed, "quicklook_cost": result.quicklook_cost}
    text = describe.lines(f"{name} -> {output}: {describe.sizes(result)}", *details)
    return report.Outcome({"output": output, **describe.record(result), **extras}, text)
