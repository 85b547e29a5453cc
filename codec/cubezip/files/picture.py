"""A part of a cube as a PNG quicklook."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

import cubezip
from cubezip.cube import Cube
from cubezip.extras import require
from cubezip.files.part import Part

PICTURE_SIDE = 4096  # a larger window is thinned out to fit
STRETCH_PERCENTILES = (2, 98)


def colours(cube: Cube, chosen: Sequence[int] | None) -> Sequence[int]:
    """One or three bands are shown as they are. Otherwise the triplet comes from those chosen, or stored first."""
    if chosen is not None and len(chosen) in (1, 3):
        return chosen
    stored_first = getattr(getattr(cube, "spec", None), "first_bands", ())
    return cubezip.bands.rgb(cube, chosen or stored_first or None)


def write_picture(part: Part, path: Path) -> None:
    """Each colour is stretched between two percentiles. Fill is transparent."""
    from cubezip.pixels import missing

    image = require("PIL.Image", "plot")
    step = -(-max(len(part.lines), len(part.samples)) // PICTURE_SIDE)
    thinned = [strip[:, -line % step :: step, ::step].copy() for line, strip in part.strips()]
    values = np.concatenate(thinned, axis=1)
    values = np.abs(values) if values.dtype.kind == "c" else values
    valid = ~missing(values, part.cube.metadata.fill).any(axis=0)
    picture = np.zeros((*valid.shape, 4), np.uint8)
    picture[valid, 3] = 255
    for colour in range(3 * valid.any()):
        shown = values[colour % len(values)][valid].astype(np.float64)
        picture[valid, colour] = np.rint(np.interp(shown, np.percentile(shown, STRETCH_PERCENTILES), (0, 255)))
    image.fromarray(picture).save(path, "PNG")
