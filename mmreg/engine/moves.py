"""Moves of several sites at once: move them one by one, summing log-weights on the way, then accept or undo."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mmreg.engine.compose import Bound
from mmreg.engine.counts import Counts
from mmreg.engine.samplers import accepts, as_index
from mmreg.engine.streams import Runs, random_bits, uniform
from mmreg.engine.sweeps import UNDEFINED, Sweep, one_run
from mmreg.engine.terms import Move


class Proposal(NamedTuple):
    sites: np.ndarray
    new: np.ndarray
    old: np.ndarray


def make_apply(weights: Bound, mover: Bound) -> Callable[..., float]:
    log_weight, move = weights.function, mover.function

    def apply(labels: np.ndarray, terms: Any, everything: Any, proposal: Proposal, size: int) -> float:
        """Make the moves and return the change in log density. Each is scored from where the last one left off."""
        change = 0.0
        for i in range(size):
            site, new = as_index(proposal.sites[i]), as_index(proposal.new[i])
            old = proposal.old[i] = as_index(labels[site])
            if new != old:
                change += log_weight(terms, site, old, new)
                move(everything, site, old, new)
        return change

    return apply


def move_sweep(counts: Counts, kind: Move, weights: Bound, mover: Bound) -> Sweep:
    propose, apply, move = kind.propose, make_apply(weights, mover), mover.function

    def several(
        labels: np.ndarray,
        state: Any,
        keys: np.ndarray,
        terms: Any,
        everything: Any,
        proposal: Proposal,
        runs: Runs,
        key: Any,
    ) -> int:
        n_moved = 0
        for index in range(runs.starts[0], runs.starts[1]):
            stream = random_bits(key, keys[index] if len(keys) else np.uint64(index))
            size, log_ratio = propose(state, index, random_bits(stream, 0), proposal.sites, proposal.new)
            if size == 0:
                continue
            change = apply(labels, terms, everything, proposal, size)
            if accepts(change + log_ratio, uniform(stream, 1)):
                n_moved += size
            elif math.isnan(change):
                return UNDEFINED
            else:
                for i in range(size - 1, -1, -1):
                    if proposal.new[i] != proposal.old[i]:
                        move(
                            everything,
                            as_index(proposal.sites[i]),
                            as_index(proposal.new[i]),
                            as_index(proposal.old[i]),
                        )
        return n_moved

    proposal = Proposal(*(np.zeros(kind.most_sites, np.int64) for _ in Proposal._fields))
    fixed = (counts.labels, kind.state, kind.keys, weights.state, mover.state, proposal)
    scratch = [*proposal, *(getattr(kind.state, field) for field in kind.scratch)]
    return Sweep(several, fixed, one_run(0, kind.n_proposals), scratch, kind.most_sites if kind.in_order else None)
