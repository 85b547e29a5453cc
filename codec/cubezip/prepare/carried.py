"""What a splitter and a joiner both carry from one segment of a tile to the next."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from cubezip.prepare.head import Heads
from cubezip.prepare.keys import Layout
from cubezip.prepare.masks import Patterns

if TYPE_CHECKING:
    from cubezip.prepare.floats.forms import FloatForms


class Carried:
    def __init__(self, dtype: np.dtype, live: np.ndarray) -> None:
        self._layout, self._cells = Layout.of(np.dtype(dtype)), live.size
        self._heads, self._patterns = Heads(), Patterns(live)

    @cached_property
    def _floats(self) -> "FloatForms":
        from cubezip.prepare.floats.forms import FloatForms

        return FloatForms(self._layout, self._cells)
