"""Fixed-width vectors for numba kernels.

A `Lanes` value is an LLVM vector, which LLVM cuts to fit the processor at hand, so a kernel is written once for every
instruction set. Each operation acts on every lane by itself, with IEEE rounding and no fusing, and therefore gives the
same bits everywhere. A scalar beside a vector takes the vector's element type.

`load`, `store` and `item` index a C-contiguous array as if it were flat, and check bounds under NUMBA_BOUNDSCHECK=1.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from cubezip.kernels.jit import inline, intrinsic
from cubezip.kernels.scratch import CACHE_LINE

WIDTH = 32  # of `load` and `splat`: one block of the entropy coder
NARROW = 8  # of `load_narrow`, for kernels that keep many vectors in registers

Vector = Any  # how kernels annotate a `Lanes` value
INDEX = ir.IntType(32)


class Lanes(types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Lanes({dtype}, {width})")


@register_model(Lanes)
class LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.width))


def _is_float(kind: Lanes) -> bool:
    return isinstance(kind.dtype, types.Float)


def _shuffle(builder: Any, value: Any, order: Any) -> Any:
    return builder.shuffle_vector(value, value, ir.Constant(ir.VectorType(INDEX, len(order)), list(order)))


def _spread(context: Any, builder: Any, value: Any, kind: types.Type, wanted: Lanes) -> Any:
    if isinstance(kind, Lanes):
        return value
    empty = ir.Constant(context.get_value_type(wanted), ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, kind, wanted.dtype), INDEX(0))
    return _shuffle(builder, first, [0] * wanted.width)


def _common(a: types.Type, b: types.Type) -> Lanes | None:
    vectors = {kind for kind in (a, b) if isinstance(kind, Lanes)}
    return vectors.pop() if len(vectors) == 1 else None


def _binary(function: Any, emit: Callable[[Any, Lanes, Any, Any], Any], compares: bool = False) -> None:
    @type_callable(function)
    def infer(context: Any) -> Any:
        def result(a: types.Type, b: types.Type) -> Lanes | None:
            kind = _common(a, b)
            return Lanes(types.boolean, kind.width) if kind and compares else kind

        return result

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = _common(*signature.args)
        assert kind
        a, b = (_spread(context, builder, *pair, kind) for pair in zip(arguments, signature.args, strict=True))
        return emit(builder, kind, a, b)

    for operands in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
        lower_builtin(function, *operands)(lower)


def _instruction(for_floats: str, for_integers: str) -> Any:
    return lambda builder, kind, a, b: getattr(builder, for_floats if _is_float(kind) else for_integers)(a, b)


def _comparison(symbol: str) -> Any:
    def emit(builder: Any, kind: Lanes, a: Any, b: Any) -> Any:
        if _is_float(kind):
            return builder.fcmp_ordered(symbol, a, b)
        return (builder.icmp_signed if kind.dtype.signed else builder.icmp_unsigned)(symbol, a, b)

    return emit


def _selection(symbol: str) -> Any:
    return lambda builder, kind, a, b: builder.select(_comparison(symbol)(builder, kind, a, b), a, b)


def minimum(a: Vector, b: Vector) -> Vector:
    """`a` where it is less than `b`, else `b`: a NaN in `a` gives `b`."""


def maximum(a: Vector, b: Vector) -> Vector:
    """`a` where it is greater than `b`, else `b`: a NaN in `a` gives `b`."""


def high_product(a: Vector, b: Vector) -> Vector:
    """The upper half of the product of signed integers: `a * b >> 16` for int16."""


def midpoint(a: Vector, b: Vector) -> Vector:
    """`a + b + 1 >> 1` of integers that are not negative, without overflow."""


def _widened(extend: str, combine: Callable[[Any, Any, Any, Any], Any]) -> Any:
    def emit(builder: Any, kind: Lanes, a: Any, b: Any) -> Any:
        wide = ir.VectorType(ir.IntType(2 * kind.dtype.bitwidth), kind.width)
        a, b = (getattr(builder, extend)(value, wide) for value in (a, b))
        result = combine(builder, a, b, lambda constant: ir.Constant(wide, [constant] * kind.width))
        return builder.trunc(result, ir.VectorType(ir.IntType(kind.dtype.bitwidth), kind.width))

    return emit


def _high_product(builder: Any, a: Any, b: Any, constant: Any) -> Any:
    return builder.lshr(builder.mul(a, b), constant(a.type.element.width // 2))


def _midpoint(builder: Any, a: Any, b: Any, constant: Any) -> Any:
    return builder.lshr(builder.add(builder.add(a, b), constant(1)), constant(1))


for _name, _instructions in {
    "add": ("fadd", "add"),
    "sub": ("fsub", "sub"),
    "mul": ("fmul", "mul"),
    "truediv": ("fdiv", ""),
    "and": ("", "and_"),
    "or": ("", "or_"),
    "xor": ("", "xor"),
    "lshift": ("", "shl"),
    "rshift": ("", "ashr"),
}.items():
    for _form in (f"__{_name}__", f"__i{_name}__"):
        _binary(getattr(operator, _form), _instruction(*_instructions))
for _function, _symbol in ((operator.lt, "<"), (operator.gt, ">"), (operator.eq, "=="), (operator.ne, "!=")):
    _binary(_function, _comparison(_symbol), compares=True)
_binary(minimum, _selection("<"))
_binary(maximum, _selection(">"))
_binary(high_product, _widened("sext", _high_product))
_binary(midpoint, _widened("zext", _midpoint))


def _element(context: Any, builder: Any, kind: types.Array, array: Any, index: Any, count: Any) -> Any:
    view = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for end in (index, builder.add(index, builder.sub(count, index.type(1)))):
            cgutils.do_boundscheck(context, builder, end, view.nitems)
    return builder.gep(view.data, [index])


def _address(context: Any, builder: Any, kind: types.Array, array: Any, index: Any, lanes: Lanes) -> Any:
    first = _element(context, builder, kind, array, index, index.type(lanes.width))
    return builder.bitcast(first, context.get_value_type(lanes).as_pointer())


@intrinsic
def address_of(typing: Any, array: Any, index: Any, count: Any) -> Any:
    """Where `count` elements from `index` on are, for C."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ptrtoint(_element(context, builder, array, *arguments), cgutils.intp_t)

    return (types.intp(array, types.intp, types.intp), lower) if array.layout == "C" else None


