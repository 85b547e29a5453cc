"""Which files an archive stands for, and feeding them to a `Restorer` or a `Comparer`.

An archive's source record is one of three: a recipe of its files; `piped_record`, for headerless data from a pipe; or
None, for an array or a `Writer`. The last two had no file, and become an ENVI pair.
"""

import itertools
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cubezip.container.archive import SUFFIX, Archive
from cubezip.container.description import Description
from cubezip.errors import DamageError
from cubezip.files.progress import Meter, Progress
from cubezip.formats import Recipe, header_path, headerless_recipe
from cubezip.formats.envi.meaning import DATA_TYPES
from cubezip.formats.recipe import MemberRecipe
from cubezip.formats.restore import Target
from cubezip.formats.writer import envi_header, envi_type
from cubezip.storage.urls import Place

PIPED = "piped"


def piped_record(offset: int) -> dict[str, Any]:
    """The archive's streams, joined, hold the `offset` bytes before the samples and then those after them."""
    return {"kind": PIPED, "offset": offset}


def had_files(description: Description) -> bool:
    record = description.source
    return record is not None and not (isinstance(record, dict) and record.get("kind") == PIPED)


def bare_name(archive: Place) -> str:
    """The name of an archive without the endings that we gave it."""
    name = re.sub(rf"({re.escape(SUFFIX)}(\.\d+)?)?(\.partial)?$", "", archive.name, flags=re.IGNORECASE)
    return name.strip(".") or "cube"


class Contents:
    def __init__(self, archive: Archive, path: Place) -> None:
        self.archive = archive
        self.had_files = had_files(archive.description)
        self._header: bytes | None = None  # made up, for an archive that had no file
        self.recipe = Recipe.parse(archive.description.source) if self.had_files else self._pair(path)
        if [cube.shape for cube in self.recipe.cubes] != [cube.shape for cube in archive.cubes]:
            raise DamageError("the archive's cubes do not fit its files")

    def _pair(self, path: Place) -> Recipe:
        record, cubes = self.archive.description.source, self.archive.cubes
        offset, opaque = (record or {}).get("offset", 0), self.archive.stream_size(0) + self.archive.stream_size(1)
        if len(cubes) != 1 or type(offset) is not int or offset < 0:
            raise DamageError("the archive does not say what its files are")
        (cube,) = cubes
        offset = min(offset, opaque)  # the pipe may have ended sooner
        dtype = cube.dtype if record else envi_type(cube.dtype)  # piped bytes stay
        interleave, name = cube.spec.interleave, bare_name(path)
        if Path(name).suffix.lower() not in (".img", ".dat", ".raw", ".bin", f".{interleave}"):
            name += f".{interleave}"
        ends = {"offset": offset, "tail": opaque - offset, "mtime_ns": 0}
        recipe = Recipe.parse(headerless_recipe(name, cube.shape, dtype, interleave, **ends))
        if dtype.str[1:] not in DATA_TYPES.values():
            return recipe
        self._header = envi_header(cube.shape, dtype, interleave, cube.metadata, {}, offset=offset)
        return replace(recipe, members=(*recipe.members, MemberRecipe(header_path(name).name, len(self._header), 0)))

    def opaque(self, member: int, meter: Meter | None = None) -> Iterable[Any]:
        if self.had_files:
            return self.archive.read_stream(member, meter)
        if member:
            return [self._header]
        return itertools.chain(self.archive.read_stream(0, meter), self.archive.read_stream(1, meter))

    def feed(self, target: Target, progress: Progress | None, members: Sequence[int] | None = None) -> None:
        """Hand over everything. `members` are the numbers here of the target's members, if it lacks some."""
        numbers = range(len(self.recipe.members)) if members is None else members
        cube_bytes = sum(math.prod(cube.shape) * cube.dtype.itemsize for cube in self.archive.cubes)
        meter = Meter(progress, cube_bytes + sum(map(self.archive.stream_size, numbers)))
        for place, number in enumerate(numbers):
            target.write_opaque(place, self.opaque(number, meter))
        for index, cube in enumerate(self.archive.cubes):
            dtype = self.recipe.cubes[index].grid.dtype
            for strip in cube.strips(meter):
                samples = strip.samples if self.had_files else np.asarray(strip.samples, dtype)
                target.write(index, strip.lines.start, 0, samples)
                del strip, samples  # before the next one is decoded
        target.finish()
