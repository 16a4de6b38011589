"""A Numba type for one register of float64 lanes, with arithmetic, comparison, loads and stores.

Loops written with it are vectorised at full width by construction, and compile several times
faster than loops left to LLVM's vectoriser. A number mixes with a vector as if in every lane.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, lower_cast, models, register_model

from .simd import VECTOR_BYTES, Emitter

LANES = VECTOR_BYTES // 8
Vector = Any  # for annotations: the type exists only in compiled code
Span = tuple[int, int]  # an address and a number of bytes

FLOATS = ir.VectorType(ir.DoubleType(), LANES)
INTEGERS = ir.VectorType(ir.IntType(64), LANES)


class _VectorType(types.Type):
    pass


class _MaskType(types.Type):
    pass


VECTOR, _mask = _VectorType("vector"), _MaskType("mask")
register_model(_VectorType)(lambda dmm, kind: models.PrimitiveModel(dmm, kind, FLOATS))
register_model(_MaskType)(
    lambda dmm, kind: models.PrimitiveModel(dmm, kind, ir.VectorType(ir.IntType(1), LANES))
)


@lower_cast(types.Number, _VectorType)
def _broadcast(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    number = context.cast(builder, value, source, types.float64)
    return Emitter(context, builder, types.float64).splat(number)


def _define(operation: Any, result: Any, instruction: Any) -> None:
    class Template(AbstractTemplate):
        def generic(self, arguments: Any, keywords: Any) -> Any:
            return result(VECTOR, VECTOR) if VECTOR in arguments else None

    infer_global(operation)(Template)
    lower_builtin(operation, _VectorType, _VectorType)(
        lambda context, builder, signature, values: instruction(builder, *values)
    )


def _arithmetic(name: str) -> Any:
    return lambda builder, left, right: getattr(builder, name)(left, right, flags=["contract"])


def _comparison(symbol: str) -> Any:
    return lambda builder, left, right: builder.fcmp_ordered(symbol, left, right)


_define(operator.add, VECTOR, _arithmetic("fadd"))
_define(operator.sub, VECTOR, _arithmetic("fsub"))
_define(operator.mul, VECTOR, _arithmetic("fmul"))
_define(operator.truediv, VECTOR, _arithmetic("fdiv"))
_define(operator.lt, _mask, _comparison("<"))
_define(operator.gt, _mask, _comparison(">"))
_define(operator.eq, _mask, _comparison("=="))


@intrinsic
def splat(_: Any, number: Any) -> Any:
    return VECTOR(VECTOR), lambda context, builder, signature, values: values[0]


@intrinsic
def where(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(*values)

    return VECTOR(_mask, VECTOR, VECTOR), emit


@intrinsic
def lane_sum(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        total = Emitter(context, builder, types.float64).totals(values)
        return builder.extract_element(total, ir.IntType(32)(0))

    return types.float64(VECTOR), emit


@intrinsic
def nonzero_bits(_: Any, vector: Any) -> Any:
    """An integer with a bit for each lane that is not 0."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        mask = builder.fcmp_unordered("!=", values[0], ir.Constant(FLOATS, None))
        return builder.zext(builder.bitcast(mask, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(VECTOR), emit


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.true_bit)

    return types.int64(types.int64), emit


def _widen(builder: Any, value: Any, dtype: Any) -> Any:
    if isinstance(dtype, types.Float):
        return value if dtype == types.float64 else builder.fpext(value, FLOATS)
    return (builder.sitofp if getattr(dtype, "signed", False) else builder.uitofp)(value, FLOATS)


def _remaining(code: Emitter, array_type: Any, array: Any, index: Any) -> Any:
    view = code.context.make_array(array_type)(code.context, code.builder, array)
    return code.builder.sub(code.builder.extract_value(view.shape, 0), index)


def _entry(code: Emitter, array_type: Any, array: Any, index: Any) -> Any:
    return code.builder.load(code.address(array_type, array, index))


def _gathered(code: Emitter, array_type: Any, array: Any, start: Any) -> Any:
    entries = [_entry(code, array_type, array, code.plus(start, lane)) for lane in range(LANES)]
    vector = ir.Constant(ir.VectorType(entries[0].type, LANES), None)
    for lane, entry in enumerate(entries):
        vector = code.builder.insert_element(vector, entry, start.type(lane))
    return vector


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """array[start : start + LANES] of a contiguous array that is padded to whole vectors."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        code = Emitter(context, builder, types.float64)
        return _widen(builder, code.load(code.address(array, *values)), array.dtype)

    return VECTOR(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, start: Any, vector: Any) -> Any:
    """The reverse of `load`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        code = Emitter(context, builder, types.float64)
        code.store(
            code.converted(values[2], context.get_data_type(array.dtype)),
            code.address(array, *values[:2]),
        )

    return types.void(array, types.intp, VECTOR), emit


@intrinsic
def load_within(_: Any, array: Any, start: Any) -> Any:
    """Like `load`, for any real dtype, stride and length: lanes past the end are 0."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        code = Emitter(context, builder, types.float64)
        count = _remaining(code, array, *values)
        address = code.address(array, *values)
        result = cgutils.alloca_once(builder, ir.VectorType(address.type.pointee, LANES))
        whole = builder.icmp_signed(">=", count, count.type(LANES))
        strided = array.layout == "A"
        with builder.if_else(whole, likely=True) as (inside, at_end):
            with inside:
                vector = _gathered(code, array, *values) if strided else code.load(address)
                builder.store(vector, result)
            with at_end:
                if strided:
                    builder.store(ir.Constant(vector.type, None), result)
                    with code.loop(count.type(0), count) as lane:
                        entry = _entry(code, array, values[0], builder.add(values[1], lane))
                        builder.store(
                            builder.insert_element(builder.load(result), entry, lane), result
                        )
                else:
                    builder.store(code.load(address, mask=code.first_lanes(count)), result)
        return _widen(builder, builder.load(result), array.dtype)

    return VECTOR(array, types.intp), emit


@intrinsic
def store_within(_: Any, array: Any, start: Any, vector: Any) -> Any:
    """Like `store`, for a contiguous array of any length: drops lanes past the end."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        code = Emitter(context, builder, types.float64)
        count = _remaining(code, array, *values[:2])
        address = code.address(array, *values[:2])
        whole = builder.icmp_signed(">=", count, count.type(LANES))
        value = code.converted(values[2], context.get_data_type(array.dtype))
        with builder.if_else(whole, likely=True) as (inside, at_end):
            with inside:
                code.store(value, address)
            with at_end:
                code.store(value, address, code.first_lanes(count))

    return types.void(array, types.intp, VECTOR), emit


@intrinsic
def span(_: Any, matrix: Any, first: Any, count: Any) -> Any:
    """The address and the bytes of `count` rows from `first` on, which may lie past the end."""
    pair = types.UniTuple(types.intp, 2)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        view = context.make_array(matrix)(context, builder, values[0])
        stride = builder.extract_value(view.strides, 0)
        address = builder.add(
            builder.ptrtoint(view.data, stride.type), builder.mul(values[1], stride)
        )
        return context.make_tuple(builder, pair, (address, builder.mul(values[2], stride)))

    return pair(matrix, types.intp, types.intp), emit


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start reading array[index], which may lie past the end."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        code = Emitter(context, builder, types.float64)
        code.prefetch(builder.ptrtoint(code.address(array, *values), values[1].type))

    return types.void(array, types.intp), emit
