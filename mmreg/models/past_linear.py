"""What `WordsAndTopics` remembers of the documents before an update: a prior on its linear model.

Their squared error is replaced by a parabola around the earlier coefficients, with one curvature for each feature.
That takes a few numbers for each word, where the exact form would take words × words, or the documents themselves.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from mmreg.plugins import class_columns


class Features(NamedTuple):
    """The words, or the topics, in the past's labelled documents. Each array has a row for each feature."""

    means: np.ndarray
    curvature: np.ndarray
    """The sum of squares around the mean, which says how firmly those documents hold the feature's coefficient."""
    pull: np.ndarray
    """Features × responses: the coefficient, times its curvature and penalty together."""

    @classmethod
    def of(cls, means: np.ndarray, curvature: np.ndarray, coef: np.ndarray, penalty: float) -> Self:
        return cls(means, curvature, (curvature + penalty)[:, None] * coef)

    def weighted(self, weight: float) -> "Features":
        return Features(self.means, weight * self.curvature, weight * self.pull)

    def padded(self, n_features: int) -> "Features":
        """With further features, of which the past says nothing."""
        added = (0, n_features - len(self.means))
        return Features(np.pad(self.means, added), np.pad(self.curvature, added), np.pad(self.pull, [added, (0, 0)]))


class PastLinear(NamedTuple):
    """A model keeps this as plain data, in `past_linear_`."""

    n_documents: float
    n_labelled: float
    word_totals: np.ndarray
    """For ridge, how many documents had each word. For the SVR, how many tokens."""
    words: Features
    topics: Features
    level: np.ndarray
    """Each response's prediction for the mean document."""
    classes: list[Any]
    """The class of each response. If it is empty, the one response is a number."""
    topic_weight: float
    penalty: float

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        features: dict[str, Any] = {name: Features(**plain[name]) for name in ("words", "topics")}
        return cls(**plain | features)

    def as_plain(self) -> dict[str, Any]:
        return self._asdict() | {"words": self.words._asdict(), "topics": self.topics._asdict()}

    def weighted(self, weight: float) -> Self:
        """The same past, with each document counting for `weight`."""
        return self._replace(
            n_documents=weight * self.n_documents,
            n_labelled=weight * self.n_labelled,
            word_totals=weight * self.word_totals,
            words=self.words.weighted(weight),
            topics=self.topics.weighted(weight),
        )

    def moved(self, moves: np.ndarray, are_roots: bool) -> Self:
        """The same past under new topics. `are_roots` is whether the features are the proportions' square roots."""
        means = self.topics.means
        means = np.sqrt(means**2 @ moves) if are_roots else means @ moves
        return self._replace(topics=Features(means, self.topics.curvature @ moves, moves.T @ self.topics.pull))

    def totals_over(self, n_words: int) -> np.ndarray:
        """`word_totals` over a vocabulary that has grown."""
        return np.pad(self.word_totals, (0, n_words - len(self.word_totals)))

    def prior(self, n_words: int, classes: list[Any], topic_weight: float, penalty: float) -> "Prior":
        """The prior on the words' and then the topics' coefficients. Two classes have one response, the second's."""
        words = self.words.padded(n_words)
        means = np.append(words.means, self.topics.means)
        curvature = np.append(words.curvature, self.topics.curvature)
        pull = np.vstack([words.pull, self.topics.pull])
        level = self.level
        if classes:
            columns = class_columns(self.classes, classes)
            columns = columns if len(classes) > 2 else columns[:, 1:]
            pull = pull @ columns
            level = level @ columns
        weights = np.append(np.ones(n_words), np.full(len(self.topics.means), topic_weight))
        freedom = weights**2 / (penalty + curvature * weights**2)
        coef = freedom[:, None] * pull
        return Prior(coef, level - means @ coef, np.sqrt(penalty * freedom), means, self.n_labelled)


class Prior(NamedTuple):
    """A plain regression on `changed` rows finds how far the new documents move the coefficients from `coef`."""

    coef: np.ndarray
    intercept: np.ndarray
    scales: np.ndarray
    """Each feature's scale, at which the usual penalty holds its coefficient as firmly as the past does."""
    means: np.ndarray
    n_labelled: float

    def changed(self, features: sparse.csr_matrix, y: np.ndarray) -> tuple[sparse.csr_matrix, np.ndarray, np.ndarray]:
        """(scaled features, residuals, rows' weights). A last row is the past's mean document, with all its weight."""
        rows = sparse.vstack([features, sparse.csr_array(self.means[None])]) @ sparse.diags_array(self.scales)
        residuals = y - self.intercept - features @ self.coef
        weights = np.append(np.ones(len(y)), self.n_labelled)
        return sparse.csr_matrix(rows), np.pad(residuals, [(0, 1), (0, 0)]), weights
