"""Explicit float32 vectors for compiled code, and a few hints. LLVM lowers them to whatever the CPU has.

This is the only module that writes LLVM by hand.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, imputils

LANES = 8
_INDEX = ir.IntType(32)
_WHOLE = ir.IntType(64)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INDICES = ir.VectorType(_INDEX, LANES)
_ZEROS = _FLOATS([0.0] * LANES)

_Lowering = tuple[Any, Callable[..., Any]]
_intrinsic: Callable[[Callable[..., _Lowering]], Callable[..., Any]] = extending.intrinsic


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(f"float32x{LANES}")


_vector = _VectorType()


@extending.register_model(_VectorType)
class _VectorModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _define_operator(operation: Callable[..., Any], instruction: str) -> None:
    extending.type_callable(operation)(lambda _: lambda a, b: _vector if a == b == _vector else None)
    extending.lower_builtin(operation, _vector, _vector)(
        lambda _context, builder, _signature, args: getattr(builder, instruction)(*args, flags=["contract"])
    )


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


def _repeat(builder: Any, scalar: Any) -> Any:
    empty = ir.VectorType(scalar.type, LANES)(ir.Undefined)
    return builder.shuffle_vector(builder.insert_element(empty, scalar, _INDEX(0)), empty, _INDICES([0] * LANES))


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    """Where an element of a contiguous array is, counting across rows."""
    return builder.gep(context.make_array(kind)(context, builder, array).data, [offset])


def _read(builder: Any, address: Any, element: Any) -> Any:
    return builder.load(builder.bitcast(address, ir.VectorType(element, LANES).as_pointer()), align=2)


@_intrinsic
def splat(_: Any, value: Any) -> _Lowering:
    """`value` in every lane."""
    return _vector(types.float32), lambda _context, builder, _signature, args: _repeat(builder, args[0])


@_intrinsic
def load(_: Any, array: Any, offset: Any) -> _Lowering:
    """LANES elements of a float32 or integer array. It may read past the end: see `counts.table`."""

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        loaded = _read(builder, _address(context, builder, array, *args), context.get_value_type(array.dtype))
        return loaded if array.dtype == types.float32 else builder.sitofp(loaded, _FLOATS)

    return _vector(array, types.int64), lower


@_intrinsic
def load_plus(_: Any, counts: Any, offset: Any, added: Any) -> _Lowering:
    """`load` of counts that fit 32 bits, with an integer added before they are rounded to float32."""

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        loaded = _read(builder, _address(context, builder, counts, *args[:2]), context.get_value_type(counts.dtype))
        if counts.dtype.bitwidth != _INDEX.width:
            loaded = (builder.trunc if counts.dtype.bitwidth > _INDEX.width else builder.sext)(loaded, _INDICES)
        return builder.sitofp(builder.add(loaded, _repeat(builder, args[2])), _FLOATS)

    return _vector(counts, types.int64, types.int32), lower


@_intrinsic
def gather(_: Any, array: Any, indices: Any, offset: Any) -> _Lowering:
    """array[indices[offset:offset + LANES]], for a float32 array and unsigned indices."""

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        first = _address(context, builder, indices, args[1], args[2])
        gathered = _ZEROS
        for i in range(LANES):
            index = builder.zext(builder.load(builder.gep(first, [_WHOLE(i)])), _WHOLE)
            value = builder.load(_address(context, builder, array, args[0], index))
            gathered = builder.insert_element(gathered, value, _INDEX(i))
        return gathered

    return _vector(array, indices, types.int64), lower


@_intrinsic
def find(_: Any, array: Any, offset: Any, value: Any) -> _Lowering:
    """The first lane of array[offset:offset + LANES] that holds the integer `value`, or LANES."""

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        loaded = _read(builder, _address(context, builder, array, *args[:2]), args[2].type)
        equal = builder.bitcast(builder.icmp_signed("==", loaded, _repeat(builder, args[2])), ir.IntType(LANES))
        return builder.zext(builder.cttz(equal, ir.IntType(1)(0)), _WHOLE)

    return types.int64(array, types.int64, array.dtype), lower


@_intrinsic
def non_zero_bits(_: Any, array: Any, offset: Any) -> _Lowering:
    """A bit for each of 2 × LANES integers, set if it isn't zero. It may read past the end, as `load` does."""

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        kind = ir.VectorType(context.get_value_type(array.dtype), 2 * LANES)
        loaded = builder.load(builder.bitcast(_address(context, builder, array, *args), kind.as_pointer()), align=2)
        bits = builder.bitcast(builder.icmp_signed("!=", loaded, kind(None)), ir.IntType(2 * LANES))
        return builder.zext(bits, _WHOLE)

    return types.int64(array, types.int64), lower


