"""Which files belong together: a data file, its headers and its sidecars."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

from cubezip.errors import InputError
from cubezip.formats.envi.header import Header
from cubezip.formats.envi.meaning import describes_tiff, geometry_of

HEADER = ".hdr"
_RAW = (".img", ".dat", ".raw", ".bin", ".bsq", ".bil", ".bip", ".sli", ".cube", ".envi", ".hyspex", ".flt")
DATA = (*_RAW, ".gz", *(ending + ".gz" for ending in _RAW))
TIFF = (".tif", ".tiff")
WORLD_FILES = (".wld", ".tfw", ".tifw", ".tiffw", ".blw", ".bqw", ".bpw", ".bilw")
SIDECARS = (
    ".aux.xml",
    ".xml",
    ".aux",
    ".prj",
    *WORLD_FILES,
    ".sta",
    ".stx",
    ".clr",
    ".imd",
    ".met",
    ".rpb",
    "_rpc.txt",
)
# Files that may share a header's stem without being its data.
_CONTAINERS = (".cubez", ".partial", ".npy", ".nc", ".nc4", ".h5", ".he5", ".hdf5", ".mat", ".zip", *TIFF)
_DOCUMENTS = (".png", ".jpg", ".jpeg", ".bmp", ".ovr", ".enp", ".txt", ".csv", ".json", ".log", ".md", ".pdf")
_NEVER_DATA = (HEADER, *SIDECARS, *_CONTAINERS, *_DOCUMENTS)


def is_header(path: Path) -> bool:
    return path.suffix.lower() == HEADER


def may_belong_with(name: str) -> Callable[[str], object]:
    """A test that the names of all this file's companions pass, and few others."""
    stem = Path(re.sub(r"(\.gz)?(\.hdr)?$", "", name, flags=re.IGNORECASE)).stem
    return re.compile(re.escape(stem) + r"($|\.|_rpc\.txt)", re.IGNORECASE).match


def _existing(base: Path, endings: Iterable[str]) -> list[Path]:
    """The files named `base` plus an ending in any usual case. Asking for each beats listing a large folder."""
    found = []
    for ending in endings:
        spellings = (Path(f"{base}{spelling}") for spelling in (ending, ending.upper(), ending.title()))
        found += [next(filter(_is_file, spellings), None)]
    return [path for path in found if path]


def _is_file(path: Path) -> bool:
    return len(bytes(path).rpartition(b"/")[2]) <= 255 and path.is_file()


def _bases(data: Path) -> list[Path]:
    """The name of a data file, and then that name with one ending less at a time: a.img.gz, a.img, a."""
    bases = [data, data.parent / data.stem]
    if data.suffix.lower() == ".gz":
        bases.append(data.parent / bases[1].stem)
    return list(dict.fromkeys(bases))


def sidecars_of(data: Path) -> list[Path]:
    found = (path for base in _bases(data) for path in _existing(base, SIDECARS))
    return [path for path in dict.fromkeys(found) if path != data]


def _headers_near(data: Path) -> list[Path]:
    """The appended name comes first."""
    return [path for base in _bases(data) for path in _existing(base, [HEADER])]


def _agree(header: Header, path: Path) -> bool:
    try:
        other = Header.read(path)
        return describes_tiff(other) if describes_tiff(header) else geometry_of(other) == geometry_of(header)
    except InputError:
        return False


def headers_of(data: Path) -> list[Header]:
    """The header that describes a data file, and then any others that say the same."""
    paths = _headers_near(data)
    if not paths:
        return []
    name, appended = data.name.lower(), paths[0].stem == data.name
    if name.endswith(TIFF):
        try:
            header = Header.read(paths[0])
        except InputError:  # the TIFF file needs no header
            return []
        if not (appended or describes_tiff(header)):
            return []
    elif appended or name.endswith(DATA):
        header = Header.read(paths[0])
        if describes_tiff(header) and not appended and _existing(paths[0].with_suffix(""), TIFF):
            return []
    elif name.endswith(_NEVER_DATA) or _usual_data(paths[0], DATA):
        return []
    else:
        header = Header.read(paths[0])
    return [header, *(Header.read(path) for path in paths[1:] if _agree(header, path))]


def _usual_data(header: Path, endings: Iterable[str]) -> list[Path]:
    base = header.parent / header.stem
    return [base] if base.is_file() else _existing(base, endings)


def data_of(path: Path) -> Path:
    """The data file that a header describes."""
    header = Header.read(path)
    found = _usual_data(path, TIFF) if describes_tiff(header) else []
    found = found or _usual_data(path, DATA)
    found = found or sorted(
        other
        for other in path.parent.iterdir()
        if other.stem == path.stem and not other.name.lower().endswith(_NEVER_DATA) and other.is_file()
    )
    if not found:
        raise InputError(f"{path}: no data file lies beside this header (such as {path.stem} or {path.stem}.img)")
    rivals = {data: next(iter(_headers_near(data)), path) for data in found}
    ours = [data for data, rival in rivals.items() if rival.samefile(path)]
    ours = ours or [data for data, rival in rivals.items() if _agree(header, rival)]
    if not ours:
        data, rival = next(iter(rivals.items()))
        raise InputError(f"{path} disagrees with {rival.name}, which is the header of {data.name}: pass that one")
    if len(ours) > 1 and not describes_tiff(header):
        size = geometry_of(header).size
        ours = [data for data in ours if data.stat().st_size == size] or ours
    if len(ours) > 1:
        raise InputError(f"{path} could describe {' or '.join(data.name for data in ours)}: pass the data file")
    return ours[0]
