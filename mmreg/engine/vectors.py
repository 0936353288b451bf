"""Explicit float32 vectors for compiled code. LLVM lowers them to whatever the CPU has.

This is the only module that writes LLVM by hand.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
_INDEX = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INDICES = ir.VectorType(_INDEX, LANES)
_ZEROS = ir.Constant(_FLOATS, [0.0] * LANES)

_Lowering = tuple[Any, Callable[..., Any]]


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(f"float32x{LANES}")


_vector = _VectorType()


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _define_operator(operation: Callable[..., Any], instruction: str) -> None:
    type_callable(operation)(lambda _: lambda a, b: _vector if a == b == _vector else None)
    lower_builtin(operation, _vector, _vector)(
        lambda _context, builder, _signature, args: getattr(builder, instruction)(*args, flags=["contract"])
    )


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")


def _repeat(builder: Any, scalar: Any) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, LANES), ir.Undefined)
    return builder.shuffle_vector(builder.insert_element(empty, scalar, _INDEX(0)), empty, _INDICES([0] * LANES))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Where element args[1] of the contiguous array args[0] is, counting across rows."""
    return builder.gep(context.make_array(signature.args[0])(context, builder, args[0]).data, [args[1]])


@intrinsic
def splat(_: Any, value: Any) -> _Lowering:
    """`value` in every lane."""
    return _vector(types.float32), lambda _context, builder, _signature, args: _repeat(builder, args[0])


@intrinsic
def load(_: Any, array: Any, offset: Any) -> _Lowering:
    """LANES elements of an int32 or float32 array. It may read past the end: see `counts.table`."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.VectorType(context.get_value_type(array.dtype), LANES)
        loaded = builder.load(builder.bitcast(_address(context, builder, signature, args), kind.as_pointer()), align=4)
        return loaded if array.dtype == types.float32 else builder.sitofp(loaded, _FLOATS)

    return _vector(array, types.int64), lower


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> _Lowering:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, args), _FLOATS.as_pointer())
        builder.store(args[2], address, align=4)

    return types.void(array, types.int64, _vector), lower


@intrinsic
def replace_lane(_: Any, vector: Any, index: Any, replacement: Any) -> _Lowering:
    """`vector` with one lane taken from `replacement`. An index outside the vector changes nothing."""

    def lower(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        wanted = _repeat(builder, builder.trunc(args[1], _INDEX))
        return builder.select(builder.icmp_signed("==", wanted, _INDICES(list(range(LANES)))), args[2], args[0])

    return _vector(_vector, types.int64, _vector), lower


@intrinsic
def lane(_: Any, vector: Any, index: Any) -> _Lowering:
    return types.float32(_vector, types.int64), lambda _c, builder, _s, args: builder.extract_element(*args)


@intrinsic
def cumulative_sum(_: Any, vector: Any) -> _Lowering:
    def lower(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        total, reach = args[0], 1
        while reach < LANES:
            shifted = builder.shuffle_vector(_ZEROS, total, _INDICES([LANES + i - reach for i in range(LANES)]))
            total, reach = builder.fadd(total, shifted), 2 * reach
        return total

    return _vector(_vector), lower


@intrinsic
def is_below(_: Any, vector: Any, limit: Any) -> _Lowering:
    """1 in the lanes where `vector < limit`, else 0."""

    def lower(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *args), _FLOATS([1.0] * LANES), _ZEROS)

    return _vector(_vector, _vector), lower


@intrinsic
def count_below(_: Any, vector: Any, limit: Any) -> _Lowering:
    def lower(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", *args), ir.IntType(LANES))
        return builder.zext(builder.ctpop(bits), ir.IntType(64))

    return types.int64(_vector, _vector), lower


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> _Lowering:
    """Start fetching an element into the cache. Any offset is safe."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, args), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INDEX, _INDEX, _INDEX])
        for_reading, keep_close, is_data = _INDEX(0), _INDEX(3), _INDEX(1)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, for_reading, keep_close, is_data])

    return types.void(array, types.int64), lower
