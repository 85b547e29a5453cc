"""The tables and plots of the commands that analyse a cube."""

from collections import Counter
from collections.abc import Mapping, Sequence

from cubezip.errors import UsageError
from cubezip.extras import require
from cubezip.storage.urls import Place

PLOT_FORMATS = (".png", ".svg", ".pdf")


def check_plot(path: Place) -> None:
    """Refuse a plot that could not be drawn, before the work that it would show."""
    if path.suffix.lower() not in PLOT_FORMATS:
        raise UsageError(f"a plot's name must end in one of {', '.join(PLOT_FORMATS)}")
    require("matplotlib", "plot")


def band_columns(
    bands: Sequence[int], wavelengths: Sequence[float] | None, units: str | None
) -> dict[str, Sequence[str]]:
    columns: dict[str, Sequence[str]] = {"band": [str(band) for band in bands]}
    if wavelengths:
        columns[f"wavelength ({units})" if units else "wavelength"] = [f"{each:g}" for each in wavelengths]
    return columns


def rows(columns: Mapping[str, Sequence[str]]) -> list[str]:
    """The headings, then the values, aligned to the right."""
    cells = [[heading, *values] for heading, values in columns.items()]
    widths = [max(map(len, column)) for column in cells]
    return ["  ".join(map(str.rjust, row, widths)).rstrip() for row in zip(*cells, strict=True)]


def left_out(reasons: Mapping[int, str]) -> list[str]:
    """A line on the bands that were left out, if any were."""
    counts = ", ".join(f"{count} {reason}" for reason, count in Counter(reasons.values()).items())
    return [f"bands left out: {counts}"] if reasons else []
