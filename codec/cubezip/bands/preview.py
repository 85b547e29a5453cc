"""The bands that an archive stores first, and their colours. Any cube gets an answer, even an empty scene."""

from collections.abc import Sequence

import numpy as np

from cubezip.bands.groups import mi_groups
from cubezip.bands.statistics import MAX_BANDS, Statistics
from cubezip.bands.subsets import evenly
from cubezip.bands.triplet import triplet
from cubezip.container.pipeline import positive
from cubezip.errors import UsageError
from cubezip.pixels import NothingValidError, Source, as_cube, survey


def quicklook(cube: Source, n: int) -> tuple[int, ...]:
    """The `n` bands that `select` chooses by default, or all if the cube has no more. Unusable bands fill any gap."""
    n = positive("the number of quicklook bands", n)
    with as_cube(cube) as opened:
        bands = opened.shape[0]
        try:
            stats = Statistics(survey(opened, among=evenly(bands, MAX_BANDS).tolist()), robust=True)
            chosen = stats.bands[mi_groups(stats, min(n, len(stats.bands))).rows]
        except NothingValidError:
            chosen = np.empty(0, int)
    rest = np.setdiff1d(np.arange(bands), chosen)
    return tuple(np.union1d(chosen, rest[evenly(len(rest), n - len(chosen))]).tolist())


def rgb(cube: Source, among: Sequence[int] | None = None) -> tuple[int, int, int]:
    """The information triplet as red, green and blue. Only bands `among` are read; with under three, one repeats."""
    with as_cube(cube) as opened:
        bands = np.arange(opened.shape[0]) if among is None else np.unique(among)
        if bands.dtype.kind not in "iu" or not len(bands) or bands[0] < 0 or bands[-1] >= opened.shape[0]:
            raise UsageError(f"colours need one or more of the bands 0 to {opened.shape[0] - 1}, in a list")
        try:
            found = survey(opened, among=bands[evenly(len(bands), MAX_BANDS)].tolist())
            bands = found.bands[triplet(found.sample).rows] if len(found.bands) >= 3 else found.bands
        except NothingValidError:
            pass
        colours = [int(bands[place]) for place in (0, len(bands) // 2, -1)]
        wavelengths = opened.metadata.wavelengths
        blue, green, red = sorted(colours, key=wavelengths.__getitem__) if wavelengths else colours
        return red, green, blue
