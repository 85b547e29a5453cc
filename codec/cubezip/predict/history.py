"""Which planes a band is predicted from: the bands just before it, then means of ever larger groups behind them.

The groups stand still during a stretch of bands. That lets one Gram matrix fit the whole stretch, and lets a kernel
take one row through all of its bands.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

MAX_STRETCH = 16
LARGEST_GROUP = 64
MAX_SINGLES, MAX_GROUPS = 13, 3  # with the constant and a stretch, these fill the taps that a stream has room for
ONES = 0  # the slot of the constant, which only the fit fills

Planes = tuple[tuple[int, int], ...]  # (slot, bands averaged), oldest first


class Depth(NamedTuple):
    singles: int  # bands kept one by one between stretches
    groups: int  # means kept of each size: 2, 4, and so on

    @property
    def taps(self) -> int:
        """The most that a band can have, with the constant."""
        return self.singles + self.groups * (LARGEST_GROUP.bit_length() - 1) + MAX_STRETCH

    def slots(self, bands: int) -> int:
        return 1 + min(bands, self.taps)


class Stretch(NamedTuple):
    slots: np.ndarray  # of the constant, the earlier planes from the oldest on, and the stretch's own bands
    merges: np.ndarray  # pairs of slots; after the stretch, the first takes the mean of both


@lru_cache(maxsize=1024)
def extend(planes: Planes, bands: int, depth: Depth) -> tuple[Stretch, Planes]:
    """The next stretch of so many bands, and the planes that are kept after it."""
    used = {ONES} | {slot for slot, _ in planes}
    free = [slot for slot in range(len(used) + bands) if slot not in used]
    kept = [*planes, *((slot, 1) for slot in free[:bands])]
    slots, merges, size = [ONES, *(slot for slot, _ in kept)], [], 1
    while size <= LARGEST_GROUP:
        alike = [k for k, plane in enumerate(kept) if plane[1] == size]
        if len(alike) <= (depth.singles if size == 1 else depth.groups):
            size *= 2
        elif size == LARGEST_GROUP:
            del kept[alike[0]]
        else:
            (older, _), (newer, _) = kept[alike[0]], kept.pop(alike[1])
            kept[alike[0]] = older, 2 * size
            merges.append((older, newer))
    return Stretch(np.array(slots, np.int64), np.array(merges, np.int64).reshape(-1, 2)), tuple(kept)
