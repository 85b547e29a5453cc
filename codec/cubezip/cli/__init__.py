"""The command line.

A command is a module of this package, listed in `COMMANDS`. Its docstring is its help, `add_arguments(parser)` declares
its options, and `run(args)` returns its exit code. Every command module is imported on each start, so it imports
numba, scipy and the like inside `run`.
"""

import argparse
import gc
import importlib
import sys
from collections.abc import Sequence
from typing import NoReturn

from cubezip.cli import compiling, report, signals

COMMANDS = (
    "compress",
    "decompress",
    "verify",
    "info",
    "extract",
    "salvage",
    "bands",
    "ctd",
    "predictors",
    "compile",
    "completion",
)

YOUNG_OBJECTS = 100_000

EXIT_CODES = "exit codes: 0 done, 1 damage or mismatch, 2 usage, 3 input not understood or past a limit, 4 I/O"


class ShowVersion(argparse.Action):
    """Looks the version up only when asked: reading package metadata is slow."""

    def __call__(self, parser: argparse.ArgumentParser, *arguments: object, **keywords: object) -> None:
        from importlib.metadata import version

        print("cubezip", version("cubezip"))
        parser.exit()


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(report.printable(message))  # it may quote a URL


def build_parser() -> argparse.ArgumentParser:
    parser = Parser(prog="cubezip", description="A lossless codec for hyperspectral cubes.", epilog=EXIT_CODES)
    parser.add_argument("--version", action=ShowVersion, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = importlib.import_module(f"{__name__}.{name}")
        description = module.__doc__ or ""
        command = commands.add_parser(
            name,
            help=description.partition("\n")[0],
            description=description,
            epilog=EXIT_CODES,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        module.add_arguments(command)
        report.add_options(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code."""
    args = build_parser().parse_args(argv)
    try:
        with signals.interrupting(), compiling.announced(args):
            code: int = args.run(args)
            sys.stdout.flush()
            return code
    except (Exception, KeyboardInterrupt) as error:
        return report.fatal(args, error)


def program() -> NoReturn:
    """`main` as a whole process. Collecting garbage among numba's objects would take a quarter of a short run."""
    gc.set_threshold(YOUNG_OBJECTS)
    code = main()
    gc.freeze()  # nor at exit
    sys.exit(code)
