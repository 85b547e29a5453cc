"""Entropy, divergence and mutual information of bands, in bits, from histograms of (bands, pixels) samples."""

import numpy as np

from cubezip.bands.subsets import usual_range
from cubezip.kernels.jit import kernel

BINS = 256
JOINT_BINS = 16  # a side: three bands make 4,096 cells, which a sample can still fill


def quantise(sample: np.ndarray, bins: int) -> np.ndarray:
    """Each sample's bin, among equal bins over its own band's usual range. The outer bins take the tails."""
    low, high = usual_range(sample)
    scaled = sample - low
    scaled /= np.where(high > low, high - low, 1) / bins
    return scaled.clip(0, bins - 1, out=scaled).astype(np.uint16, order="C")


@kernel
def _sum_costs(firsts: np.ndarray, others: np.ndarray, counts: np.ndarray, costs: np.ndarray, sums: np.ndarray) -> None:
    """For every two rows, the sum of `costs` at the counts of their joint histogram. `firsts` are times the bins."""
    for row in range(len(firsts)):
        for column in range(len(others)):
            first, other, total = firsts[row], others[column], 0.0
            for pixel in range(len(first)):
                counts[np.uint32(first[pixel] + other[pixel])] += 1
            for cell in range(len(counts)):
                total, counts[cell] = total + costs[counts[cell]], 0
            sums[row, column] = total


class Entropies:
    """For rows of `pixels` codes below `bins`."""

    def __init__(self, pixels: int, bins: int) -> None:
        shares = np.arange(1, pixels + 1) / pixels
        self._costs, self._bins = np.r_[0, -shares * np.log2(shares)], bins

    def joint(self, firsts: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Of each row of `firsts`, whose codes may be higher, together with each row of `others`."""
        counts = np.zeros((int(firsts.max()) + 1) * self._bins, np.uint32)
        sums = np.empty((len(firsts), len(others)))
        _sum_costs(firsts * np.uint16(self._bins), others, counts, self._costs, sums)
        return sums

    def single(self, codes: np.ndarray) -> np.ndarray:
        return self.joint(np.zeros_like(codes[:1]), codes)[0]

    def shared(self, firsts: np.ndarray, others: np.ndarray) -> np.ndarray:
        """The mutual information of each row of `firsts` with each row of `others`."""
        return np.add.outer(self.single(firsts), self.single(others)) - self.joint(firsts, others)


def mutual_information(codes: np.ndarray) -> np.ndarray:
    """Between every two rows of codes below JOINT_BINS. The diagonal holds the entropies."""
    entropies, joint = Entropies(codes.shape[1], JOINT_BINS), np.zeros((len(codes), len(codes)))
    for row in range(len(codes)):
        joint[row, row:] = joint[row:, row] = entropies.joint(codes[row : row + 1], codes[row:])[0]
    return np.add.outer(joint.diagonal(), joint.diagonal()) - joint


def normalised(information: np.ndarray, of_rows: np.ndarray, of_columns: np.ndarray) -> np.ndarray:
    """Mutual information over the mean of the two bands' entropies: 0 for independent bands, 1 for copies."""
    mean_entropy = np.add.outer(of_rows, of_columns) / 2
    return np.divide(information, mean_entropy, out=np.ones_like(information), where=mean_entropy > 0)


def divergence(sample: np.ndarray) -> np.ndarray:
    """The symmetric Kullback-Leibler divergence between every two histograms, with half a count added to each bin."""
    counts = np.stack([np.bincount(codes, minlength=BINS) for codes in quantise(sample, BINS)]) + 0.5
    shares = counts / counts.sum(axis=1, keepdims=True)
    cross = shares @ np.log2(shares).T
    one_way = cross.diagonal()[:, None] - cross
    return one_way + one_way.T


def independence(sample: np.ndarray) -> np.ndarray:
    """One less the normalised mutual information, between every two bands."""
    information = mutual_information(quantise(sample, JOINT_BINS))
    return 1 - normalised(information, information.diagonal(), information.diagonal())
