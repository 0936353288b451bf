"""Explicit float32 vectors for compiled code, and a few hints. LLVM lowers them to whatever the CPU has.

Each public function is a numba intrinsic: it is given the types of its arguments, and returns its signature and a
function `lower`, which is given their values and writes the code.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

LANES = 8
_INDEX = ir.IntType(32)
_WHOLE = ir.IntType(64)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INDICES = ir.VectorType(_INDEX, LANES)
_ZEROS = _FLOATS([0.0] * LANES)
_ROW_ALIGNMENT = 2  # bytes: a row starts anywhere in its table, and the narrowest counts are int16
_DEFINED_AT_ZERO = ir.IntType(1)(0)  # makes a count of trailing zeros give the width, if no bit is set

_Lowering = tuple[Any, Callable[..., Any]]
_intrinsic: Callable[[Callable[..., _Lowering]], Callable[..., Any]] = extending.intrinsic


class _VectorType(types.Type):
    def __init__(self, n_lanes: int) -> None:
        self.n_lanes = n_lanes
        super().__init__(f"float32x{n_lanes}")


_vector = _VectorType(LANES)


@extending.register_model(_VectorType)
class _VectorModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, ir.VectorType(ir.FloatType(), numba_type.n_lanes))


def _define_operator(operation: Callable[..., Any], instruction: str) -> None:
    """Make a Python operator on two vectors compile to one LLVM instruction."""

    def result_type(left: Any, right: Any) -> Any:
        return left if isinstance(left, _VectorType) and left == right else None

    def lower(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(*args, flags=["contract"])

    extending.type_callable(operation)(lambda _context: result_type)
    extending.lower_builtin(operation, _VectorType, _VectorType)(lower)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


def _repeat(builder: Any, scalar: Any, n_lanes: int = LANES) -> Any:
    empty = ir.VectorType(scalar.type, n_lanes)(ir.Undefined)
    in_first_lane = builder.insert_element(empty, scalar, _INDEX(0))
    return builder.shuffle_vector(in_first_lane, empty, ir.VectorType(_INDEX, n_lanes)([0] * n_lanes))


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    """Where an element of a contiguous array is, counting across rows."""
    data = context.make_array(array_type)(context, builder, array).data
    return builder.gep(data, [offset])


def _read(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, n_lanes: int = LANES) -> Any:
    """Consecutive elements of an array, as a vector of their own type."""
    address = _address(context, builder, array_type, array, offset)
    vector_type = ir.VectorType(context.get_value_type(array_type.dtype), n_lanes)
    return builder.load(builder.bitcast(address, vector_type.as_pointer()), align=_ROW_ALIGNMENT)


@_intrinsic
def splat(_: Any, value: Any) -> _Lowering:
    """`value` in every lane."""

    def lower(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return _repeat(builder, *args)

    return _vector(types.float32), lower


@_intrinsic
def load(_: Any, array: Any, offset: Any) -> _Lowering:
    """LANES elements of a float32 or integer array. The load may pass the array's end: see `counts.table`."""

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        loaded = _read(context, builder, array, *args)
        return loaded if array.dtype == types.float32 else builder.sitofp(loaded, _FLOATS)

    return _vector(array, types.int64), lower


@_intrinsic
def load_plus(_: Any, counts: Any, offset: Any, added: Any) -> _Lowering:
    """`load` of counts that fit 32 bits, with an integer added before they are rounded to float32."""

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        array, start, addend = args
        loaded = _read(context, builder, counts, array, start)
        if counts.dtype.bitwidth > _INDEX.width:
            loaded = builder.trunc(loaded, _INDICES)
        elif counts.dtype.bitwidth < _INDEX.width:
            loaded = builder.sext(loaded, _INDICES)
        sums = builder.add(loaded, _repeat(builder, addend))
        return builder.sitofp(sums, _FLOATS)

    return _vector(counts, types.int64, types.int32), lower


@_intrinsic
def gather(_: Any, array: Any, indices: Any, offset: Any) -> _Lowering:
    """array[indices[offset:offset + LANES]], for a float32 array and unsigned indices."""

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        values, positions, start = args
        first = _address(context, builder, indices, positions, start)
        gathered = _ZEROS
        for lane in range(LANES):
            narrow_index = builder.load(builder.gep(first, [_WHOLE(lane)]))
            index = builder.zext(narrow_index, _WHOLE)
            value = builder.load(_address(context, builder, array, values, index))
            gathered = builder.insert_element(gathered, value, _INDEX(lane))
        return gathered

    return _vector(array, indices, types.int64), lower


@_intrinsic
def find(_: Any, array: Any, offset: Any, value: Any) -> _Lowering:
    """The first lane of array[offset:offset + LANES] that holds the integer `value`, or LANES."""

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        values, start, wanted = args
        loaded = _read(context, builder, array, values, start)
        is_equal = builder.icmp_signed("==", loaded, _repeat(builder, wanted))
        bits = builder.bitcast(is_equal, ir.IntType(LANES))
        return builder.zext(builder.cttz(bits, _DEFINED_AT_ZERO), _WHOLE)

    return types.int64(array, types.int64, array.dtype), lower