@intrinsic
def item(typing: Any, array: Any, index: Any) -> Any:
    """One element, without the steps that numba spends on a negative index."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_element(context, builder, array, arguments[0], arguments[1], cgutils.intp_t(1)))

    return (array.dtype(array, types.intp), lower) if array.layout == "C" else None


def _loader(width: int) -> Any:
    @intrinsic
    def load(typing: Any, array: Any, index: Any) -> Any:
        lanes = Lanes(array.dtype, width)

        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.load(_address(context, builder, array, arguments[0], arguments[1], lanes), align=1)

        return (lanes(array, types.intp), lower) if array.layout == "C" else None

    return load


def _splatter(width: int) -> Any:
    @intrinsic
    def splat(typing: Any, value: Any) -> Any:
        lanes = Lanes(value, width)
        return lanes(value), lambda context, builder, _, arguments: _spread(
            context, builder, arguments[0], value, lanes
        )

    return splat


load, load_narrow = _loader(WIDTH), _loader(NARROW)
splat, splat_narrow = _splatter(WIDTH), _splatter(NARROW)


def _convert(context: Any, builder: Any, value: Any, source: Lanes, target: Lanes) -> Any:
    wanted = context.get_value_type(target)
    if source == target:
        return value
    if _is_float(source) and _is_float(target):
        return (builder.fpext if target.dtype.bitwidth > source.dtype.bitwidth else builder.fptrunc)(value, wanted)
    if _is_float(source):
        return builder.fptosi(value, wanted)
    if _is_float(target):
        return (builder.sitofp if source.dtype.signed else builder.uitofp)(value, wanted)
    if target.dtype.bitwidth < source.dtype.bitwidth:
        return builder.trunc(value, wanted)
    return (builder.sext if source.dtype.signed else builder.zext)(value, wanted)


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """Write the lanes from `index` on, converted as by `cast`."""
    lanes = Lanes(array.dtype, value.width)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, array, arguments[0], arguments[1], lanes)
        builder.store(_convert(context, builder, arguments[2], value, lanes), address, align=1)

    return (types.none(array, types.intp, value), lower) if array.layout == "C" else None


@intrinsic
def cast(typing: Any, value: Any, dtype: Any) -> Any:
    """Convert each lane. A float is cut towards zero, and must fit."""
    lanes = Lanes(dtype.instance_type, value.width)
    return lanes(value, dtype), lambda context, builder, _, given: _convert(context, builder, given[0], value, lanes)


@intrinsic
def view(typing: Any, value: Any, dtype: Any) -> Any:
    """The same bits as lanes of another type."""
    lanes = Lanes(dtype.instance_type, value.width * value.dtype.bitwidth // dtype.instance_type.bitwidth)
    return lanes(value, dtype), lambda context, builder, _, given: builder.bitcast(
        given[0], context.get_value_type(lanes)
    )


@inline
def magnitude(value: Vector) -> Vector:
    """The absolute value of single-precision lanes."""
    return view(view(value, np.int32) & 0x7FFFFFFF, np.float32)


@intrinsic
def where(typing: Any, condition: Any, yes: Any, no: Any) -> Any:
    """`yes` in the lanes where the condition holds, else `no`. One of the two may be a scalar."""
    lanes = _common(yes, no)
    assert lanes

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a, b = _spread(context, builder, arguments[1], yes, lanes), _spread(context, builder, arguments[2], no, lanes)
        return builder.select(arguments[0], a, b)

    return lanes(condition, yes, no), lower


@intrinsic
def lane_numbers(typing: Any) -> Any:
    """0, 1, 2 and so on, as int32."""
    return Lanes(types.int32, WIDTH)(), lambda *_: ir.Constant(ir.VectorType(INDEX, WIDTH), list(range(WIDTH)))


@intrinsic
def total(typing: Any, value: Any) -> Any:
    """The sum of the lanes: the upper half is added to the lower until one lane is left."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums, add = arguments[0], _instruction("fadd", "add")
        while half := sums.type.count // 2:
            low, high = _shuffle(builder, sums, range(half)), _shuffle(builder, sums, range(half, 2 * half))
            sums = add(builder, value, low, high)
        return builder.extract_element(sums, INDEX(0))

    return value.dtype(value), lower


