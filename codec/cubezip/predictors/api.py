"""Run every predictor over every tile of a cube."""

from collections.abc import Callable, Iterable
from contextlib import closing
from functools import partial
from numbers import Real

import numpy as np

from cubezip.container.pipeline import run_in_order, thread_count
from cubezip.errors import InputError, UsageError
from cubezip.pixels import Source, as_cube, survey
from cubezip.predictors.comparison import Comparison
from cubezip.predictors.entrants import entrant
from cubezip.predictors.tiles import HISTORY, tiles
from cubezip.predictors.units import Units
from cubezip.segment import LEVELS

PREDICTORS = ("previous", "grnn", "miguel", "rizzo", "mielikainen", *LEVELS)
ORDER, MAX_ORDER = 10, 48
SPREAD, MIN_SPREAD, MAX_SPREAD = 0.125, 0.01, 10  # the default is the codec's


def compare(
    cube: Source,
    predictors: str | Iterable[str] = PREDICTORS,
    *,
    order: int = ORDER,
    spread: float = SPREAD,
    threads: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Comparison:
    """Score predictors, band by band, on a (bands, lines, samples) array, a path or an open cube.

    `order` is how many bands Mielikainen's predictor uses. `spread` is the width of the GRNN's kernel, in standard
    deviations of its training inputs. `progress` gets the pixels done and their total.
    """
    names = _checked(predictors, order, spread)
    threads = thread_count(threads)
    with as_cube(cube) as opened:
        found = survey(opened)
        if len(found.bands) <= HISTORY:
            raise InputError(f"comparing predictors takes {HISTORY + 1} usable bands, not {len(found.bands)}")
        units = Units.of(found)
        entrants = {name: entrant(name, found, units, order, spread) for name in names}
        pixels = done = 0
        for tile in tiles(found):
            # Each entrant sums its own tiles in order, so threads change no figure. The slowest come last in the list.
            jobs = [partial(entrants[name].add, tile) for name in reversed(PREDICTORS) if name in entrants]
            with closing(run_in_order(jobs, threads)) as finished:
                list(finished)
            pixels, done = pixels + int(np.count_nonzero(tile.valid)), done + tile.valid.size
            if progress:
                progress(done, opened.shape[1] * opened.shape[2])
        bands, metadata = found.bands[HISTORY:], opened.metadata
        return Comparison(
            bands=bands,
            wavelengths=np.array(metadata.wavelengths)[bands] if metadata.wavelengths else None,
            wavelength_units=metadata.wavelength_units,
            peaks=units.peaks[HISTORY:],
            steps=units.steps[HISTORY:],
            left_out=found.left_out,
            pixels=pixels,
            order=order,
            spread=spread,
            scores={name: each.scores(pixels) for name, each in entrants.items()},
        )


def _checked(predictors: str | Iterable[str], order: int, spread: float) -> list[str]:
    names = list(predictors) if isinstance(predictors, Iterable) and not isinstance(predictors, str) else [predictors]
    if not names or any(name not in PREDICTORS for name in names):
        raise UsageError(f"choose one or more predictors of {', '.join(PREDICTORS)}, not {names}")
    if not isinstance(order, int | np.integer) or not 1 <= order <= MAX_ORDER:
        raise UsageError(f"the order must be a whole number from 1 to {MAX_ORDER}, not {order!r}")
    if not (isinstance(spread, Real) and MIN_SPREAD <= spread <= MAX_SPREAD):
        raise UsageError(f"the spread must be from {MIN_SPREAD} to {MAX_SPREAD} standard deviations, not {spread!r}")
    return list(dict.fromkeys(names))
