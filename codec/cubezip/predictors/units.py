"""The range and the step that a band's errors are measured in."""

from typing import NamedTuple

import numpy as np

from cubezip.pixels import Survey

FLOAT_STEPS = 4096  # in the range of a band of true floats
FINEST_LATTICE = 1 << 17  # points in a band's range; rounding errors hide a finer one
OFF_LATTICE = 0.05  # of a step


class Units(NamedTuple):
    """What each usable band is measured in."""

    peaks: np.ndarray
    steps: np.ndarray
    discrete: np.ndarray  # whether the samples lie whole steps apart

    @classmethod
    def of(cls, found: Survey) -> "Units":
        peaks, floats = found.high - found.low, found.cube.dtype.kind == "f"
        steps = np.array(list(map(lattice_step, found.sample, peaks))) if floats else np.ones(len(peaks))
        return cls(peaks, np.where(steps > 0, steps, peaks / FLOAT_STEPS), steps > 0)


def lattice_step(values: np.ndarray, peak: float) -> float:
    """The spacing of floats that were once integers; 0 for others."""
    gaps, finest = np.sort(np.diff(np.unique(values))), peak / FINEST_LATTICE
    clear = gaps[gaps > finest]
    if 2 * len(clear) > len(gaps):
        changes = np.diff(clear, prepend=0)  # where no two values are neighbours, gaps of 7 and 8 still show a step
        for step in clear[0], changes[changes > finest].min():
            multiples = np.rint(clear / step)
            if np.quantile(np.abs(clear / step - multiples), 0.75) < OFF_LATTICE:
                return float(np.median(clear / multiples))
    return 0.0