@intrinsic
def pick(typing: Any, table: Any, index: Any) -> Any:
    """Look each lane of `index`, from 0 to NARROW - 1, up in a narrow vector. LLVM makes a permutation of this."""
    lanes = Lanes(table.dtype, index.width)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = ir.Constant(context.get_value_type(lanes), ir.Undefined)
        for lane in map(INDEX, range(index.width)):
            chosen = builder.extract_element(arguments[0], builder.extract_element(arguments[1], lane))
            result = builder.insert_element(result, chosen, lane)
        return result

    return lanes(table, index), lower


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Ask for the cache lines of `load(array, index)`. The index may lie outside the array."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        first = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, INDEX, INDEX, INDEX])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for line in range(0, WIDTH * array.dtype.bitwidth // 8, CACHE_LINE):
            builder.call(function, [builder.gep(first, [INDEX(line)]), INDEX(0), INDEX(3), INDEX(1)])

    return types.none(array, types.intp), lower


@intrinsic
def interleave(typing: Any, a: Any, b: Any) -> Any:
    """The lanes of `a` and `b` in turn, as two vectors."""
    pair = types.UniTuple(a, 2)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        order = [lane + side * a.width for lane in range(a.width) for side in range(2)]
        masks = (ir.Constant(ir.VectorType(INDEX, a.width), half) for half in (order[: a.width], order[a.width :]))
        return context.make_tuple(builder, pair, [builder.shuffle_vector(*arguments, mask) for mask in masks])

    return pair(a, a), lower


@intrinsic
def swap_bytes(typing: Any, value: Any) -> Any:
    """Each lane in the other byte order."""
    size = value.dtype.bitwidth // 8

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        as_bytes = builder.bitcast(arguments[0], ir.VectorType(ir.IntType(8), size * value.width))
        swapped = _shuffle(builder, as_bytes, [byte ^ size - 1 for byte in range(size * value.width)])
        return builder.bitcast(swapped, arguments[0].type)

    return value(value), lower


@intrinsic
def gather(typing: Any, array: Any, first: Any, index: Any) -> Any:
    """The elements at flat indices `first + index`. Single loads, which beat gather instructions on many processors."""
    lanes, single = Lanes(array.dtype, index.width), Lanes(array.dtype, 1)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = ir.Constant(context.get_value_type(lanes), ir.Undefined)
        for lane in map(INDEX, range(index.width)):
            offset = context.cast(builder, builder.extract_element(arguments[2], lane), index.dtype, types.intp)
            address = _address(context, builder, array, arguments[0], builder.add(arguments[1], offset), single)
            result = builder.insert_element(result, builder.extract_element(builder.load(address), INDEX(0)), lane)
        return result

    return (lanes(array, types.intp, index), lower) if array.layout == "C" else None
