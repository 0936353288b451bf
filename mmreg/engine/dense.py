"""The dense kernel: one draw among K components, a vector of weights at a time."""

import numpy as np

from mmreg.engine.vectors import (
    LANES,
    count_below,
    cumulative_sum,
    is_below,
    lane,
    load,
    prefetch,
    replace_lane,
    splat,
    store,
)

_PER_CACHE_LINE = 16
_MOST_PREFETCHED = 128  # the hardware follows longer rows by itself


def lane_buffer(n_components: int) -> np.ndarray:
    """Zeros for `scale` or `scratch`: K entries, rounded up to whole vectors."""
    return np.zeros(-(-n_components // LANES) * LANES, np.float32)


def draw_dense(
    scale: np.ndarray,
    table: np.ndarray,
    row: int,
    offset: float,
    old: int,
    old_weight: float,
    uniform: float,
    scratch: np.ndarray,
) -> int:
    """Draw k in proportion to scale[k] × (table[row, k] + offset), except that k = old weighs `old_weight`.

    Patching the old weight in a register means that a draw which stays writes no count. Weights are summed down
    the lanes, so one cumulative sum across them picks a lane, and that lane's partial sums pick a vector.
    """
    n_components = table.shape[1]
    first = np.int64(row) * n_components
    totals = splat(0.0)
    for start in range(0, len(scale), LANES):
        weights = load(scale, start) * (load(table, first + start) + splat(offset))
        totals = totals + replace_lane(weights, old - start, splat(old_weight))
        store(scratch, start, totals)

    cumulative = cumulative_sum(totals)
    point = splat(uniform) * splat(lane(cumulative, LANES - 1))
    chosen_lane = count_below(cumulative, point) & (LANES - 1)
    within_lane = point - (cumulative - totals)
    passed = splat(0.0)
    for start in range(0, len(scale) - LANES, LANES):
        passed = passed + is_below(load(scratch, start), within_lane)

    new = np.int64(lane(passed, chosen_lane)) * LANES + chosen_lane
    return new if new < n_components else old  # rounding can land past the last component


def prefetch_row(table: np.ndarray, row: int) -> None:
    width = table.shape[1]
    for start in range(0, min(width, _MOST_PREFETCHED) + _PER_CACHE_LINE - 1, _PER_CACHE_LINE):
        prefetch(table, np.int64(row) * width + start)
