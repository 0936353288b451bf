"""A linear model on a document's words and its topic proportions (Balasubramanyan and Cohen, 2013, Table 3)."""

import copy
import threading
import warnings
from collections.abc import Callable, Iterable, Sequence, Sized
from dataclasses import field
from numbers import Real
from typing import Any, Self

import numpy as np
from scipy import sparse

from mmreg.models.lda import LDA
from mmreg.plugins import (
    InputError,
    MmregWarning,
    NewDocuments,
    Supervised,
    class_sizes,
    fit_softmax,
    inner_splits,
    inverse_frequencies,
    is_auto,
    one_hot,
    require_choice,
    require_positive,
    standardize,
    tf_idf,
    weighted_sums,
)

_PENALTIES = np.logspace(2.5, -1.5, 9).tolist()
_FIRST_CLASS_PENALTY = 5  # the place of 1, which suits rows of length 1
_TOPIC_WEIGHTS = (0.0, 0.25, 0.5, 1.0, 2.0)
_SVR_TUBE = 0.1
_liblinear = threading.Lock()  # it has one random generator for the whole process


class WordsAndTopics(Supervised, LDA):
    """Predicts a number or a class from words and from the proportions of LDA's topics, which never see the target.

    y has a number or a class for each document. NaN or None means unlabelled.
    """

    takes_many_classes = True

    n_components: int = field(default=50, kw_only=False)
    learner: str = "ridge"
    """"ridge" on tf-idf and the proportions' square roots, or "svr": a linear SVR on counts and proportions."""
    C: float = 0.05
    """The SVR's cost of an error, in the units of y. Ridge chooses its own penalty."""
    topic_weight: float | str = "auto"
    """Scales the topics' features. "auto" is cross-validated for ridge and 1 for the SVR. 0 is words alone: the
    sampler then stops after one sweep, so the topics mean nothing."""

    def check_settings(self) -> None:
        super().check_settings()
        require_choice("learner", self.learner, ("ridge", "svr"))
        require_positive("C", self.C)
        weight = self.topic_weight
        if not is_auto(weight) and (isinstance(weight, bool) or not isinstance(weight, Real) or not 0 <= weight <= 1e6):
            raise InputError(f'topic_weight must be "auto" or a number from 0 to 1,000,000, not {weight!r}.')

    def read_target(self, y: Any, n_documents: int) -> dict[str, np.ndarray]:
        observed = super().read_target(y, n_documents)
        if self.has_many_classes() and self.learner == "svr":
            raise InputError(f'The SVR takes numbers or two classes, not {len(self.classes_)}. Set learner to "ridge".')
        return observed

    def fit(self, X: Any, y: Any = None, **controls: Any) -> Self:
        self.check_settings()
        if isinstance(X, Iterable) and not isinstance(X, Sized):
            X = list(X)  # it is read twice
        # The sampling is done by a copy, so that an interruption can't leave topics without their linear model.
        model = copy.copy(self)
        if self.topic_weight == 0:
            model.set_params(n_sweeps=1, burn_in="auto", n_chains=1)
        Supervised.fit(model, X, y, **controls)
        model._fit_linear(model.count_words(X))
        return self.take_fit(model)

    def carry_over(self, earlier: Self, moves: np.ndarray, past_weight: float | None) -> None:
        super().carry_over(earlier, moves, past_weight)
        if past_weight:
            message = f"{self.name} remembers its topics, but fits its linear model on the new documents alone."
            warnings.warn(message, MmregWarning, stacklevel=5)

    def finish_merge(self, earlier: Self, moves: np.ndarray) -> bool:
        return False  # the linear model has to be fitted again

    def _fit_linear(self, counts: sparse.csr_array) -> None:
        labelled = np.flatnonzero(~np.isnan(self.targets_))
        if self.learner == "ridge":
            self.idf_ = inverse_frequencies(counts)
        words = self._word_features(counts[labelled])
        topics = self._topic_features([chain.proportions("doc")[labelled] for chain in self.chains_])
        weights = _TOPIC_WEIGHTS if is_auto(self.topic_weight) else [float(self.topic_weight)]
        if self.has_many_classes():
            self._fit_classes(words, topics, self.targets_[labelled], inner_splits(counts[labelled]), weights)
            return
        scores, mean, scale = standardize(self.targets_[labelled])
        if self.learner == "ridge":
            weight, self.penalty_ = _choose(words, topics, scores, inner_splits(counts[labelled]), weights)
            fitted = _ridge(_side_by_side(words, topics, weight), scores, self.penalty_)
        else:
            weight = 1.0 if is_auto(self.topic_weight) else float(self.topic_weight)
            scale = 1.0
            fitted = _svr(_side_by_side(words, topics, weight), self.targets_[labelled] - mean, self.C, self.seed_)
        self.topic_weight_ = weight
        self.intercept_ = mean + scale * float(np.squeeze(fitted.intercept_))
        self.word_coef_, topic_coef = np.split(scale * fitted.coef_, [words.shape[1]])
        self.topic_coef_ = weight * topic_coef

    def _fit_classes(
        self,
        words: sparse.csr_array,
        topics: np.ndarray,
        codes: np.ndarray,
        splits: list[np.ndarray],
        weights: Sequence[float],
    ) -> None:
        """A ridge regression for each class, chosen and calibrated by the log loss of its cross-validated scores."""
        sizes = class_sizes(codes, len(self.classes_))
        links = {}
        indicators = one_hot(codes, len(sizes)).toarray()

        def log_loss(weight: float, penalty: float) -> float:
            features = _side_by_side(words, topics, weight)
            scores = [_ridge(features[~out], indicators[~out], penalty).predict(features[out]) for out in splits]
            hidden = np.concatenate([codes[out] for out in splits])
            links[weight, penalty], losses = fit_softmax(hidden, np.vstack(scores), sizes)
            return losses.mean()

        self.topic_weight_ = weights[0]
        self.penalty_ = _PENALTIES[_FIRST_CLASS_PENALTY]
        if splits:
            self.topic_weight_, self.penalty_ = _descend(log_loss, weights)
            self.link_ = links[self.topic_weight_, self.penalty_]
        fitted = _ridge(_side_by_side(words, topics, self.topic_weight_), indicators, self.penalty_)
        self.word_coef_, topic_coef = np.split(fitted.coef_.T, [words.shape[1]])
        self.intercept_ = fitted.intercept_
        self.topic_coef_ = self.topic_weight_ * topic_coef

    def _word_features(self, counts: sparse.csr_array) -> sparse.csr_array:
        return tf_idf(counts, self.idf_) if hasattr(self, "idf_") else counts.astype(float)

    def _topic_features(self, proportions: list[np.ndarray]) -> np.ndarray:
        """The chains side by side. Square roots give a row the length 1, like a row of tf-idf."""
        shares = np.hstack(proportions)
        return (np.sqrt(shares) if hasattr(self, "idf_") else shares) / np.sqrt(len(proportions))

    def unclipped(self, documents: NewDocuments) -> np.ndarray:
        predictions = self.intercept_ + self._word_features(documents.counts) @ self.word_coef_
        if self.topic_weight_:
            topics = self._topic_features([self.infer(documents, chain) for chain in self.chains_])
            predictions += weighted_sums(topics, self.topic_coef_)
        return predictions


