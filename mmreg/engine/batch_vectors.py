"""Vectors with a lane for each site of a batch, where those of vectors.py have a lane for each component."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core.registry import cpu_target

from mmreg.engine.streams import GOLDEN_GAMMA, MIXING_FACTORS, MIXING_SHIFTS
from mmreg.engine.vectors import _INDEX, _WHOLE, _address, _intrinsic, _Lowering, _read, _repeat, _VectorType

BATCH = 16
COLUMNS = 4  # of a table, that `columns` reads at once
_FLOATS = ir.VectorType(ir.FloatType(), BATCH)
_INDICES = ir.VectorType(_INDEX, BATCH)
_WHOLES = ir.VectorType(_WHOLE, BATCH)
_UNIFORM_BITS = 24  # all that a float32 holds

_batch = _VectorType(BATCH)


def most_components() -> int:
    """Up to how many components these vectors are the quicker ones. Without AVX-512, each takes several registers."""
    *_, features = cpu_target.target_context.codegen().magic_tuple()
    return 128 if "+avx512f" in features.split(",") else 48


def _shuffled(builder: Any, first: Any, second: Any, sources: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INDEX, len(sources))(sources))


def _joined(builder: Any, parts: list[Any]) -> Any:
    """One, two or four vectors as one."""
    if len(parts) == 1:
        return parts[0]
    first = _joined(builder, parts[: len(parts) // 2])
    second = _joined(builder, parts[len(parts) // 2 :])
    return _shuffled(builder, first, second, list(range(2 * first.type.count)))


def _transposed(builder: Any, rows: list[Any]) -> list[Any]:
    """Four vectors with a lane for each row, from BATCH rows of four. No shuffle crosses 128 bits, which is slow."""

    def within_fours(first: Any, second: Any, pattern: list[int]) -> Any:
        return _shuffled(builder, first, second, [start + each for start in range(0, BATCH, 4) for each in pattern])

    quarters = [_joined(builder, rows[first::4]) for first in range(4)]
    columns = []
    for half in (0, 2):
        interleaving = [half, BATCH + half, half + 1, BATCH + half + 1]
        of_first_two = within_fours(quarters[0], quarters[1], interleaving)
        of_last_two = within_fours(quarters[2], quarters[3], interleaving)
        for pair in (0, 2):
            columns.append(within_fours(of_first_two, of_last_two, [pair, pair + 1, BATCH + pair, BATCH + pair + 1]))
    return columns


def _ones_where(builder: Any, is_true: Any) -> Any:
    return builder.select(is_true, _FLOATS([1.0] * BATCH), _FLOATS([0.0] * BATCH))


@_intrinsic
def everywhere(_: Any, value: Any) -> _Lowering:
    """`value` in every lane."""

    def lower(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return _repeat(builder, args[0], BATCH)

    return _batch(types.float32), lower


@_intrinsic
def load_batch(_: Any, array: Any, offset: Any) -> _Lowering:
    """BATCH elements of a float32 or int32 array."""

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        values, start = args
        loaded = _read(context, builder, array, values, start, BATCH)
        return loaded if array.dtype == types.float32 else builder.sitofp(loaded, _FLOATS)

    return _batch(array, types.int64), lower


@_intrinsic
def store_batch(_: Any, array: Any, offset: Any, vector: Any) -> _Lowering:
    """array[offset:offset + BATCH] = vector, for a float32 array."""

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        target, start, values = args
        address = _address(context, builder, array, target, start)
        builder.store(values, builder.bitcast(address, _FLOATS.as_pointer()), align=4)

    return types.void(array, types.int64, _batch), lower


@_intrinsic
def columns(_: Any, table: Any, starts: Any, k: Any) -> _Lowering:
    """COLUMNS vectors of a table, from column k on, from the row that begins at starts[lane].

    It holds float32, or counts of 16 or 32 bits, and `starts` is unsigned. The load may pass the table's end: see
    `counts.table`.
    """

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        counts, all_starts, column = args
        first_row = _address(context, builder, table, counts, column)
        four_words = ir.VectorType(_INDEX, 4).as_pointer()
        rows = []
        for lane in range(BATCH):
            narrow_start = builder.load(_address(context, builder, starts, all_starts, _WHOLE(lane)))
            start = builder.zext(narrow_start, _WHOLE)
            rows.append(builder.load(builder.bitcast(builder.gep(first_row, [start]), four_words), align=2))
        found = _transposed(builder, rows)
        if table.dtype.bitwidth == 16:  # each lane holds two counts, and the earlier is in the low bits
            pairs = found[:2]
            found = []
            for pair in pairs:
                found.append(builder.and_(pair, _INDICES([2**16 - 1] * BATCH)))
                found.append(builder.lshr(pair, _INDICES([16] * BATCH)))
        as_floats = builder.bitcast if table.dtype == types.float32 else builder.sitofp
        return context.make_tuple(builder, signature.return_type, [as_floats(each, _FLOATS) for each in found])

    return types.UniTuple(_batch, COLUMNS)(table, starts, types.int64), lower


@_intrinsic
def are_equal(_: Any, first: Any, second: Any) -> _Lowering:
    """1 in the lanes where two vectors are equal, and 0 in the others."""

    def lower(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return _ones_where(builder, builder.fcmp_ordered("==", *args))

    return _batch(_batch, _batch), lower


@_intrinsic
def are_below(_: Any, vector: Any, limit: Any) -> _Lowering:
    """1 in the lanes where `vector` is below `limit`, and 0 in the others."""

    def lower(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return _ones_where(builder, builder.fcmp_ordered("<", *args))

    return _batch(_batch, _batch), lower


@_intrinsic
def lanes_in_use(_: Any, vector: Any) -> _Lowering:
    """A bit for each lane, set where the vector isn't 0."""

    def lower(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        is_used = builder.fcmp_ordered("!=", args[0], _FLOATS([0.0] * BATCH))
        return builder.zext(builder.bitcast(is_used, ir.IntType(BATCH)), _WHOLE)

    return types.int64(_batch), lower


@_intrinsic
def lanes_like(_: Any, array: Any, lane: Any) -> _Lowering:
    """A bit for each of BATCH integers, set where the integer equals array[lane]."""

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        values, index = args
        wanted = _repeat(builder, builder.load(_address(context, builder, array, values, index)), BATCH)
        is_equal = builder.icmp_unsigned("==", _read(context, builder, array, values, _WHOLE(0), BATCH), wanted)
        return builder.zext(builder.bitcast(is_equal, ir.IntType(BATCH)), _WHOLE)

    return types.int64(array, types.int64), lower


@_intrinsic
def uniform_pairs(_: Any, stream: Any) -> _Lowering:
    """Two independent vectors of numbers in (0, 1], from the first BATCH `random_bits` of a stream."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def constant(value: Any) -> Any:
            return _WHOLES([int(value)] * BATCH)

        steps = _WHOLES([(lane + 1) * int(GOLDEN_GAMMA) % 2**64 for lane in range(BATCH)])
        bits = builder.add(_repeat(builder, args[0], BATCH), steps)
        for shift, factor in zip(MIXING_SHIFTS, (*MIXING_FACTORS, 1), strict=True):
            bits = builder.mul(builder.xor(bits, builder.lshr(bits, constant(shift))), constant(factor))
        uniforms = []
        for half in (builder.lshr(bits, constant(32)), bits):
            top = builder.lshr(builder.trunc(half, _INDICES), _INDICES([32 - _UNIFORM_BITS] * BATCH))
            whole = builder.sitofp(builder.add(top, _INDICES([1] * BATCH)), _FLOATS)
            uniforms.append(builder.fmul(whole, _FLOATS([2.0**-_UNIFORM_BITS] * BATCH)))
        return context.make_tuple(builder, signature.return_type, uniforms)

    return types.UniTuple(_batch, 2)(types.uint64), lower
