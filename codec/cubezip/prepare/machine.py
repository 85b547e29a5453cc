"""Processor instructions that numba has no name for, as kernels call them."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from cubezip.kernels.jit import intrinsic
from cubezip.kernels.lanes import WIDTH, Lanes


@intrinsic
def bit_length(_: Any, value: Any) -> Any:
    """As `int.bit_length`, for an unsigned value, and of its type."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sub(args[0].type(value.bitwidth), builder.ctlz(args[0], ir.IntType(1)(0)))

    return value(value), build


@intrinsic
def trailing_zeros(_: Any, value: Any) -> Any:
    """The number of zero bits under the lowest one; all of them for zero."""
    return value(value), lambda context, builder, signature, args: builder.cttz(args[0], ir.IntType(1)(0))


@intrinsic
def bit_count(_: Any, value: Any) -> Any:
    """As `int.bit_count`."""
    return types.int64(types.uint64), lambda context, builder, signature, args: builder.ctpop(args[0])


@intrinsic
def packed(_: Any, condition: Any) -> Any:
    """A bit for each lane of a comparison, the first lane lowest."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(WIDTH)), ir.IntType(64))

    return types.uint64(condition), build


@intrinsic
def unpacked(_: Any, word: Any) -> Any:
    """The reverse of `packed`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], ir.VectorType(ir.IntType(1), WIDTH))

    return Lanes(types.boolean, WIDTH)(types.uint32), build


def plane_of(flags: np.ndarray) -> np.ndarray:
    """The words that `packed` would make of a whole array."""
    return np.packbits(flags, bitorder="little").view(np.uint32)


def _reduction(name: str) -> Any:
    @intrinsic
    def reduce(_: Any, lanes: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            kind = args[0].type
            full_name = f"llvm.vector.reduce.{name}.v{kind.count}{kind.element}"
            return builder.call(
                cgutils.get_or_insert_function(builder.module, ir.FunctionType(kind.element, [kind]), full_name), args
            )

        return lanes.dtype(lanes), build

    return reduce


smallest, largest, union = _reduction("umin"), _reduction("umax"), _reduction("or")  # of unsigned lanes


@intrinsic
def width_of(_: Any, array: Any) -> Any:
    """The bits of an array's items, as a constant; `itemsize` is read at run time."""
    return types.int64(array), lambda *_: ir.IntType(64)(array.dtype.bitwidth)


@intrinsic
def clear(_: Any, array: Any) -> Any:
    """`array[:] = 0`, which numba takes long to compile."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        items = context.make_array(array)(context, builder, args[0])
        cgutils.memset(builder, items.data, builder.mul(items.nitems, items.itemsize), 0)

    return (types.void(array), build) if array.layout == "C" else None


def _word_at(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    if context.enable_boundscheck:
        size = context.make_array(signature.args[0])(context, builder, args[0]).nitems
        cgutils.do_boundscheck(context, builder, builder.add(args[1], args[1].type(7)), size)
    return builder.bitcast(builder.gep(data, [args[1]]), ir.IntType(64).as_pointer())


@intrinsic
def load_word(_: Any, data: Any, index: Any) -> Any:
    """The eight bytes from `index` on."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_word_at(context, builder, signature, args), align=1)

    return types.uint64(data, types.int64), build


@intrinsic
def store_word(_: Any, data: Any, index: Any, word: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _word_at(context, builder, signature, args), align=1)

    return types.void(data, types.int64, types.uint64), build


@intrinsic
def low_bits(_: Any, value: Any, width: Any) -> Any:
    """The low `width` bits of `value`; `width` is under 64."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        one = args[0].type(1)
        return builder.and_(args[0], builder.sub(builder.shl(one, args[1]), one))

    return types.uint64(types.uint64, types.uint64), build
