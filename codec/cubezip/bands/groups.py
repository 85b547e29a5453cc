"""Cut the spectrum into the best `k` runs of neighbouring bands, and take one band from each."""

from collections.abc import Callable

import numpy as np

from cubezip.bands.statistics import Choice, Statistics

SCALE_NEIGHBOUR = 6  # a band's similarities are scaled by its distance to this nearest other band
CACHED_ROWS = 32  # of a bands-by-bands matrix, worked on together


def partition(worth: np.ndarray, k: int, combine: Callable[..., np.ndarray] = np.add) -> list[slice]:
    """The `k` runs whose values of `worth[first, last]` combine to the most, by dynamic programming."""
    worth = np.where(np.tri(len(worth), k=-1, dtype=bool), -np.inf, worth)
    best = worth[0]  # for each last band, over the runs so far
    firsts = []
    for _ in range(k - 1):
        extended = combine(best[:-1, None], worth[1:])
        firsts.append(extended.argmax(axis=0) + 1)
        best = extended.max(axis=0)
    runs, stop = [], len(worth)
    for first in reversed(firsts):
        runs.append(slice(first[stop - 1], stop))
        stop = first[stop - 1]
    return [slice(0, stop), *reversed(runs)]


def mi_groups(stats: Statistics, k: int) -> Choice:
    """The bands that tell the most about their runs, by the mutual information of Gaussian variables.

    No band can tell more about another than lies above that band's noise, and that holds for a band and itself too. So
    noisy bands neither attract a run nor get to stand for one, whatever their variance.
    """
    information = -0.5 * np.log2(np.maximum(1 - stats.correlation**2, stats.noise_share))  # [teller, told of]
    runs = partition(_most_told(information), k)
    told = np.concatenate([information[run, run].sum(axis=1) for run in runs])
    return _best_of_each(runs, told)


def _most_told(information: np.ndarray) -> np.ndarray:
    """At [first, last], the most that a band of that run tells about the run."""
    before, most = _sums_before(information), np.zeros_like(information)
    for top in range(0, len(most), CACHED_ROWS):
        for teller in range(top, len(most)):
            firsts, sums = slice(top, min(top + CACHED_ROWS, teller + 1)), before[teller]
            around = most[firsts, teller:]
            np.maximum(around, sums[teller + 1 :] - sums[firsts, None], out=around)
    return most


def normalised_cut(stats: Statistics, k: int, ranking: np.ndarray) -> Choice:
    """OCF: the runs that keep the largest shares of their bands' similarity inside."""
    similarity = _similarity(stats.distances)
    corner = _sums_before(_sums_before(similarity).T)  # of the block above and left of each entry
    first, stop = np.triu_indices(len(corner), 1)
    inside = corner[stop, stop] - 2 * corner[first, stop] + corner[first, first] - (stop - first)
    worth = np.zeros_like(similarity)
    worth[first, stop - 1] = inside / (corner[stop, -1] - corner[first, -1])
    return _best_of_each(partition(worth, k), ranking)


def top_rank_cut(stats: Statistics, k: int, ranking: np.ndarray) -> Choice:
    """OCF: the runs for which the largest similarity between a top-ranked band and the outside is least."""
    before = _sums_before(_similarity(stats.distances))
    worth = np.zeros_like(stats.distances)
    for first in range(len(worth)):
        last = np.arange(first, len(worth))
        record = np.maximum.accumulate(ranking[first:])
        top = first + np.searchsorted(record, record)
        worth[first, last] = before[top, last + 1] - before[top, first] - before[top, -1]
    return _best_of_each(partition(worth, k, np.minimum), ranking)


def _similarity(distances: np.ndarray) -> np.ndarray:
    scale = np.sort(distances, axis=1)[:, min(SCALE_NEIGHBOUR, len(distances) - 1)]
    scale = np.where(scale > 0, scale, distances.mean() or 1)
    return np.exp(-(distances**2) / np.outer(scale, scale))


def _sums_before(matrix: np.ndarray) -> np.ndarray:
    """Column j holds the sum of the first j columns."""
    return np.pad(matrix.cumsum(axis=1), ((0, 0), (1, 0)))


def _best_of_each(runs: list[slice], scores: np.ndarray) -> Choice:
    rows = np.array([run.start + scores[run].argmax() for run in runs])
    return Choice(rows, scores[rows])
