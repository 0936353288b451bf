"""The sparse model's own conditionals on the dense kernel: one end given the other, and both ends together."""

from typing import Any, NamedTuple

import numpy as np

from mmreg.models.graphs.pairs import Blocks, multiplicity, partner_role, row_of
from mmreg.plugins import Axis, Counts, Draw, Move, draw_dense, lane_buffer, prefetch_row, uniform

_LOOKAHEAD = 12  # sites; even, so that a target looks ahead to a target
_BUFFERS = ("scale", "scratch")


class _EdgeDraw(NamedTuple):
    blocks: Blocks
    nodes: Axis
    totals: np.ndarray
    prior: np.ndarray  # the blocks', as float32
    scale: np.ndarray
    scratch: np.ndarray


def end_draw(counts: Counts, blocks: Blocks, covers: tuple[str, ...]) -> Draw:
    return Draw(state=_new_state(counts, blocks), covers=covers, draw=_draw_end, scratch=_BUFFERS)


def diagonal_move(counts: Counts, blocks: Blocks, covers: tuple[str, ...]) -> Move:
    """Redraws the role that an edge's ends share. Under an assortative prior, neither end could leave alone."""
    state, n_edges = _new_state(counts, blocks), len(blocks.outcomes)
    return Move(
        state=state,
        n_proposals=n_edges,
        most_sites=2,
        propose=_draw_both,
        covers=covers,
        in_order=True,
        scratch=_BUFFERS,
    )


def _new_state(counts: Counts, blocks: Blocks) -> _EdgeDraw:
    scale, scratch = lane_buffer(counts.n_components), lane_buffer(counts.n_components)
    return _EdgeDraw(blocks, counts["node"], counts.totals, blocks.prior[0].astype(np.float32), scale, scratch)


def _single(count: int) -> Any:
    return np.float32(np.int32(count))


def _priors(nodes: Axis) -> tuple[Any, Any]:
    """γ and Vγ."""
    return np.float32(nodes.prior[0]), np.float32(nodes.prior[0] * len(nodes.sizes))


def _look_ahead(nodes: Axis, site: int) -> None:
    prefetch_row(nodes.counts, nodes.groups[np.uint32(min(site + _LOOKAHEAD, len(nodes.groups) - 1))])


def _end_scale(state: _EdgeDraw, row: int, partner: int, k: int, in_block: int, in_role: int, smoothing: float) -> Any:
    """(n_ab + α_ab) / (n_k + Vγ), with `in_block` and `in_role` taken off the counts."""
    block = _single(state.blocks.counts[0, row, k] - in_block) + state.prior[partner, k]
    return block / (_single(state.totals[k] - in_role) + smoothing)


def _draw_end(state: _EdgeDraw, site: int, old: int, uniform: float) -> int:
    blocks, counts, node = state.blocks, state.nodes.counts, state.nodes.groups[site]
    if site & 1:  # sources come in order
        _look_ahead(state.nodes, site)
    gamma, smoothing = _priors(state.nodes)
    partner = partner_role(blocks, site)
    row = row_of(blocks, site, partner)
    for k in range(len(state.totals)):
        state.scale[k] = _end_scale(state, row, partner, k, 0, 0, smoothing)
    old_scale = _end_scale(state, row, partner, old, multiplicity(blocks, old, partner), 1, smoothing)
    old_weight = old_scale * (_single(counts[node, old] - 1) + gamma)
    return draw_dense(state.scale, counts, node, gamma, old, old_weight, uniform, state.scratch)


def _diagonal_scale(state: _EdgeDraw, k: int, in_block: int, in_role: int, smoothing: float) -> Any:
    """(n_kk + α_kk) / (n_k + Vγ)(n_k + 1 + Vγ), likewise."""
    return _end_scale(state, k, k, k, in_block, in_role, smoothing) / (
        _single(state.totals[k] - in_role + 1) + smoothing
    )


def _draw_both(state: _EdgeDraw, edge: int, stream: Any, sites: np.ndarray, labels: np.ndarray) -> tuple[int, float]:
    blocks, counts, first = state.blocks, state.nodes.counts, 2 * edge
    _look_ahead(state.nodes, first + 1)
    old = partner_role(blocks, first)
    if blocks.labels[first] != old:
        return 0, 0.0
    source, target = state.nodes.groups[first], state.nodes.groups[first + 1]
    gamma, smoothing = _priors(state.nodes)
    loop = np.int64(source == target)  # a self-loop's second end finds the first already there
    for k in range(len(state.totals)):
        state.scale[k] = _diagonal_scale(state, k, 0, 0, smoothing) * (_single(counts[source, k] + loop) + gamma)
    old_weight = (
        _diagonal_scale(state, old, multiplicity(blocks, old, old), 2, smoothing)
        * (_single(counts[source, old] - 1) + gamma)
        * (_single(counts[target, old] - 1 - loop) + gamma)
    )
    point: Any = np.float32(1 - uniform(stream, 0))
    new = draw_dense(state.scale, counts, target, gamma, old, old_weight, point, state.scratch)
    if new == old:
        return 0, 0.0
    sites[0], sites[1] = first, first + 1
    labels[0] = labels[1] = new
    return 2, 0.0
