"""Supervised LDA (Blei and McAuliffe, 2007): LDA times a Gaussian response for each labelled document."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from mmreg.models.data import Data
from mmreg.models.lda import LDA
from mmreg.models.response import response_term
from mmreg.models.targets import read_target, standardize
from mmreg.plugins import Counts, Posterior
from mmreg.settings import is_auto


class SLDA(RegressorMixin, LDA):
    """Topics that predict a number, such as a review's stars."""

    response_variance: float | str = "auto"
    ridge: float = 0.1
    fixed_coef: Sequence[float] | None = None

    def prepare(self, X: Any, y: Any, **inputs: Any) -> Data:
        data = super().prepare(X, y, **inputs)
        target, classes = read_target(y, len(data.groupings["doc"].names))
        scores, self.target_mean_, self.target_scale_ = standardize(target)
        self.target_range_ = np.array([np.nanmin(target), np.nanmax(target)])
        variance = 0.25 if is_auto(self.response_variance) else self.response_variance / self.target_scale_**2
        return replace(data, observed={"target": scores, "variance": np.array(variance)})

    def posterior(self, data: Data, counts: Counts, random: np.random.Generator) -> Posterior:
        lda = super().posterior(data, counts, random)
        coef = None if self.fixed_coef is None else (np.array(self.fixed_coef) - self.target_mean_) / self.target_scale_
        response = response_term(counts, data.observed["target"], float(data.observed["variance"]), self.ridge, coef)
        return replace(lda, terms={**lda.terms, "response": response})

    def predict(self, X: Any) -> np.ndarray:
        counts = self.count_words(X)
        scores = np.mean([self.infer(counts, c) @ c.parameters["response.coef"] for c in self.chains_], axis=0)
        return np.clip(self.target_mean_ + self.target_scale_ * scores, *self.target_range_)

    @property
    def coef_(self) -> np.ndarray:
        return self.target_mean_ + self.target_scale_ * self.best_chain_.parameters["response.coef"]
