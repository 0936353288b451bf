"""Aggregates whose statistic is a function of a sum over components. A move changes two summands, so it costs O(1)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mmreg.plugins import Axis, Term, allocating
from mmreg.regularizers.noise import Noise, log_noise

_MOST_TABULATED = 2**14


@dataclass(frozen=True)
class Sum:
    """The statistic finish(Σ_k each(counts[k]), Σ_k counts[k]). Both are plain functions of floats."""

    each: Callable[[float], float]
    finish: Callable[[float, float], float]

    def __call__(self, counts: np.ndarray) -> float:
        return self.finish(sum(self.each(count) for count in counts), counts.sum())


class _Sums(NamedTuple):
    axis: Axis
    noise: Noise
    prior: np.ndarray  # (K,) what is added to the counts
    running: np.ndarray  # (groups, 2) Σ each(count), and Σ count
    steps: np.ndarray  # (K, n) each(n + 1 + prior_k) − each(n + prior_k)
    tabulated_prior: np.ndarray


def sum_term(statistic: Sum, axis: Axis, prior: np.ndarray, noise: Noise) -> tuple[Term, Callable[..., None]]:
    """The term, and a function that evaluates the statistic for every group's raw counts."""
    each, finish = allocating(statistic.each), allocating(statistic.finish)

    def step(state: _Sums, k: int, count: int) -> float:
        if np.uint64(count) < np.uint64(state.steps.shape[1]):
            return state.steps[k, np.uint64(count)]
        return each(count + 1 + state.prior[k]) - each(count + state.prior[k])

    def log_weight(state: _Sums, site: int, old: int, new: int) -> float:
        group, counts = state.axis.groups[site], state.axis.counts
        total, size = state.running[group, 0], state.running[group, 1]
        moved = total + (step(state, new, counts[group, new]) - step(state, old, counts[group, old] - 1))
        return log_noise(state.noise, group, finish(moved, size)) - log_noise(state.noise, group, finish(total, size))

    def update(state: _Sums, site: int, old: int, new: int) -> None:
        group, counts = state.axis.groups[site], state.axis.counts
        state.running[group, 0] += step(state, new, counts[group, new] - 1) - step(state, old, counts[group, old])

    def log_density(state: _Sums) -> float:
        total = 0.0
        for group in range(len(state.running)):
            total += log_noise(state.noise, group, finish(state.running[group, 0], state.running[group, 1]))
        return total

    def sum_groups(counts: np.ndarray, prior: np.ndarray, running: np.ndarray) -> None:
        n_groups, n_components = counts.shape
        known = np.zeros((n_components, min(64, n_groups)))
        for k in range(n_components):
            for count in range(known.shape[1]):
                known[k, count] = each(count + prior[k])
        prior_total = prior.sum()
        for group in range(n_groups):
            total, size = 0.0, 0
            for k in range(n_components):
                count = np.uint32(counts[group, k])
                total += known[k, count] if count < known.shape[1] else each(count + prior[k])
                size += count
            running[group, 0], running[group, 1] = total, size + prior_total

    def refresh(state: _Sums) -> None:
        for k in range(len(state.prior)):
            if state.tabulated_prior[k] != state.prior[k]:
                state.tabulated_prior[k] = state.prior[k]
                for count in range(state.steps.shape[1]):
                    state.steps[k, count] = each(count + 1 + state.prior[k]) - each(count + state.prior[k])
        sum_groups(state.axis.counts, state.prior, state.running)

    def evaluate(axis: Axis, values: np.ndarray) -> None:
        running = np.zeros((len(values), 2))
        sum_groups(axis.counts, np.zeros(len(axis.prior)), running)
        for group in range(len(values)):
            if axis.sizes[group] > 0:
                values[group] = finish(running[group, 0], running[group, 1])

    log_weight.mmreg_source = statistic.each  # type: ignore[attr-defined]
    n_groups, n_components = axis.counts.shape
    steps = np.zeros((n_components, min(axis.sizes.max(initial=0), max(_MOST_TABULATED // n_components, 64))))
    state: Any = _Sums(axis, noise, prior, np.zeros((n_groups, 2)), steps, np.full(n_components, -1.0))
    return Term(state=state, log_weight=log_weight, update=update, log_density=log_density, refresh=refresh), evaluate
