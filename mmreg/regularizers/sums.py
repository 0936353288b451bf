"""Aggregates whose statistic is a function of a sum over components. A move changes two summands, so it costs O(1)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mmreg.errors import InputError
from mmreg.plugins import Axis, Term, allocating, rarely
from mmreg.regularizers.noise import Noise, is_active, log_noise, shared_if_equal

_MOST_TABULATED = 2**16
_SMALL_COUNTS = 64
_TOTAL, _SIZE, _INTERCEPT, _SLOPE = range(4)


@dataclass(frozen=True)
class Sum:
    """The statistic finish(Σ_k each(counts[k]), Σ_k counts[k]). Both are plain functions of floats."""

    each: Callable[[float], float]
    finish: Callable[[float, float], float]
    linear: bool = False
    """Whether finish(total, size) is a straight line in total. Then sampling needn't call it."""

    def __call__(self, counts: np.ndarray) -> float:
        return self.finish(sum(self.each(count) for count in counts), counts.sum())


class _Sums(NamedTuple):
    axis: Axis
    noise: Noise
    prior: np.ndarray  # (K,) what is added to the counts
    running: np.ndarray  # (groups, 4) Σ each(count), Σ count, and the line that a linear finish follows
    steps: np.ndarray  # (n, K) each(n + 1 + prior_k) − each(n + prior_k)
    tabulated_prior: np.ndarray


def sum_term(statistic: Sum, axis: Axis, prior: np.ndarray, noise: Noise) -> tuple[Term, Callable[..., None]]:
    """The term, and a function that evaluates the statistic for every group's raw counts."""
    each, finish, linear = allocating(statistic.each), allocating(statistic.finish), bool(statistic.linear)
    if linear:
        _require_linear(statistic.finish)

    def density(state: _Sums, group: int, total: float) -> float:
        if linear:
            return log_noise(
                state.noise, group, state.running[group, _INTERCEPT] + state.running[group, _SLOPE] * total
            )
        return log_noise(state.noise, group, finish(total, state.running[group, _SIZE]))

    def step(state: _Sums, k: int, count: Any) -> float:
        if np.uint64(count) < np.uint64(len(state.steps)):
            return state.steps[np.uint64(count), k]
        rarely()
        return each(count + 1 + state.prior[k]) - each(count + state.prior[k])

    def log_weight(state: _Sums, site: int, old: int, new: int) -> float:
        group, counts = state.axis.groups[site], state.axis.counts
        if not linear and not is_active(state.noise, group):
            return 0.0
        total = state.running[group, _TOTAL]
        change = step(state, new, counts[group, new]) - step(state, old, counts[group, old] - 1)
        return density(state, group, total + change) - density(state, group, total)

    def update(state: _Sums, site: int, old: int, new: int) -> None:
        group, counts = state.axis.groups[site], state.axis.counts
        state.running[group, _TOTAL] += step(state, new, counts[group, new] - 1) - step(state, old, counts[group, old])

    def log_density(state: _Sums) -> float:
        total = 0.0
        for group in range(len(state.running)):
            if state.axis.sizes[group] > 0 and is_active(state.noise, group):
                total += density(state, group, state.running[group, _TOTAL])
        return total

    def sum_groups(counts: np.ndarray, prior: np.ndarray, running: np.ndarray) -> None:
        n_groups, n_components = counts.shape
        known = np.zeros((min(_SMALL_COUNTS, n_groups), n_components))
        for small in range(len(known)):
            for k in range(n_components):
                known[small, k] = each(small + prior[k])
        for group in range(n_groups):
            total = 0.0
            for k in range(n_components):
                count = np.uint32(counts[group, k])
                total += known[count, k] if count < len(known) else each(count + prior[k])
            running[group, _TOTAL] = total

    def tabulate(state: _Sums) -> None:
        prior, running = state.prior, state.running
        for k in range(len(prior)):
            state.tabulated_prior[k] = prior[k]
            for count in range(len(state.steps)):
                state.steps[count, k] = each(count + 1 + prior[k]) - each(count + prior[k])
        prior_total = prior.sum()
        for group in range(len(running)):
            size = running[group, _SIZE] = state.axis.sizes[group] + prior_total
            if linear and state.axis.sizes[group] > 0 and is_active(state.noise, group):
                running[group, _INTERCEPT] = finish(0.0, size)
                running[group, _SLOPE] = (finish(size, size) - finish(0.0, size)) / size

    def refresh(state: _Sums) -> None:
        for k in range(len(state.prior)):
            if state.tabulated_prior[k] != state.prior[k]:
                tabulate(state)
        sum_groups(state.axis.counts, state.prior, state.running)

    def evaluate(axis: Axis, values: np.ndarray) -> None:
        running = np.zeros((len(values), 1))
        sum_groups(axis.counts, np.zeros(len(axis.prior)), running)
        for group in range(len(values)):
            if axis.sizes[group] > 0:
                values[group] = finish(running[group, _TOTAL], np.float64(axis.sizes[group]))

    log_weight.mmreg_source = statistic.each  # type: ignore[attr-defined]
    n_groups, n_components = axis.counts.shape
    n_steps = min(axis.sizes.max(initial=0), max(_MOST_TABULATED // n_components, _SMALL_COUNTS))
    tables = np.zeros((n_groups, 4)), np.zeros((n_steps, n_components)), np.full(n_components, -1.0)
    state = _Sums(axis, shared_if_equal(noise, axis.sizes), prior, *tables)
    return Term(state=state, log_weight=log_weight, update=update, log_density=log_density, refresh=refresh), evaluate


def _require_linear(finish: Callable[[float, float], float]) -> None:
    for total, size in ((0.3, 1.0), (41.0, 17.0), (-2.0, 5.0), (1e6, 1e3)):
        at_zero, at_size = finish(0.0, size), finish(size, size)
        if not math.isclose(finish(total, size), at_zero + (at_size - at_zero) * total / size, abs_tol=1e-9):
            raise InputError("the Sum has linear=True, but its finish isn't a straight line in the total.")
