"""The two Dirichlet-multinomial terms that mixed-membership models are made of, with their parameters integrated out.

mixture:   each group has a distribution over components.  A site weighs n_gk + α_k.
emission:  each component has a distribution over groups.  A site weighs (n_gk + γ) / (n_k + Gγ).
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
from scipy.special import digamma

from mmreg.engine.counts import Axis, Counts, all_components, list_used, prior_of, table
from mmreg.engine.estimate import Fitted
from mmreg.engine.terms import Term
from mmreg.errors import InputError
from mmreg.settings import is_auto

# Where a prior that is "auto" starts.
_FIRST_ALPHA = 0.1
_FIRST_GAMMA = 0.05
# The limits of a prior that the user gives.
_SMALLEST = 1e-9
_LARGEST = 1e9
PRIOR_RANGE = _SMALLEST, _LARGEST
# A component that is empty for a while must be able to come back, and counts that are still random ask for infinity.
_LEARNT_RANGE = (1e-3, 10.0)
_ITERATIONS = 20  # of the fixed point, each time that a prior is learnt
_TABULATED = 64  # for a smaller count, the log of the rising factorial is looked up
_CELLS_AT_ONCE = 2**18  # of a table: bounds the memory that learning a prior takes


class _Emission(NamedTuple):
    axis: Axis
    totals: np.ndarray  # (K,) of the sites that the axis covers


class Learnt(NamedTuple):
    """The state of either term on new data, where the distributions that training learnt are held fixed."""

    groups: np.ndarray
    chances: np.ndarray  # (groups, K)
    labels: np.ndarray


def mixture_term(counts: Counts, axis_name: str, alpha: Any) -> Term:
    """`alpha` is a number, K numbers, a groups × K array, or "auto" to learn one for each component."""
    if counts.fitted and axis_name in counts.frozen:
        proportions = counts.fitted.once(("proportions", axis_name), partial(counts.fitted.proportions, axis_name))
        return _learnt_term(counts, axis_name, proportions)
    inherited = counts.inherited
    first = inherited.priors.get(axis_name, _FIRST_ALPHA) if inherited else _FIRST_ALPHA
    may_learn = inherited is None or inherited.may_learn
    axis = _with_prior(counts, axis_name, "alpha", first if is_auto(alpha) else alpha, counts.n_components)

    def learn() -> None:
        _learn_mixture_prior(axis, counts.least_priors.get(axis_name, 0.0))

    return Term(
        state=axis,
        log_weight=_mixture_weight,
        log_density=_mixture_density_by_group if axis.group_priors.size else _mixture_density,
        local_to=axis_name,
        parameters={} if counts.fitted else {"alpha": axis.prior},
        learn=learn if is_auto(alpha) and may_learn else None,
    )


def emission_term(counts: Counts, axis_name: str, gamma: Any) -> Term:
    """`gamma` is a number, a groups × K array, or "auto" to learn a number."""
    if counts.fitted and axis_name in counts.frozen:
        return _learnt_term(counts, axis_name, learnt_emissions(counts, axis_name))
    if counts.inherited:
        gamma = counts.inherited.priors.get(axis_name, gamma)
    axis = _with_prior(counts, axis_name, "gamma", _FIRST_GAMMA if is_auto(gamma) else gamma)
    totals = counts.totals_of(axis_name)

    def learn() -> None:
        _learn_emission_prior(axis, totals)

    return Term(
        state=_Emission(axis, totals),
        log_weight=_emission_weight,
        log_density=_emission_density_by_group if axis.group_priors.size else _emission_density,
        over=(axis_name,),
        tallies=(),  # the term reads the K totals, and has no sums of its own
        parameters={"gamma": axis.prior},
        learn=learn if is_auto(gamma) else None,
    )


def learnt_emissions(counts: Counts, axis_name: str) -> np.ndarray:
    """groups × K, p(group | component) of a frozen axis, laid out for the dense kernel and made once."""
    fitted = cast(Fitted, counts.fitted)

    def laid_out() -> np.ndarray:
        emissions = table(len(counts.names[axis_name]), counts.n_components, np.float32)
        emissions[:] = fitted.emissions(axis_name).T
        return emissions

    return fitted.once(("emissions", axis_name), laid_out)


def _with_prior(counts: Counts, axis_name: str, name: str, value: Any, n_components: int | None = None) -> Axis:
    """Check `value`, which is the setting called `name`, and make it the prior of an axis. Returns the axis."""
    axis = counts[axis_name]
    if np.ndim(value) == 2:
        priors = np.asarray(value, float)
        if priors.shape != axis.counts.shape or not _is_in_range(priors):
            raise InputError(
                f"{name} must have the shape {axis.counts.shape}, and be from {_SMALLEST:g} to {_LARGEST:g}."
            )
        return counts.give_group_priors(axis_name, priors)
    require_prior(name, value, n_components, or_auto=True)
    axis.prior[:] = counts.fitted.priors[axis_name] if counts.fitted else value
    return axis


def _learnt_term(counts: Counts, axis_name: str, chances: np.ndarray) -> Term:
    state = Learnt(counts[axis_name].groups, chances, counts.labels)
    first_axis = next(iter(counts.axes))
    return Term(
        state=state, log_weight=_learnt_weight, log_density=_learnt_density, local_to=first_axis, over=(axis_name,)
    )


def _learnt_weight(state: Learnt, site: int, old: int, new: int) -> float:
    group = state.groups[site]
    return math.log(np.float64(state.chances[group, new]) / state.chances[group, old])


def _learnt_density(state: Learnt) -> float:
    total = 0.0
    for site in range(len(state.groups)):
        if state.groups[site] < len(state.chances):
            total += math.log(np.float64(state.chances[state.groups[site], state.labels[site]]))
    return total


def require_prior(name: str, value: Any, n_components: int | None = None, *, or_auto: bool = False) -> None:
    """Refuse all but a number that a Dirichlet prior can take or, if `n_components` is given, that many numbers."""
    if or_auto and is_auto(value):
        return
    prior = np.asarray(value)
    if is_auto(n_components):
        if prior.ndim:
            raise InputError(f'{name} has a number for each component, so n_components can\'t be "auto".')
        n_components = None
    is_numeric = prior.dtype.kind in "iuf" and prior.shape in ((), (n_components,))
    if is_numeric and _is_in_range(prior):
        return
    choices = f"a number from {_SMALLEST:g} to {_LARGEST:g}"
    if n_components:
        choices += f", {n_components} such numbers"
    if or_auto:
        choices += ' or "auto"'
    raise InputError(f"{name} must be {choices}, not {value!r}.")


def _is_in_range(prior: np.ndarray) -> bool:
    return bool(((prior >= _SMALLEST) & (prior <= _LARGEST)).all())


def _odds(axis: Axis, site: int, old: int, new: int) -> float:
    """The smoothed count of `new` in the site's group over that of `old`, with the site itself left out."""
    group = axis.groups[site]
    staying = (axis.counts[group, old] - 1) + prior_of(axis, group, old)
    return (axis.counts[group, new] + prior_of(axis, group, new)) / staying


