"""The result of a selection, and its JSON form."""

import json
import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cubezip.errors import InputError
from cubezip.storage.urls import as_place


@dataclass(frozen=True)
class Selection:
    """Chosen bands. Indices count from 0 and ascend; wavelengths and scores are in the same order."""

    method: str
    indices: tuple[int, ...]
    wavelengths: tuple[float, ...] | None
    wavelength_units: str | None
    scores: tuple[float, ...]
    power_ratio: float  # the chosen bands' share of the variance of all usable bands
    left_out: dict[int, str]  # bands that could not be chosen: "bad", "missing" or "constant"
    pixels: int  # how many the statistics rest on
    mean_spectrum: np.ndarray = field(repr=False, compare=False)  # of every band; NaN where left out

    def record(self) -> dict[str, Any]:
        """Everything but the mean spectrum. Saved as JSON, it is what `read_selection` and `cubezip extract` take."""
        return {"first_band": 0} | {name: value for name, value in vars(self).items() if name != "mean_spectrum"}


def read_selection(path: str | os.PathLike[str]) -> tuple[int, ...]:
    """The band indices in a JSON file that holds a `Selection.record()`."""
    try:
        indices = tuple(json.loads(as_place(path).read_bytes())["indices"])
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f'{path} is not a band selection: expected JSON with a list of "indices"') from error
    if not indices or not all(type(index) is int and index >= 0 for index in indices):
        raise InputError(f'{path}: "indices" must list one or more whole numbers, counted from 0')
    return indices
