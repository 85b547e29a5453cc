"""The array-to-bytes codec `cubezip` for Zarr format 3."""

import asyncio
import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
from zarr.abc.codec import ArrayBytesCodec, ArrayBytesCodecPartialEncodeMixin
from zarr.abc.store import ByteSetter
from zarr.core.array_spec import ArraySpec
from zarr.core.buffer import Buffer, NDBuffer

from cubezip.container.layout import sample_type
from cubezip.container.pipeline import cpu_count
from cubezip.errors import DamageError
from cubezip.integrations import chunks
from cubezip.segment import Level


@cache
def _workers(process: int) -> ThreadPoolExecutor:
    """One a CPU: the event loop's own pool has more, which fight over the caches. A forked child needs new ones."""
    return ThreadPoolExecutor(cpu_count(), "cubezip")


async def _off_the_loop(work: Callable[..., Any], *arguments: Any) -> Any:
    return await asyncio.get_running_loop().run_in_executor(_workers(os.getpid()), work, *arguments)


def _is_fill(chunk: np.ndarray, spec: ArraySpec) -> bool:
    """Bit for bit, so that a NaN keeps its payload."""
    fill = np.array(spec.fill_value, chunk.dtype).tobytes()
    parts: Any = np.nditer(chunk, ["external_loop", "buffered"])
    return all(part.tobytes() == fill * len(part) for part in parts)


def _covers(selection: Any, shape: tuple[int, ...]) -> bool:
    """Whether a selection is all of a chunk, in order."""
    parts = zip(selection, map(range, shape), strict=True)
    return all(isinstance(part, slice) and axis[part] == axis for part, axis in parts)


@dataclass(frozen=True)
class CubezipCodec(ArrayBytesCodec, ArrayBytesCodecPartialEncodeMixin):
    """Each chunk becomes an archive. Without `band_axis`, the axis is found from each chunk's samples."""

    is_fixed_size = False

    level: Level = "default"
    band_axis: int | None = None

    def __post_init__(self) -> None:
        chunks.check_options(self.level, self.band_axis)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return cls(**data.get("configuration") or {})

    def to_dict(self) -> dict[str, Any]:
        return {"name": "cubezip", "configuration": {"level": self.level, "band_axis": self.band_axis}}

    def evolve_from_array_spec(self, array_spec: ArraySpec) -> Self:
        """Zarr calls this when an array is made, also inside shards, so a misfit is refused before any write."""
        sample_type(array_spec.dtype.to_native_dtype())
        if self.band_axis is not None:
            chunks.axis_number(self.band_axis, array_spec.ndim)
        return self

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: ArraySpec) -> int:
        raise NotImplementedError

    # All codecs share one event loop, so the work goes to threads.
    async def _encode_single(self, chunk_data: NDBuffer, chunk_spec: ArraySpec) -> Buffer:
        return await _off_the_loop(self._encode_sync, chunk_data, chunk_spec)

    async def _decode_single(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> NDBuffer:
        return await _off_the_loop(self._decode_sync, chunk_data, chunk_spec)

    async def _encode_partial_single(
        self, byte_setter: ByteSetter, chunk_array: NDBuffer, selection: Any, chunk_spec: ArraySpec
    ) -> None:
        """Zarr leaves each write to a lone codec that has this. Its own search for fill takes as long as encoding."""
        whole = _covers(selection, chunk_spec.shape)
        old = None if whole else await byte_setter.get(chunk_spec.prototype)
        new = await _off_the_loop(self._updated, old, chunk_array.as_numpy_array(), selection, chunk_spec)
        await (byte_setter.delete() if new is None else byte_setter.set(new))

    def _updated(self, old: Buffer | None, values: np.ndarray, selection: Any, spec: ArraySpec) -> Buffer | None:
        """The stored chunk with the values put in, or None if it need not be stored."""
        dtype = spec.dtype.to_native_dtype()
        if _covers(selection, spec.shape) and values.shape == spec.shape:
            chunk = values.astype(dtype, copy=False)
        else:
            stored = None if old is None else self._decode_sync(old, spec)
            chunk = np.full(spec.shape, spec.fill_value, dtype) if stored is None else stored.as_numpy_array()
            chosen = np.broadcast_to(False, spec.shape)[selection]
            # Beside a list of indices, the selection keeps the axes that an integer has dropped from the values.
            chunk[selection] = values.reshape(chosen.shape) if values.size == chosen.size else values
        if not spec.config.write_empty_chunks and _is_fill(chunk, spec):
            return None
        return self._encode_sync(spec.prototype.nd_buffer.from_numpy_array(chunk), spec)

    def _encode_sync(self, chunk_data: NDBuffer, chunk_spec: ArraySpec) -> Buffer:
        chunk = chunk_data.as_numpy_array().astype(chunk_spec.dtype.to_native_dtype(), copy=False)
        data = chunks.encode(chunk, self.level, chunks.band_axis_of(chunk, self.band_axis))
        return chunk_spec.prototype.buffer.from_bytes(data)

    def _decode_sync(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> NDBuffer:
        dtype = chunk_spec.dtype.to_native_dtype()
        samples = chunks.decode(chunk_data.as_numpy_array().data, math.prod(chunk_spec.shape) * dtype.itemsize)
        if samples.dtype.name != dtype.name:
            raise DamageError(f"a chunk holds {samples.dtype.name} in an array of {dtype.name}")
        chunk = samples.astype(dtype, copy=False).reshape(chunk_spec.shape)
        return chunk_spec.prototype.nd_buffer.from_numpy_array(chunk)
