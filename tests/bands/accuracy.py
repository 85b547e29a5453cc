"""How well a classifier does with chosen bands: the protocol that docs/bands.md describes."""

from importlib.metadata import distribution

import numpy as np
from sklearn.model_selection import train_test_split
from sklearn.svm import SVC

SEEDS = range(5)


def indian_pines():
    """The whole scene as (bands, lines, samples), and Purdue's ground truth, from the files that tensorly ships."""
    folder = distribution("tensorly").locate_file("tensorly/datasets/data")
    return np.load(folder / "Indian_pines_corrected.npy").transpose(2, 0, 1), np.load(folder / "Indian_pines_gt.npy")


def overall_accuracy(cube, labels, choose):
    """The mean score over the seeds. `choose` gets a label image of the training pixels alone, and returns bands."""
    labelled = np.flatnonzero(labels)
    spectra, classes = cube.reshape(len(cube), -1)[:, labelled].T.astype(float), labels.ravel()[labelled]
    spectra = (spectra - spectra.mean(axis=0)) / spectra.std(axis=0)
    scores = []
    for seed in SEEDS:
        train, test = train_test_split(np.arange(len(classes)), train_size=0.1, stratify=classes, random_state=seed)
        training_labels = np.zeros(labels.shape, labels.dtype)
        training_labels.flat[labelled[train]] = classes[train]
        chosen = spectra[:, list(choose(training_labels))]
        scores.append(SVC(C=100).fit(chosen[train], classes[train]).score(chosen[test], classes[test]))
    return np.mean(scores)
