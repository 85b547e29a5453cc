"""Georeferencing in ENVI and ESRI headers, read and written the way that GDAL reads it."""

import math
import re
from collections.abc import Sequence

from cubezip.formats.envi.header import Header
from cubezip.formats.facts import finite_numbers

Transform = tuple[float, ...]

GEOGRAPHIC = "Geographic Lat/Lon"
_GEOGRAPHIC_CODES = {"WGS-84": 4326, "North America 1983": 4269, "North America 1927": 4267}
# By datum and hemisphere: the EPSG code that comes before zone 1, and the last zone.
_UTM_CODES = {
    ("WGS-84", "North"): (32600, 60),
    ("WGS-84", "South"): (32700, 60),
    ("North America 1983", "North"): (26900, 23),
    ("North America 1927", "North"): (26700, 22),
}
# For each system that `map info` can name: its projection, and the items that follow the pixel size.
_SYSTEMS = {f"EPSG:{code}": (GEOGRAPHIC, datum) for datum, code in _GEOGRAPHIC_CODES.items()} | {
    f"EPSG:{base + zone}": ("UTM", str(zone), hemisphere, datum)
    for (datum, hemisphere), (base, last) in _UTM_CODES.items()
    for zone in range(1, last + 1)
}


def _letters(items: Sequence[str]) -> str:
    return re.sub(r"[^a-z0-9]", "", "".join(items).lower())


_CODES = {_letters(items): code for code, items in _SYSTEMS.items()}


def _axes(width: float, height: float, degrees: float) -> Transform:
    if abs(degrees) == 180:  # by convention an image whose lines run north, not one turned round
        return width, 0.0, 0.0, height
    cosine, sine = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return cosine * width, sine * width, sine * height, -cosine * height


def parse(header: Header) -> tuple[Transform | None, str | None]:
    if header.esri:
        return _esri_transform(header), None
    items = [item.strip() for item in header.text("map info").split(",")]
    crs = header.text("coordinate system string", "crs") or _named_system(items)
    transform = finite_numbers(header.numbers("geotransform"), 6)
    if not transform and (placing := finite_numbers(items[1:7], 6)):
        sample, line, x, y, width, height = placing
        rotation = re.search(r"(?i)rotation[\s=]+([^\s,]+)", header.text("map info"))
        (degrees,) = finite_numbers(rotation and rotation[1], 1) or (0.0,)
        a, b, c, d = _axes(width, height, degrees)
        transform = (x - (sample - 1) * a - (line - 1) * b, a, b, y - (sample - 1) * c - (line - 1) * d, c, d)
    return transform, crs


def _named_system(items: list[str]) -> str | None:
    if any(re.match(r"(?i)units[\s=]+(?![\s=]|meter|degree)", item) for item in items):
        return None
    named = [item for item in items[7:10] if not item.lower().startswith(("units", "rotation"))]
    if len(named) == 3 and re.fullmatch("[C-RT-X]", named[1]):  # a latitude band; S could as well mean south
        named[1] = "North" if named[1] >= "N" else "South"
    return _CODES.get(_letters([items[0], *named]))


def _esri_transform(header: Header) -> Transform | None:
    placing = finite_numbers([header.text(key) for key in ("ulxmap", "ulymap", "xdim", "ydim")], 4)
    if not placing:
        return None
    x, y, width, height = placing  # of the first pixel's centre
    return x - width / 2, width, 0.0, y + height / 2, 0.0, -height


def fields(transform: Transform | None, crs: str | None) -> dict[str, str | Sequence[object]]:
    """The header fields that keep this georeferencing. `crs` and `geotransform` hold what ENVI has no words for."""
    found: dict[str, str | Sequence[object]] = {}
    projection, *named = _SYSTEMS.get(crs or "", ("Arbitrary",))
    if transform:
        x, a, b, y, c, d = transform
        width, height = math.hypot(a, b), math.hypot(c, d)
        degrees = 180.0 if b == c == 0 and a > 0 and d > 0 else math.degrees(math.atan2(b, a))
        if math.dist(_axes(width, height, degrees), (a, b, c, d)) <= 1e-9 * width:
            rotation = [f"rotation={degrees!r}"] if degrees else []
            found["map info"] = [projection, 1, 1, x, y, width, height, *named, *rotation]
        else:
            found["geotransform"] = transform
    if crs and not crs.startswith("EPSG:"):
        found["coordinate system string"] = crs
    elif crs and not (named and "map info" in found):
        found["crs"] = crs
    return found
