"""Take a chain's segments through the stages, from planes of cells to payloads."""

import numpy as np

from cubezip.entropy import coder
from cubezip.fit.planner import Planner
from cubezip.fit.sizes import Choices
from cubezip.fit.survey import Effort
from cubezip.kernels.grid import Codes
from cubezip.kernels.scratch import aligned
from cubezip.network.stages import Stages
from cubezip.prepare import Splitter
from cubezip.prepare.repeats import Repeats
from cubezip.segment import Settings
from cubezip.tile.cells import Cells
from cubezip.tile.chain import Chain
from cubezip.tile.payload import Buffer, Mode, lead_of
from cubezip.weights.columns import CURVE
from cubezip.weights.pack import Numbers


class ChainEncoder:
    """Codes the residuals by tables."""

    mode = Mode.TABLES

    def __init__(self, cells: Cells, found: Repeats, bands: int, effort: Effort, settings: Settings) -> None:
        chain = self._chain = Chain(cells, effort.depth, found, bands)
        self._opening: list[Buffer] = [bytes(effort.depth) + found.to_bytes()]
        self._splitter = Splitter(cells.dtype, found.live, settings.without)
        self._planner = Planner(chain.predictor, chain.sizes, effort, int(np.count_nonzero(found.live)))
        self._contexts = aligned(chain.codes.shape, np.uint16, zeroed=False)

    def encode(self, planes: np.ndarray, room: np.ndarray) -> tuple[memoryview | None, set[str]]:
        """A segment's payload at the end of `room`, or None if it does not fit; and the predictors that it uses."""
        chain, values = self._chain, self._chain.codes[: len(planes)]
        described, side = self._splitter.split(planes, values)
        codes, numbers = Codes(values, *described), chain.packer.blank(len(planes))
        stream = self._stream(codes, numbers, room)
        lead, self._opening = lead_of(self.mode, [*self._opening, side, chain.packer.write(numbers)]), []
        if stream is None or (first := len(room) - len(stream) - len(lead)) < 0:
            return None, set()
        room.data[first : first + len(lead)] = lead
        return room.data[first:], self._predictors(numbers) if codes.tops.any() else set()

    def _fit(self, codes: Codes, numbers: Numbers) -> Choices:
        """Fill the numbers, and turn the codes into residuals."""
        choices = Choices(self._contexts[: len(codes.cells)], np.full(len(codes.cells), -1))
        self._planner.plan(codes, numbers, choices)
        return choices

    def _stream(self, codes: Codes, numbers: Numbers, room: np.ndarray) -> memoryview | None:
        contexts, shapes = self._fit(codes, numbers)
        return coder.encode(contexts, codes.cells, shapes, room)

    def _predictors(self, numbers: Numbers) -> set[str]:
        return {"linear", "grnn"} if numbers.mantissas[:, CURVE].any() else {"linear"}


class NetworkEncoder(ChainEncoder):
    """Level `max`. The weights are fitted as for the tables, and the network's own predictor applies them again."""

    mode = Mode.NETWORK

    def __init__(self, cells: Cells, found: Repeats, bands: int, effort: Effort, settings: Settings) -> None:
        super().__init__(cells, found, bands, effort, settings)
        stages = Stages.without(settings.without)
        self._network = Chain(cells, effort.depth, found, bands).network(stages)
        self._opening = [bytes([stages]) + bytes(self._opening[0])]

    def _stream(self, codes: Codes, numbers: Numbers, room: np.ndarray) -> memoryview | None:
        self._fit(codes._replace(cells=codes.cells.copy()), numbers)
        return self._network.encode(codes, numbers, room)

    def _predictors(self, numbers: Numbers) -> set[str]:
        return super()._predictors(numbers) | ({"network", "sample grnn"} if self._network.has_kin else {"network"})
