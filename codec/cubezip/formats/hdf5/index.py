"""Where the chunks of an HDF5 dataset lie, and which part of it each holds."""

import array
from collections.abc import Sequence
from typing import Any

import numpy as np

from cubezip.errors import InputError
from cubezip.extras import require
from cubezip.formats.layout import ABSENT, Grid

OFFSET, LENGTH, MASK, CORNER = range(4)  # columns; the mask is of skipped filters, and a corner has one for each axis


def kept_axes(dataset: Any) -> list[int]:
    """The axes of a dataset, less those of length 1 beyond three, such as a single time step."""
    axes = list(range(dataset.ndim))
    for axis in range(dataset.ndim):
        if len(axes) > 3 and dataset.shape[axis] == 1 and (dataset.chunks or dataset.shape)[axis] == 1:
            axes.remove(axis)
    return axes


def _is_found(dataset: Any, row: Sequence[int]) -> bool:
    try:
        return len(dataset.id.read_direct_chunk(tuple(row[CORNER:]))[1]) == row[LENGTH]
    except (OSError, RuntimeError):
        return False


def listed_chunks(dataset: Any) -> np.ndarray:
    """A row for each stored chunk.

    A newer file numbers the chunks of a dataset with one unlimited axis as if that axis came first. The library forgets
    this when it lists them, and counts the axes before it along with it. It then cannot find the last that it lists.
    """
    listed = array.array("Q")
    dataset.id.chunk_iter(lambda at: listed.extend((at.byte_offset, at.size, at.filter_mask, *at.chunk_offset)))
    rows = np.frombuffer(listed, np.int64).reshape(-1, CORNER + dataset.ndim)
    if require("h5py", "hdf5").version.hdf5_version_tuple < (1, 14, 4):  # these count from the end of the user block
        rows[:, OFFSET] += dataset.file.userblock_size
    unlimited = dataset.maxshape.index(None) if dataset.maxshape.count(None) == 1 else 0
    corners = rows[:, CORNER:]
    if unlimited and len(rows) and not corners[:, :unlimited].any() and not _is_found(dataset, rows[-1].tolist()):
        steps = dataset.chunks
        numbers = corners[:, unlimited] // steps[unlimited]
        for axis in reversed(range(unlimited)):
            numbers, along = np.divmod(numbers, -(-dataset.maxshape[axis] // steps[axis]))
            corners[:, axis] = along * steps[axis]
        corners[:, unlimited] = numbers * steps[unlimited]
    return rows


def stored_chunks(dataset: Any, grid: Grid) -> np.ndarray:
    """For each chunk of the grid a row: its offset or ABSENT, its length and its mask."""
    rows = listed_chunks(dataset)
    corners = rows[:, CORNER:][:, kept_axes(dataset)] // grid.chunk
    chunks = np.full((*grid.counts, CORNER), (ABSENT, 0, 0))
    chunks[tuple(corners.T)] = rows[:, :CORNER]
    return chunks.reshape(-1, CORNER)


def check_index(dataset: Any) -> None:
    """A damaged index can list a chunk that it cannot find, and then that chunk could not be written back."""
    if not all(_is_found(dataset, row.tolist()) for row in listed_chunks(dataset)):
        raise InputError(f"the index of {dataset.name} lists a chunk that it cannot find")
