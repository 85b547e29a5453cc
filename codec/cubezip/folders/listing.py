"""What a folder holds. Every entry is accounted for: as an input, a companion of one, or with a reason why not."""

import errno
import os
import stat
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from cubezip.errors import InputError
from cubezip.formats import Options, is_safe_name, recognised_files
from cubezip.formats.mirror import outline
from cubezip.opening import has_archive_name
from cubezip.storage.urls import Place, Url, is_draft


@dataclass
class Listing:
    """Names are relative to `root`, with slashes."""

    root: Place
    single: bool = False  # whether it stands for one file that was named, and not for all of `root`
    sizes: dict[str, int] = field(default_factory=dict)
    ignored: dict[str, str] = field(default_factory=dict)  # entries that hold no data, with the reason
    failed: dict[str, Exception] = field(default_factory=dict)


class Input(NamedTuple):
    name: str
    members: tuple[str, ...]  # the bare names of the data file and its companions
    opaque: bool
    size: int


def list_folder(root: Place, outputs: Place | None = None) -> Listing:
    """`outputs` is left out if it lies inside."""
    listing = Listing(root)
    if isinstance(root, Url):
        _list_remote(listing, root, outputs)
    else:
        _list_local(listing, root, "", outputs.resolve() if isinstance(outputs, Path) else None)
    for name in [name for name in listing.sizes if is_draft(name.rpartition("/")[2])]:
        del listing.sizes[name]
        listing.ignored[name] = "an unfinished output of another run"
    return listing


def _list_remote(listing: Listing, root: Url, outputs: Place | None) -> None:
    files = root.files(deep=True)
    if not files:
        raise FileNotFoundError(errno.ENOENT, "no files are there", str(root))
    for name, size in sorted(files.items()):
        parts = name.split("/")
        if not all(map(is_safe_name, parts)):  # a key such as a/../../b would lead out of the destination
            listing.failed[name] = InputError("this name is not safe as a path")
        elif not any(root / "/".join(parts[:depth]) == outputs for depth in range(1, len(parts))):
            listing.sizes[name] = size


def _list_local(listing: Listing, folder: Path, prefix: str, outputs: Path | None) -> None:
    paths = sorted(folder.iterdir())
    if prefix and not paths:
        listing.ignored[prefix[:-1]] = "an empty folder"
    for path in paths:
        name = prefix + path.name
        try:
            status = path.stat()
            if stat.S_ISREG(status.st_mode):
                listing.sizes[name] = status.st_size
            elif not stat.S_ISDIR(status.st_mode):
                raise InputError("this is a pipe, socket or device")
            elif path.resolve() == outputs:
                continue
            elif path.is_symlink():
                raise InputError("links to folders are not followed: name this folder as an input of its own")
            else:
                _list_local(listing, path, f"{name}/", outputs)
        except (OSError, InputError) as error:
            listing.failed[name] = error


def inputs_in(listing: Listing, options: Options) -> Iterator[Input]:
    """Group the files: each data file with its companions, and every other file on its own, as opaque bytes."""
    folders: dict[str, dict[str, int]] = defaultdict(dict)
    for name, size in listing.sizes.items():
        folder, slash, bare = name.rpartition("/")
        folders[folder + slash][bare] = size
    for prefix, sizes in folders.items():
        place = listing.root / prefix[:-1] if prefix else listing.root
        others = {name: size for name, size in sizes.items() if not has_archive_name(name)}
        try:
            with outline(place, others) if isinstance(place, Url) else nullcontext(place) as local:
                groups = _groups(local, others, options)
        except OSError as error:
            listing.failed.update({prefix + name: error for name in sizes})
            continue
        grouped = {name for members in groups.values() for name in members}
        for name, size in sizes.items():
            if name in groups or name not in grouped:
                yield Input(prefix + name, groups.get(name, (name,)), name not in groups, size)


def _groups(folder: Path, names: Mapping[str, int], options: Options) -> dict[str, tuple[str, ...]]:
    claims = ([os.path.basename(path) for path in recognised_files(folder / name, options)] for name in names)
    groups = {claim[0]: tuple(claim) for claim in claims if claim}
    companions = {name for members in groups.values() for name in members[1:]}
    return {name: members for name, members in groups.items() if name not in companions or len(members) > 1}
