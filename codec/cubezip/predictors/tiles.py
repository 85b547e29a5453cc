"""A cube in the tiles that the encoder would cut."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cubezip.container import geometry
from cubezip.container.description import CubeSpec
from cubezip.pixels import Survey

HISTORY = 2  # the GRNN needs two bands before the one that it predicts, so no predictor is scored on the first two


class Tile(NamedTuple):
    samples: np.ndarray  # all bands, as the codec sees them
    usable: np.ndarray  # the numbers of the usable bands
    valid: np.ndarray  # (lines, samples)

    def image(self, position: int) -> np.ndarray:
        """A usable band as float64, with NaN at the pixels that are not valid."""
        image = np.full(self.valid.shape, np.nan)
        np.copyto(image, self.samples[self.usable[position]], where=self.valid)
        return image


def tiles(found: Survey) -> Iterator[Tile]:
    cube, spec = found.cube, CubeSpec.of(found.cube)
    bands, lines, samples = cube.shape
    height = geometry.strip_height(spec)
    for top in range(0, lines, height):
        strip = cube.read(range(bands), range(top, min(top + height, lines)), range(samples))
        for columns in geometry.tile_columns(spec, strip.shape[1]):
            tile = np.array(strip[:, :, columns.start : columns.stop], strip.dtype.newbyteorder("="), order="C")
            yield Tile(tile, found.bands, found.valid(tile[found.bands]))
        del strip  # before the next one is read
