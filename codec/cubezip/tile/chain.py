"""What an encoder and a decoder both carry from one coded segment of a tile to the next."""

from typing import TYPE_CHECKING

import numpy as np

from cubezip.entropy.scale import new_sizes
from cubezip.errors import DamageError
from cubezip.kernels.scratch import aligned
from cubezip.network.stages import Stages
from cubezip.predict.history import MAX_GROUPS, MAX_SINGLES, Depth
from cubezip.predict.predictor import Predictor
from cubezip.predict.twins import find_twins
from cubezip.prepare.repeats import Repeats
from cubezip.tile.cells import Cells
from cubezip.weights.pack import Packer

if TYPE_CHECKING:
    from cubezip.network.model import Model


class Chain:
    """The models' state. A chain starts with a tile's first segment, and again after each stored one."""

    def __init__(self, cells: Cells, depth: Depth, repeats: Repeats, bands: int) -> None:
        if not (1 <= depth.singles <= MAX_SINGLES and 1 <= depth.groups <= MAX_GROUPS):
            raise DamageError("a tile's predictor keeps an impossible number of bands")
        self.grid, self.repeats = cells.grid, repeats
        twins = find_twins(self.grid, repeats.cells, repeats.distances, repeats.live)
        self.predictor = Predictor(self.grid, depth, bands * cells.planes_per_band, twins)
        self.sizes, self.packer = new_sizes(self.grid), Packer(depth.taps)
        self.codes = aligned(cells.planes(len(cells.pixels)).shape, np.int32, zeroed=False)

    def network(self, stages: int) -> "Model":
        """Level `max`'s models, which take over this chain's predictor. No other level loads them."""
        from cubezip.network.model import Model

        if stages & ~sum(Stages):
            raise DamageError(f"a tile has the unknown stage bits {stages & ~sum(Stages)}")
        return Model(self.predictor, self.sizes, self.repeats, Stages(stages))
