"""The sparse kernel, for large K: the draw of `draw_dense`, in time that follows a row's non-zero counts.

A weight scale[k] × (count + offset) has two parts. The first is summed over a list of the row's non-zero counts.
The second sums to offset × Σ scale, and is looked into only when the draw lands there.
"""

from typing import Any, NamedTuple

import numpy as np

from mmreg.engine.counts import Axis, all_components, list_used, table
from mmreg.engine.dense import draw_dense, locate
from mmreg.engine.terms import Term
from mmreg.engine.vectors import LANES, find, gather, load, opaque, prefetch, splat, store, sum_lanes

# The columns of `SparseRows.extents`.
_FIRST = 0
_LENGTH = 1
# How many entries of a list fill a cache line.
_COMPONENTS_PER_LINE = 32
_COUNTS_PER_LINE = 16


class SparseRows(NamedTuple):
    """For each group of an axis, a list of the components whose count isn't zero."""

    axis: Axis
    extents: np.ndarray  # (groups, 2) where each group's list starts, and its length
    components: np.ndarray  # the lists, in no order, each with room for whole vectors
    counts: np.ndarray  # of each listed component, and 0 past a list's end
    empty_row: np.ndarray  # (1, K) zeros, for a draw that weighs the scales alone


def sparse_rows(axis: Axis, axis_name: str) -> Term:
    """A term that weighs nothing. Its state is the lists for `draw_sparse`, which it keeps current."""
    n_components = axis.counts.shape[1]
    longest = np.minimum(axis.sizes, n_components)
    room = (longest + LANES - 1) // LANES * LANES  # rounded up to whole vectors
    room = np.append(room, 0)  # looking ahead may reach a site that has no group
    firsts = np.cumsum(room) - room
    state = SparseRows(
        axis=axis,
        extents=np.column_stack([firsts, np.zeros_like(room)]),
        components=np.zeros(room.sum(), np.uint16),
        counts=np.zeros(room.sum(), np.int32),
        empty_row=table(1, n_components),
    )
    return Term(state=state, update=_update, refresh=_rebuild, local_to=axis_name, keeps_counts=True)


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
    """`draw_dense` from the lists of `sparse_rows`. `scale_sum` is the sum of `scale`."""
    first = rows.extents[row, _FIRST]
    length = rows.extents[row, _LENGTH]
    old_scale = scale[old]
    scale[old] = 0
    totals = splat(0.0)
    start = 0
    while start < length:
        totals = totals + gather(scale, rows.components, first + start) * load(rows.counts, first + start)
        store(scratch, start, totals)
        start = opaque(start + LANES)
    scale[old] = old_scale
    listed = sum_lanes(totals)
    unlisted = offset * np.float32(max(scale_sum - old_scale, 0.0))
    point = uniform * (listed + unlisted) - (np.float32(1) - uniform) * old_weight
    if point <= 0:
        return old
    if point <= listed:
        position = locate(point, totals, scratch, length)
        if position < length:
            return np.int64(rows.components[np.uint64(first + position)])  # type: ignore[return-value]
        return old  # rounding can land past the list's end
    # The point is in the offset's part, where a component weighs its scale alone.
    uniform_within = min((point - listed) / unlisted, np.float32(1))
    return draw_dense(scale, rows.empty_row, 0, np.float32(1), old, np.float32(0), uniform_within, scratch)


def prefetch_list(rows: SparseRows, row: int, k: int) -> None:
    """Start fetching into the cache a row's list, and the row's count of the component k."""
    first = rows.extents[row, _FIRST]
    prefetch(rows.axis.counts, np.int64(row) * rows.axis.counts.shape[1] + k)
    prefetch(rows.components, first)
    prefetch(rows.components, first + _COMPONENTS_PER_LINE)
    prefetch(rows.counts, first)
    prefetch(rows.counts, first + _COUNTS_PER_LINE)


def prefetch_extent(rows: SparseRows, row: int) -> None:
    """Start fetching where a row's list is, some sites before `prefetch_list` needs to know."""
    prefetch(rows.extents, np.int64(row) * rows.extents.shape[1])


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
    """It copies the new counts into the table. Adding to them there would wait for a cell that is in no cache."""
    group = rows.axis.groups[site]
    first = rows.extents[group, _FIRST]
    length = rows.extents[group, _LENGTH]
    left = np.uint64(_position(rows, first, length, old))
    rows.counts[left] -= 1
    rows.axis.counts[group, old] = rows.counts[left]
    if rows.counts[left] == 0:  # the list's last entry fills the gap
        length -= 1
        last = np.uint64(first + length)
        rows.components[left] = rows.components[last]
        rows.counts[left] = rows.counts[last]
        rows.counts[last] = 0
    joined = np.uint64(_position(rows, first, length, new))
    rows.components[joined] = new
    rows.counts[joined] += 1
    rows.axis.counts[group, new] = rows.counts[joined]
    n_added = 1 if rows.counts[joined] == 1 else 0
    rows.extents[group, _LENGTH] = length + n_added


def _rebuild(rows: SparseRows) -> None:
    used = all_components(rows.axis.counts)
    for group in range(len(rows.axis.counts)):
        first = rows.extents[group, _FIRST]
        length = 0
        for position in range(first, first + rows.extents[group, _LENGTH]):
            rows.counts[np.uint64(position)] = 0
        for i in range(list_used(rows.axis.counts, group, used)):
            count = rows.axis.counts[group, used[i]]
            if count:
                rows.components[np.uint64(first + length)] = used[i]
                rows.counts[np.uint64(first + length)] = count
                length += 1
        rows.extents[group, _LENGTH] = length
