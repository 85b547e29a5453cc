"""Three informative bands with little in common, to show as blue, green and red."""

from itertools import pairwise

import numpy as np

from cubezip.bands.histograms import JOINT_BINS, Entropies, normalised, quantise
from cubezip.bands.statistics import Choice


def triplet(sample: np.ndarray) -> Choice:
    """One band from each third of a (bands, pixels) sample, scored by its entropy.

    The outer two have the least normalised mutual information. The middle one then gives the least normalised
    information of the third order, which is what all three share.
    """
    codes, entropies = quantise(sample, JOINT_BINS), Entropies(sample.shape[1], JOINT_BINS)
    entropy = entropies.single(codes)
    blues, greens, reds = _candidates(codes, entropies)
    shared = entropies.shared(codes[blues], codes[reds])
    outer = np.unravel_index(normalised(shared, entropy[blues], entropy[reds]).argmin(), shared.shape)
    blue, red = blues[outer[0]], reds[outer[1]]

    apart = entropy[blue] + entropy[red] + entropy[greens]
    in_pairs = shared[outer] + entropies.shared(codes[[blue, red]], codes[greens]).sum(axis=0)
    together = entropies.joint(codes[[blue]] * np.uint16(JOINT_BINS) + codes[red], codes[greens])[0]
    third_order = together - apart + in_pairs
    green = greens[(third_order / np.maximum(apart, np.finfo(float).tiny)).argmin()]
    rows = np.array([blue, green, red])
    return Choice(rows, entropy[rows])


def _candidates(codes: np.ndarray, entropies: Entropies) -> list[np.ndarray]:
    """The half of each third that shares most with an adjacent band. Noise shares nothing, and would otherwise win."""
    adjacent = np.pad([entropies.shared(band, after).item() for band, after in pairwise(codes[:, None])], 1)
    relevance = np.maximum(adjacent[:-1], adjacent[1:])
    thirds = np.array_split(np.arange(len(codes)), 3)
    return [rows[relevance[rows] >= np.median(relevance[rows])] for rows in thirds]
