"""A linear model on a document's words and its topic proportions (Balasubramanyan and Cohen, 2013, Table 3)."""

import copy
import threading
from collections.abc import Callable, Iterable, Sequence, Sized
from dataclasses import field
from numbers import Real
from typing import Any, Self

import numpy as np
from scipy import sparse

from mmreg.models.lda import LDA
from mmreg.models.past_linear import Features, PastLinear
from mmreg.plugins import (
    InputError,
    NewDocuments,
    Supervised,
    class_columns,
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

    n_components: Any = field(default=50, kw_only=False)
    learner: str = "ridge"
    """"ridge" on tf-idf and the proportions' square roots, or "svr": a linear SVR on counts and proportions."""
    C: float = 0.05
    """The SVR's cost of an error, in the units of y. Ridge chooses its own penalty."""
    topic_weight: float | str = "auto"
    """Scales the topics' features. "auto" is cross-validated for ridge and 1 for the SVR. 0 is words alone: the
    sampler then stops after one sweep, so the topics mean nothing."""

    past_linear_ = None
    """After an update, the `PastLinear` of the earlier documents. An annotation would make it a setting."""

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
        if past_weight is None:
            past = earlier._past()
        else:
            past = earlier._as_past().weighted(past_weight) if past_weight else None
        if past:
            self.past_linear_ = past.moved(moves, are_roots=self.learner == "ridge").as_plain()
        if past and hasattr(earlier, "link_"):
            self.link_: np.ndarray = earlier.link_

    def finish_merge(self, earlier: Self, moves: np.ndarray) -> bool:
        return False  # the linear model has to be fitted again

    def _fit_linear(self, counts: sparse.csr_array) -> None:
        labelled = np.flatnonzero(~np.isnan(self.targets_))
        past = self._past()
        if self.learner == "ridge":
            earlier = (past.n_documents, past.totals_over(counts.shape[1])) if past else (0, 0)
            self.idf_ = inverse_frequencies(counts, *earlier)
        words = self._word_features(counts[labelled])
        topics = self._topic_features([chain.proportions("doc")[labelled] for chain in self.chains_])
        y = self.targets_[labelled]
        if self.learner == "svr":
            self.topic_weight_ = 1.0 if is_auto(self.topic_weight) else float(self.topic_weight)
        elif past and not self._outweighs(past, y):
            self._keep_choices(past)
        elif self.has_many_classes():
            self._choose_for_classes(words, topics, y, inner_splits(counts[labelled]))
        else:
            scores, _, _ = standardize(y)
            splits = inner_splits(counts[labelled])
            self.topic_weight_, self.penalty_ = _choose(words, topics, scores, splits, self._weights_to_try())
        if self.has_many_classes():
            y = one_hot(y, len(self.classes_)).toarray()
        coef, self.intercept_ = self._regress_after(past, words, topics, y) if past else self._regress(words, topics, y)
        self.word_coef_, self.topic_coef_ = np.split(coef, [words.shape[1]])

    def _weights_to_try(self) -> Sequence[float]:
        return _TOPIC_WEIGHTS if is_auto(self.topic_weight) else [float(self.topic_weight)]

    def _choose_for_classes(
        self, words: sparse.csr_array, topics: np.ndarray, codes: np.ndarray, splits: list[np.ndarray]
    ) -> None:
        """Choose and calibrate the classes' ridge regressions by the log loss of their cross-validated scores."""
        sizes = self.class_sizes()
        links = {}
        indicators = one_hot(codes, len(sizes)).toarray()

        def log_loss(weight: float, penalty: float) -> float:
            features = _side_by_side(words, topics, weight)
            scores = [_ridge(features[~out], indicators[~out], penalty).predict(features[out]) for out in splits]
            hidden = np.concatenate([codes[out] for out in splits])
            links[weight, penalty], losses = fit_softmax(hidden, np.vstack(scores), sizes)
            return losses.mean()

        weights = self._weights_to_try()
        self.topic_weight_ = weights[0]
        self.penalty_ = _PENALTIES[_FIRST_CLASS_PENALTY]
        if hasattr(self, "link_"):  # an earlier model's
            del self.link_
        if splits:
            self.topic_weight_, self.penalty_ = _descend(log_loss, weights)
            self.link_ = links[self.topic_weight_, self.penalty_]

    def _regress(self, words: sparse.csr_array, topics: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, Any]:
        """(the words' and then the topics' coefficients, the intercept)."""
        features = _side_by_side(words, topics, self.topic_weight_)
        if self.has_many_classes():
            fitted = _ridge(features, y, self.penalty_)
            coef = fitted.coef_.T
            intercept = fitted.intercept_
        else:
            scores, mean, scale = standardize(y)
            if self.learner == "ridge":
                fitted = _ridge(features, scores, self.penalty_)
            else:
                scale = 1.0
                fitted = _svr(features, y - mean, self.C, self.seed_)
            coef = scale * fitted.coef_
            intercept = mean + scale * float(np.squeeze(fitted.intercept_))
        coef[words.shape[1] :] *= self.topic_weight_
        return coef, intercept

    def _past(self) -> PastLinear | None:
        return PastLinear.from_plain(self.past_linear_) if self.past_linear_ else None

    def _penalty(self) -> float:
        """Ridge's penalty, or roughly the one that the SVR's cost amounts to."""
        return self.penalty_ if self.learner == "ridge" else 1 / self.C

    def _outweighs(self, past: PastLinear, y: np.ndarray) -> bool:
        """Whether an update's targets are a better ground for choosing the settings than the past was."""
        has_every_class = len(np.unique(y)) >= len(self.predicted_classes())
        return has_every_class and len(y) >= past.n_labelled

    def _keep_choices(self, past: PastLinear) -> None:
        self.topic_weight_ = past.topic_weight
        self.penalty_ = past.penalty
        if hasattr(self, "link_") and self.link_.shape[1] < len(self.classes_):
            # A new class is calibrated as the average old one.
            columns = class_columns(self.known_classes_ or [], self.predicted_classes())
            self.link_ = np.where(columns.any(axis=0), self.link_ @ columns, self.link_.mean(axis=1, keepdims=True))

    def _regress_after(
        self, past: PastLinear, words: sparse.csr_array, topics: np.ndarray, y: np.ndarray
    ) -> tuple[np.ndarray, Any]:
        """`_regress`, with the past as the prior."""
        prior = past.prior(words.shape[1], self.predicted_classes(), self.topic_weight_, self._penalty())
        features, residuals, weights = prior.changed(_side_by_side(words, topics, 1.0), y.reshape(len(y), -1))
        scale = 1.0
        if self.learner == "ridge":
            scale = np.abs(residuals).max() or 1.0  # keeps the squares of huge targets finite
            fitted = _ridge(features, residuals / scale, self.penalty_, weights)
        else:
            fitted = _svr(features, residuals[:, 0], self.C, self.seed_, weights)
        coef = prior.coef + scale * prior.scales[:, None] * np.atleast_2d(fitted.coef_).T
        intercept = prior.intercept + scale * fitted.intercept_
        return (coef, intercept) if self.has_many_classes() else (coef[:, 0], float(intercept[0]))

    def _as_past(self) -> PastLinear:
        """All the documents that this model has learnt from, as the past of the next one."""
        past = self._past()
        labelled = ~np.isnan(self.targets_)
        n_documents = len(labelled) + (past.n_documents if past else 0.0)
        n_labelled = float(labelled.sum()) + (past.n_labelled if past else 0.0)
        totals, word_means, word_squares = self._word_moments(n_documents)
        topics = self._topic_features([chain.proportions("doc")[labelled] for chain in self.chains_])
        word_coef = self.word_coef_.reshape(len(totals), -1)
        topic_coef = self.topic_coef_.reshape(topics.shape[1], -1)

        # Only the best chain goes on, so its coefficients stand in for all the chains'.
        n_topics = len(self.topic_sizes_)
        of_best_chain = np.sqrt(len(self.chains_)) * topics[:, :n_topics]
        means = topics.mean(axis=0)
        curvature = len(topics) * of_best_chain.var(axis=0)
        if past:  # there is then one chain
            means = np.average([means, past.topics.means], axis=0, weights=[len(topics), past.n_labelled])
            curvature += past.topics.curvature
        level = self.intercept_ + word_means @ word_coef + means @ topic_coef
        means = np.sqrt(len(self.chains_)) * means[:n_topics]
        topic_coef = np.sqrt(len(self.chains_)) * topic_coef[:n_topics]

        classes = self.predicted_classes()
        if len(classes) == 2:
            word_coef = word_coef * [-1, 1]
            topic_coef = topic_coef * [-1, 1]
            level = np.append(1 - level, level)
        penalty = self._penalty()
        topic_penalty = penalty / self.topic_weight_**2 if self.topic_weight_ else 0.0
        return PastLinear(
            n_documents=n_documents,
            n_labelled=n_labelled,
            word_totals=totals,
            words=Features.of(word_means, n_labelled * word_squares, word_coef, penalty),
            topics=Features.of(means, curvature, topic_coef, topic_penalty),
            level=level,
            classes=classes,
            topic_weight=self.topic_weight_,
            penalty=penalty,
        )

    def _word_moments(self, n_documents: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each word's `PastLinear.word_totals`, and roughly its feature's mean and mean square, without any text."""
        if self.learner == "svr":
            totals = self.best_chain_.counts["word"].sum(axis=1, dtype=float)
            if past := self._past():
                totals += past.totals_over(len(totals))
            return totals, totals / n_documents, totals / n_documents
        totals = np.maximum((1 + n_documents) / np.exp(self.idf_ - 1) - 1, 0)  # undoes `inverse_frequencies`
        frequencies = totals / n_documents
        typical_values = self.idf_ / np.sqrt(frequencies @ self.idf_**2)
        return totals, frequencies * typical_values, frequencies * typical_values**2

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


def _ridge(features: sparse.csr_matrix, y: np.ndarray, penalty: float, weights: np.ndarray | None = None) -> Any:
    from sklearn.linear_model import Ridge

    return Ridge(alpha=penalty, solver="sparse_cg").fit(features, y, weights)


def _svr(features: sparse.csr_matrix, y: np.ndarray, cost: float, seed: int, weights: np.ndarray | None = None) -> Any:
    """liblinear penalizes the intercept too, so y should be centred."""
    from sklearn.svm import LinearSVR

    features.indices, features.indptr = sparse.safely_cast_index_arrays(features)
    svr = LinearSVR(C=cost, epsilon=_SVR_TUBE, max_iter=100_000, random_state=seed % 2**32)
    with _liblinear:
        return svr.fit(features, y, weights)
