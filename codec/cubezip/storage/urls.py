"""Places that fsspec reaches, named by URLs. Credentials in a URL go to fsspec and nowhere else."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, Final, NamedTuple
from urllib.parse import quote, unquote

from cubezip.errors import CubezipError, MissingExtraError, UsageError
from cubezip.extras import require

_SCHEME = re.compile(r"(?:[a-z]\w+::)*([a-z][\w+.-]+)://", re.IGNORECASE)
# A user name, and a password that may hold / or @ as it is. Digits and a slash after the colon are a port.
_USER = r"[^\s/:]*(?::(?!\d+/)\S*{})?@"
# A URL that was taken for a path has lost a slash.
_PRINTED_USER = re.compile(r"(\w://?)" + _USER.format(""))
_OWN_USER = re.compile("^" + _USER.format("?"))  # lazy, since a file's name may hold @ too
_QUERY = re.compile(r"(\w:/[^\s?]*)\?\S*?(?=[:,;'\")]?(?:\s|$))")
_OBJECT_STORES = {"s3", "gs", "gcs", "abfs"}  # where an upload shows only once it is whole
_OS_ERRORS: dict[type, int] = {
    FileNotFoundError: errno.ENOENT,
    PermissionError: errno.EACCES,
    FileExistsError: errno.EEXIST,
}


def redacted(text: str) -> str:
    """`text` without the user names, passwords and queries of the URLs in it."""
    return _QUERY.sub(r"\1", _PRINTED_USER.sub(r"\1", text))


class Status(NamedTuple):
    st_size: int
    st_mtime: float | None  # not every store tells
    st_mode: int = 0o666


class Url:
    """A remote file or folder, with as much of `Path`'s interface as we use. It prints without its credentials."""

    def __init__(self, text: str) -> None:
        self._text = text
        scheme = _SCHEME.match(text)
        assert scheme
        self._on_web = scheme[1].lower() in ("http", "https")
        # A query, or the store that holds a zip file, follows the path.
        path, *after = re.split(
            r"(\?|::(?=\w+:))" if self._on_web else r"(::(?=\w+:))", text[scheme.end() :], maxsplit=1
        )
        self._before, self._path, self._after = scheme[0], path.rstrip("/"), "".join(after)

    def __str__(self) -> str:
        return redacted(self._text)

    def __repr__(self) -> str:
        return f"Url({str(self)!r})"

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return Url, (self._text,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Url) and self._at(self._path)._text == other._at(other._path)._text

    def __hash__(self) -> int:
        return hash(self._path)

    def __truediv__(self, name: str) -> "Url":
        return self._at(f"{self._path}/" * bool(self._path) + (quote(name) if self._on_web else name))

    def _at(self, path: str) -> "Url":
        return Url(self._before + path + self._after)

    @property
    def name(self) -> str:
        name = _OWN_USER.sub("", self._path).rpartition("/")[2]
        return unquote(name).replace("/", "%2F") if self._on_web else name

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix

    @property
    def parent(self) -> "Url":
        return self._at(self._path.rpartition("/")[0])

    def with_suffix(self, suffix: str) -> "Url":
        return self.parent / PurePosixPath(self.name).with_suffix(suffix).name

    def absolute(self) -> "Url":
        return self

    @cached_property
    def _located(self) -> tuple[Any, str]:
        try:
            return require("fsspec", "cloud").url_to_fs(self._text)
        except MissingExtraError:
            raise
        except ImportError as error:
            raise MissingExtraError(f"{self}: {redacted(str(error))}") from None
        except ValueError:
            raise UsageError(f"fsspec does not understand the URL {self}") from None

    @contextmanager
    def _access(self) -> Iterator[tuple[Any, str]]:
        """The file system and our path in it. Each store has errors of its own, which may quote the credentials."""
        try:
            yield self._located
        except CubezipError:
            raise
        except Exception as error:
            if code := _OS_ERRORS.get(type(error)):
                raise OSError(code, os.strerror(code), str(self)) from None
            detail = f": {redacted(str(error))}" if str(self) == self._text else ""
            raise OSError(errno.EIO, type(error).__name__ + detail, str(self)) from None

    def _info(self) -> dict[str, Any]:
        with self._access() as (store, path):
            store.invalidate_cache()  # other processes write there too
            return store.info(path)

    def _type(self) -> str | None:
        with suppress(FileNotFoundError):
            return self._info()["type"]
        return None

    def exists(self) -> bool:
        return self._type() is not None

    def is_file(self) -> bool:
        return self._type() not in (None, "directory")

    def is_dir(self) -> bool:
        """An object store has no empty folders, so a slash at the end makes one."""
        return self._text.removesuffix(self._after).endswith("/") or self._type() == "directory"

    def stat(self) -> Status:
        info = self._info()
        if info["type"] == "directory":
            raise IsADirectoryError(errno.EISDIR, "is a folder", str(self))
        if info.get("size") is None:
            raise OSError(errno.ESPIPE, "the server does not tell the size", str(self))
        changed = info.get("LastModified") or info.get("last_modified") or info.get("mtime")
        changed = changed.timestamp() if isinstance(changed, datetime) else changed
        return Status(info["size"], changed if isinstance(changed, int | float) else None)

    def files(self, *, deep: bool) -> dict[str, int]:
        """The size of each file in this folder, by its relative name. A web server need not list its folders."""
        if self._on_web:
            raise UsageError(f"{self}: folders and input files cannot be found over HTTP, only archives read")
        with self._access() as (store, path):
            store.invalidate_cache()
            found = store.find(path, detail=True).values() if deep else store.ls(path, detail=True)
        start = len(path.strip("/"))
        sizes = {
            info["name"].lstrip("/")[start:].removeprefix("/"): info["size"]
            for info in found
            if info["type"] != "directory"
        }
        return {name: size for name, size in sizes.items() if size or (name and not name.endswith("/"))}

    @property
    def serves_threads(self) -> bool:
        """Whether several threads may read at once. Stores such as FTP have one connection."""
        with self._access() as (store, _):
            return store.async_impl

    def read(self, start: int, stop: int) -> bytes:
        """Exactly these bytes, in one request."""
        with self._access() as (store, path):
            data = store.cat_file(path, start=start, end=stop) if start < stop else b""
        if len(data) != stop - start:
            raise OSError(errno.EIO, "the file has changed, or the server does not serve byte ranges", str(self))
        return data

    def read_bytes(self) -> bytes:
        return self.read(0, self.stat().st_size)

    def download(self, local: Path) -> None:
        before = self.stat()
        with self._access() as (store, path):
            store.get_file(path, str(local))
        if self.stat() != before or local.stat().st_size != before.st_size:
            raise OSError(errno.EIO, "the file changed while it was being read", str(self))
        if before.st_mtime is not None:
            os.utime(local, (before.st_mtime, before.st_mtime))

    def upload(self, local: Path, overwrite: bool) -> None:
        """The name appears only once all the bytes have arrived."""
        with self._access() as (store, path):
            if _OBJECT_STORES.intersection([store.protocol] if isinstance(store.protocol, str) else store.protocol):
                store.put_file(str(local), path, mode="overwrite" if overwrite else "create")
                return
            folder = path.rpartition("/")[0]
            draft = f"{folder}/{draft_name(self.suffix)}"
            store.makedirs(folder, exist_ok=True)
            try:
                store.put_file(str(local), draft)
                if not overwrite and self.exists():
                    raise FileExistsError
                store.mv(draft, path)
            except BaseException:
                with suppress(Exception):
                    store.rm_file(draft)
                raise

    def unlink(self) -> None:
        with self._access() as (store, path):
            store.rm_file(path)


Place = Path | Url
Named = str | os.PathLike[str] | Url
NAMES: Final = (str, os.PathLike, Url)  # for isinstance


def as_place(name: Named) -> Place:
    if isinstance(name, str) and _SCHEME.match(name):
        return Path(name.removeprefix("file://")) if name.startswith("file://") else Url(name)
    return name if isinstance(name, Url) else Path(name)


def names_folder(name: object) -> bool:
    """Whether this is the name of a folder that exists, or ends with a slash, which `Path` would drop."""
    return isinstance(name, NAMES) and (str(name).endswith("/") or as_place(name).is_dir())


def draft_name(suffix: str) -> str:
    return f".cubezip-{os.urandom(6).hex()}{suffix[:16]}"


def is_draft(name: str) -> bool:
    return bool(re.fullmatch(r"\.cubezip-[0-9a-f]{12}(\.[^.]*)?", name))
