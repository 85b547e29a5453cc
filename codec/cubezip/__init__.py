"""A lossless codec for hyperspectral cubes.

Each public name is imported when it is first used, so that starting up costs only what a program needs.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cubezip import bands as bands
    from cubezip import ctd as ctd
    from cubezip import predictors as predictors
    from cubezip.arrays import compress as compress
    from cubezip.arrays import decompress as decompress
    from cubezip.container.recovery import salvage as salvage
    from cubezip.cube import Cube as Cube
    from cubezip.errors import CubezipError as CubezipError
    from cubezip.errors import DamageError as DamageError
    from cubezip.errors import InputError as InputError
    from cubezip.errors import LimitError as LimitError
    from cubezip.errors import MissingExtraError as MissingExtraError
    from cubezip.errors import UsageError as UsageError
    from cubezip.files import compress_file as compress_file
    from cubezip.files import decompress_file as decompress_file
    from cubezip.files import extract as extract
    from cubezip.files import info as info
    from cubezip.files import salvage_file as salvage_file
    from cubezip.files import verify as verify
    from cubezip.folders import FolderError as FolderError
    from cubezip.folders import compress_folder as compress_folder
    from cubezip.folders import decompress_folder as decompress_folder
    from cubezip.folders import verify_folder as verify_folder
    from cubezip.metadata import Metadata as Metadata
    from cubezip.opening import open as open
    from cubezip.streaming.reader import read_lines as read_lines
    from cubezip.streaming.writer import Writer as Writer

_PACKAGES = ("bands", "ctd", "predictors")
_NAMES = {
    "arrays": ("compress", "decompress"),
    "container.recovery": ("salvage",),
    "cube": ("Cube",),
    "errors": ("CubezipError", "DamageError", "InputError", "LimitError", "MissingExtraError", "UsageError"),
    "files": ("compress_file", "decompress_file", "extract", "info", "salvage_file", "verify"),
    "folders": ("FolderError", "compress_folder", "decompress_folder", "verify_folder"),
    "metadata": ("Metadata",),
    "opening": ("open",),
    "streaming.reader": ("read_lines",),
    "streaming.writer": ("Writer",),
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names}

__all__ = sorted({*_HOMES, *_PACKAGES} - {"open"})  # a star import must not hide the built-in


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return importlib.import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = found = getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    return found


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES, *_PACKAGES})
