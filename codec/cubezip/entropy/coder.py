"""The C coder, as Python and numba see it."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from cubezip.entropy._rans import ffi, lib
from cubezip.entropy.tables import tables
from cubezip.errors import DamageError, UsageError
from cubezip.kernels.jit import inline, intrinsic, kernel
from cubezip.kernels.lanes import address_of

TABLE_SHIFT = lib.CZ_PRECISION
MAX_SHIFT = lib.CZ_MAX_SHIFT  # raw bits of a residual
SLACK = lib.CZ_BLOCK_BYTES  # an encoder gives up when less than this is left of its buffer
LONG_STREAM = 1 << 18  # cells, from which on a second set of states is worth its bytes

VARIANTS = {ffi.string(each.name).decode(): each for each in map(lib.cz_variant_at, range(3)) if each}


def variant() -> Any:
    """The fastest variant, or the one that CUBEZIP_VARIANT names."""
    name = os.environ.get("CUBEZIP_VARIANT") or next(iter(VARIANTS))
    if name not in VARIANTS:
        raise UsageError(f"CUBEZIP_VARIANT is {name!r}, but this processor runs only {', '.join(VARIANTS)}")
    return VARIANTS[name]


def address(pointer: Any) -> int:
    return int(ffi.cast("intptr_t", pointer))


def sets_for(cells: int) -> int:
    """The sets of states in a stream that codes so many cells by tables."""
    return 1 if cells < LONG_STREAM else 2


def encoded(buffer: np.ndarray, sets: int, write: Callable[[Any], None]) -> memoryview | None:
    """What `write` codes into the stream that it is given, at the end of `buffer`; None if that does not fit."""
    stream = ffi.new("cz_stream *")
    lib.cz_begin_encoding(stream, sets, ffi.from_buffer("uint8_t[]", buffer), len(buffer))
    write(stream)
    length = lib.cz_end_encoding(stream)
    return buffer[-length:].data if length else None


@intrinsic
def call(typing: Any, function: Any, arguments: Any) -> Any:
    """Call C with a tuple of addresses and sizes."""

    def lower(context: Any, builder: Any, signature: Any, given: Any) -> None:
        words = cgutils.unpack_tuple(builder, given[1])
        kind = ir.FunctionType(ir.VoidType(), [word.type for word in words])
        builder.call(builder.inttoptr(given[0], kind.as_pointer()), words)

    return types.none(types.intp, arguments), lower


@kernel
def _push(
    function: int, stream: int, tokens: np.ndarray, contexts: np.ndarray, residuals: np.ndarray, shapes: np.ndarray
) -> None:
    entries, cells = tokens[0].size, residuals.shape[1]
    for row in range(len(shapes) - 1, -1, -1):
        if shapes[row] >= 0:
            symbols = address_of(contexts, row * cells, cells), address_of(residuals, row * cells, cells)
            call(function, (stream, address_of(tokens, shapes[row] * entries, entries), *symbols, cells))


def encode(contexts: np.ndarray, residuals: np.ndarray, shapes: np.ndarray, buffer: np.ndarray) -> memoryview | None:
    """Code rows of native int32 residuals and their uint16 contexts into the end of `buffer`; None if they do not fit.

    Each row takes the tables of its shape, or is left out if that is negative.
    """
    function, sets = address(variant().encode), sets_for(np.count_nonzero(shapes >= 0) * residuals.shape[1])
    return encoded(buffer, sets, lambda to: _push(function, address(to), tables().tokens, contexts, residuals, shapes))


class Source(NamedTuple):
    """The addresses through which a kernel pulls residuals; cached kernels cannot hold them as constants."""

    function: int
    stream: int
    slots: int
    shape_bytes: int  # from one shape's slots to the next's


NO_SOURCE = Source(0, 0, 0, 0)


class Decoder:
    """Keeps a stream and its tables alive while kernels pull from its `source`."""

    def __init__(self, data: bytes | memoryview, sets: int) -> None:
        self._data, self.stream = ffi.from_buffer("uint8_t[]", data), ffi.new("cz_stream *")
        lib.cz_begin_decoding(self.stream, sets, self._data, len(data))
        self._slots = tables().slots  # threads that race to build the tables each get their own
        slots = address(ffi.from_buffer(self._slots))
        self.source = Source(address(variant().decode), address(self.stream), slots, self._slots.strides[0])

    @property
    def unread(self) -> int:
        """The bytes of the stream that the lanes have yet to take in."""
        return int(self.stream.last - self.stream.next)

    def finish(self) -> None:
        if not lib.cz_end_decoding(self.stream):
            raise DamageError("a tile's residuals are damaged")


@inline
def pull(source: Source, shape: int, contexts: np.ndarray, residuals: np.ndarray, at: int, count: int) -> None:
    """Decode `count` residuals to flat index `at`, under the first contexts."""
    symbols = address_of(contexts, 0, count), address_of(residuals, at, count)
    call(source.function, (source.stream, source.slots + shape * source.shape_bytes, *symbols, count))
