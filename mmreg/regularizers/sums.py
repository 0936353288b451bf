"""Aggregates whose statistic is a function of a sum over components. A move changes two summands, so it costs O(1)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mmreg.plugins import Axis, InputError, Term, all_components, allocating, list_used, rarely, table
from mmreg.regularizers.noise import Noise, is_active, log_noise, penalized_range, shared_if_equal, target_of, weight_of

_MOST_TABULATED = 2**16  # steps, over all components, so that the table stays in the CPU's cache
_SMALL_COUNTS = 64  # most counts are below this, and their summands are always looked up
# The columns of `_Sums.running`.
_TOTAL = 0
_SIZE = 1
# The columns of `_Lines.running`.
_MISS = 0
_SLOPE = 1


@dataclass(frozen=True)
class Sum:
    """The statistic finish(Σ_k each(counts[k]), Σ_k counts[k]). Both are plain functions of floats."""

    each: Callable[[float], float]
    finish: Callable[[float, float], float]
    linear: bool = False
    """Whether finish(total, size) is a straight line in total. Then sampling needn't call finish."""

    def __call__(self, counts: np.ndarray) -> float:
        return self.finish(sum(self.each(count) for count in counts), counts.sum())


class _Summands(NamedTuple):
    """What it takes to sum each(count + prior) over a group, with most counts' steps looked up."""

    axis: Axis
    prior: np.ndarray  # (K,) what is added to the counts
    steps: np.ndarray  # (n, K) each(n + 1 + prior_k) − each(n + prior_k); one column if nothing is added
    tabulated_prior: np.ndarray  # (K,) the prior for which the steps were worked out


class _Summing(NamedTuple):
    """The functions that keep one statistic's sums. A term's functions capture each by its own name, to compile it."""

    change: Callable[..., float]
    retabulate: Callable[..., bool]
    totals: Callable[..., np.ndarray]


class _Sums(NamedTuple):
    summands: _Summands
    noise: Noise
    running: np.ndarray  # (groups, 2) Σ each(count) and Σ count


class _Lines(NamedTuple):
    """A group's miss is (statistic − target) / √(2 variance), so its log density is −miss²."""

    summands: _Summands
    noise: Noise
    running: np.ndarray  # (groups, 2) the miss, and its slope in the total
    intercepts: np.ndarray  # (groups,) the miss at a total of 0
    lowest: float  # 0 if only misses above the target count, or else −∞
    highest: float  # 0 if only misses below the target count, or else ∞


def sum_term(statistic: Sum, axis: Axis, smoothed: bool, noise: Noise) -> tuple[Term, Callable[..., None]]:
    """The term, and a function that evaluates the statistic for every group's raw counts."""
    finish = allocating(statistic.finish)
    totals = _summing(statistic.each).totals

    def evaluate(axis: Axis, values: np.ndarray) -> None:
        sums = totals(axis.counts, np.zeros(len(axis.prior)))
        for group in range(len(values)):
            if axis.sizes[group] > 0:
                values[group] = finish(sums[group], np.float64(axis.sizes[group]))

    build = _linear_term if statistic.linear else _curved_term
    term = build(statistic, _new_summands(axis, smoothed), shared_if_equal(noise, axis.sizes))
    term.log_weight.mmreg_source = statistic.each  # type: ignore[attr-defined]
    return term, evaluate