def _mixture_weight(axis: Axis, site: int, old: int, new: int) -> float:
    return math.log(_odds(axis, site, old, new))


def _emission_weight(state: _Emission, site: int, old: int, new: int) -> float:
    n_groups = len(state.axis.sizes)
    prior = state.axis.prior
    old_total = (state.totals[old] - 1) + n_groups * prior[old]
    new_total = state.totals[new] + n_groups * prior[new]
    crowding = old_total / new_total
    return math.log(_odds(state.axis, site, old, new) * crowding)


def _mixture_density(axis: Axis) -> float:
    return _log_rising_table(axis) - _log_rising_sum(axis.sizes, axis.prior.sum())


def _emission_density(state: _Emission) -> float:
    return _log_rising_table(state.axis) - _log_rising_sum(state.totals, len(state.axis.sizes) * state.axis.prior[0])


def _mixture_density_by_group(axis: Axis) -> float:
    return _log_polya(axis.counts, axis.group_priors)


def _emission_density_by_group(state: _Emission) -> float:
    axis = state.axis
    total = 0.0
    for k in range(len(state.totals)):
        prior_sum = len(axis.sizes) * axis.prior[k]
        total += math.lgamma(prior_sum) - math.lgamma(prior_sum + state.totals[k])
    for group in range(len(axis.sizes)):
        if axis.sizes[group]:  # after many updates, most words aren't in the latest documents
            for k in range(len(state.totals)):
                count = axis.counts[group, k]
                prior = axis.group_priors[group, k]
                if count:
                    total += math.log(prior) if count == 1 else math.lgamma(count + prior) - math.lgamma(prior)
    return total


