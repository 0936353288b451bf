"""SLDA's factors for a document's target: one Gaussian response for a number, or one for each of many classes.

A number:  y_d ~ N(η · z̄_d, σ²), where z̄_d = (n_d + α) / (N_d + Σα).
A class:   [y_d = c] ~ N(η_c · z̄_d, σ²) for each class c. A move costs one pass over the classes.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mmreg.plugins import Axis, Counts, Term, one_hot

_SHARES_AT_ONCE = 2**19  # bounds the memory of a refit
_FEWEST_AT_ONCE = 1024  # documents, so that with many topics the K × K sums aren't most of the work

Past = tuple[np.ndarray | int, np.ndarray | int]
"""(Σ z̄ z̄ᵀ, Σ z̄ y) of the documents from before an update, which count in the refit of η."""


class _Response(NamedTuple):
    docs: Axis
    target: np.ndarray  # (D,) y, with 0 where it is missing
    precision: np.ndarray  # (D,) 1 / σ², with 0 where y is missing
    coef: np.ndarray  # (K,) η
    residual: np.ndarray  # (D,) y − η · z̄
    step: np.ndarray  # (D,) how far one token moves z̄


def response_term(
    counts: Counts, target: np.ndarray, variance: float, ridge: float, coef: np.ndarray | None, past: Past = (0, 0)
) -> Term:
    """NaN in `target` means unlabelled. Unless `coef` is given, it is refitted by ridge regression after each sweep."""
    docs = counts["doc"]
    labelled = ~np.isnan(target)
    first_coef = np.zeros(counts.n_components) if coef is None else np.array(coef, float)
    state = _Response(
        docs=docs,
        target=np.nan_to_num(target),
        precision=labelled / variance,
        coef=first_coef,
        residual=np.zeros(len(target)),
        step=np.zeros(len(target)),
    )
    past_gram, past_sums = past
    parts = [(rows, target[rows].astype(np.float32)) for rows in _in_parts(labelled, counts.n_components)]

    def refit() -> None:
        gram, sums = _normal_equations(docs, parts, ridge)
        state.coef[:] = np.linalg.solve(gram + past_gram, sums + past_sums)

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
    docs = state.docs
    prior_total = state.docs.prior.sum()
    for doc in range(len(state.target)):
        weighted = 0.0
        for k in range(len(state.coef)):
            weighted += state.coef[k] * (docs.counts[doc, k] + docs.prior[k])
        state.step[doc] = 1 / (docs.sizes[doc] + prior_total)
        state.residual[doc] = state.target[doc] - weighted * state.step[doc]


class _ClassResponse(NamedTuple):
    docs: Axis
    classes: np.ndarray  # (D,) each document's class, with −1 where it is missing
    precision: float  # 1 / σ²
    coef: np.ndarray  # (K, classes) η
    residual: np.ndarray  # (D, classes) [y = c] − η_c · z̄
    step: np.ndarray  # (D,) how far one token moves z̄
    from_prior: np.ndarray  # (classes,) η_c · α


def class_response_term(
    counts: Counts,
    codes: np.ndarray,
    n_classes: int,
    variance: float,
    ridge: float,
    coef: np.ndarray | None,
    past: Past = (0, 0),
) -> Term:
    """As `response_term`, for classes that are numbered from 0. Ridge draws η_c towards that class's frequency."""
    docs = counts["doc"]
    labelled = ~np.isnan(codes)
    frequencies = np.bincount(codes[labelled].astype(int), minlength=n_classes) / labelled.sum()
    first_coef = np.tile(frequencies, (counts.n_components, 1)) if coef is None else np.array(coef, float, order="C")
    state = _ClassResponse(
        docs=docs,
        classes=np.where(labelled, codes, -1).astype(np.int64),
        precision=1 / variance,
        coef=first_coef,
        residual=np.zeros((len(codes), n_classes)),
        step=np.zeros(len(codes)),
        from_prior=np.zeros(n_classes),
    )
    past_gram, past_sums = past
    parts = [
        (rows, one_hot(codes[rows], n_classes).T.astype(np.float32))
        for rows in _in_parts(labelled, counts.n_components)
    ]

    def refit() -> None:
        gram, by_class = _normal_equations(docs, parts, ridge)
        sums = by_class.T + past_sums
        centred_sums = sums - np.outer(sums.sum(axis=1), frequencies)
        state.coef[:] = frequencies + np.linalg.solve(gram + past_gram, centred_sums)

    return Term(
        state=state,
        log_weight=_class_log_weight,
        update=_class_update,
        log_density=_class_log_density,
        refresh=_class_refresh,
        local_to="doc",
        parameters={"coef": state.coef},
        refit=refit if coef is None else None,
    )


