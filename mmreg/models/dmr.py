"""Dirichlet-multinomial regression (Mimno and McCallum, 2008): LDA in which covariates set each document's prior.

A token weighs (n_dk + α_dk)(n_wk + γ) / (n_k + Vγ), where α_dk = exp(x_d·β_k). β is learnt when LDA's α would be, as
the maximum of the evidence times a normal prior.
"""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.optimize import Bounds, minimize
from scipy.special import digamma, gammaln

from mmreg.models.lda import LDA
from mmreg.plugins import (
    Counts,
    Data,
    Design,
    Formula,
    InputError,
    MmregWarning,
    Posterior,
    Table,
    Term,
    is_auto,
    mixture_term,
    require_positive,
    token_posterior,
)

# Where α starts and how far it may go, as when LDA learns it.
_FIRST_ALPHA = 0.1
_AVERAGE_ALPHA = (1e-3, 10.0)
_LOG_ALPHA = (-14.0, 9.0)
_SHORTEST_BURN_IN = 2  # with less, the schedule learns no prior
_STEPS = 8  # of L-BFGS each time that β is learnt, from where the last time left off


class DMR(LDA):
    """Topics whose shares depend on each document's covariates, such as its date or its author's party.

    >>> model = DMR(20, formula="rating + bs(day, df=10)").fit(texts, covariates=frame)
    >>> model.estimate_effects("rating + bs(day, df=10)", frame), model.transform(new_texts, covariates=new_frame)
    """

    inputs = (Table("covariates"),)

    alpha: float | Sequence[float] | str = "auto"
    """The prior of a document with average covariates: a number, one for each topic, or "auto" to learn those."""
    formula: str | None = None
    """Such as "treatment * party + bs(day, df=10)". None adds up all the covariates."""
    coef_sd: float = 1.0
    """How far log α is expected to move between the lowest and the highest value of a column of the design."""
    fixed_coef: Sequence[Sequence[float]] | None = None
    """β, laid out as `coef_`, if it isn't to be learnt."""

    def check_settings(self) -> None:
        super().check_settings()
        require_positive("coef_sd", self.coef_sd)
        if self.fixed_coef is not None and is_auto(self.n_components):
            raise InputError('fixed_coef has a column for each topic, so n_components can\'t be "auto".')
        if self.fixed_coef is not None and not is_auto(self.alpha):
            raise InputError("fixed_coef has the intercept, so it sets alpha. Leave one of them out.")
        if self.fixed_coef is not None and self.coef_sd != DMR.coef_sd:
            raise InputError("coef_sd is for learning β, which fixed_coef sets. Leave one of them out.")

    def needs(self) -> Sequence[Table]:
        columns = None if self.formula is None else Formula.parse(self.formula).columns
        return (Table("covariates", columns=columns),)

    def memory(self, data: Data) -> int:
        """A chain's priors, and what learning them holds at once."""
        return super().memory(data) + 64 * data.n_rows * int(self.n_components) * self.n_chains

    def check_loaded(self) -> None:
        super().check_loaded()
        if not np.isfinite(self.coef_.to_numpy()).all():
            raise ValueError("its coefficients aren't finite")

    @property
    def coef_(self) -> pd.DataFrame:
        """β: the design's columns × K, on the scale of log α. `estimate_effects` gives changes in share, and tests."""
        coef = self.best_chain_.parameters["mixture.coef"].copy()
        coef[0] -= self.means_ @ coef
        return pd.DataFrame(coef, list(self.design_["terms"]), range(self.alpha_.shape[1]))

    def read(self, X: Any, y: Any, keywords: Mapping[str, Any]) -> Data:
        data = super().read(X, y, keywords)
        covariates = data.inputs["covariates"]
        past = self.__dict__.pop("past_prior_", None)
        if past and data.inherited and not data.inherited.may_learn:  # an update with too few documents to learn β
            self.design_, self.means_, coef = past
            centred = _centred(_matrix(Design(**self.design_), covariates), self.means_)
            return replace(data, observed={**data.observed, "design": centred, "kept_coef": coef})
        formula = self.formula or " + ".join(f"`{name}`" for name in covariates.columns)
        design = Design.learn(formula, covariates)
        matrix = _matrix(design, covariates)
        if np.isnan(matrix).all():
            raise InputError(f"The formula {design.formula!r} isn't finite for any document.")
        if redundancy := design.redundancy(matrix):  # the prior on β settles it, so the fit can go on
            warnings.warn(redundancy, MmregWarning, stacklevel=2)
        if self.fixed_coef is None and self.burn_in_sweeps() < _SHORTEST_BURN_IN:
            message = f"β is learnt during burn-in, so the covariates need a burn_in of at least {_SHORTEST_BURN_IN}."
            warnings.warn(message, MmregWarning, stacklevel=2)
        self.design_ = vars(design)
        self.means_ = np.r_[0.0, np.nanmean(matrix[:, 1:], axis=0)]
        return replace(data, observed={**data.observed, "design": _centred(matrix, self.means_)})

    def posterior(self, data: Data, counts: Counts, random: np.random.Generator) -> Posterior:
        return token_posterior(counts, self._mixture(data, counts), self.gamma, self.kernel)

    def _mixture(self, data: Data, counts: Counts) -> Term:
        if data.fitted:
            design = _centred(_matrix(Design(**self.design_), data.inputs["covariates"]), self.means_)
            learnt = data.fitted.parameters
            return mixture_term(counts, "doc", _priors(design, learnt["mixture.coef"], learnt["mixture.least"][0]))
        design = data.observed["design"]
        kept = data.observed.get("kept_coef")
        coef = self._first_coef(design.shape[1]) if kept is None else kept.copy()
        least = np.zeros(1)
        term = mixture_term(counts, "doc", _priors(design, coef, 0.0))
        docs = counts["doc"]

        def learn() -> None:
            coef[:] = _likelier(coef, design, docs.counts, self.coef_sd, is_auto(self.alpha))
            least[0] = counts.least_priors.get("doc", 0.0) if is_auto(self.alpha) else 0.0
            docs.group_priors[:] = _priors(design, coef, least[0])
            docs.prior[:] = docs.group_priors.mean(axis=0)

        parameters = {**term.parameters, "coef": coef, "least": least}
        is_learnt = self.fixed_coef is None and kept is None
        return replace(term, parameters=parameters, learn=learn if is_learnt else None)

    def carry_over(self, earlier: Self, moves: np.ndarray, past_weight: float | None) -> None:
        super().carry_over(earlier, moves, past_weight)
        if past_weight is not None and self.fixed_coef is None:
            learnt = earlier.best_chain_.parameters["mixture.coef"]
            coef = learnt @ moves
            coef[0, ~moves.any(axis=0)] = learnt[0].mean()  # a new topic has an average α, and no slopes
            self.past_prior_ = earlier.design_, earlier.means_, coef

    def finish_merge(self, earlier: Self, moves: np.ndarray) -> bool:
        """A merged topic's α is its parts' sum for the average document, and has that sum's slopes there."""
        learnt = earlier.best_chain_.parameters
        parts = moves * np.exp(learnt["mixture.coef"][0])[:, None]
        coef = learnt["mixture.coef"] @ (parts / parts.sum(axis=0))
        coef[0] = np.log(parts.sum(axis=0))
        self.best_chain_.parameters.update({"mixture.coef": coef, "mixture.least": learnt["mixture.least"]})
        if self.fixed_coef is not None:
            self.fixed_coef = self.coef_.to_numpy().tolist()
        return super().finish_merge(earlier, moves)

    def _first_coef(self, n_columns: int) -> np.ndarray:
        coef = np.zeros((n_columns, self.n_components))
        if self.fixed_coef is None:
            coef[0] = np.log(_FIRST_ALPHA if is_auto(self.alpha) else np.asarray(self.alpha))
            return coef
        try:
            coef[:] = np.asarray_chkfinite(self.fixed_coef, float)
        except (TypeError, ValueError):
            coef = coef[:0]
        if not coef.size or np.shape(self.fixed_coef) != coef.shape:
            rows = ", ".join(self.design_["terms"])
            raise InputError(f"fixed_coef needs a row of {self.n_components} numbers for each of: {rows}.")
        coef[0] += self.means_ @ coef
        return coef


