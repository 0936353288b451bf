"""The two single-site samplers. Both leave the same posterior unchanged.

A sweep takes its random key, and returns how many sites moved, or UNDEFINED if a log-weight was NaN.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mmreg.engine.compose import Bound
from mmreg.engine.counts import MOST_SITES, Counts
from mmreg.engine.kernels import compile_kernel
from mmreg.engine.streams import Runs, high_uniform, low_uniform, random_bits, uniform
from mmreg.engine.terms import Draw

Sweep = Callable[[np.uint64], int]
UNDEFINED = -1
ANY_KEY = (np.uint64(0),)


def gibbs_sweep(counts: Counts, runs: Runs, weights: Bound, mover: Bound) -> Sweep:
    """Evaluate every term for every component, and draw."""
    log_weight, move = weights.function, mover.function

    def gibbs(labels: np.ndarray, runs: Runs, terms: Any, everything: Any, scores: np.ndarray, key: Any) -> int:
        n_moved = 0
        for run in range(len(runs.keys)):
            stream, first = random_bits(key, runs.keys[run]), runs.starts[run]
            for site in range(first, runs.starts[run + 1]):
                old, best = np.int64(labels[site]), 0.0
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

    fixed = (counts.labels, runs, weights.state, mover.state, np.zeros(counts.n_components))
    return compile_kernel(gibbs, *fixed, later=ANY_KEY, allocates=False)


def fast_sweep(counts: Counts, runs: Runs, proposer: Draw, remaining: Bound, mover: Bound) -> Sweep:
    """Let the model draw from its own conditional, and the remaining terms accept or refuse."""
    draw, prepare, log_weight, move = proposer.draw, proposer.refresh, remaining.function, mover.function

    def fast(labels: np.ndarray, runs: Runs, model: Any, terms: Any, everything: Any, key: Any) -> int:
        n_moved = 0
        for run in range(len(runs.keys)):
            prepare(model)
            stream, first = random_bits(key, runs.keys[run]), runs.starts[run]
            for position in range(runs.starts[run + 1] - first):
                site = as_index(first + position)
                bits = random_bits(stream, position)
                old = np.int64(labels[site])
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

    fixed = (counts.labels, runs, proposer.state, remaining.state, mover.state)
    return compile_kernel(fast, *fixed, later=ANY_KEY, allocates=False)


def accepts(log_ratio: float, uniform: float) -> bool:
    """The Metropolis test. Since 1 + x <= exp(x), most moves pass without an exponential."""
    return log_ratio == 0 or uniform < 1 + log_ratio or uniform < math.exp(log_ratio)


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
