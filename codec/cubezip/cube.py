"""The lazy cube that `cubezip.open` returns, whatever holds the samples."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from math import prod
from typing import Any, Self

import numpy as np
import numpy.typing as npt

from cubezip.errors import UsageError
from cubezip.indexing import Windows, select
from cubezip.metadata import Metadata

OVERVIEW = "overview "  # starts the name of a cube that is only a reduced copy or a mask of another


class Cube(ABC):
    """Samples indexed as [band, line, sample], read on demand. Reads are safe across threads."""

    shape: tuple[int, int, int]
    dtype: np.dtype
    name: str = ""
    metadata: Metadata = Metadata()
    chunks: tuple[int, int] | None = None  # lines and samples of the windows that are cheapest to read
    lends_memory = True  # whether `read` may return a view of what the cube keeps
    ndim = 3

    @abstractmethod
    def read(self, bands: Sequence[int], lines: range, samples: range) -> np.ndarray:
        """The given bands of a window that lies inside the cube; the ranges have step 1.

        The result may have any strides, and may be a view that the caller must not change.
        """

    def read_each(self, bands: Sequence[int], windows: Iterable[range], samples: range) -> Iterator[np.ndarray]:
        """`read` for each range of lines in turn. A cube may work ahead, and reuse the memory of dropped results."""
        return (self.read(bands, lines, samples) for lines in windows)

    def __getitem__(self, key: Any) -> Any:
        """What numpy would give for the same index, reading no more than that needs. The result is the caller's."""
        result = select(Windows(self.read, self.shape, self.dtype, self.chunks), key)
        return result.copy("K") if self.lends_memory and isinstance(result, np.ndarray) else result

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise UsageError("a cube cannot become an array without being read")
        return np.asarray(self[...], dtype)

    def __len__(self) -> int:
        return self.shape[0]

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        name = f" {self.name!r}" if self.name else ""
        return "<Cube{}: {} bands x {} lines x {} samples of {}>".format(name, *self.shape, self.dtype)

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def close(self) -> None:  # noqa: B027
        """Release whatever the cube holds open."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class ArrayCube(Cube):
    """An array shaped (bands, lines, samples), seen as a cube."""

    def __init__(self, array: np.ndarray) -> None:
        self.array = array
        self.shape = (array.shape[0], array.shape[1], array.shape[2])
        self.dtype = array.dtype

    def read(self, bands: Sequence[int], lines: range, samples: range) -> np.ndarray:
        window = self.array[:, lines.start : lines.stop, samples.start : samples.stop]
        if isinstance(bands, range) and bands.step > 0:
            return window[bands.start : bands.stop : bands.step]
        return window[list(bands)]


def choose_cube(names: Sequence[str], name: str | None) -> int:
    """The index of the cube with this name, or with this last part of a name, or of the only cube."""
    if name is None:
        found = [index for index, known in enumerate(names) if not known.startswith(OVERVIEW)]
    else:
        found = [index for index, known in enumerate(names) if known == name.lstrip("/")]
        found = found or [index for index, known in enumerate(names) if known.endswith(f"/{name}")]
    if len(found) == 1:
        return found[0]
    listed = ", ".join(map(repr, names))
    if name is None or found:
        raise UsageError(f"there are several cubes, so name one of {listed}")
    raise UsageError(f"there is no cube named {name!r}, only {listed}")
