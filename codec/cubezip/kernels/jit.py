"""How every kernel is compiled."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
import numba.extending
import xxhash

from cubezip.kernels.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# numba's own annotations leave out some options, and count an intrinsic's typing context among its arguments.
njit: Any = numba.njit
intrinsic: Callable[[Callable[..., Any]], Any] = numba.extending.intrinsic

PACKAGE = Path(__file__).parents[1]
IMPORT = re.compile(rb"^from cubezip\.([\w.]+) import", re.MULTILINE)


@cache
def fingerprint(module: str) -> str:
    """A digest of a module of this package and of all that it imports from the package."""
    path = PACKAGE.joinpath(*module.split(".")).with_suffix(".py")
    source = path.read_bytes() if path.exists() else b""
    imported = "".join(fingerprint(name.decode()) for name in IMPORT.findall(source))
    return xxhash.xxh32_hexdigest(source + imported.encode())


def _cached(function: Function, nogil: bool = True, **options: bool) -> Function:
    # numba names its cache after the function, and by itself would miss an edit to a callee in another file.
    function.__qualname__ += "_" + fingerprint(function.__module__.removeprefix("cubezip."))
    compiled = njit(nogil=nogil, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    compiled._cache = KernelCache(function)
    return compiled


def kernel(function: Function) -> Function:
    """Compile a function that Python or other kernels call: cached, and free of the GIL.

    It works in the caller's arrays and makes none. That spares it numba's reference counts, whose atomic updates
    otherwise land in inner loops wherever a tuple of arrays is passed on.
    """
    return _cached(function, _nrt=False)


def brief_kernel(function: Function) -> Function:
    """Like `kernel`, for a call of a few microseconds. It keeps the GIL: waking another thread would take longer."""
    return _cached(function, nogil=False, _nrt=False)


def allocating_kernel(function: Function) -> Function:
    """Like `kernel`, for a function that makes arrays."""
    return _cached(function, _nrt=True)


def _for_kernels(function: Function, **options: bool) -> Function:
    return njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False, **options)(function)


def subroutine(function: Function) -> Function:
    """Compile a large function that only kernels call. An entry for Python would take as long again to compile."""
    return _for_kernels(function)


def inline(function: Function) -> Function:
    """Compile a small function into the kernels that call it."""
    return _for_kernels(function, forceinline=True)
