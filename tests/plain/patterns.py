"""format-samples.md, "Patterns": which live cells are masked, and how."""

import numpy as np

from .fields import require
from .stages import note

CODED, LOOSE = 0, 4


class Patterns:
    def __init__(self, live):
        self.live = live
        self.last = np.zeros(len(live), int)
        self.references = {kind: [np.zeros(len(live), bool)] * 3 for kind in (1, 2, 3, 4)}

    def read(self, bits, pattern):
        """Each cell's kind."""
        require(pattern in (0, 1, 2), f"pattern {pattern} is known")
        if pattern == 0:
            return np.zeros(len(self.live), int)
        note("last pattern again", pattern == 1)
        if pattern == 2:
            occurs, self.last = bits.field(4), np.zeros(len(self.live), int)
            for kind in 1, 2, 3, 4:
                if occurs >> (kind - 1) & 1:
                    self.last[self.read_plane(bits, kind, np.flatnonzero(self.live & (self.last == CODED)))] = kind
        return self.last

    def read_plane(self, bits, kind, vacant):
        count, choice = divmod(bits.number(), 3)
        require(count <= len(self.live), "no more runs than cells")
        runs = [0] * count
        runs[0::2] = bits.list((count + 1) // 2)
        runs[1::2] = bits.list(count // 2)

        flags, passed = np.zeros(len(vacant), bool), 0
        for run in runs:
            flags[passed + run :] ^= True
            passed += run + 1
        note("pattern against reference 1", choice == 1)
        note("pattern against reference 2", choice == 2)
        references = self.references[kind]
        plane = np.zeros(len(self.live), bool)
        plane[vacant] = flags != references[choice][vacant]
        references[2] = plane & references[1]
        references[1] = plane
        return plane
