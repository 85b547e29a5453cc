"""Options that several commands share."""

import argparse
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, BinaryIO

import cubezip
from cubezip.errors import InputError, UsageError
from cubezip.segment import LEVELS
from cubezip.storage.urls import Named, Place, Url, as_place

PIPE = "-"
INTERLEAVES = ("bsq", "bil", "bip")


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def add_force(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-f", "--force", action="store_true", help="replace outputs that exist")


def add_threads(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-T", "--threads", type=positive, metavar="N", help="default: the CPUs that we may use")


def whole(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def add_level(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--level", choices=LEVELS, default="default", help="speed against size")


def add_directory(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument("-C", "--directory", type=as_place, metavar="DIR", help=f"where to write; default: {default}")


def add_cube_options(parser: argparse._ActionsContainer, *, one_cube: bool = True) -> None:
    if one_cube:
        parser.add_argument("--cube", metavar="NAME", help="which cube, where the file has several")
    parser.add_argument(
        "--band-axis", type=int, metavar="AXIS", help="of a .npy or HDF5 array: 0, 1 or 2; default: found out"
    )
    parser.add_argument("--allow-short", action="store_true", help="take the whole lines of a cut-off capture")


def add_input_options(parser: argparse.ArgumentParser, *, one_cube: bool = True) -> None:
    add_cube_options(parser.add_argument_group("input"), one_cube=one_cube)
    group = parser.add_argument_group("headerless input, or corrections to an ENVI header")
    group.add_argument("--bands", type=positive, metavar="N")
    group.add_argument("--samples", type=positive, metavar="N", help="pixels in a line")
    group.add_argument("--dtype", metavar="TYPE", help="such as uint16, float32, or '>i2' for big-endian")
    group.add_argument("--interleave", type=str.lower, choices=INTERLEAVES)
    group.add_argument("--lines", type=whole, metavar="N", help="default: as many as there are")
    group.add_argument("--offset", type=whole, metavar="BYTES", help="before the first sample")


def input_options(args: argparse.Namespace) -> dict[str, Any]:
    """The options of `add_input_options`, as the library takes them."""
    names = ("bands", "samples", "dtype", "interleave", "lines", "offset", "band_axis", "allow_short")
    return {name: getattr(args, name) for name in names}


def open_cube(args: argparse.Namespace, name: str) -> "cubezip.Cube":
    return cubezip.open(name, args.cube, threads=getattr(args, "threads", None), **input_options(args))


def source(name: str) -> str | BinaryIO:
    """An input: `-` is standard input."""
    if name == PIPE and sys.stdin.isatty():
        raise UsageError("standard input is a terminal")
    return sys.stdin.buffer if name == PIPE else name


def target(name: Named) -> Named | BinaryIO:
    """An output: `-` is standard output."""
    if name == PIPE and sys.stdout.isatty():
        raise UsageError("standard output is a terminal: redirect it, or name a file with -o")
    return sys.stdout.buffer if name == PIPE else name


def place(path: Named) -> str | Url:
    """The same for all spellings of a name. A link to a file is a name of its own."""
    if isinstance(found := as_place(path), Url):
        return found
    folder, name = os.path.split(found)
    return os.path.join(os.path.realpath(folder), name)


def files_of(name: str, layout: dict[str, Any]) -> list[Place]:
    """What an input stands for. If that cannot be told, it stands for itself, and its own job reports why."""
    from cubezip.files import source_files
    from cubezip.opening import has_archive_name

    with suppress(OSError, InputError):
        if not has_archive_name(as_place(name).name):
            return source_files(name, **layout)
    return [as_place(name)]


def distinct(claims: Mapping[str, Sequence[Place]], others: Iterable[Named] = ()) -> list[str]:
    """One name for each input, given the files that each name stands for. Companions and `others` are no inputs."""
    passengers = {place(path) for claimed in claims.values() for path in claimed[1:]} | set(map(place, others))
    by_data: dict[str | Url, str] = {}
    for name, claimed in claims.items():
        if place(claimed[0]) not in passengers:
            by_data.setdefault(place(claimed[0]), name)
    return list(by_data.values() or claims)
