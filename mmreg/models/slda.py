"""Supervised LDA (Blei and McAuliffe, 2007): LDA times a Gaussian response for each labelled document.

y_d ~ N(η · z̄_d, σ²), where z̄_d = (n_d + α) / (N_d + Σα). More than two classes have one such response each.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from mmreg.models import past_targets
from mmreg.models.hidden_targets import VARIANCES, HiddenTargets, rows_to_hide, with_variance
from mmreg.models.lda import LDA
from mmreg.models.responses import class_response_term, response_term
from mmreg.plugins import (
    Counts,
    Data,
    InputError,
    LinearInTopics,
    Posterior,
    Trials,
    class_sizes,
    fit_softmax,
    is_auto,
    require_positive,
    require_switch,
    standardize,
)

_VARIANCE_RANGE = (1e-30, 1e30)  # as a share of the target's; keeps every log density finite


def _may_have_intervals(model: "SLDA") -> bool:
    if model.has_many_classes():
        raise AttributeError("Classes have no intervals. Use predict_proba.")
    if model.__sklearn_is_fitted__() and "held_out_errors_" not in vars(model):
        raise AttributeError("Intervals need a fit with calibrate=True, on at least 50 distinct labelled documents.")
    return True


class SLDA(LinearInTopics, LDA):
    """Topics that predict a number, such as a review's stars, or a class, such as its department.

    y has a number or a class for each document. NaN or None means unlabelled.

    >>> model = SLDA(20, regularizers=[mmreg.WordEntropy()]).fit(texts, stars)
    >>> model.predict(new_texts), model.explain("It shrank after one wash.")
    >>> SLDA(20).fit(texts, departments).predict_proba(new_texts)
    """

    takes_many_classes = True
    takes_narrow_types = True
    takes_runs = True

    alpha: float | Sequence[float] | str = 1.0
    gamma: float | str = 0.1
    response_variance: float | str = "auto"
    """σ², in the units of y². "auto" picks it by the errors on a fifth of the targets, hidden early in burn-in."""
    calibrate: bool | str = "auto"
    """Measure the errors on hidden targets, for intervals and probabilities. "auto": when choosing σ² does anyway."""
    ridge: float = 0.01
    """The penalty on the coefficients' squared distance from the mean target."""
    fixed_coef: Sequence[float] | Sequence[Sequence[float]] | None = None
    """η, in the units of y, if it isn't to be fitted. With more than two classes, it is topics × classes."""

    def check_settings(self) -> None:
        super().check_settings()
        require_positive("response_variance", self.response_variance, or_auto=True)
        require_positive("ridge", self.ridge)
        require_switch("calibrate", self.calibrate, or_auto=True)
        if self.fixed_coef is not None:
            if is_auto(self.n_components):
                raise InputError('fixed_coef has a number for each topic, so n_components can\'t be "auto".')
            try:
                coef = np.asarray(self.fixed_coef)
            except ValueError:  # rows of different lengths
                coef = np.zeros(0)
            if coef.shape[:1] != (self.n_components,) or coef.dtype.kind not in "iuf" or not np.isfinite(coef).all():
                raise InputError(
                    f"fixed_coef must be {self.n_components} numbers, or as many rows with a number for each class, "
                    f"not {self.fixed_coef!r}."
                )

    def memory(self, data: Data) -> int:
        """Each refit of η holds z̄ of a thousand documents or so, a K × K matrix twice, and the solver's copy of it."""
        n_topics = int(self.n_components)
        n_classes = len(getattr(self, "classes_", ()))
        sampling = max(super().memory(data), data.memory(n_topics, 1, is_inheriting=True))  # the run without targets
        refit = 0 if self.fixed_coef is not None else 8 * n_topics * min(data.n_rows, 1024) + 20 * n_topics**2
        return sampling + refit * min(self.n_chains, self.thread_count()) + 8 * n_classes * data.n_rows

    def read_target(self, y: Any, n_documents: int) -> dict[str, np.ndarray]:
        super().read_target(y, n_documents)
        if self.has_many_classes():  # each class's response is 0 or 1 already
            scores = self.targets_
            self.target_mean_ = 0.0
            self.target_scale_ = 1.0
            shape: tuple[int, ...] = (self.n_components, len(self.classes_))
        else:
            scores, self.target_mean_, self.target_scale_ = standardize(self.targets_)
            shape = (self.n_components,)
        if hasattr(self, "link_") and self.link_.shape[1:] != shape[1:]:  # an update has brought a new class
            del self.link_
        if self.fixed_coef is None:
            return {"target": scores} | past_targets.in_standard_scores(self)
        if np.shape(self.fixed_coef) != shape:
            raise InputError(f"For this target, fixed_coef needs the shape {shape}, not {np.shape(self.fixed_coef)}.")
        return {"target": scores, "coef": (np.array(self.fixed_coef) - self.target_mean_) / self.target_scale_}

    def choose_settings(self, data: Data, trials: Trials) -> Data:
        """Settle σ², and calibrate, by hiding some targets: during burn-in if possible, or else in a short run."""
        chooses_variance = is_auto(self.response_variance)
        scale = self.target_scale_
        variances = [share * self._target_variance() for share in VARIANCES]
        if not chooses_variance:
            variances = [float(np.clip(float(self.response_variance) / scale / scale, *_VARIANCE_RANGE))]
        # The first release tried each variance in a run of its own, and its checkpoints hold only the winner.
        if trials.resume and "trial" not in trials.resume:
            variances = [each for each in variances if trials.resumes(with_variance(data, each))] or variances
        self.response_variance_ = variances[0] * scale * scale
        wants_trial = chooses_variance or self.calibrate is True
        if not wants_trial:
            return with_variance(data, variances[0])
        units = self.independent_units(data, trials)
        hidden, are_fair, data = rows_to_hide(data, trials, units, self.seed_, variances[0])
        if not hidden.any():
            return with_variance(data, variances[0])
        trial = HiddenTargets(hidden, are_fair, variances, self._learn_from_trial)
        if len(variances) > 1 and self.trial_sweeps():
            return replace(with_variance(data, variances[0]), trial=trial)
        chain = trials.run(trial.change(data))
        return trial.conclude(data, trial.measure([chain]))

    @property
    def calibrate_(self) -> bool:
        """Whether the errors on hidden targets were measured."""
        return hasattr(self, "held_out_errors_") or hasattr(self, "link_")

    def _target_variance(self) -> float:
        """The variance of a response as the sampler has it: in standard scores, or 0 and 1 for each of many classes."""
        if not self.has_many_classes():
            return 1.0
        sizes = class_sizes(self.targets_, len(self.classes_))
        if np.count_nonzero(sizes) == 1:  # an update with documents of one class
            sizes = self.class_sizes()
        frequencies = sizes / sizes.sum()
        return float(np.mean(frequencies * (1 - frequencies)))

    def _learn_from_trial(self, hidden: np.ndarray, predictions: np.ndarray, variance: float) -> None:
        self.response_variance_ = variance * self.target_scale_ * self.target_scale_
        if self.calibrate and self.has_many_classes():
            self.link_, _ = fit_softmax(hidden, predictions, self.class_sizes())
        elif self.calibrate:
            self._calibrate(self._in_units(hidden), self._in_units(predictions))

    def _in_units(self, scores: np.ndarray) -> np.ndarray:
        """From standard scores to the target's own units."""
        return self.target_mean_ + self.target_scale_ * scores

    def _calibrate(self, targets: np.ndarray, predictions: np.ndarray) -> None:
        self.held_out_errors_ = np.sort(np.abs(targets - self.clipped(predictions)))
        if len(getattr(self, "classes_", ())) == 2:
            self.link_ = _fit_link(self.between_classes(targets) > 0.5, self.between_classes(predictions))

    def posterior(self, data: Data, counts: Counts, random: np.random.Generator) -> Posterior:
        lda = super().posterior(data, counts, random)
        observed = data.observed
        if counts.fitted or "target" not in observed:  # new documents have none, nor has the run for effects
            return lda
        variance = float(observed["variance"])
        target = observed["target"]
        coef = observed.get("coef")
        past = observed.get("past_gram", 0), observed.get("past_sums", 0)
        if self.has_many_classes():
            response = class_response_term(counts, target, len(self.classes_), variance, self.ridge, coef, past)
        else:
            response = response_term(counts, target, variance, self.ridge, coef, past)
        return replace(lda, terms={**lda.terms, "response": response})

    def without_targets(self, data: Data) -> Data | None:
        """Fixed coefficients aren't estimates, so they have no intervals."""
        if self.fixed_coef is not None:
            return None
        return replace(data, observed={name: value for name, value in data.observed.items() if name != "target"})

    def carry_over(self, earlier: Self, moves: np.ndarray, past_weight: float | None) -> None:
        super().carry_over(earlier, moves, past_weight)
        self.past_targets_ = past_targets.remember(earlier, moves, past_weight)
        # These stand unless there are enough documents to measure them again.
        if hasattr(earlier, "held_out_errors_"):
            self.held_out_errors_ = earlier.held_out_errors_
        if hasattr(earlier, "link_"):
            self.link_ = earlier.link_
        if self.fixed_coef is not None:
            if not moves.any(axis=0).all():
                raise InputError("fixed_coef has no value for a new topic. Add no topic, or fit a new model.")
            self.fixed_coef = (_averaging(earlier, moves) @ np.asarray(self.fixed_coef, float)).tolist()

    def finish_merge(self, earlier: Self, moves: np.ndarray) -> bool:
        """A merged topic's coefficient is its parts' mean. Intervals widen by as much as that moves predictions."""
        coef = _averaging(earlier, moves) @ earlier.best_chain_.parameters["response.coef"]
        self.best_chain_.parameters["response.coef"] = coef
        if hasattr(self, "held_out_errors_"):
            moved = np.abs(self.doc_topics_ @ self.coef_ - earlier.doc_topics_ @ earlier.coef_)
            n_errors = len(self.held_out_errors_)
            # Quantile by quantile, since scaling the errors would leave the small ones small.
            added = np.quantile(moved, (np.arange(n_errors) + 0.5) / n_errors)
            self.held_out_errors_ = np.hypot(self.held_out_errors_, added)
        return super().finish_merge(earlier, moves)

    @available_if(_may_have_intervals)
    def predict_interval(self, X: Any, level: float = 0.9, **inputs: Any) -> np.ndarray:
        """Documents × (low, high): the prediction ± the error that this share of held-out documents stayed within."""
        predictions = self.clipped(self.unclipped(self.read_new(X, **inputs)))
        margin = _margin(self.held_out_errors_, level)
        return self.clipped(predictions[:, None] + [-margin, margin])

    @property
    def chain_coefs_(self) -> np.ndarray:
        """Chains × K, and × classes if there are over two. A chain predicts its own proportions times its own row."""
        check_is_fitted(self)
        scores = np.array([chain.parameters["response.coef"] for chain in self.chains_])
        return self._in_units(scores)

    def chance(self, position: np.ndarray) -> np.ndarray:
        return expit(self.link_[0] + self.link_[1] * position) if hasattr(self, "link_") else super().chance(position)


def _averaging(earlier: SLDA, moves: np.ndarray) -> np.ndarray:
    """K × earlier K: the weights of a mean over each topic's sources, by their shares of the documents."""
    weights = moves.T * earlier.doc_topics_.mean(axis=0)
    return weights / weights.sum(axis=1, keepdims=True)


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
    positions = np.append(positions, [0, 1])
    is_second = np.append(is_second, [False, True])
    fitted = LogisticRegression(C=10).fit(positions[:, None], is_second)
    return np.array([fitted.intercept_[0], fitted.coef_[0, 0]])
