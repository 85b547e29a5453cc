"""Which samples and pixels hold no measurement."""

import numpy as np

CUSTOMARY_FILL = (-9999, -32767, -32768)  # fill wherever they occur, declared or not
HUGE = 1e30  # float fill lies beyond this: netCDF's 9.97e36, GDAL's -3.4e38
FLAT_BANDS = 4  # with fewer bands, a flat spectrum is just a grey pixel
FLAT_HIGH_FILL = 9999


def missing(values: np.ndarray, fill: float | None) -> np.ndarray:
    """Which samples are NaN, infinite, the declared fill or a customary fill value."""
    codes = [] if fill is None else [fill]
    if values.dtype.kind != "u":
        codes += CUSTOMARY_FILL
    if values.dtype.kind == "f":
        with np.errstate(over="ignore"):
            gaps = ~(np.abs(values) < values.dtype.type(HUGE))
            typed = np.array(codes).astype(values.dtype)
    else:
        gaps = np.zeros(values.shape, bool)
        limits = np.iinfo(values.dtype)
        typed = np.array([c for c in codes if limits.min <= c <= limits.max and c == int(c)], values.dtype)
    for code in typed:
        gaps |= values == code
    return gaps


def flat_fill(values: np.ndarray) -> np.ndarray:
    """Which pixels hold, in every band, one value that is zero, negative or very large: undeclared fill."""
    if len(values) < FLAT_BANDS:
        return np.zeros(values.shape[1:], bool)
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    return (low == high) & ((low <= 0) | (low >= FLAT_HIGH_FILL))