def _log_polya(counts: np.ndarray, priors: np.ndarray) -> float:
    """The log probability of each row's sequence of draws, given that row's own Dirichlet prior."""
    total = 0.0
    for row in range(len(counts)):
        total += math.lgamma(priors[row].sum()) - math.lgamma(priors[row].sum() + counts[row].sum())
        for column in np.flatnonzero(counts[row]):
            total += math.lgamma(counts[row, column] + priors[row, column]) - math.lgamma(priors[row, column])
    return total


def _log_rising_sum(counts: np.ndarray, prior: float) -> float:
    """Σ log Γ(n + prior) / Γ(prior), over each n in `counts`."""
    total = 0.0
    at_zero = math.lgamma(prior)
    for n in counts:
        total += math.lgamma(n + prior) - at_zero
    return total


def _log_rising_table(axis: Axis) -> float:
    """`_log_rising_sum` over an axis's table. Small counts are looked up, since the trace asks after each sweep."""
    n_groups, n_components = axis.counts.shape
    known = np.zeros((n_components, _TABULATED))
    for k in range(n_components):
        for n in range(1, _TABULATED):
            known[k, n] = known[k, n - 1] + math.log(n - 1 + axis.prior[k])
    total = 0.0
    used = all_components(axis.counts)
    for group in range(n_groups):
        in_group = 0.0
        for i in range(list_used(axis.counts, group, used)):
            k = used[i]
            count = np.uint32(axis.counts[group, k])
            if count < _TABULATED:
                in_group += known[k, count]
            else:
                in_group += math.lgamma(count + axis.prior[k]) - math.lgamma(axis.prior[k])
        total += in_group
    return total


def _learn_mixture_prior(axis: Axis, least: float) -> None:
    """One α for each component, by Minka's fixed-point iteration for the maximum of the evidence."""
    n_components = len(axis.prior)
    if n_components == 1 or not axis.sizes.any():
        return

    def count_and_component(rows: np.ndarray) -> np.ndarray:
        """Both as one number, for each cell."""
        keys = rows * np.int64(n_components)
        keys += np.arange(n_components)
        return keys

    pairs, repeats = _histogram(axis.counts, count_and_component)
    counts, components = np.divmod(pairs, n_components)
    sizes, size_repeats = np.unique(axis.sizes, return_counts=True)
    alpha = axis.prior
    for _ in range(_ITERATIONS):
        gains = np.bincount(components, repeats * _gain(counts, alpha[components]), n_components)
        total_gain = size_repeats @ _gain(sizes, alpha.sum())
        alpha = np.clip(alpha * gains / total_gain, *_LEARNT_RANGE)
    axis.prior[:] = np.maximum(alpha, least)


def _learn_emission_prior(axis: Axis, totals: np.ndarray) -> None:
    """One γ for all groups, by Minka's fixed-point iteration."""
    counts, repeats = _histogram(axis.counts, lambda rows: rows)
    gamma = axis.prior[0]
    n_groups = len(axis.sizes)
    for _ in range(_ITERATIONS):
        gain = repeats @ _gain(counts, gamma)
        total_gain = n_groups * _gain(totals, n_groups * gamma).sum()
        ratio = gain / total_gain
        gamma = np.clip(gamma * ratio, *_LEARNT_RANGE)
    axis.prior[:] = gamma


def _histogram(counts: np.ndarray, keys_of: Callable[[np.ndarray], np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """(the sorted keys of the cells that aren't zero, how often each occurs), in little memory."""
    parts = np.array_split(counts, 1 + counts.size // _CELLS_AT_ONCE)
    keys, repeats = np.hstack([_tally(keys_of(rows).ravel()) for rows in parts])
    is_of_zero = np.isin(keys, keys_of(np.zeros_like(counts[:1])))
    keys = keys[~is_of_zero]
    repeats = repeats[~is_of_zero]
    distinct, places = np.unique(keys, return_inverse=True)
    return distinct, np.bincount(places, repeats).astype(np.int64)


def _tally(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys and how often each occurs. Small ones are counted without sorting."""
    if keys.max(initial=0) > _CELLS_AT_ONCE:
        return np.unique(keys, return_counts=True)
    repeats = np.bincount(keys)
    distinct = np.flatnonzero(repeats)
    return distinct, repeats[distinct]


def _gain(counts: np.ndarray, prior: np.ndarray | float) -> np.ndarray:
    """The derivative of log Γ(n + prior) / Γ(prior) with respect to the prior, for each count n."""
    return digamma(counts + prior) - digamma(prior)
