"""Where compiled kernels are kept. numba's own cache falls short in two ways.

It looks only in a folder that it can write to, and so misses kernels that were compiled into a read-only install. And
it numbers its files through an index, so two processes that save at once can be left with each other's machine code.
Here each file is named by a digest of all that its code depends on, and appears whole.
"""

import os
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import xxhash
from numba.core import caching, config
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

_settings: Any = config  # its names are made at run time


class _BesideTheSource(caching.InTreeCacheLocator):
    def ensure_cache_path(self) -> None:
        """It need not be writable."""


class _Installed(caching.CompileResultCacheImpl):
    _locator_classes = [_BesideTheSource]  # noqa: RUF012


class KernelCache(caching.FunctionCache):
    """For a function whose qualified name holds a fingerprint of its source."""

    _impl_class = _Installed

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self.writable = _writable_folder(function)
        # A folder that the user has named stands alone.
        installed = None if self.writable and _settings.CACHE_DIR else Path(self.cache_path)
        self._folders = [folder for folder in dict.fromkeys([self.writable, installed]) if folder]

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba would first import all that it can compile, and scipy: a third of a short command's time.
        rtsys.initialize(target_context)
        name, key = self._entry(sig, target_context.codegen())
        for folder in self._folders:
            with suppress(OSError, EOFError, pickle.UnpicklingError):  # absent, or cut off by a power failure
                stored_key, code = pickle.loads((folder / name).read_bytes())
                if stored_key == key:
                    return self._impl.rebuild(target_context, code)
        return None

    def _save_overload(self, sig: Any, data: Any) -> None:
        if self.writable and self._impl.check_cachable(data):
            name, key = self._entry(sig, data.codegen)
            draft = self.writable / f"{os.urandom(8).hex()}.tmp"
            try:
                draft.write_bytes(dumps((key, self._impl.reduce(data))))
                draft.replace(self.writable / name)
            except OSError:  # a full disk costs the next run a compile, and this one nothing
                with suppress(OSError):
                    draft.unlink()

    def _entry(self, sig: Any, codegen: Any) -> tuple[str, tuple]:
        """The file's name, and the key: signature, CPU, bytecode and closure, and what else changes the code."""
        key = (*self._index_key(sig, codegen), numba.__version__, bool(_settings.BOUNDSCHECK))
        return f"{self._impl.filename_base}.{xxhash.xxh3_64_hexdigest(repr(key).encode())}.nbc", key


def _writable_folder(function: Callable[..., Any]) -> Path | None:
    with suppress(RuntimeError):  # there is none, so each process compiles what the install lacks
        return Path(caching.CompileResultCacheImpl(function).locator.get_cache_path())
    return None


def writable_folder() -> Path | None:
    """The folder under which newly compiled kernels go."""
    folder = _writable_folder(writable_folder)
    return folder and folder.parents[1]
