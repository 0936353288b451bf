"""Supervised LDA (Blei and McAuliffe, 2007): LDA times a Gaussian response for each labelled document.

y_d ~ N(η · z̄_d, σ²), where z̄_d = (n_d + α) / (N_d + Σα).
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from mmreg.models.lda import LDA
from mmreg.plugins import (
    Axis,
    Counts,
    Data,
    InputError,
    LinearInTopics,
    Posterior,
    Term,
    Trials,
    is_auto,
    require_positive,
    require_switch,
    standardize,
)

_VARIANCES = (1 / 4, 1 / 16, 1.0)  # as shares of the target's; the first stands unless another is clearly better
_HELD_OUT_ONE_IN, _FEWEST_TO_HOLD_OUT = 5, 10
_VARIANCE_RANGE = (1e-30, 1e30)  # as a share of the target's; keeps every log density finite


def _may_have_intervals(model: "SLDA") -> bool:
    if model.__sklearn_is_fitted__() and "held_out_errors_" not in vars(model):
        raise AttributeError("Intervals need a fit with calibrate=True, on at least 50 distinct labelled documents.")
    return True


class SLDA(LinearInTopics, LDA):
    """Topics that predict a number, such as a review's stars.

    y has a number for each document, or one of two classes. NaN or None means unlabelled.

    >>> model = SLDA(20, regularizers=[mmreg.WordEntropy()]).fit(texts, stars)
    >>> model.predict(new_texts), model.explain("It shrank after one wash.")
    """

    alpha: float | Sequence[float] | str = 1.0
    gamma: float | str = 0.1
    response_variance: float | str = "auto"
    """σ², in the units of y². "auto" picks it by trial runs, on held-out training documents."""
    calibrate: bool | str = "auto"
    """Measure held-out errors in a trial run, for intervals and probabilities. "auto": when there are trials anyway."""
    ridge: float = 0.01
    """The penalty on the coefficients' squared distance from the mean target."""
    fixed_coef: Sequence[float] | None = None
    """η, in the units of y, if it isn't to be fitted."""

    def check_settings(self) -> None:
        super().check_settings()
        require_positive("response_variance", self.response_variance, or_auto=True)
        require_positive("ridge", self.ridge)
        require_switch("calibrate", self.calibrate, or_auto=True)
        if self.fixed_coef is not None:
            coef = np.asarray(self.fixed_coef)
            if coef.shape != (self.n_components,) or coef.dtype.kind not in "iuf" or not np.isfinite(coef).all():
                raise InputError(f"fixed_coef must be {self.n_components} numbers, not {self.fixed_coef!r}.")

    def read_target(self, y: Any, n_documents: int) -> dict[str, np.ndarray]:
        super().read_target(y, n_documents)
        scores, self.target_mean_, self.target_scale_ = standardize(self.targets_)
        if self.fixed_coef is None:
            return {"target": scores}
        return {"target": scores, "coef": (np.array(self.fixed_coef) - self.target_mean_) / self.target_scale_}

    def choose_settings(self, data: Data, trials: Trials) -> Data:
        scale = self.target_scale_
        variances: Sequence[float] = _VARIANCES
        if not is_auto(self.response_variance):
            variances = (float(np.clip(float(self.response_variance) / scale / scale, *_VARIANCE_RANGE)),)
        variance = variances[0]
        if len(variances) > 1 or self.calibrate is True:
            variance, scores, predicted = _hold_out_and_choose(data, variances, trials, self.seed_)
            if len(scores) and self.calibrate:
                self._calibrate(self.target_mean_ + scale * scores, self.target_mean_ + scale * predicted)
        self.response_variance_ = variance * scale * scale
        return _with_variance(data, variance)

    def _calibrate(self, targets: np.ndarray, predictions: np.ndarray) -> None:
        self.held_out_errors_ = np.sort(np.abs(targets - self.clipped(predictions)))
        if hasattr(self, "classes_"):
            self.link_ = _fit_link(self.between_classes(targets) > 0.5, self.between_classes(predictions))

    def posterior(self, data: Data, counts: Counts, random: np.random.Generator) -> Posterior:
        lda, observed = super().posterior(data, counts, random), data.observed
        if counts.fitted:  # new documents have no target
            return lda
        variance = float(observed["variance"])
        response = _response_term(counts, observed["target"], variance, self.ridge, observed.get("coef"))
        return replace(lda, terms={**lda.terms, "response": response})

    @available_if(_may_have_intervals)
    def predict_interval(self, X: Any, level: float = 0.9, **inputs: Any) -> np.ndarray:
        """Documents × (low, high): the prediction ± the error that this share of held-out documents stayed within."""
        predictions = self.clipped(self.unclipped(self.read_new(X, **inputs)))
        margin = _margin(self.held_out_errors_, level)
        return self.clipped(predictions[:, None] + [-margin, margin])

    @property
    def chain_coefs_(self) -> np.ndarray:
        """Chains × K. A chain predicts its own proportions times its own row."""
        check_is_fitted(self)
        scores = np.array([chain.parameters["response.coef"] for chain in self.chains_])
        return self.target_mean_ + self.target_scale_ * scores

    def chance(self, position: np.ndarray) -> np.ndarray:
        return expit(self.link_[0] + self.link_[1] * position) if hasattr(self, "link_") else super().chance(position)


