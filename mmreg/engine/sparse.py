"""The sparse kernel, for large K: the draw of `draw_dense`, in time that follows a row's non-zero counts.

A weight scale[k] × (count + offset) has two parts. The first is summed over a list of the row's non-zero counts.
The second sums to offset × Σ scale, and is looked into only when the draw lands there.
"""

from typing import Any, NamedTuple

import numpy as np

from mmreg.engine.counts import Axis, table
from mmreg.engine.dense import draw_dense, locate
from mmreg.engine.terms import Term
from mmreg.engine.vectors import LANES, count_below, find, gather, load, opaque, prefetch, splat, store, sum_lanes


class SparseRows(NamedTuple):
    axis: Axis
    extents: np.ndarray  # (groups, 2) where each group's list starts, and its length
    components: np.ndarray  # the lists, in no order, each with room for whole vectors
    counts: np.ndarray  # 0 past a list's end
    empty_row: np.ndarray


def sparse_rows(axis: Axis, axis_name: str) -> Term:
    """A term that weighs nothing. Its state is the lists for `draw_sparse`, which it keeps current."""
    n_components = axis.counts.shape[1]
    room = -(-np.minimum(axis.sizes, n_components) // LANES) * LANES
    room = np.append(room, 0)  # looking ahead may reach a site that has no group
    extents = np.column_stack([np.cumsum(room) - room, np.zeros_like(room)])
    lists = np.zeros(room.sum(), np.uint16), np.zeros(room.sum(), np.int32)
    state = SparseRows(axis, extents, *lists, table(1, n_components))
    return Term(state=state, update=_update, refresh=_rebuild, local_to=axis_name)


def draw_sparse(
    scale: np.ndarray,
    scale_sum: float,
    rows: SparseRows,
    row: int,
    offset: Any,
    old: int,
    old_weight: Any,
    uniform: Any,
    scratch: np.ndarray,
) -> int:
    first = rows.extents[row, 0]
    length = rows.extents[row, 1]
    kept = scale[old]
    scale[old] = 0
    totals = splat(0.0)
    start = 0
    while start < length:
        totals = totals + gather(scale, rows.components, first + start) * load(rows.counts, first + start)
        store(scratch, start, totals)
        start = opaque(start + LANES)
    scale[old] = kept
    listed = sum_lanes(totals)
    unlisted = offset * np.float32(max(scale_sum - kept, 0.0))
    point = uniform * (listed + unlisted) - (np.float32(1) - uniform) * old_weight
    if point <= 0:
        return old
    if point <= listed:
        position = locate(point, totals, scratch, length)
        return np.int64(rows.components[np.uint64(first + position)]) if position < length else old  # type: ignore[return-value]
    within = min((point - listed) / unlisted, np.float32(1))
    return draw_dense(scale, rows.empty_row, 0, np.float32(1), old, np.float32(0), within, scratch)


def prefetch_list(rows: SparseRows, row: int, k: int) -> None:
    """The row's list, and the one cell of its table that a site with the label k reads."""
    first = rows.extents[row, 0]
    prefetch(rows.axis.counts, np.int64(row) * rows.axis.counts.shape[1] + k)
    prefetch(rows.components, first)
    prefetch(rows.components, first + 32)
    prefetch(rows.counts, first)
    prefetch(rows.counts, first + 16)


def _position(rows: SparseRows, first: int, length: int, k: int) -> int:
    """Where k is in a list, or else the list's end."""
    start = 0
    while start < length:
        found = find(rows.components, first + start, np.uint16(k))
        if found < LANES:
            return first + min(start + found, length)
        start = opaque(start + LANES)
    return first + length


def _update(rows: SparseRows, site: int, old: int, new: int) -> None:
    group = rows.axis.groups[site]
    first = rows.extents[group, 0]
    length = rows.extents[group, 1]
    left = np.uint64(_position(rows, first, length, old))
    rows.counts[left] -= 1
    if rows.counts[left] == 0:
        length -= 1
        last = np.uint64(first + length)
        rows.components[left] = rows.components[last]
        rows.counts[left] = rows.counts[last]
        rows.counts[last] = 0
    joined = np.uint64(_position(rows, first, length, new))
    rows.components[joined] = new
    rows.counts[joined] += 1
    rows.extents[group, 1] = length + (rows.counts[joined] == 1)


def _rebuild(rows: SparseRows) -> None:
    n_groups, n_components = rows.axis.counts.shape
    for group in range(n_groups):
        first = rows.extents[group, 0]
        length = 0
        rows.counts[first : first + rows.extents[group, 1]] = 0
        for start in range(0, n_components, LANES):
            if count_below(splat(0.0), load(rows.axis.counts, group * n_components + start)):
                for k in range(start, min(start + LANES, n_components)):
                    if rows.axis.counts[group, k]:
                        rows.components[first + length] = k
                        rows.counts[first + length] = rows.axis.counts[group, k]
                        length += 1
        rows.extents[group, 1] = length