def _class_log_weight(state: _ClassResponse, site: int, old: int, new: int) -> float:
    doc = state.docs.groups[site]
    total = 0.0
    if state.classes[doc] >= 0:
        for c in range(state.coef.shape[1]):
            shift = (state.coef[new, c] - state.coef[old, c]) * state.step[doc]
            total += shift * (state.residual[doc, c] - 0.5 * shift)
    return state.precision * total


def _class_update(state: _ClassResponse, site: int, old: int, new: int) -> None:
    doc = state.docs.groups[site]
    if state.classes[doc] >= 0:
        step = state.step[doc]
        for c in range(state.coef.shape[1]):
            state.residual[doc, c] -= (state.coef[new, c] - state.coef[old, c]) * step


def _class_log_density(state: _ClassResponse) -> float:
    total = 0.0
    constant = math.log(state.precision / (2 * math.pi))
    for doc in range(len(state.classes)):
        if state.classes[doc] >= 0:
            for c in range(state.coef.shape[1]):
                total += constant - state.precision * state.residual[doc, c] ** 2
    return total / 2


def _class_refresh(state: _ClassResponse) -> None:
    docs = state.docs
    prior_total = state.docs.prior.sum()
    n_topics, n_classes = state.coef.shape
    for c in range(n_classes):
        state.from_prior[c] = 0.0
        for k in range(n_topics):
            state.from_prior[c] += state.coef[k, c] * docs.prior[k]
    for doc in range(len(state.classes)):
        if state.classes[doc] < 0:
            continue
        step = 1 / (docs.sizes[doc] + prior_total)
        state.step[doc] = step
        for c in range(n_classes):
            state.residual[doc, c] = (c == state.classes[doc]) - state.from_prior[c] * step
        for k in range(n_topics):
            if docs.counts[doc, k]:
                share = docs.counts[doc, k] * step
                for c in range(n_classes):
                    state.residual[doc, c] -= state.coef[k, c] * share


def _in_parts(labelled: np.ndarray, n_topics: int) -> list[np.ndarray]:
    """The labelled rows, in parts whose z̄ is small."""
    rows = np.flatnonzero(labelled)
    step = max(_SHARES_AT_ONCE // n_topics, _FEWEST_AT_ONCE)
    return np.split(rows, range(step, len(rows), step))


def _normal_equations(docs: Axis, parts: list[tuple[np.ndarray, Any]], ridge: float) -> tuple[np.ndarray, np.ndarray]:
    """(Σ z̄ z̄ᵀ with the ridge added, Σ y z̄). A part is some rows and their y, which may have a row for each class."""
    n_topics = len(docs.prior)
    gram = np.zeros((n_topics, n_topics))
    sums = np.zeros(n_topics)
    for rows, targets in parts:
        shares = docs.counts.take(rows, axis=0).astype(np.float32)
        shares += docs.prior.astype(np.float32)
        shares *= (1 / (docs.sizes[rows] + docs.prior.sum())).astype(np.float32)[:, None]
        gram += shares.T @ shares
        sums = sums + targets @ shares
    # The floor outweighs float32's rounding, which could otherwise make the system singular.
    gram[np.diag_indices_from(gram)] += max(ridge, 1e-6 * gram.diagonal().max())
    return gram, sums
