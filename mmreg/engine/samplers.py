"""The two single-site samplers. Both leave the same posterior unchanged."""

import math
from typing import Any

import numpy as np

from mmreg.engine.compose import Bound
from mmreg.engine.counts import MOST_SITES, Counts
from mmreg.engine.streams import Runs, high_uniform, low_uniform, random_bits, uniform
from mmreg.engine.sweeps import UNDEFINED, Sweep
from mmreg.engine.terms import Draw
from mmreg.engine.vectors import rarely


def gibbs_sweep(counts: Counts, runs: Runs, weights: Bound, mover: Bound) -> Sweep:
    """Evaluate every term for every component, and draw."""
    log_weight, move = weights.function, mover.function

    def gibbs(labels: np.ndarray, terms: Any, everything: Any, scores: np.ndarray, runs: Runs, key: Any) -> int:
        n_moved = 0
        for run in range(len(runs.keys)):
            stream, first = random_bits(key, runs.keys[run]), runs.starts[run]
            for site in range(first, runs.starts[run + 1]):
                old, best = as_index(labels[site]), 0.0
                for k in range(len(scores)):
                    scores[k] = 0.0 if k == old else log_weight(terms, site, old, k)
                    best = max(best, scores[k])
                for k in range(len(scores)):
                    scores[k] = math.exp(scores[k] - best)
                new = draw_weighted(scores, uniform(stream, site - first))
                if new == UNDEFINED:
                    return UNDEFINED
                if new != old:
                    move(everything, site, old, new)
                    n_moved += 1
        return n_moved

    scores = np.zeros(counts.n_components)
    return Sweep(gibbs, (counts.labels, weights.state, mover.state, scores), runs, scratch=[scores])


def fast_sweep(counts: Counts, runs: Runs, proposer: Draw, remaining: Bound, mover: Bound) -> Sweep:
    """Let the model draw from its own conditional, and the remaining terms accept or refuse."""
    draw, prepare, log_weight, move = proposer.draw, proposer.refresh, remaining.function, mover.function

    def fast(labels: np.ndarray, model: Any, terms: Any, everything: Any, runs: Runs, key: Any) -> int:
        n_moved = 0
        for run in range(len(runs.keys)):
            prepare(model)
            stream, first = random_bits(key, runs.keys[run]), runs.starts[run]
            for position in range(runs.starts[run + 1] - first):
                site = as_index(first + position)
                bits = random_bits(stream, position)
                old = as_index(labels[site])
                new = as_index(draw(model, site, old, high_uniform(bits)))
                if new == old:
                    continue
                change = log_weight(terms, site, old, new)
                if accepts(change, low_uniform(bits)):
                    move(everything, site, old, new)
                    n_moved += 1
                elif math.isnan(change):
                    return UNDEFINED
        return n_moved

    scratch = [getattr(proposer.state, field) for field in proposer.scratch]
    return Sweep(fast, (counts.labels, proposer.state, remaining.state, mover.state), runs, scratch)


def accepts(log_ratio: float, uniform: float) -> bool:
    """The Metropolis test. Since 1 + x <= exp(x), most moves pass without an exponential."""
    if log_ratio == 0 or uniform < 1 + log_ratio:
        return True
    rarely()
    return uniform < math.exp(log_ratio)


def draw_weighted(weights: np.ndarray, uniform: float) -> int:
    """An index in proportion to its weight, given a number in [0, 1]; UNDEFINED without a finite, positive sum."""
    total = 0.0
    for k in range(len(weights)):
        total += weights[k]
    if not 0 < total < math.inf:
        return UNDEFINED
    remaining, chosen = uniform * total, 0
    for k in range(len(weights)):
        if weights[k] > 0:
            chosen = k
            remaining -= weights[k]
            if remaining < 0:
                break
    return chosen


def as_index(value: int) -> Any:
    """The same number, which LLVM can now see isn't negative, so indexing with it skips the wrap-around test."""
    return np.int64(value) & MOST_SITES
