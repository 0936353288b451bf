"""Block moves: relabel all of a group's sites that share a component, so a pure group can move and stay pure."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mmreg.engine.counts import Axis
from mmreg.engine.kernels import compile_kernel
from mmreg.engine.samplers import as_index, draw_weighted
from mmreg.engine.streams import uniform
from mmreg.engine.sweeps import UNDEFINED
from mmreg.engine.terms import Guide, Move, Posterior

LARGEST_GROUP = 512  # larger groups cost the most and all but never move
_SITES_PER_GROUP = 32  # a larger group is tried that much less often, which bounds the cost of a pass


class _Blocks(NamedTuple):
    labels: np.ndarray
    counts: np.ndarray
    starts: np.ndarray  # a group's sites are members[starts[group]:starts[group + 1]]
    members: np.ndarray
    weights: np.ndarray
    guide: Any


def _weigh_evenly(state: Any, sites: np.ndarray, size: int, old: int, weights: np.ndarray) -> None:
    pass


def block_move(posterior: Posterior, axis_name: str, every: int) -> Move:
    counts, axis = posterior.counts, posterior.counts[axis_name]
    guide = posterior.guides.get(axis_name, Guide(state=0, weigh=_weigh_evenly))
    weigh = guide.weigh

    def propose(state: _Blocks, group: int, stream: Any, sites: np.ndarray, labels: np.ndarray) -> tuple[int, float]:
        first, end = state.starts[group], state.starts[group + 1]
        if first == end or uniform(stream, 2) * (end - first) > _SITES_PER_GROUP:
            return 0, 0.0
        # Picking by a random site gives the block the same chance before and after the move.
        old = as_index(state.labels[state.members[first + np.int64(uniform(stream, 0) * (end - first))]])
        size = 0
        for member in range(first, end):
            sites[size] = state.members[member]
            size += state.labels[state.members[member]] == old
        for k in range(len(state.weights)):
            state.weights[k] = state.counts[group, k] == 0
        state.weights[old] = 1.0
        weigh(state.guide, sites, size, old, state.weights)
        new = draw_weighted(state.weights, uniform(stream, 1))
        if new == old or new == UNDEFINED:  # noqa: SIM109 (numba would build the tuple)
            return 0, 0.0
        for i in range(size):
            labels[i] = new
        return size, math.log(state.weights[old] / state.weights[new])

    starts = np.concatenate([[0], np.cumsum(np.where(axis.sizes <= LARGEST_GROUP, axis.sizes, 0))])
    members = np.zeros(starts[-1], np.uint32)
    compile_kernel(_list_members, axis, starts[:-1].copy(), members)()
    state = _Blocks(counts.labels, axis.counts, starts, members, np.zeros(counts.n_components), guide.state)
    move = Move(state=state, propose=propose, n_proposals=len(axis.sizes), most_sites=LARGEST_GROUP + 1, every=every)
    return move if posterior.runs is None else replace(move, keys=posterior.runs.keys)


def _list_members(axis: Axis, next_slot: np.ndarray, members: np.ndarray) -> None:
    for site in range(len(axis.groups)):
        group = axis.groups[site]
        if axis.sizes[group] <= LARGEST_GROUP:
            members[next_slot[group]] = site
            next_slot[group] += 1