def _matrix(design: Design, covariates: pd.DataFrame) -> np.ndarray:
    matrix, unusable = design.apply(covariates)
    if unusable:
        warnings.warn(f"{unusable} get the prior of an average document.", MmregWarning, stacklevel=2)
    return matrix


def _centred(matrix: np.ndarray, means: np.ndarray) -> np.ndarray:
    """The design with the average document at 0, where a row that can't be used also stands."""
    centred = np.nan_to_num(matrix - means)
    centred[:, 0] = 1
    return centred


def _priors(design: np.ndarray, coef: np.ndarray, least: float) -> np.ndarray:
    # Not a matrix product, whose rounding can depend on the other rows.
    return np.maximum(np.exp(np.einsum("dp,pk->dk", design, coef).clip(*_LOG_ALPHA)), least)


def _likelier(coef: np.ndarray, design: np.ndarray, counts: np.ndarray, sd: float, with_intercept: bool) -> np.ndarray:
    """β after some steps of L-BFGS on the counts' Dirichlet-multinomial probability times the prior."""
    cells = np.flatnonzero(counts)
    sizes = counts.sum(axis=1)
    used = counts.ravel()[cells]
    precision = (np.ptp(design, axis=0)[:, None] / sd) ** 2  # none for the intercept
    # About one standard error of each coefficient, so that steps are alike in every direction.
    unit = 1 / np.sqrt(np.maximum(0.25 * (design**2).sum(axis=0)[:, None] + precision, 1e-300))

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        beta = point.reshape(coef.shape) * unit
        alpha = np.exp((design @ beta).clip(*_LOG_ALPHA))
        total = alpha.sum(axis=1)
        own = alpha.ravel()[cells]
        evidence = (gammaln(total) - gammaln(total + sizes)).sum() + (gammaln(own + used) - gammaln(own)).sum()
        slopes = alpha * (digamma(total) - digamma(total + sizes))[:, None]
        slopes.ravel()[cells] += own * (digamma(own + used) - digamma(own))
        penalty = (precision * beta**2).sum() / 2
        gradient = (precision * beta - design.T @ slopes) * unit
        return penalty - evidence, gradient.ravel()

    lowest = np.full(coef.shape, -np.inf)
    highest = np.full(coef.shape, np.inf)
    if with_intercept:
        lowest[0], highest[0] = np.log(_AVERAGE_ALPHA)
    else:
        lowest[0] = coef[0]
        highest[0] = coef[0]
    bounds = Bounds((lowest / unit).ravel(), (highest / unit).ravel())
    start = (coef / unit).ravel()
    found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": _STEPS})
    return found.x.reshape(coef.shape) * unit
