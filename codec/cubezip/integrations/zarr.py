"""The array-to-bytes codec `cubezip` for Zarr format 3."""

import asyncio
import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

from zarr.abc.codec import ArrayBytesCodec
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


@dataclass(frozen=True)
class CubezipCodec(ArrayBytesCodec):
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