@_intrinsic
def lowest_bit(_: Any, bits: Any) -> _Lowering:
    return types.int64(types.int64), lambda _context, builder, _, args: builder.cttz(args[0], ir.IntType(1)(0))


@_intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> _Lowering:
    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, array, *args[:2]), _FLOATS.as_pointer())
        builder.store(args[2], address, align=4)

    return types.void(array, types.int64, _vector), lower


@_intrinsic
def replace_lane(_: Any, vector: Any, index: Any, replacement: Any) -> _Lowering:
    """`vector` with one lane taken from `replacement`. An index outside the vector changes nothing."""

    def lower(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        wanted = _repeat(builder, builder.trunc(args[1], _INDEX))
        return builder.select(builder.icmp_signed("==", wanted, _INDICES(list(range(LANES)))), args[2], args[0])

    return _vector(_vector, types.int64, _vector), lower


@_intrinsic
def sum_lanes(_: Any, vector: Any) -> _Lowering:
    def lower(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        total = args[0]
        for reach in (4, 2, 1):
            swapped = builder.shuffle_vector(total, total, _INDICES([i ^ reach for i in range(LANES)]))
            total = builder.fadd(total, swapped)
        return builder.extract_element(total, _INDEX(0))

    return types.float32(_vector), lower


@_intrinsic
def cumulative_sum(_: Any, vector: Any) -> _Lowering:
    def lower(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        total = args[0]
        zero = LANES
        # Within each half first, since shuffles across a register's halves are slower.
        for sources in ([zero, 0, 1, 2, zero, 4, 5, 6], [zero, zero, 0, 1, zero, zero, 4, 5], [zero] * 4 + [3] * 4):
            total = builder.fadd(total, builder.shuffle_vector(total, _ZEROS, _INDICES(sources)))
        return total

    return _vector(_vector), lower


@_intrinsic
def count_below(_: Any, vector: Any, limit: Any) -> _Lowering:
    def lower(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", *args), ir.IntType(LANES))
        return builder.zext(builder.ctpop(bits), _WHOLE)

    return types.int64(_vector, _vector), lower


@_intrinsic
def tally_below(_: Any, tally: Any, vector: Any, limit: Any) -> _Lowering:
    """Adds 1 to each lane of `tally` where `vector` is below `limit`. A tally's bits are integers, for `tallied`."""

    def lower(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        below = builder.zext(builder.fcmp_ordered("<", *args[1:]), _INDICES)
        return builder.bitcast(builder.add(builder.bitcast(args[0], _INDICES), below), _FLOATS)

    return _vector(_vector, _vector, _vector), lower


@_intrinsic
def tallied(_: Any, tally: Any, index: Any) -> _Lowering:
    def lower(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.zext(builder.extract_element(builder.bitcast(args[0], _INDICES), args[1]), _WHOLE)

    return types.int64(_vector, types.int64), lower


@_intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> _Lowering:
    """Start fetching an element into the cache. Any offset is safe."""

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, array, *args), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INDEX, _INDEX, _INDEX])
        for_reading = _INDEX(0)
        keep_close = _INDEX(3)
        is_data = _INDEX(1)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, for_reading, keep_close, is_data])

    return types.void(array, types.int64), lower


@_intrinsic
def opaque(_: Any, value: Any) -> _Lowering:
    """The same integer, hidden from the optimizer. A short loop that counts with it isn't unrolled."""

    def lower(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.asm(ir.FunctionType(_WHOLE, [_WHOLE]), "", "=r,0", args, side_effect=False)

    return types.int64(types.int64), lower


@_intrinsic
def rarely(_: Any) -> _Lowering:
    """Marks its branch as seldom taken, so LLVM neither runs it ahead of time nor gives up registers for it."""

    def lower(_context: Any, builder: Any, _signature: Any, _args: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [])
        marker = cgutils.get_or_insert_function(builder.module, kind, "mmreg_rarely")
        if marker.is_declaration:
            marker.linkage = "linkonce_odr"
            marker.attributes.add("cold")
            marker.attributes.add("noinline")
            body = ir.IRBuilder(marker.append_basic_block())
            body.asm(kind, "", "", [], side_effect=True)
            body.ret_void()
        builder.call(marker, [])

    return types.void(), lower


def assembling(kind: Any, plan: Any) -> Callable[..., Any]:
    """A function from a flat tuple to a nested one of this type. `plan` is nested alike, with positions in the flat."""

    @_intrinsic
    def assembled(_: Any, flat: Any) -> _Lowering:
        def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
            def part(kind: Any, plan: Any) -> Any:
                if isinstance(plan, int):
                    return builder.extract_value(args[0], plan)
                return context.make_tuple(builder, kind, [part(*each) for each in zip(kind, plan, strict=True)])

            return imputils.impl_ret_borrowed(context, builder, kind, part(kind, plan))

        return kind(flat), lower

    return assembled