def _new_summands(axis: Axis, smoothed: bool) -> _Summands:
    n_components = len(axis.prior)
    prior = axis.prior if smoothed else np.zeros(n_components)
    width = n_components if smoothed else 1
    most_steps = max(_MOST_TABULATED // width, _SMALL_COUNTS)
    n_steps = min(axis.sizes.max(initial=0), most_steps)
    no_prior_yet = np.full(n_components, -1.0)
    return _Summands(axis, prior, np.zeros((n_steps, width)), no_prior_yet)


def _summing(each: Callable[[float], float]) -> _Summing:
    each = allocating(each)

    def step(state: _Summands, k: int, count: Any) -> float:
        if np.uint64(count) < np.uint64(len(state.steps)):
            column = np.uint32(k if state.steps.shape[1] > 1 else 0)
            return state.steps[np.uint64(count), column]
        rarely()
        return each(count + 1 + state.prior[k]) - each(count + state.prior[k])

    def change(state: _Summands, group: int, old: int, new: int, counted: int) -> float:
        """What a move adds to the group's sum. `counted` is 1 if the counts already show the move, or else 0."""
        counts = state.axis.counts
        gained = step(state, new, counts[group, new] - counted)
        lost = step(state, old, counts[group, old] - 1 + counted)
        return gained - lost

    def retabulate(state: _Summands) -> bool:
        """Works out the steps again if the prior has changed, and says whether it had."""
        prior = state.prior
        is_stale = False
        for k in range(len(prior)):
            is_stale |= state.tabulated_prior[k] != prior[k]
            state.tabulated_prior[k] = prior[k]
        if is_stale:
            for count in range(len(state.steps)):
                for k in range(state.steps.shape[1]):
                    state.steps[count, k] = each(count + 1 + prior[k]) - each(count + prior[k])
        return is_stale

    def totals(counts: np.ndarray, prior: np.ndarray) -> np.ndarray:
        """Each group's sum: an empty group's, corrected for the components that the group uses."""
        n_groups, n_components = counts.shape
        known = np.empty((min(_SMALL_COUNTS, n_groups), n_components))
        sums = np.empty(n_groups)
        for small in range(len(known)):
            for k in range(n_components):
                known[small, k] = each(small + prior[k])
        used = all_components(counts)
        when_empty = 0.0
        for k in range(n_components if n_groups else 0):
            when_empty += known[0, k]
        for group in range(n_groups):
            total = when_empty
            for i in range(list_used(counts, group, used)):
                k = used[i]
                count = np.uint32(counts[group, k])
                summand = known[count, k] if count < len(known) else each(count + prior[k])
                total += summand - known[0, k]
            sums[group] = total
        return sums

    return _Summing(change, retabulate, totals)


def _curved_term(statistic: Sum, summands: _Summands, noise: Noise) -> Term:
    finish = allocating(statistic.finish)
    change, retabulate, totals = _summing(statistic.each)

    def density(state: _Sums, group: int, added: float) -> float:
        value = finish(state.running[group, _TOTAL] + added, state.running[group, _SIZE])
        return log_noise(state.noise, group, value)

    def log_weight(state: _Sums, site: int, old: int, new: int) -> float:
        group = state.summands.axis.groups[site]
        if not is_active(state.noise, group):
            return 0.0
        added = change(state.summands, group, old, new, 0)
        return density(state, group, added) - density(state, group, 0.0)

    def update(state: _Sums, site: int, old: int, new: int) -> None:
        group = state.summands.axis.groups[site]
        state.running[group, _TOTAL] += change(state.summands, group, old, new, 1)

    def log_density(state: _Sums) -> float:
        total = 0.0
        for group in range(len(state.running)):
            if state.summands.axis.sizes[group] > 0 and is_active(state.noise, group):
                total += density(state, group, 0.0)
        return total

    def refresh(state: _Sums) -> None:
        axis = state.summands.axis
        prior = state.summands.prior
        retabulate(state.summands)
        sums = totals(axis.counts, prior)
        prior_total = prior.sum()
        for group in range(len(sums)):
            state.running[group, _TOTAL] = sums[group]
            state.running[group, _SIZE] = axis.sizes[group] + prior_total

    state = _Sums(summands, noise, np.zeros((len(summands.axis.sizes), 2)))
    return Term(state=state, log_weight=log_weight, update=update, log_density=log_density, refresh=refresh)


def _linear_term(statistic: Sum, summands: _Summands, noise: Noise) -> Term:
    _require_linear(statistic.finish)
    finish = allocating(statistic.finish)
    change, retabulate, totals = _summing(statistic.each)

    def log_weight(state: _Lines, site: int, old: int, new: int) -> float:
        group = state.summands.axis.groups[site]
        before = state.running[group, _MISS]
        after = before + state.running[group, _SLOPE] * change(state.summands, group, old, new, 0)
        return _penalty(state, before) - _penalty(state, after)

    def update(state: _Lines, site: int, old: int, new: int) -> None:
        group = state.summands.axis.groups[site]
        state.running[group, _MISS] += state.running[group, _SLOPE] * change(state.summands, group, old, new, 1)

    def refresh(state: _Lines) -> None:
        axis = state.summands.axis
        prior = state.summands.prior
        is_stale = retabulate(state.summands)
        sums = totals(axis.counts, prior)
        prior_total = prior.sum()
        for group in range(len(sums)):
            if axis.sizes[group] > 0 and is_active(state.noise, group):
                if is_stale:
                    size = axis.sizes[group] + prior_total
                    scale = math.sqrt(weight_of(state.noise, group))
                    state.intercepts[group] = scale * (finish(0.0, size) - target_of(state.noise, group))
                    state.running[group, _SLOPE] = scale * (finish(size, size) - finish(0.0, size)) / size
                state.running[group, _MISS] = state.intercepts[group] + state.running[group, _SLOPE] * sums[group]

    n_groups = len(summands.axis.sizes)
    lowest, highest = penalized_range(noise)
    state = _Lines(summands, noise, table(n_groups, 2, np.float64), np.zeros(n_groups), lowest, highest)
    return Term(state=state, log_weight=log_weight, update=update, log_density=_lines_density, refresh=refresh)


def _penalty(state: _Lines, miss: float) -> float:
    miss = state.lowest if miss < state.lowest else miss
    miss = state.highest if miss > state.highest else miss
    return miss * miss


def _lines_density(state: _Lines) -> float:
    total = 0.0
    for group in range(len(state.running)):
        total -= _penalty(state, state.running[group, _MISS])
    return total


def _require_linear(finish: Callable[[float, float], float]) -> None:
    """Tries a few arbitrary points, of very different scales."""
    for total, size in ((0.3, 1.0), (41.0, 17.0), (-2.0, 5.0), (1e6, 1e3)):
        at_zero = finish(0.0, size)
        at_size = finish(size, size)
        on_the_line = at_zero + (at_size - at_zero) * total / size
        if not math.isclose(finish(total, size), on_the_line, abs_tol=1e-9):
            raise InputError("the Sum has linear=True, but its finish isn't a straight line in the total.")
