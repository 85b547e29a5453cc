"""Read an archive's lines as they arrive."""

from collections.abc import Iterator
from contextlib import closing

import numpy as np

from cubezip.container.archive import cube_number
from cubezip.container.layout import interleaved
from cubezip.container.sequential import SequentialReader
from cubezip.container.sources import Readable
from cubezip.container.stored_cube import Strip


def read_lines(source: Readable, name: str | None = None, *, threads: int | None = None) -> Iterator[np.ndarray]:
    """Yield an archive's lines as (lines, bands, samples) arrays, each as soon as it has arrived. A pipe will do.

    Every array has passed its checksums. If the archive is damaged or unfinished, `DamageError` follows the last.
    """
    with closing(SequentialReader(source, threads=threads)) as reader:
        number = cube_number(reader.description, name)
        for part in reader:
            if isinstance(part, Strip) and part.cube == number:
                yield interleaved(part.samples, "bil")
            del part
