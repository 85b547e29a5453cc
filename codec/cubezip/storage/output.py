"""Outputs that appear whole or not at all, and replace nothing unasked."""

import errno
import itertools
import os
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from cubezip.storage.urls import NAMES, Named, Place, Url, as_place, draft_name

DEFAULT_MODE = 0o666  # less the umask


def check_free(path: Place, overwrite: bool) -> None:
    """Raise unless a new file may take this name."""
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, "is a folder", str(path))
    if not overwrite and (path.exists() if isinstance(path, Url) else os.path.lexists(path)):
        raise FileExistsError(errno.EEXIST, "already exists; -f (overwrite=True) replaces it", str(path))


def is_device(path: Place) -> bool:
    """Whether the name stands for a pipe or device, which can be streamed through but not replaced or read twice."""
    return isinstance(path, Path) and path.exists() and not (path.is_file() or path.is_dir())


@contextmanager
def scratch(parent: Path | None = None) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="cubezip-", dir=parent) as folder:
        yield Path(folder)


def create(path: Path, mode: int) -> None:
    os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode))


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def publish(draft: Path, path: Place, overwrite: bool) -> None:
    """Give a finished file its name."""
    if isinstance(path, Url):
        check_free(path, overwrite)
        path.upload(draft, overwrite)
        draft.unlink()
        return
    if not overwrite:
        # Unlike a rename, a link cannot replace a file that has just appeared. Not every file system has links.
        with suppress(OSError):
            os.link(draft, path)
            draft.unlink()
            return
    check_free(path, overwrite)
    os.replace(draft, path)


@contextmanager
def drafts(
    paths: Sequence[Named], *, overwrite: bool | Collection[Place] = False, mode: int = DEFAULT_MODE
) -> Iterator[list[Path]]:
    """Give an empty hidden file, with the same suffix, beside each path, or for a URL in a temporary folder.

    If the block succeeds they are synced and take their final names; otherwise they are removed. The first path comes
    last, so that it vouches for the others. `overwrite` may list the only paths that can be replaced.
    """
    finals = [as_place(path) for path in paths]
    replacing = {path: path in overwrite if isinstance(overwrite, Collection) else overwrite for path in finals}
    for path in finals:
        check_free(path, replacing[path])
        if is_device(path):
            raise OSError(errno.ESPIPE, "this output must be a regular file", str(path))
    staging = ExitStack()
    folders = [staging.enter_context(scratch()) if isinstance(path, Url) else path.parent for path in finals]
    hidden = [folder / draft_name(path.suffix) for folder, path in zip(folders, finals, strict=True)]
    try:
        for draft in hidden:
            create(draft, mode)
        yield hidden
        for draft, path in zip(hidden, finals, strict=True):
            sync(draft)
            check_free(path, replacing[path])
        for draft, path in zip(hidden[::-1], finals[::-1], strict=True):
            publish(draft, path, replacing[path])
        for folder in set(folders):
            sync_folder(folder)
    except OSError as error:
        for draft, path in zip(hidden, finals, strict=True):
            if str(error.filename) == str(draft):
                error.filename = str(path)
        raise
    finally:
        for draft in hidden:
            with suppress(OSError):  # it was published, or never made
                draft.unlink()
        staging.close()


def sync_folder(folder: Path) -> None:
    with suppress(PermissionError):  # a drop folder can be written but not opened
        sync(folder)


@contextmanager
def folder_for_outputs(folder: Place, *, tidy: bool = True) -> Iterator[None]:
    """Make a folder if it is missing. With `tidy`, take it away again if a failure leaves it empty."""
    if isinstance(folder, Url):  # an upload makes its own
        yield
        return
    made = [path for path in (folder, *folder.parents) if tidy and not path.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except BaseException:
        with suppress(OSError):
            for path in made:
                path.rmdir()
        raise


def create_partial(path: Path, mode: int) -> Path:
    """A new empty `.partial` file for `path`. The remains of an earlier failure are never replaced."""
    draft, attempts = path.with_name(f"{path.name}.partial"), itertools.count(1)
    while True:
        with suppress(FileExistsError):
            create(draft, mode)
            return draft
        draft = path.with_name(f"{path.name}.{next(attempts)}.partial")


def create_spool(path: Place, ending: str = "") -> Path:
    """A `.partial` file for `path`: beside it, or for a URL a private one in the temporary folder."""
    if isinstance(path, Url):
        return create_partial(Path(tempfile.gettempdir(), path.name + ending), 0o600)
    return create_partial(path.with_name(path.name + ending), DEFAULT_MODE)


@contextmanager
def partial(path: Place, *, overwrite: bool = False) -> Iterator[Path]:
    """Like `drafts`, for data that cannot be had again: after a failure the file stays, under a `.partial` name."""
    check_free(path, overwrite)
    draft = create_spool(path)
    try:
        yield draft
        sync(draft)
        publish(draft, path, overwrite)
    except BaseException as error:
        error.add_note(f"what was received is kept in {draft}; `cubezip salvage` recovers it")
        raise
    sync_folder(draft.parent)


@contextmanager
def writing(
    target: Named | BinaryIO, *, overwrite: bool = False, live: bool = False, mode: int = DEFAULT_MODE
) -> Iterator[BinaryIO]:
    """Open one output. The caller's own file object is passed through, and pipes and devices are written in place."""
    if not isinstance(target, NAMES):
        yield target
    elif is_device(path := as_place(target)):
        with open(str(path), "wb") as file:
            yield file
    elif live:
        with partial(path, overwrite=overwrite) as draft, draft.open("wb") as file:
            yield file
    else:
        with drafts([path], overwrite=overwrite, mode=mode) as (draft,), draft.open("wb") as file:
            yield file
