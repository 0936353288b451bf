"""SLDA's response: y_d ~ N(η · z̄_d, σ²), where z̄_d = (n_d + α) / (N_d + Σα)."""

import math
from typing import NamedTuple

import numpy as np

from mmreg.plugins import Axis, Counts, Term


class _Response(NamedTuple):
    docs: Axis
    target: np.ndarray  # (D,) y, with 0 where it is missing
    precision: np.ndarray  # (D,) 1 / σ², with 0 where y is missing
    coef: np.ndarray  # (K,) η
    residual: np.ndarray  # (D,) y − η · z̄
    step: np.ndarray  # (D,) how far one token moves z̄


def response_term(counts: Counts, target: np.ndarray, variance: float, ridge: float, coef: np.ndarray | None) -> Term:
    """NaN in `target` means unlabelled. Unless `coef` is given, it is refitted by ridge regression after each sweep."""
    docs, labelled = counts["doc"], ~np.isnan(target)
    first_coef = np.zeros(counts.n_components) if coef is None else np.array(coef, float)
    state = _Response(docs, np.nan_to_num(target), labelled / variance, first_coef, *np.zeros((2, len(target))))
    rows = slice(None) if labelled.all() else labelled

    def refit() -> None:
        shares = docs.counts[rows].astype(np.float32)
        shares += docs.prior.astype(np.float32)
        shares *= (1 / (docs.sizes[rows] + docs.prior.sum())).astype(np.float32)[:, None]
        gram = (shares.T @ shares).astype(float)
        # The floor outweighs float32's rounding, which could otherwise make the system singular.
        gram[np.diag_indices_from(gram)] += max(ridge, 1e-6 * gram.diagonal().max())
        state.coef[:] = np.linalg.solve(gram, target[rows].astype(np.float32) @ shares)

    return Term(
        state=state,
        log_weight=_log_weight,
        update=_update,
        log_density=_log_density,
        refresh=_refresh,
        local_to="doc",
        parameters={"coef": state.coef},
        refit=refit if coef is None else None,
    )


def _log_weight(state: _Response, site: int, old: int, new: int) -> float:
    doc = state.docs.groups[site]
    shift = (state.coef[new] - state.coef[old]) * state.step[doc]
    return state.precision[doc] * shift * (state.residual[doc] - 0.5 * shift)


def _update(state: _Response, site: int, old: int, new: int) -> None:
    doc = state.docs.groups[site]
    state.residual[doc] -= (state.coef[new] - state.coef[old]) * state.step[doc]


def _log_density(state: _Response) -> float:
    total = 0.0
    for doc in range(len(state.target)):
        if state.precision[doc] > 0:
            total += math.log(state.precision[doc] / (2 * math.pi)) - state.precision[doc] * state.residual[doc] ** 2
    return total / 2


def _refresh(state: _Response) -> None:
    docs, prior_total = state.docs, state.docs.prior.sum()
    for doc in range(len(state.target)):
        weighted = 0.0
        for k in range(len(state.coef)):
            weighted += state.coef[k] * (docs.counts[doc, k] + docs.prior[k])
        state.step[doc] = 1 / (docs.sizes[doc] + prior_total)
        state.residual[doc] = state.target[doc] - weighted * state.step[doc]
