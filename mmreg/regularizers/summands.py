"""Σ_k each(count_k + prior_k) over a group, and how a move changes it, with `each` looked up for most counts."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mmreg.plugins import Axis, allocating, rarely

_MOST_TABULATED = 2**16
_SMALL_COUNTS = 64


class Summands(NamedTuple):
    axis: Axis
    prior: np.ndarray  # (K,) what is added to the counts
    steps: np.ndarray  # (n, K) each(n + 1 + prior_k) − each(n + prior_k); one column if nothing is added
    tabulated_prior: np.ndarray


def new_summands(axis: Axis, smoothed: bool) -> Summands:
    n_components = len(axis.prior)
    prior, width = (axis.prior, n_components) if smoothed else (np.zeros(n_components), 1)
    n_steps = min(axis.sizes.max(initial=0), max(_MOST_TABULATED // width, _SMALL_COUNTS))
    return Summands(axis, prior, np.zeros((n_steps, width)), np.full(n_components, -1.0))


def summing(each: Callable[[float], float]) -> tuple[Callable[..., float], Callable[..., bool], Callable[..., Any]]:
    """The functions (change, retabulate, totals) for this summand."""
    each = allocating(each)

    def step(state: Summands, k: int, count: Any) -> float:
        if np.uint64(count) < np.uint64(len(state.steps)):
            return state.steps[np.uint64(count), np.uint32(k if state.steps.shape[1] > 1 else 0)]
        rarely()
        return each(count + 1 + state.prior[k]) - each(count + state.prior[k])

    def change(state: Summands, group: int, old: int, new: int, counted: int) -> float:
        """`counted` is 1 if the counts already show the move, or else 0."""
        counts = state.axis.counts
        return step(state, new, counts[group, new] - counted) - step(state, old, counts[group, old] - 1 + counted)

    def retabulate(state: Summands) -> bool:
        """Whether the prior had changed."""
        prior, is_stale = state.prior, False
        for k in range(len(prior)):
            is_stale |= state.tabulated_prior[k] != prior[k]
            state.tabulated_prior[k] = prior[k]
        for count in range(len(state.steps) if is_stale else 0):
            for k in range(state.steps.shape[1]):
                state.steps[count, k] = each(count + 1 + prior[k]) - each(count + prior[k])
        return is_stale

    def totals(counts: np.ndarray, prior: np.ndarray) -> np.ndarray:
        n_groups, n_components = counts.shape
        known, sums = np.zeros((min(_SMALL_COUNTS, n_groups), n_components)), np.zeros(n_groups)
        for small in range(len(known)):
            for k in range(n_components):
                known[small, k] = each(small + prior[k])
        for group in range(n_groups):
            total = 0.0
            for k in range(n_components):
                count = np.uint32(counts[group, k])
                total += known[count, k] if count < len(known) else each(count + prior[k])
            sums[group] = total
        return sums

    return change, retabulate, totals
