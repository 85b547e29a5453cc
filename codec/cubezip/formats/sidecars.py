"""Metadata in sidecars: GDAL's .aux.xml, world files and .prj files."""

from collections import defaultdict
from functools import reduce

from cubezip.formats.companions import WORLD_FILES
from cubezip.formats.facts import described, finite_numbers, merged, text
from cubezip.formats.options import MAX_HEADER_BYTES
from cubezip.formats.source import Member
from cubezip.formats.tiff.geotiff import BandItems, band_metadata, parse_xml
from cubezip.metadata import Metadata


def completed(metadata: Metadata, sidecars: list[Member], bands: int) -> Metadata:
    """What the data file and its header say comes first."""
    return reduce(
        merged, (_metadata_of(member, bands) for member in sidecars if member.size <= MAX_HEADER_BYTES), metadata
    )


def _metadata_of(member: Member, bands: int) -> Metadata:
    name = member.name.lower()
    if not name.endswith((".aux.xml", ".prj", *WORLD_FILES)):
        return Metadata()
    content = member.content.peek(0, member.size).decode("utf-8-sig", "replace")
    if name.endswith(".aux.xml"):
        return _from_gdal(content, bands)
    if name.endswith(".prj"):  # an older kind is not WKT
        return Metadata(crs=text(content) if "[" in content else None)
    if not (world := finite_numbers(content, 6)):
        return Metadata()
    a, c, b, d, x, y = world  # of the first pixel's centre
    return Metadata(transform=(x - (a + b) / 2, a, b, y - (c + d) / 2, c, d))


def _from_gdal(xml: str, bands: int) -> Metadata:
    root = parse_xml(xml)
    items: BandItems = defaultdict(dict)
    for band in root.iterfind("PAMRasterBand[@band]"):
        for item in band.iterfind("Metadata/MDI"):
            items[item.get("key", "").lower()][band.attrib["band"]] = item.text or ""
    placing = described(
        bands, fill=root.findtext("*/NoDataValue"), transform=root.findtext("GeoTransform"), crs=root.findtext("SRS")
    )
    return merged(band_metadata(items, range(1, bands + 1)), placing)
