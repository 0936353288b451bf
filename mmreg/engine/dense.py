"""The dense kernel: one draw among K components, a vector of weights at a time."""

import math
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

_PER_CACHE_LINE = 16  # counts of 32 bits
_PAIR = 2 * LANES
_LOOKAHEAD = 6  # sites: how far ahead of the draw a row is fetched into the cache
_MOST_PREFETCHED = 128  # counts: the hardware follows longer rows by itself


def lane_buffer(n_components: int) -> np.ndarray:
    """Zeros for `scale` or `scratch`: K entries, rounded up to whole pairs of vectors."""
    n_pairs = math.ceil(n_components / _PAIR)
    return aligned_zeros((n_pairs * _PAIR,), np.float32)


def lane_ones(n_components: int) -> np.ndarray:
    """A `lane_buffer` with 1 for each component, and 0 in the lanes after the last."""
    ones = lane_buffer(n_components)
    ones[:n_components] = 1
    return ones


def single(count: int) -> Any:
    """A count as a float32. Going through 32 bits lets LLVM vectorize a loop that converts counts."""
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
    Most draws keep the old component, which is settled first, from the sum of the weights alone.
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
    """`draw_dense` for many components: sums two vectors at a time, and keeps no partial sums in `scratch`.

    A draw that moves weighs the row again, which by then is in the cache.
    """
    n_components = table.shape[1]
    first = np.int64(row) * n_components
    offsets = splat(offset)
    # The old component's scale is zero until the draw is done.
    old_start = old & -LANES
    old_scales = load(scale, opaque(old_start))
    store(scale, old_start, replace_lane(old_scales, old - old_start, splat(0.0)))
    even = splat(0.0)
    odd = splat(0.0)
    start = 0
    while True:
        even = even + load(scale, start) * (load(table, first + start) + offsets)
        odd = odd + load(scale, start + LANES) * (load(table, first + start + LANES) + offsets)
        start = opaque(start + _PAIR)
        if start >= n_components:
            break
    moving = uniform * sum_lanes(even + odd)
    staying = (np.float32(1) - uniform) * old_weight
    new = old
    if moving > staying:
        new = _locate_wide(moving - staying, even, odd, scale, table, first, offsets)
    store(scale, opaque(old_start), old_scales)
    return new if new < n_components else old


def _locate_wide(
    point: Any, even: Any, odd: Any, scale: np.ndarray, table: np.ndarray, first: Any, offsets: Any
) -> int:
    """`locate` for `draw_wide`. `even` and `odd` are the sums, down the lanes, of the even and of the odd vectors."""
    totals = even + odd
    cumulative = cumulative_sum(totals)
    points = splat(point)
    chosen_lane = count_below(cumulative, points) & (LANES - 1)
    # Each lane goes through its even vectors, and then its odd ones. Both walks run at once.
    point_in_even = points - (cumulative - totals)
    point_in_odd = point_in_even - even
    passed = splat(0.0)
    even_so_far = splat(0.0)
    odd_so_far = splat(0.0)
    start = 0
    while True:
        even_so_far = even_so_far + load(scale, start) * (load(table, first + start) + offsets)
        odd_so_far = odd_so_far + load(scale, start + LANES) * (load(table, first + start + LANES) + offsets)
        passed = tally_below(passed, even_so_far, point_in_even)
        passed = tally_below(passed, odd_so_far, point_in_odd)
        start = opaque(start + _PAIR)
        if start >= table.shape[1]:
            break
    n_passed = tallied(passed, chosen_lane)
    n_pairs = start // _PAIR
    vector_start = _PAIR * n_passed if n_passed < n_pairs else _PAIR * (n_passed - n_pairs) + LANES
    return chosen_lane + vector_start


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
    start = k & -LANES  # k, rounded down to a whole vector
    # Seeing one address twice, LLVM would make this a masked store, which is slower still.
    vector = load(buffer, opaque(start))
    store(buffer, start, replace_lane(vector, k - start, splat(value)))


def site_ahead(groups: np.ndarray, site: int) -> Any:
    """The later site whose group's row should be fetched now."""
    return np.uint32(min(site + _LOOKAHEAD, len(groups) - 1))


def prefetch_row(table: np.ndarray, row: int) -> None:
    """Start fetching a row into the cache, for a draw that comes a few sites later."""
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
