"""Each predictor by name, as something that takes tiles and gives scores."""

from functools import lru_cache

import numpy as np

from cubezip.container.writer import THOROUGH_SAMPLES
from cubezip.pixels import Survey
from cubezip.predictors import published
from cubezip.predictors.comparison import Scores
from cubezip.predictors.levels import run_level
from cubezip.predictors.measures import Tally
from cubezip.predictors.tiles import HISTORY, Tile
from cubezip.predictors.units import Units
from cubezip.segment import Settings


class _Published:
    def __init__(self, predict: published.Predict, units: Units, reach: int = 1) -> None:
        self._predict, self._tally, self._reach = predict, Tally(units), reach

    def add(self, tile: Tile) -> None:
        images = lru_cache(self._reach + 2)(tile.image)
        for position in range(HISTORY, len(tile.usable)) if tile.valid.any() else ():
            predicted = self._predict(position, images)
            self._tally.add(position, images(position), predicted)

    def scores(self, pixels: int) -> Scores:
        return self._tally.scores(pixels, None)


class _Level:
    def __init__(self, settings: Settings, found: Survey, units: Units) -> None:
        self._settings, self._found, self._tally = settings, found, Tally(units)
        self._discrete, self._bytes = units.discrete, np.zeros(found.cube.shape[0])

    def add(self, tile: Tile) -> None:
        def report(position: int, predicted: np.ndarray) -> None:
            self._tally.add(position, tile.image(position), predicted)

        self._bytes += run_level(tile, self._settings, self._discrete, report)

    def scores(self, pixels: int) -> Scores:
        _, lines, samples = self._found.cube.shape
        return self._tally.scores(pixels, 8 * self._bytes[self._found.bands[HISTORY:]] / (lines * samples))


def entrant(name: str, found: Survey, units: Units, order: int, spread: float) -> _Published | _Level:
    match name:
        case "fast" | "default" | "max":
            return _Level(Settings(name, thorough=found.cube.size < THOROUGH_SAMPLES), found, units)
        case "grnn":
            return _Published(published.grnn(found.sample, spread), units)
        case "miguel":
            return _Published(published.miguel(found.sample), units)
        case "mielikainen":
            return _Published(published.mielikainen(found.sample, order), units, order)
    return _Published(published.rizzo if name == "rizzo" else published.previous, units)
