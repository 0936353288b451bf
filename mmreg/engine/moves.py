"""Moves of several sites at once: move them one by one, summing log-weights on the way, then accept or undo."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mmreg.engine.compose import Bound
from mmreg.engine.counts import Axis, Counts
from mmreg.engine.kernels import compile_kernel
from mmreg.engine.runs import are_in_order
from mmreg.engine.samplers import UNDEFINED, Sweep, accepts, as_index, draw_weighted
from mmreg.engine.streams import Stretches, one_stretch, random_bits, uniform
from mmreg.engine.terms import Guide, Move, Posterior

LARGEST_GROUP = 512  # sites: a larger group gets no block moves, which would cost the most and all but never pass
_SITES_PER_GROUP = 32  # a group of n > 32 sites is tried with probability 32 / n, which bounds the cost of a pass


class Proposal(NamedTuple):
    """Buffers for one proposal: its sites, their proposed labels, and the labels that they had."""

    sites: np.ndarray
    new: np.ndarray
    old: np.ndarray


def make_apply(weights: Bound, mover: Bound) -> Callable[..., float]:
    log_weight = weights.function
    move = mover.function

    def apply(labels: np.ndarray, weights_state: Any, mover_state: Any, proposal: Proposal, size: int) -> float:
        """Make the moves and return the change in log density. Each is scored from where the last one left off."""
        change = 0.0
        for i in range(size):
            site = as_index(proposal.sites[i])
            new = as_index(proposal.new[i])
            old = as_index(labels[site])
            proposal.old[i] = old
            if new != old:
                change += log_weight(weights_state, site, old, new)
                move(mover_state, site, old, new)
        return change

    return apply


def _make_undo(mover: Bound) -> Callable[..., None]:
    move = mover.function

    def undo(mover_state: Any, proposal: Proposal, size: int) -> None:
        """Take back the moves that `apply` made, last first."""
        for i in range(size - 1, -1, -1):
            if proposal.new[i] != proposal.old[i]:
                move(mover_state, as_index(proposal.sites[i]), as_index(proposal.new[i]), as_index(proposal.old[i]))

    return undo


def move_sweep(counts: Counts, kind: Move, weights: Bound, mover: Bound) -> Sweep:
    """A pass over the proposals of one kind of move, each accepted or undone by the Metropolis-Hastings test."""
    propose = kind.propose
    apply = make_apply(weights, mover)
    undo = _make_undo(mover)

    def several(
        labels: np.ndarray,
        state: Any,
        keys: np.ndarray,
        weights_state: Any,
        mover_state: Any,
        proposal: Proposal,
        stretches: Stretches,
        key: Any,
    ) -> int:
        n_moved = 0
        for index in range(stretches.starts[0], stretches.starts[1]):
            proposal_key = keys[index] if len(keys) else np.uint64(index)
            stream = random_bits(key, proposal_key)
            size, log_ratio = propose(state, index, random_bits(stream, 0), proposal.sites, proposal.new)
            if size == 0:
                continue
            change = apply(labels, weights_state, mover_state, proposal, size)
            if accepts(change + log_ratio, uniform(stream, 1)):
                n_moved += size
            elif math.isnan(change):
                return UNDEFINED
            else:
                undo(mover_state, proposal, size)
        return n_moved

    proposal = Proposal(*(np.zeros(kind.most_sites, np.int64) for _ in Proposal._fields))
    fixed = (counts.labels, kind.state, kind.keys, weights.state, mover.state, proposal)
    scratch = [*proposal, *(getattr(kind.state, field) for field in kind.scratch)]
    sites_per_step = kind.most_sites if kind.in_order else None
    # With the move's state, fixed[1], kept apart, block moves along every axis share one kernel.
    return Sweep(several, fixed, one_stretch(0, kind.n_proposals), scratch, sites_per_step, apart=1)


class _Blocks(NamedTuple):
    labels: np.ndarray
    counts: np.ndarray
    starts: np.ndarray  # a group's sites are members[starts[group]:starts[group + 1]]
    members: np.ndarray  # empty if the sites are sorted by group, so that each is at its own position
    weights: np.ndarray  # (K,) scratch: the chance of proposing each component
    guide: Any  # the state of the `Guide`


def _member(state: _Blocks, position: int) -> Any:
    return np.int64(state.members[position]) if len(state.members) else position


def _weigh_evenly(state: Any, sites: np.ndarray, size: int, old: int, weights: np.ndarray) -> None:
    pass


def block_move(posterior: Posterior, axis_name: str, every: int) -> Move:
    """Relabels all of a group's sites that share a component, so that a pure group can move and stay pure."""
    counts = posterior.counts
    axis = counts[axis_name]
    guide = posterior.guides.get(axis_name, Guide(state=0, weigh=_weigh_evenly))
    weigh = guide.weigh

    def propose(state: _Blocks, group: int, stream: Any, sites: np.ndarray, labels: np.ndarray) -> tuple[int, float]:
        first = state.starts[group]
        end = state.starts[group + 1]
        if first == end or end - first > LARGEST_GROUP or uniform(stream, 2) * (end - first) > _SITES_PER_GROUP:
            return 0, 0.0
        # Picking by a random site gives the block the same chance before and after the move.
        picked = first + np.int64(uniform(stream, 0) * (end - first))
        old = as_index(state.labels[_member(state, picked)])
        size = as_index(0)  # for a plain 0, numba would compile the guide a second time
        for position in range(first, end):
            # Every site is written, and only one of the block is kept, so that the loop needs no branch.
            site = as_index(_member(state, position))
            sites[size] = site
            size += state.labels[site] == old
        # The block may stay, or take a component that the group doesn't use.
        for k in range(len(state.weights)):
            state.weights[k] = 1.0 if state.counts[group, k] == 0 else 0.0
        state.weights[old] = 1.0
        weigh(state.guide, sites, size, old, state.weights)
        new = draw_weighted(state.weights, uniform(stream, 1))
        if new == old or new == UNDEFINED:  # noqa: SIM109 (numba would build the tuple)
            return 0, 0.0
        for i in range(size):
            labels[i] = new
        return size, math.log(state.weights[old] / state.weights[new])

    starts, members = _members_by_group(axis, counts.n_counted)
    state = _Blocks(counts.labels, axis.counts, starts, members, np.zeros(counts.n_components), guide.state)
    move = Move(state=state, propose=propose, n_proposals=len(axis.sizes), most_sites=LARGEST_GROUP + 1, every=every)
    return move if posterior.streams is None else replace(move, keys=posterior.streams.keys)


def _members_by_group(axis: Axis, n_sites: int) -> tuple[np.ndarray, np.ndarray]:
    """The `starts` and `members` of `_Blocks`. The members of a group too large for block moves aren't listed."""
    if are_in_order(axis.groups):
        return np.append(0, np.cumsum(axis.sizes)), np.zeros(0, np.uint32)
    sizes = np.where(axis.sizes <= LARGEST_GROUP, axis.sizes, 0)
    starts = np.concatenate([[0], np.cumsum(sizes)])
    members = np.zeros(starts[-1], np.uint32)
    compile_kernel(_list_members, axis, n_sites, starts[:-1].copy(), members, allocates=False)()
    return starts, members


def _list_members(axis: Axis, n_sites: int, next_slot: np.ndarray, members: np.ndarray) -> None:
    for site in range(n_sites):
        group = axis.groups[site]
        if group < len(axis.sizes) and axis.sizes[group] <= LARGEST_GROUP:
            members[next_slot[group]] = site
            next_slot[group] += 1
