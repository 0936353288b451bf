"""The dense kernel: one draw among K components, a vector of weights at a time."""

from typing import Any

import numpy as np

from mmreg.engine.counts import aligned_zeros
from mmreg.engine.vectors import (
    LANES,
    count_below,
    cumulative_sum,
    load,
    opaque,
    prefetch,
    replace_lane,
    splat,
    store,
    sum_lanes,
    tallied,
    tally_below,
)

_PER_CACHE_LINE = 16
_PAIR = 2 * LANES
_MOST_PREFETCHED = 128  # the hardware follows longer rows by itself


def lane_buffer(n_components: int) -> np.ndarray:
    """Zeros for `scale` or `scratch`: K entries, rounded up to whole pairs of vectors."""
    return aligned_zeros((-(-n_components // _PAIR) * _PAIR,), np.float32)


def single(count: int) -> Any:
    """A count as a float32. Going through 32 bits lets a loop of these be vectorized."""
    return np.float32(np.int32(count))


def draw_dense(
    scale: np.ndarray,
    table: np.ndarray,
    row: int,
    offset: Any,
    old: int,
    old_weight: Any,
    uniform: Any,
    scratch: np.ndarray,
) -> int:
    """Draw k in proportion to scale[k] × (table[row, k] + offset), except that k = old weighs `old_weight`.

    All in float32, with `uniform` in (0, 1]. The old component is masked in a register, so no count is written.
    Most draws stay, and that is settled first, from the sum alone.
    """
    n_components = table.shape[1]
    first = np.int64(row) * n_components
    totals = splat(0.0)
    start = 0
    while True:
        others = replace_lane(load(scale, start), old - start, splat(0.0))
        totals = totals + others * (load(table, first + start) + splat(offset))
        store(scratch, start, totals)
        start = opaque(start + LANES)
        if start >= n_components:
            break
    moving = uniform * sum_lanes(totals)
    staying = (np.float32(1) - uniform) * old_weight
    if moving <= staying:
        return old
    new = locate(moving - staying, totals, scratch, n_components)
    return new if new < n_components else old  # rounding can land past the last component


def draw_wide(
    scale: np.ndarray,
    table: np.ndarray,
    row: int,
    offset: Any,
    old: int,
    old_weight: Any,
    uniform: Any,
    scratch: np.ndarray,
) -> int:
    """`draw_dense` for many components. It sums two vectors at a time, and keeps no partial sums, so needs no scratch.

    A draw that moves weighs the row again, which by then is in the cache.
    """
    n_components = table.shape[1]
    first = np.int64(row) * table.shape[1]
    added = splat(offset)
    masked = old & -LANES
    kept = load(scale, opaque(masked))
    store(scale, masked, replace_lane(kept, old - masked, splat(0.0)))
    even = splat(0.0)
    odd = splat(0.0)
    start = 0
    while True:
        even = even + load(scale, start) * (load(table, first + start) + added)
        odd = odd + load(scale, start + LANES) * (load(table, first + start + LANES) + added)
        start = opaque(start + _PAIR)
        if start >= n_components:
            break
    moving = uniform * sum_lanes(even + odd)
    staying = (np.float32(1) - uniform) * old_weight
    new = old
    if moving > staying:
        cumulative = cumulative_sum(even + odd)
        point = splat(moving - staying)
        chosen_lane = count_below(cumulative, point) & (LANES - 1)
        # Each lane goes through its even vectors, and then its odd ones. Both walks run at once.
        in_even = point - (cumulative - (even + odd))
        in_odd = in_even - even
        passed = splat(0.0)
        so_far = splat(0.0)
        other = splat(0.0)
        start = 0
        while True:
            so_far = so_far + load(scale, start) * (load(table, first + start) + added)
            other = other + load(scale, start + LANES) * (load(table, first + start + LANES) + added)
            passed = tally_below(tally_below(passed, so_far, in_even), other, in_odd)
            start = opaque(start + _PAIR)
            if start >= n_components:
                break
        place = tallied(passed, chosen_lane)
        n_pairs = start // _PAIR
        new = chosen_lane + (_PAIR * place if place < n_pairs else _PAIR * (place - n_pairs) + LANES)
    store(scale, opaque(masked), kept)
    return new if new < n_components else old


def locate(point: Any, totals: Any, partial_sums: np.ndarray, length: int) -> int:
    """Where `point` falls among weights that were summed down the lanes.

    A cumulative sum across the lanes' totals picks a lane, and that lane's partial sums pick a vector. Every lane picks
    its vector at once, so that the second step needn't wait for the first.
    """
    cumulative = cumulative_sum(totals)
    chosen_lane = count_below(cumulative, splat(point)) & (LANES - 1)
    within_lanes = splat(point) - (cumulative - totals)
    passed = splat(0.0)
    start = 0
    while start + LANES < length:
        passed = tally_below(passed, load(partial_sums, start), within_lanes)
        start = opaque(start + LANES)
    return chosen_lane + LANES * tallied(passed, chosen_lane)


def set_lane(buffer: np.ndarray, k: int, value: Any) -> None:
    """buffer[k] = value, written as a whole vector: loading a vector just after a narrower store stalls the CPU."""
    start = k & -LANES
    # Seeing one address twice, LLVM would make this a masked store, which is slower still.
    store(buffer, start, replace_lane(load(buffer, opaque(start)), k - start, splat(value)))


def prefetch_row(table: np.ndarray, row: int) -> None:
    width = table.shape[1]
    first = np.int64(row) * width
    start = 0
    prefetch(table, first + width - 1)
    while True:
        prefetch(table, first + start)
        prefetch(table, first + start + _PER_CACHE_LINE)
        start = opaque(start + 2 * _PER_CACHE_LINE)
        if start >= min(width, _MOST_PREFETCHED):
            break
