"""The two Dirichlet-multinomial terms that mixed-membership models are made of, with their parameters integrated out.

mixture:   each group has a distribution over components.  A site weighs n_gk + α_k.
emission:  each component has a distribution over groups.  A site weighs (n_gk + γ) / (n_k + Gγ).
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mmreg.errors import InputError
from mmreg.models import priors
from mmreg.plugins import Axis, Counts, Term
from mmreg.settings import is_auto

_TABULATED = 64


class _Emission(NamedTuple):
    axis: Axis
    totals: np.ndarray


def mixture_term(counts: Counts, axis_name: str, alpha: Any) -> Term:
    """`alpha` is a number, K numbers, or "auto" to learn one for each component."""
    axis = counts[axis_name]
    axis.prior[:] = priors.FIRST_ALPHA if is_auto(alpha) else checked_prior("alpha", alpha, counts.n_components)
    return Term(
        state=axis,
        log_weight=_mixture_weight,
        log_density=_mixture_density,
        local_to=axis_name,
        parameters={"alpha": axis.prior},
        learn=(lambda: priors.learn_mixture_prior(axis)) if is_auto(alpha) else None,
    )


def emission_term(counts: Counts, axis_name: str, gamma: Any) -> Term:
    """`gamma` is a number, or "auto" to learn it."""
    axis = counts[axis_name]
    axis.prior[:] = priors.FIRST_GAMMA if is_auto(gamma) else checked_prior("gamma", gamma)
    return Term(
        state=_Emission(axis, counts.totals),
        log_weight=_emission_weight,
        log_density=_emission_density,
        tallies=(),
        parameters={"gamma": axis.prior},
        learn=(lambda: priors.learn_emission_prior(axis, counts.totals)) if is_auto(gamma) else None,
    )


def checked_prior(name: str, value: Any, n_components: int | None = None) -> np.ndarray:
    prior = np.asarray(value)
    is_numeric = prior.dtype.kind in "iuf" and prior.shape in ((), (n_components,))
    if not is_numeric or not ((prior >= priors.SMALLEST) & (prior <= priors.LARGEST)).all():
        several = f", {n_components} such numbers" if n_components else ""
        limits = f"{priors.SMALLEST:g} to {priors.LARGEST:g}"
        raise InputError(f'{name} must be a number from {limits}{several} or "auto", not {value!r}.')
    return prior


def _odds(axis: Axis, site: int, old: int, new: int) -> float:
    group = axis.groups[site]
    return (axis.counts[group, new] + axis.prior[new]) / ((axis.counts[group, old] - 1) + axis.prior[old])


def _mixture_weight(axis: Axis, site: int, old: int, new: int) -> float:
    return math.log(_odds(axis, site, old, new))


def _emission_weight(state: _Emission, site: int, old: int, new: int) -> float:
    smoothing = len(state.axis.sizes) * state.axis.prior[0]
    crowding = ((state.totals[old] - 1) + smoothing) / (state.totals[new] + smoothing)
    return math.log(_odds(state.axis, site, old, new) * crowding)


def _mixture_density(axis: Axis) -> float:
    return _log_rising_table(axis) - _log_rising_sum(axis.sizes, axis.prior.sum())


def _emission_density(state: _Emission) -> float:
    return _log_rising_table(state.axis) - _log_rising_sum(state.totals, len(state.axis.sizes) * state.axis.prior[0])


def _log_rising_sum(counts: np.ndarray, prior: float) -> float:
    """Σ log Γ(n + prior) / Γ(prior)."""
    total, at_zero = 0.0, math.lgamma(prior)
    for n in counts:
        total += math.lgamma(n + prior) - at_zero
    return total


def _log_rising_table(axis: Axis) -> float:
    """The same sum over every cell, with small counts looked up, since the trace asks for it after each sweep."""
    n_groups, n_components = axis.counts.shape
    known = np.zeros((n_components, _TABULATED))
    for k in range(n_components):
        for n in range(1, _TABULATED):
            known[k, n] = known[k, n - 1] + math.log(n - 1 + axis.prior[k])
    total = 0.0
    for group in range(n_groups):
        within = 0.0
        for k in range(n_components):
            count = np.uint32(axis.counts[group, k])
            if count < _TABULATED:
                within += known[k, count]
            else:
                within += math.lgamma(count + axis.prior[k]) - math.lgamma(axis.prior[k])
        total += within
    return total