def _choose(
    words: sparse.csr_array, topics: np.ndarray, y: np.ndarray, splits: list[np.ndarray], weights: Sequence[float]
) -> tuple[float, float]:
    """(topic weight, penalty). The first weight tries every penalty; the others, its best and the next stronger."""

    def errors(weight: float, penalties: list[float]) -> dict[tuple[float, float], float]:
        features = _side_by_side(words, topics, weight)
        totals = np.zeros(len(penalties))
        for held_out in splits:
            train = features[~held_out]
            test = features[held_out]
            predictions = [_ridge(train, y[~held_out], penalty).predict(test) for penalty in penalties]
            totals += ((np.clip(predictions, y.min(), y.max()) - y[held_out]) ** 2).sum(axis=1)
        return {(weight, penalty): total for penalty, total in zip(penalties, totals, strict=True)}

    tried = errors(weights[0], _PENALTIES)
    best = int(np.argmin(list(tried.values())))
    for weight in weights[1:]:
        tried |= errors(weight, _PENALTIES[max(best - 1, 0) : best + 1])
    return min(tried, key=tried.__getitem__)


def _descend(loss: Callable[[float, float], float], weights: Sequence[float]) -> tuple[float, float]:
    """(topic weight, penalty), by steps downhill on their grid, since each point costs a regression for every class."""
    place = (len(weights) // 2, _FIRST_CLASS_PENALTY)
    losses = {}
    while True:
        row, column = place
        for i, j in [place, (row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)]:
            if (i, j) not in losses and 0 <= i < len(weights) and 0 <= j < len(_PENALTIES):
                losses[i, j] = loss(weights[i], _PENALTIES[j])
        best = min(losses, key=losses.__getitem__)
        if best == place:
            return weights[row], _PENALTIES[column]
        place = best


def _side_by_side(words: sparse.csr_array, topics: np.ndarray, weight: float) -> sparse.csr_matrix:
    return sparse.csr_matrix(sparse.hstack([words, sparse.csr_array(weight * topics)], format="csr"))


def _ridge(features: sparse.csr_matrix, y: np.ndarray, penalty: float) -> Any:
    from sklearn.linear_model import Ridge

    return Ridge(alpha=penalty, solver="sparse_cg").fit(features, y)


def _svr(features: sparse.csr_matrix, y: np.ndarray, cost: float, seed: int) -> Any:
    """liblinear penalizes the intercept too, so y should be centred."""
    from sklearn.svm import LinearSVR

    features.indices, features.indptr = sparse.safely_cast_index_arrays(features)
    with _liblinear:
        return LinearSVR(C=cost, epsilon=_SVR_TUBE, max_iter=100_000, random_state=seed % 2**32).fit(features, y)
