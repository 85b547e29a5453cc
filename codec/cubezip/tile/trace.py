"""What the decoder shows of its model to whoever asks, so that the codec's predictor can be measured."""

from collections.abc import Callable

import numpy as np

from cubezip.kernels.grid import Codes
from cubezip.kernels.scratch import aligned


class Trace:
    """One coded segment. Its `codes` last until the next segment is decoded."""

    codes: Codes

    def __init__(self, planes: np.ndarray) -> None:
        self.guesses = aligned(planes.shape, np.float32)  # each coded cell's predicted code, before rounding
        self.residual_bytes = np.zeros(len(planes), np.int64)  # what each plane took from the coder's stream


Observer = Callable[[Trace | None], None]  # called for each segment in turn, with None for a stored one
