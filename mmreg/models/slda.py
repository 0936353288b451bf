"""Supervised LDA (Blei and McAuliffe, 2007): LDA times a Gaussian response for each labelled document."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from mmreg.errors import InputError
from mmreg.models import calibration, explanation
from mmreg.models.base import Callback
from mmreg.models.data import Data
from mmreg.models.response import response_term
from mmreg.models.supervised import Supervised, is_binary
from mmreg.models.targets import standardize
from mmreg.plugins import Counts, Posterior
from mmreg.settings import is_auto, require_positive, require_switch

_VARIANCE_RANGE = (1e-30, 1e30)  # as a share of the target's; keeps every log density finite


def _may_have_intervals(model: "SLDA") -> bool:
    if model.__sklearn_is_fitted__() and "held_out_errors_" not in vars(model):
        raise AttributeError("Intervals need a fit with calibrate=True, on at least 50 distinct labelled documents.")
    return True


class SLDA(Supervised):
    """Topics that predict a number, such as a review's stars.

    y has a number for each document, or one of two classes. NaN or None means unlabelled.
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

    def prepare(self, X: Any, y: Any, **inputs: Any) -> Data:
        data = super().prepare(X, y, **inputs)
        scores, self.target_mean_, self.target_scale_ = standardize(self.targets_)
        observed = {"target": scores}
        if self.fixed_coef is not None:
            observed["coef"] = (np.array(self.fixed_coef) - self.target_mean_) / self.target_scale_
        return replace(data, observed=observed)

    def rehearse(self, data: Data, callback: Callback) -> Data:
        scale = self.target_scale_
        variances: Sequence[float] = calibration.VARIANCES
        if not is_auto(self.response_variance):
            variances = (float(np.clip(float(self.response_variance) / scale / scale, *_VARIANCE_RANGE)),)
        variance = variances[0]
        if len(variances) > 1 or self.calibrate is True:
            variance, scores, predicted = calibration.hold_out_and_choose(self, data, variances, callback)
            if len(scores) and self.calibrate:
                self._calibrate(self.target_mean_ + scale * scores, self.target_mean_ + scale * predicted)
        self.response_variance_ = variance * scale * scale
        return calibration.with_variance(data, variance)

    def _calibrate(self, targets: np.ndarray, predictions: np.ndarray) -> None:
        self.held_out_errors_ = np.sort(np.abs(targets - self._clipped(predictions)))
        if is_binary(self):
            self.link_ = calibration.fit_link(self._between_classes(targets) > 0.5, self._between_classes(predictions))

    def posterior(self, data: Data, counts: Counts, random: np.random.Generator) -> Posterior:
        lda, observed = super().posterior(data, counts, random), data.observed
        variance = float(observed["variance"])
        response = response_term(counts, observed["target"], variance, self.ridge, observed.get("coef"))
        return replace(lda, terms={**lda.terms, "response": response})

    @available_if(_may_have_intervals)
    def predict_interval(self, X: Any, level: float = 0.9) -> np.ndarray:
        """Documents × (low, high): the prediction ± the error that this share of held-out documents stayed within."""
        predictions = self._clipped(self._unclipped(X))
        margin = calibration.margin(self.held_out_errors_, level)
        return self._clipped(predictions[:, None] + [-margin, margin])

    def explain(self, text: Any) -> explanation.Explanation:
        """One document's prediction in parts: the baseline, and each topic's contribution with its words."""
        return explanation.explain(self, text)

    def topic_effects(self, level: float = 0.95) -> pd.DataFrame:
        """What ten more points of each topic's share do to the prediction, with intervals."""
        return explanation.topic_effects(self, level)

    @property
    def chain_coefs_(self) -> np.ndarray:
        """Chains × K. A chain predicts its own proportions times its own row."""
        check_is_fitted(self)
        scores = np.array([chain.parameters["response.coef"] for chain in self.chains_])
        return self.target_mean_ + self.target_scale_ * scores

    @property
    def coef_(self) -> np.ndarray:
        """η: the prediction for a document wholly of each topic."""
        return self.chain_coefs_[0]

    def _unclipped(self, X: Any) -> np.ndarray:
        counts, n_chains = self.count_words(X), len(self.chains_)
        chains = zip(self.chains_, self.chain_coefs_, strict=True)
        # Not a matrix product, whose rounding can depend on the other rows.
        return np.asarray(sum((self.infer(counts, chain) * coef).sum(axis=1) for chain, coef in chains)) / n_chains

    def _chance(self, position: np.ndarray) -> np.ndarray:
        return expit(self.link_[0] + self.link_[1] * position) if hasattr(self, "link_") else super()._chance(position)
