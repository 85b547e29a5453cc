"""`select`: check the request, gather the statistics, run the method."""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from cubezip.bands.decorrelation import MEASURES
from cubezip.bands.decorrelation import decorrelate as thin
from cubezip.bands.methods import DEFAULT_METHOD, METHODS, RANKINGS, SEARCHES, Job
from cubezip.bands.selection import Selection
from cubezip.bands.statistics import MAX_BANDS, Choice, Statistics
from cubezip.container.pipeline import positive
from cubezip.cube import Cube
from cubezip.errors import InputError, LimitError, UsageError
from cubezip.pixels import Source, as_cube, survey


def select(
    cube: Source,
    k: int,
    *,
    method: str | None = None,
    labels: ArrayLike | None = None,
    target: ArrayLike | None = None,
    decorrelate: str | None = None,
    threshold: float | None = None,
) -> Selection:
    """Choose `k` bands of a (bands, lines, samples) array, an input file, an archive or an open cube.

    `method` is one of `METHODS`. By default it is "mmca" if there are `labels` (a lines-by-samples image, 0 where
    unlabelled), "target" if there is a `target` spectrum, and otherwise "mi-groups". `decorrelate`, "kl" or "mi", makes
    a ranking skip bands that are closer than `threshold` to a better one; the threshold is found if not given.
    """
    if method is None:
        method = "mmca" if labels is not None else "target" if target is not None else DEFAULT_METHOD
    k = positive("the number of bands", k)
    _check_method(method, k, labels is not None, target is not None)
    _check_decorrelation(method, decorrelate, threshold)
    with as_cube(cube) as opened:
        if opened.shape[0] > MAX_BANDS:
            raise LimitError(f"bands can be chosen among at most {MAX_BANDS}, and the cube has {opened.shape[0]}")
        if k > opened.shape[0]:
            raise UsageError(f"cannot choose {k} bands: the cube has {opened.shape[0]}")
        known = _known(opened, labels, target)
        stats = Statistics(survey(opened), robust=method == DEFAULT_METHOD)
        if k > len(stats.bands):
            raise InputError(f"cannot choose {k} bands: all but {len(stats.bands)} are constant, missing or marked bad")
        job = Job(stats, k, known)
        choice = SEARCHES[method](job) if method in SEARCHES else _top(job, method, decorrelate, threshold)
        return _describe(stats, choice, f"{method}+{decorrelate}" if decorrelate else method)


def _check_method(method: str, k: int, has_labels: bool, has_target: bool) -> None:
    if method not in METHODS:
        raise UsageError(f"unknown method {method!r}: choose from {', '.join(METHODS)}")
    if method == "triplet" and k != 3:
        raise UsageError(f"triplet chooses 3 bands, not {k}")
    for user, what, given in (("mmca", "labels", has_labels), ("target", "a target spectrum", has_target)):
        if given and method != user:
            raise UsageError(f"method {method} does not use {what}: only {user} does")
        if method == user and not given:
            raise UsageError(f"method {method} needs {what}")


def _check_decorrelation(method: str, measure: str | None, threshold: float | None) -> None:
    if measure is not None and measure not in MEASURES:
        raise UsageError(f"unknown decorrelation {measure!r}: choose from {', '.join(MEASURES)}")
    if measure is not None and method not in RANKINGS:
        raise UsageError(f"only a ranking can be decorrelated, and {method} is none: choose from {', '.join(RANKINGS)}")
    if threshold is not None and (measure is None or not (isinstance(threshold, Real) and threshold >= 0)):
        raise UsageError("a threshold must be 0 or more, and goes with a decorrelation")


def _known(cube: Cube, labels: ArrayLike | None, target: ArrayLike | None) -> np.ndarray:
    """The labels or the target, checked against the cube."""
    if labels is not None:
        image = _numbers(labels, "the labels", cube.shape[1:])
        if image.dtype.kind == "f" and (np.floor(image) < image).any():
            raise InputError("the labels must be whole numbers")
        return image
    return np.empty(0) if target is None else _numbers(target, "the target", cube.shape[:1])


def _numbers(values: ArrayLike, name: str, shape: tuple[int, ...]) -> np.ndarray:
    """A masked value becomes NaN, which stands for none."""
    try:
        array: np.ma.MaskedArray = np.ma.asarray(values)
    except ValueError as error:
        raise InputError(f"{name} must be an array: {error}") from error
    if array.dtype.kind not in "biuf" or array.shape != shape:
        raise InputError(
            f"{name} must be numbers shaped {shape} to fit the cube, not {array.dtype} shaped {array.shape}"
        )
    return np.ma.filled(array.astype(float), np.nan) if np.ma.is_masked(array) else np.asarray(array)


def _top(job: Job, method: str, measure: str | None, threshold: float | None) -> Choice:
    scores = RANKINGS[method](job)
    order = np.argsort(-scores, kind="stable")
    rows = thin(order, MEASURES[measure](job.stats.sample), job.k, threshold) if measure else order[: job.k]
    return Choice(rows, scores[rows])


def _describe(stats: Statistics, choice: Choice, method: str) -> Selection:
    order = np.argsort(choice.rows)
    rows = choice.rows[order]
    mean_spectrum = np.full(stats.survey.cube.shape[0], np.nan)
    mean_spectrum[stats.bands] = stats.mean
    return Selection(
        method=method,
        indices=tuple(stats.bands[rows].tolist()),
        wavelengths=None if stats.wavelengths is None else tuple(stats.wavelengths[rows].tolist()),
        wavelength_units=stats.survey.cube.metadata.wavelength_units,
        scores=tuple(choice.scores[order].tolist()),
        power_ratio=float(stats.variance[rows].sum() / stats.variance.sum()),
        left_out=dict(sorted(stats.left_out.items())),
        pixels=stats.count,
        mean_spectrum=mean_spectrum,
    )