class _Response(NamedTuple):
    docs: Axis
    target: np.ndarray  # (D,) y, with 0 where it is missing
    precision: np.ndarray  # (D,) 1 / σ², with 0 where y is missing
    coef: np.ndarray  # (K,) η
    residual: np.ndarray  # (D,) y − η · z̄
    step: np.ndarray  # (D,) how far one token moves z̄


def _response_term(counts: Counts, target: np.ndarray, variance: float, ridge: float, coef: np.ndarray | None) -> Term:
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


def _with_variance(data: Data, variance: float) -> Data:
    return replace(data, observed={**data.observed, "variance": np.array(variance)})


def _hold_out_and_choose(
    data: Data, variances: Sequence[float], trials: Trials, seed: int
) -> tuple[float, np.ndarray, np.ndarray]:
    """Hides a fifth of the targets, repeated documents together, and sees under which variance they are best predicted.

    Gives that variance, the hidden targets and their predictions. Too few documents hide none.
    """
    targets = data.observed["target"]
    labelled, originals = ~np.isnan(targets), trials.runner.originals(data)
    candidates = np.random.default_rng(seed).permutation(np.unique(originals[labelled]))
    held_out = labelled & np.isin(originals, candidates[: len(candidates) // _HELD_OUT_ONE_IN])
    if held_out.sum() < _FEWEST_TO_HOLD_OUT:
        return variances[0], np.zeros(0), np.zeros(0)
    hidden = replace(data, observed={**data.observed, "target": np.where(held_out, np.nan, targets)})
    predictions = []
    for variance in variances:
        trial = trials.run(_with_variance(hidden, variance))
        predictions.append(trial.proportions("doc")[held_out] @ trial.parameters["response.coef"])
    errors = (np.clip(predictions, np.nanmin(targets), np.nanmax(targets)) - targets[held_out]) ** 2
    gains = errors[0] - errors
    best = int(np.argmax(gains.mean(axis=1) - gains.std(axis=1) / math.sqrt(held_out.sum())))
    return variances[best], targets[held_out], predictions[best]


def _margin(sorted_errors: np.ndarray, level: float) -> float:
    """The split-conformal quantile, which is infinite if there are too few errors for this level."""
    if not 0 < level < 1:
        raise InputError(f"level must be between 0 and 1, such as 0.9, not {level!r}.")
    rank = math.ceil((len(sorted_errors) + 1) * level)
    return float(sorted_errors[rank - 1]) if rank <= len(sorted_errors) else math.inf


def _fit_link(is_second: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """(intercept, slope) of a logistic curve from predictions to probabilities."""
    from sklearn.linear_model import LogisticRegression

    # One imagined document of each class, at its own end, keeps the fit defined when a class is absent.
    fitted = LogisticRegression(C=10).fit(np.append(positions, [0, 1])[:, None], np.append(is_second, [False, True]))
    return np.array([fitted.intercept_[0], fitted.coef_[0, 0]])
