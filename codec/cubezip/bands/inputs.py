"""Label images and target spectra, as users keep them in files."""

import re
from pathlib import Path

import numpy as np

from cubezip.errors import InputError
from cubezip.pixels import as_cube, missing
from cubezip.storage.urls import Place

ORDERED_SHARE = 0.9  # wavelengths step back where two spectrometers overlap


def read_labels(path: Place) -> np.ndarray:
    """The one band of any file that `cubezip.open` reads, with 0 for its fill."""
    with as_cube(path) as cube:
        bands, lines, samples = cube.shape
        if bands != 1:
            raise InputError(f"{path}: a label image has one band, not {bands}")
        image = cube.read([0], range(lines), range(samples))[0]
        return np.where(missing(image, cube.metadata.fill), 0, image) if image.dtype.kind in "iuf" else image


def read_target(path: Path) -> np.ndarray:
    """A spectrum from a .npy file, or from text: one row, one column, or wavelength and value, after any heading."""
    if path.suffix.lower() == ".npy":
        try:
            return np.squeeze(np.load(path, mmap_mode="r")).copy()
        except (ValueError, EOFError) as error:
            raise InputError(f"{path} is not an array of numbers") from error
    data = path.read_bytes()
    text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")
    rows: list[list[float]] = []
    for number, line in enumerate(text.splitlines(), 1):
        try:
            rows += [row] if (row := _row(line.partition("#")[0])) else []
        except ValueError as error:
            if rows:
                raise InputError(f"{path}: line {number} is not numbers") from error
    widths = {len(row) for row in rows}
    if len(rows) == 1 or widths == {1}:
        return np.ravel(rows)
    if widths == {2}:
        wavelengths, values = np.transpose(rows)
        steps = np.diff(wavelengths)
        if max((steps > 0).mean(), (steps < 0).mean()) >= ORDERED_SHARE:
            return values
        raise InputError(f"{path}: the first column is not wavelengths; if the commas are decimal, write points")
    raise InputError(f"{path}: expected one value for each band, or a wavelength and a value on each line")


def _row(line: str) -> list[float]:
    """Where semicolons or tabs part the fields, a comma is a decimal point."""
    if re.search(r"\d\s*[;\t]\s*\S", line):
        line = line.replace(",", ".")
    return [float(field) for field in re.findall(r'[^\s,;"]+', line)]