@_intrinsic
def non_zero_bits(_: Any, array: Any, offset: Any) -> _Lowering:
    """A bit for each of 2 × LANES integers, set where the integer isn't zero. Like `load`, may pass the array's end."""

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        values, start = args
        loaded = _read(context, builder, array, values, start, 2 * LANES)
        zeros = loaded.type(None)
        bits = builder.bitcast(builder.icmp_signed("!=", loaded, zeros), ir.IntType(2 * LANES))
        return builder.zext(bits, _WHOLE)

    return types.int64(array, types.int64), lower


@_intrinsic
def lowest_bit(_: Any, bits: Any) -> _Lowering:
    """The position of the lowest bit that is set."""

    def lower(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.cttz(*args, _DEFINED_AT_ZERO)

    return types.int64(types.int64), lower


@_intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> _Lowering:
    """array[offset:offset + LANES] = vector, for a float32 array."""

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        target, start, values = args
        address = _address(context, builder, array, target, start)
        builder.store(values, builder.bitcast(address, _FLOATS.as_pointer()), align=4)

    return types.void(array, types.int64, _vector), lower


@_intrinsic
def replace_lane(_: Any, vector: Any, index: Any, replacement: Any) -> _Lowering:
    """`vector` with one lane taken from `replacement`. An index outside the vector changes nothing."""

    def lower(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        kept, lane, replacing = args
        wanted = _repeat(builder, builder.trunc(lane, _INDEX))
        is_wanted = builder.icmp_signed("==", wanted, _INDICES(list(range(LANES))))
        return builder.select(is_wanted, replacing, kept)

    return _vector(_vector, types.int64, _vector), lower


@_intrinsic
def at_least_zero(_: Any, vector: Any) -> _Lowering:
    """`vector`, with 0 in place of anything negative."""

    def lower(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        [values] = args
        return builder.select(builder.fcmp_ordered(">", values, _ZEROS), values, _ZEROS)

    return _vector(_vector), lower


@_intrinsic
def sum_lanes(_: Any, vector: Any) -> _Lowering:
    """The sum of a vector's lanes."""

    def lower(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        [total] = args
        for reach in (4, 2, 1):  # each step folds the lanes in half
            partners = _INDICES([lane ^ reach for lane in range(LANES)])
            total = builder.fadd(total, builder.shuffle_vector(total, total, partners))
        return builder.extract_element(total, _INDEX(0))

    return types.float32(_vector), lower


@_intrinsic
def cumulative_sum(_: Any, vector: Any) -> _Lowering:
    """A vector in which each lane is the sum of the lanes of `vector` up to and including that one."""

    def lower(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        [total] = args
        zero = LANES  # a shuffle numbers the lanes of its second vector, here all zeros, after those of its first
        # Within each half first, since shuffles across a register's halves are slower.
        one_back = [zero, 0, 1, 2, zero, 4, 5, 6]
        two_back = [zero, zero, 0, 1, zero, zero, 4, 5]
        first_half = [zero, zero, zero, zero, 3, 3, 3, 3]
        for sources in (one_back, two_back, first_half):
            total = builder.fadd(total, builder.shuffle_vector(total, _ZEROS, _INDICES(sources)))
        return total

    return _vector(_vector), lower


@_intrinsic
def count_below(_: Any, vector: Any, limit: Any) -> _Lowering:
    """In how many lanes `vector` is below `limit`."""

    def lower(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", *args), ir.IntType(LANES))
        return builder.zext(builder.ctpop(bits), _WHOLE)

    return types.int64(_vector, _vector), lower


@_intrinsic
def tally_below(_: Any, tally: Any, vector: Any, limit: Any) -> _Lowering:
    """`tally`, with 1 more in each lane where `vector` is below `limit`.

    A tally starts as `splat(0.0)`. Its lanes hold integers' bits, not floats, so only `tallied` can read them.
    """

    def lower(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        so_far, values, limits = args
        below = builder.zext(builder.fcmp_ordered("<", values, limits), _INDICES)
        sums = builder.add(builder.bitcast(so_far, _INDICES), below)
        return builder.bitcast(sums, _FLOATS)

    return _vector(_vector, _vector, _vector), lower


@_intrinsic
def tallied(_: Any, tally: Any, index: Any) -> _Lowering:
    """The count in one lane of a tally that `tally_below` made."""

    def lower(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        so_far, lane = args
        count = builder.extract_element(builder.bitcast(so_far, _INDICES), lane)
        return builder.zext(count, _WHOLE)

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
    """`value`, an integer, hidden from the optimizer. A short loop whose counter is opaque isn't unrolled."""

    def lower(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        # Empty assembly, whose output is the register that holds its input.
        return builder.asm(ir.FunctionType(_WHOLE, [_WHOLE]), "", "=r,0", args, side_effect=False)

    return types.int64(types.int64), lower


@_intrinsic
def rarely(_: Any) -> _Lowering:
    """Marks the calling branch as seldom taken, so that LLVM neither runs it early nor gives it registers."""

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
